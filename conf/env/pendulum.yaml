# @package _global_
total_steps: 307_200
env:
  name: pendulum
  id: Pendulum-v1
eval:
  points: 25
  episodes: 20
