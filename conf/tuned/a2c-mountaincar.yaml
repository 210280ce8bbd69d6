# @package _global_
algo:
  lr: 3e-3
