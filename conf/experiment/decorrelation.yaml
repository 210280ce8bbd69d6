# Do more envs help by decorrelating the batch? B, and so the count of updates, stays the same.
fixed:
  samples_per_update: 256
  total_steps: 102_400
  eval.points: 10
  eval.episodes: 5
  diagnostics.every: 10
axes:
  env: [cartpole, pendulum, lunarlander]
  algo: [a2c, ppo]
  num_envs: [1, 8, 32]
seeds: 10
