# @package _global_
# PPO whose workers average their gradients (Heess et al. 2017).
defaults:
  - ppo
  - _self_
  # Tuned as PPO is, so that the two differ only in topology.
  - optional /tuned@_here_: ppo-${env}

algo:
  name: dppo
  topology: averaged
