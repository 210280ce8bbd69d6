# @package _global_
# The same as for PPO, so that the two differ only in topology.
defaults:
  - ppo-acrobot
