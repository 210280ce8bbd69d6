# @package _global_
total_steps: 500_000
env:
  name: mountaincar_continuous
  id: MountainCarContinuous-v0
eval:
  points: 25
  episodes: 20
