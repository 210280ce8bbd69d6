# Which backend is fastest, as steps get slower and more uneven? Each step sleeps, as one that
# waits for a simulator does. Runs go one at a time, for clean timings.
fixed:
  algo: ppo
  env: cartpole
  env.compiled: false
  num_envs: 8
  steps_per_update: 64
  eval.points: 1
  launcher.parallel: 1
axes:
  backend: [sync, async, runners]
paired:
  - env.latency_ms: [0, 0.1, 0.5, 0]
    env.jitter_ms: [0, 0, 0, 0.5]
    total_steps: [20_480, 5120, 2560, 2560]
seeds: 5
