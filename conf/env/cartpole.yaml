# @package _global_
total_steps: 204_800
env:
  name: cartpole
  id: CartPole-v1
eval:
  points: 50
  episodes: 20
