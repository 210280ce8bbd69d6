# @package _global_
# Runners, corrected by V-trace (Espeholt et al. 2018).
defaults:
  - _self_
  # Tuned as A2C is, so that the two differ only in how they collect.
  - optional /tuned@_here_: a2c-${env}
  - override /backend: runners

preset:
  num_envs: 8
  steps_per_update: 20
algo:
  name: impala
  objective: policy_gradient
  optimizer: rmsprop
  correction: vtrace
  lr: 7e-4
  normalize_advantages: false
