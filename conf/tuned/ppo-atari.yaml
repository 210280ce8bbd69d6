# @package _global_
# The usual settings for Atari, not tuned here.
preset:
  num_envs: 8
  steps_per_update: 128
  minibatch_size: 256
algo:
  epochs: 4
  lr: 2.5e-4
  clip: 0.1
  entropy_coef: 0.01
  value_coef: 0.25
