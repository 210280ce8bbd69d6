# @package _global_
# Asynchronous advantage actor-critic (Mnih et al. 2016).
defaults:
  - _self_
  # Tuned as A2C is, so that the two differ only in how they collect.
  - optional /tuned@_here_: a2c-${env}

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
