# @package _global_
# The same as for A2C, so that the two differ only in how they collect.
defaults:
  - a2c-mountaincar
