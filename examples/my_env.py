"""Your own env. It needs no installing and no registering.

rlexp sweep env.id=examples/my_env.py:Reach num_envs=1,16 total_steps=40960 env.info_keys=[arrived]
"""

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Dict


class Reach(gym.Env):
    """Steer a point to a goal within 30 steps. Each step costs the distance that is left."""

    def __init__(self, speed=0.2):
        self.observation_space = Dict(position=Box(-1, 1, (2,)), goal=Box(-1, 1, (2,)))
        self.action_space = Box(-speed, speed, (2,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position, self.goal = self.np_random.uniform(-1, 1, (2, 2))
        self.steps = 0
        return {"position": self.position, "goal": self.goal}, {}

    def step(self, action):
        self.position = np.clip(self.position + action, -1, 1)
        self.steps += 1
        distance = np.linalg.norm(self.goal - self.position)
        arrived = distance < 0.15
        obs = {"position": self.position, "goal": self.goal}
        return obs, -distance, arrived, self.steps == 30, {"arrived": arrived}
