# @package _global_
defaults:
  - atari
  - _self_

env:
  name: pong
  id: PongNoFrameskip-v4
