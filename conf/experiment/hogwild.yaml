# In A3C, does it matter whether weights are held fixed for a rollout? Is A2C as good?
# Each of A3C's two workers steps on four envs, so A2C is given four as well.
fixed:
  steps_per_update: 20
  total_steps: 128_000
  eval.points: 10
  eval.episodes: 5
axes:
  env: [cartpole, pendulum, lunarlander]
paired:
  - algo: [a2c, a3c, a3c]
    algo.act_with: [snapshot, snapshot, shared]
    num_envs: [4, 8, 8]
seeds: 10
