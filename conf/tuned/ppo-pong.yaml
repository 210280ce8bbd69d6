# @package _global_
defaults:
  - ppo-atari
