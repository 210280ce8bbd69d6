# @package _global_
# Proximal policy optimisation (Schulman et al. 2017).
preset:
  num_envs: 8
  steps_per_update: 256
  minibatch_size: 128
algo:
  name: ppo
  epochs: 10
