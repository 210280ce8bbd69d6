# @package _global_
# Synchronous advantage actor-critic (Mnih et al. 2016).
preset:
  num_envs: 8
  steps_per_update: 8
algo:
  name: a2c
  objective: policy_gradient
  optimizer: rmsprop
  lr: 7e-4
  normalize_advantages: false
