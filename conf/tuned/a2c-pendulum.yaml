# @package _global_
preset:
  steps_per_update: 8
algo:
  lr: 1e-2
  gamma: 0.95
  entropy_coef: 0.01
