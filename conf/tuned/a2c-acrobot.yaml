# @package _global_
algo:
  lr: 2e-3
