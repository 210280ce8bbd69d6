"""Tiny tasks to learn, each with a best return of 1."""

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple


def image(shape, dtype=np.uint8, high=255):
    """Lit at the start for cue 0, and at the end for cue 1."""

    def show(cue):
        pixels = np.zeros(shape, dtype)
        pixels.flat[-cue] = high
        return pixels

    return Box(0, high, shape, dtype), show


# Each is a space, and how it shows or answers the cue, which is 0 or 1.
OBSERVATIONS = {
    "scalar": (Box(0, 9, (), np.float64), lambda cue: np.array(7.0 + cue)),
    "ints": (Box(0, 999, (2, 2), np.int16), lambda cue: np.array([[5, 900], [cue, 0]], np.int16)),
    "bools": (Box(0, 1, (2,), bool), lambda cue: np.array([cue, True], bool)),
    "discrete": (Discrete(2, start=-4), lambda cue: cue - 4),
    "multi_discrete": (MultiDiscrete([[3, 2]], start=[[1, 5]]), lambda cue: [[2, 5 + cue]]),
    "multi_binary": (MultiBinary((2, 2)), lambda cue: np.array([[0, 1], [cue, 0]], np.int8)),
    "nested": (
        Dict(a=Discrete(3), b=Tuple([Box(0, 1, (2,)), Dict(c=MultiBinary(1))])),
        lambda cue: {"b": (np.ones(2), {"c": [cue]}), "a": 1},
    ),
    "channels_first": image((2, 9, 9)),
    "channels_last": image((9, 11, 3), np.float32, 1),
    "image_and_more": (
        Dict(view=image((9, 9))[0], speed=Box(0, 1, (1,))),
        lambda cue: {"view": image((9, 9))[1](cue), "speed": [0.5]},
    ),
}
ACTIONS = {
    "discrete": (Discrete(3, start=4), lambda action, cue: action == 4 + 2 * cue),
    "multi_discrete": (
        MultiDiscrete([2, 3], start=[-1, 0], dtype=np.int8),
        lambda action, cue: action.tolist() == [-cue, 1 + cue],
    ),
    "multi_binary": (MultiBinary((2, 1)), lambda action, cue: action.tolist() == [[cue], [1]]),
    "half_open": (
        Box(np.array([5, -np.inf]), np.array([np.inf, np.inf]), dtype=np.float64),
        lambda action, cue: action[0] == 5 and (action[1] > 0) == cue,
    ),
    "whole_box": (Box(-2, 2, (), np.int32), lambda action, cue: action == 4 * cue - 2),
    "nested": (
        Dict(push=Box(0, 1, (1,), np.float16), gear=Discrete(2)),
        lambda action, cue: action["gear"] == cue and action["push"][0] > 0.5,
    ),
}


class Answer(gym.Env):
    """One step: see the cue, and be paid 1 for its answer."""

    def __init__(self, obs="discrete", action="discrete"):
        self.observation_space, self.show = OBSERVATIONS[obs]
        self.action_space, self.is_right = ACTIONS[action]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue = int(self.np_random.integers(2))
        return self.show(self.cue), {}

    def step(self, action):
        assert self.action_space.contains(action), action
        return self.show(self.cue), self.is_right(action, self.cue), True, False, {}


class Recall(gym.Env):
    """The cue is shown first, and must be answered five steps later."""

    observation_space = Box(-1, 1, (2,))
    action_space = Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.steps = int(self.np_random.integers(2)), 0
        return [2 * self.cue - 1, 0], {}

    def step(self, action):
        self.steps += 1
        over = self.steps == 6
        return [0, self.steps == 5], over and action == self.cue, over, False, {}


class Side(gym.Env):
    """One step: say which half of a noisy image holds the bright square."""

    action_space = Discrete(2)

    def __init__(self, size):
        self.observation_space = Box(0, 255, (size, size, 3), np.uint8)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        size = self.observation_space.shape[0]
        self.image = self.np_random.integers(60, size=(size, size, 3), dtype=np.uint8)
        self.cue, top, left = self.np_random.integers([2, size * 3 // 4, size // 4])
        left += self.cue * size // 2
        self.image[top : top + size // 4, left : left + size // 4] = 255
        return self.image, {}

    def step(self, action):
        return self.image, action == self.cue, True, False, {}
