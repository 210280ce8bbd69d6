# @package _global_
preset:
  num_envs: 4
  steps_per_update: 128
algo:
  epochs: 4
