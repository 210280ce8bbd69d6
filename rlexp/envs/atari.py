"""The standard Atari preprocessing (Mnih et al. 2015), as one of `env.wrappers`.

Clipping rewards and ending episodes with lives are `env.clip_reward` and
`env.life_loss_ends_episode`, which leave the logged returns those of whole games.
"""

from typing import Any

import gymnasium as gym
from gymnasium.wrappers import AtariPreprocessing, FrameStackObservation, StickyAction

_FIRE = 1


def standard(env: gym.Env, noop_max: int = 30, fire: bool = True) -> gym.Env:
    """Random no-ops first, each action held for 4 frames, and the last 4 grey 84 × 84 images."""
    # The emulator's saved state leaves out the action that it would repeat, so this keeps it.
    emulator = env.get_wrapper_attr("ale")
    if stickiness := emulator.getFloat("repeat_action_probability"):
        emulator.setFloat("repeat_action_probability", 0.0)  # The first reset applies it.
        env = StickyAction(env, stickiness)
    env = AtariPreprocessing(env, noop_max=noop_max)
    if fire and env.get_wrapper_attr("get_action_meanings")()[_FIRE] == "FIRE":
        env = FireToStart(env)
    return FrameStackObservation(env, 4)


class FireToStart(gym.Wrapper):
    """Presses FIRE as each life begins, for games that wait for it."""

    def reset(self, **kwargs: Any) -> Any:
        self.env.reset(**kwargs)
        obs, _, _, _, info = self.env.step(_FIRE)
        self._lives = info["lives"]
        return obs, info

    def step(self, action: Any) -> Any:
        obs, reward, terminated, truncated, info = self.env.step(action)
        if info["lives"] < self._lives and not (terminated or truncated):
            obs, more, terminated, truncated, info = self.env.step(_FIRE)
            reward = float(reward) + float(more)
        self._lives = info["lives"]
        return obs, reward, terminated, truncated, info
