# @package _global_
# Actor-critic with a Kronecker-factored trust region (Wu et al. 2017).
preset:
  num_envs: 16
  steps_per_update: 20
algo:
  name: acktr
  objective: policy_gradient
  optimizer: kfac
  lr: 0.25
  normalize_advantages: false
