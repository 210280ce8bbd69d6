# @package _global_
total_steps: 500_000
env:
  name: acrobot
  id: Acrobot-v1
eval:
  points: 25
  episodes: 20
