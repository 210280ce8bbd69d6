# One process, lockstep workers or independent runners? Runs go one at a time, for clean timings.
fixed:
  algo: ppo
  env: acrobot
  env.compiled: false
  total_steps: 102_400
  launcher.parallel: 1
axes:
  backend: [sync, async, runners]
seeds: 5
