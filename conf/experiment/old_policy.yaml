# Should PPO's old policy stay fixed through an update? algo.decoupled is the behaviour weight.
fixed:
  algo: ppo
  algo.epochs: 10
  eval.points: 10
  eval.episodes: 5
paired:
  - algo.old_policy: [behaviour, previous_step, previous_step, ewma, ewma]
    algo.decoupled: [true, true, false, true, false]
  - env: [acrobot, pendulum, lunarlander]
    total_steps: [102_400, 204_800, 122_880]
seeds: 10
