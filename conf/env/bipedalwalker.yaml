# @package _global_
# Needs the box2d extra.
total_steps: 2_048_000
env:
  name: bipedalwalker
  id: BipedalWalker-v3
