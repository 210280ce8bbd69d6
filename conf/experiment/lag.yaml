# How stale may the data be? A2C with V-trace is IMPALA. PPO is decoupled under update_start.
fixed:
  backend: runners
  num_workers: 1
  total_steps: 204_800
  eval.points: 10
  eval.episodes: 8
axes:
  env: [cartpole, pendulum]
  backend.lag: [0, 4, 32]
paired:
  - algo: [a2c, a2c, ppo, ppo, ppo]
    algo.correction: [none, vtrace, none, vtrace, vtrace]
    algo.old_policy: [behaviour, behaviour, behaviour, behaviour, update_start]
seeds: 5
