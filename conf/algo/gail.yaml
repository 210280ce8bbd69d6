# @package _global_
# PPO on a discriminator's reward (Ho and Ermon 2016). Needs algo.expert.
defaults:
  - ppo
  - _self_

algo:
  name: gail
  reward: discriminator
