# @package _global_
# Needs the mujoco extra.
total_steps: 2_048_000
env:
  name: ant
  id: Ant-v5
