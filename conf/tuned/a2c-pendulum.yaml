# @package _global_
preset:
  steps_per_update: 8
algo:
  lr: 3e-3
  gamma: 0.92
  entropy_coef: 0.01
network:
  activation: relu
