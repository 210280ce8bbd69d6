# @package _global_
algo:
  gamma: 0.999
  gae_lambda: 0.98
  entropy_coef: 0.01
