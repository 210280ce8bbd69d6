# @package _global_
# Asynchronous advantage actor-critic (Mnih et al. 2016).
preset:
  num_envs: 8
  steps_per_update: 20
algo:
  name: a3c
  objective: policy_gradient
  optimizer: rmsprop
  topology: hogwild
  lr: 7e-4
  normalize_advantages: false
