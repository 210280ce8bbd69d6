# @package _global_
# Needs the mujoco extra.
total_steps: 204_800
env:
  name: invertedpendulum
  id: InvertedPendulum-v5
