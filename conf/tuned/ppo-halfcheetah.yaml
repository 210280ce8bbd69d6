# @package _global_
defaults:
  - ppo-hopper
