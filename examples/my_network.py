"""Your own network, built from the env's two spaces.

rlexp train env=cartpole network.module=examples/my_network.py:Normed
"""

from torch import nn


class Normed(nn.Module):
    def __init__(self, observation_space, action_space):
        super().__init__()
        inputs = observation_space.shape[0]
        self.body = nn.Sequential(nn.Linear(inputs, 128), nn.LayerNorm(128), nn.SiLU())
        self.policy = nn.Linear(128, action_space.n)
        self.value = nn.Linear(128, 1)

    def forward(self, obs):
        """Returns the logits, and the values."""
        features = self.body(obs)
        return self.policy(features), self.value(features)
