# @package _global_
network:
  log_std_init: -0.7
