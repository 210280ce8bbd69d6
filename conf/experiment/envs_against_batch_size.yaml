# At a fixed number of samples per update, what do more parallel envs do?
fixed:
  algo: ppo
  env: cartpole
axes:
  samples_per_update: [512, 2048]
  num_envs: [1, 4, 16, 64]
seeds: 10
