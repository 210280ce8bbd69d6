# @package _global_
# Any Atari game with the standard preprocessing. Name it with env.id. Needs the atari extra.
total_steps: 10_240_000
env:
  name: atari
  id: PongNoFrameskip-v4
  kwargs:
    frameskip: 1
    obs_type: grayscale
  wrappers: [rlexp.envs.atari:standard]
  clip_reward: true
  life_loss_ends_episode: true
