# @package _global_
algo:
  normalize_advantages: true
