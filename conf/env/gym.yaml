# Any env, untuned. Name it with env.id.
name: gym
