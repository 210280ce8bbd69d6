# In a world that does not wait, how many ticks does each backend miss while the trainer learns?
fixed:
  algo: ppo
  env: cartpole
  env.realtime_hz: 500
  num_envs: 4
  num_workers: 1
  steps_per_update: 128
  total_steps: 12_288
  algo.epochs: 20
  network.hidden: [256, 256]
  eval.points: 4
  launcher.parallel: 1
paired:
  - backend: [sync, runners, runners]
    backend.lag: [1, 1, free]
seeds: 5
