# @package _global_
algo:
  lr: 1e-3
  epochs: 4
