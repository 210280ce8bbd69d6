# Does averaging two workers' gradients differ from one central update on a batch of that size?
fixed:
  num_envs: 8
  steps_per_update: 256
  algo.minibatch_size: 512
  algo.epochs: 4
  algo.lr: 1e-3
  total_steps: 143_360
  eval.points: 10
  eval.episodes: 5
axes:
  env: [pendulum, lunarlander]
  algo: [ppo, dppo]
seeds: 10
