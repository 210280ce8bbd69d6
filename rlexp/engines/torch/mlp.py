"""The MLP as a torch module."""

import torch
from torch import Tensor, nn

from rlexp.config.schema import Network
from rlexp.engines.mlp import towers
from rlexp.engines.network import POLICY, VALUE
from rlexp.envs.spaces import Spaces


class Tower(nn.ModuleList):
    def __init__(self, sizes: list[tuple[int, int]], activation: str) -> None:
        super().__init__(nn.Linear(*size) for size in sizes)
        self._activation = getattr(torch, activation)
        self._layers = list(self)

    def forward(self, x: Tensor) -> Tensor:
        for layer in self._layers[:-1]:
            x = self._activation(layer(x))
        return self._layers[-1](x)


class Mlp(nn.Module):
    def __init__(self, config: Network, spaces: Spaces) -> None:
        super().__init__()
        self._towers = []
        for tower in towers(config, spaces):
            self._towers.append(Tower(tower.sizes, config.activation))
            self.add_module(tower.name, self._towers[-1])
        self._gaussian = not spaces.action_choices
        if self._gaussian:
            self.log_std = nn.Parameter(torch.zeros(spaces.action_size))

    def forward(self, obs: Tensor, wanted: int) -> tuple[Tensor | None, Tensor | None]:
        """The distribution's parameters [n, ·] and the value [n], where they are wanted."""
        policy = value = None
        if len(self._towers) == 1:
            outputs = self._towers[0].forward(obs)
            policy, value = outputs[:, 1:], outputs[:, 0]
        else:
            if wanted & POLICY:
                policy = self._towers[0].forward(obs)
            if wanted & VALUE:
                value = self._towers[1].forward(obs).squeeze(1)
        if policy is not None and self._gaussian:
            policy = torch.cat([policy, self.log_std.expand_as(policy)], dim=1)
        return policy, value
