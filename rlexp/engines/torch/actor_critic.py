"""The built-in networks: images pass an encoder, then all passes a recurrent core and towers."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from rlexp.arrays import State
from rlexp.config.schema import Network
from rlexp.engines.mlp import encoded_size, initial_weights, orthogonal, towers
from rlexp.engines.network import POLICY, VALUE
from rlexp.engines.torch.encoders import Encoder
from rlexp.engines.torch.images import Images
from rlexp.engines.torch.recurrence import Core, Recall
from rlexp.engines.torch.tanh import LEAST_SIZE, tanh
from rlexp.envs.spaces import Spaces
from rlexp.seeds import derive


class Seen(NamedTuple):
    """Observations as a module gets them."""

    features: Tensor  # [n, ·], normalised.
    images: list[Images]
    recall: Recall | None


class Tower(nn.ModuleList):
    def __init__(self, sizes: list[tuple[int, int]], activation: str) -> None:
        super().__init__(nn.Linear(*size) for size in sizes)
        self._activation = tanh if activation == "tanh" else torch.relu
        self._activation(torch.zeros(LEAST_SIZE))  # Has its kernel ready before a clock starts.
        self._layers = list(self)

    def forward(self, x: Tensor) -> Tensor:
        for layer in self._layers[:-1]:
            x = self._activation(layer(x))
        return self._layers[-1](x)


class ActorCritic(nn.Module):
    def __init__(self, config: Network, spaces: Spaces) -> None:
        super().__init__()
        self._config, self._spaces = config, spaces
        shapes = [slot.space.image_shape() for slot in spaces.images]
        self.encoders = nn.ModuleList(Encoder(config.encoder or "", shape) for shape in shapes)
        self.core = Core(config, encoded_size(config, spaces)) if config.is_recurrent else None
        self._towers = []
        for tower in towers(config, spaces):
            self._towers.append(Tower(tower.sizes, config.activation))
            self.add_module(tower.name, self._towers[-1])
        if spaces.continuous:
            self.log_std = nn.Parameter(torch.zeros(spaces.continuous))

    def initial_weights(self, seed: int) -> State:
        """Orthogonal, with gain √2 before a ReLU. Residual branches start small."""
        generator, first = np.random.default_rng(derive(seed, "before the towers")), {}
        for name, parameter in self.named_parameters():
            if name.startswith(("encoders.", "core.")):
                shape: tuple[int, ...] = parameter.shape
                gain = 1.0 if "core." in name else 0.1 if ".second." in name else math.sqrt(2)
                first[name] = np.zeros(shape)
                if len(shape) > 1:
                    matrix = orthogonal(generator, shape[0], math.prod(shape[1:]))
                    first[name] = gain * matrix.reshape(shape)
        return first | initial_weights(self._config, self._spaces, seed)

    def forward(self, seen: Seen, wanted: int) -> tuple[Tensor | None, Tensor | None]:
        """The distribution's parameters [n, ·] and the value [n], where they are wanted."""
        x = seen.features
        if seen.images:
            pairs = zip(self.encoders, seen.images, strict=True)
            x = torch.cat([x, *(encode(image) for encode, image in pairs)], dim=1)
        if seen.recall:
            # The towers see the present directly too, so reflexes need not pass through memory.
            x = torch.cat([x, self.core(x, seen.recall)], dim=1)  # type: ignore[misc]
        policy = value = None
        if len(self._towers) == 1:
            outputs = self._towers[0].forward(x)
            policy, value = outputs[:, 1:], outputs[:, 0]
        else:
            if wanted & POLICY:
                policy = self._towers[0].forward(x)
            if wanted & VALUE:
                value = self._towers[1].forward(x).squeeze(1)
        if policy is not None and self._spaces.continuous:
            policy = torch.cat([policy, self.log_std.expand(len(x), -1)], dim=1)
        return policy, value
