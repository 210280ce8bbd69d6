# @package _global_
algo:
  normalize_advantages: true
  entropy_coef: 0.01
  kfac_max_kl: 3e-4
