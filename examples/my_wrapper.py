"""Your own wrapper. This one hides CartPole's velocities, so the policy needs a memory.

rlexp train env=cartpole env.wrappers=[examples/my_wrapper.py:PositionsOnly] network=gru
"""

import gymnasium as gym


class PositionsOnly(gym.ObservationWrapper):
    def __init__(self, env):
        super().__init__(env)
        space = env.observation_space
        self.observation_space = gym.spaces.Box(space.low[::2], space.high[::2])

    def observation(self, obs):
        return obs[::2]
