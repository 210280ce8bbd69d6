# @package _global_
# Needs the mujoco extra.
total_steps: 1_024_000
env:
  name: halfcheetah
  id: HalfCheetah-v5
