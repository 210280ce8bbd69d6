# At a fixed B, do more envs cost learning? Along a diagonal T stays, and B grows with N.
fixed:
  algo: ppo
  algo.epochs: 4
  eval.points: 10
  eval.episodes: 5
axes:
  samples_per_update: [512, 2048, 8192]
  num_envs: [8, 32, 128, 512]
paired:
  - env: [acrobot, pendulum, lunarlander]
    total_steps: [163_840, 245_760, 245_760]
exclude:
  - {env: lunarlander, samples_per_update: [512, 8192]}
seeds: 10
