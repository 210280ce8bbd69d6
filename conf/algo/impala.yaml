# @package _global_
# Runners, corrected by V-trace (Espeholt et al. 2018).
defaults:
  - override /backend: runners
  - _self_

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
