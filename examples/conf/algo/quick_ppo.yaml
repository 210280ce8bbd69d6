# @package _global_
# Your own preset.
#
# rlexp train --config-dir examples/conf algo=quick_ppo env=acrobot
defaults:
  - ppo
  - _self_

preset:
  num_envs: 32
  steps_per_update: 32
  minibatch_size: 256
algo:
  name: quick_ppo
  epochs: 3
  lr: 1e-3
