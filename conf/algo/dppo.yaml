# @package _global_
# PPO whose workers average their gradients (Heess et al. 2017).
defaults:
  - ppo
  - _self_

algo:
  name: dppo
  topology: averaged
