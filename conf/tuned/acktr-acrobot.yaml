# @package _global_
algo:
  normalize_advantages: true
  kfac_damping: 1e-3
