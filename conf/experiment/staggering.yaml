# Where T is far below an episode's fixed length, does it help to start the copies out of step?
fixed:
  algo: ppo
  algo.epochs: 4
  samples_per_update: 2048
  eval.points: 10
axes:
  num_envs: [8, 128, 512]
  env.stagger: [false, true]
paired:
  - env: [pendulum, gym]
    env.id: [Pendulum-v1, Reacher-v5]
    total_steps: [245_760, 102_400]
seeds: 10
