# How stale may the data be? A2C with V-trace is IMPALA. PPO is decoupled under update_start.
fixed:
  backend: runners
  num_workers: 1
  num_envs: 8
  total_steps: 122_880
  eval.points: 10
  eval.episodes: 5
axes:
  env: [cartpole, pendulum, lunarlander]
  backend.lag: [0, 4, 32]
paired:
  - algo: [a2c, a2c, ppo, ppo, ppo]
    steps_per_update: [8, 8, 64, 64, 64]
    algo.correction: [none, vtrace, none, vtrace, vtrace]
    algo.old_policy: [behaviour, behaviour, behaviour, behaviour, update_start]
seeds: 10
