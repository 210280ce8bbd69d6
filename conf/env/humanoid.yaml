# @package _global_
# Needs the mujoco extra.
total_steps: 4_096_000
env:
  name: humanoid
  id: Humanoid-v5
