# @package _global_
# Needs the box2d extra.
total_steps: 1_024_000
env:
  name: lunarlander
  id: LunarLander-v3
