# @package _global_
algo:
  lr: 1e-3
  gamma: 0.95
