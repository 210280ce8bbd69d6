# Which backend is fastest, as steps get slower and more uneven? Each step sleeps, as one that
# waits for a simulator does. Runs go one at a time, for clean timings.
fixed:
  algo: ppo
  env: cartpole
  env.compiled: false
  num_envs: 8
  steps_per_update: 64
  total_steps: 5120
  eval.points: 1
  launcher.parallel: 1
paired:
  - backend: [sync, async, async, runners, runners]
    num_workers: [null, 2, 8, 1, 8]
  - env.latency_ms: [0, 0.05, 0.5, 0]
    env.jitter_ms: [0, 0, 0, 0.5]
seeds: 5
