# @package _global_
total_steps: 1_000_000
env:
  name: mountaincar
  id: MountainCar-v0
eval:
  points: 25
  episodes: 20
