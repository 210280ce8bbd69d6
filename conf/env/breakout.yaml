# @package _global_
defaults:
  - atari
  - _self_

env:
  name: breakout
  id: BreakoutNoFrameskip-v4
