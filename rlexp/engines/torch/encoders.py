"""From images [n, C, H, W] to features."""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from rlexp.engines.mlp import ENCODER_WIDTHS
from rlexp.engines.torch.images import Images
from rlexp.engines.torch.patches import convolve_distinct

_NATURE_MIN_SIDE = 36  # Its kernels and strides leave nothing of a smaller image.


class Encoder(nn.Sequential):
    def __init__(self, name: str, shape: tuple[int, int, int]) -> None:
        body = [] if name == "flat" else (_nature if name == "nature" else _resnet)(shape)
        super().__init__(*body, nn.Flatten())
        if body:
            with torch.no_grad():
                size = super().forward(torch.zeros(1, *shape)).shape[1]
            self.extend([nn.Linear(size, ENCODER_WIDTHS[name]), nn.ReLU()])
        is_plain = name == "nature" and min(shape[1:]) >= _NATURE_MIN_SIDE
        self._plain_convolutions: Any = body[::2] if is_plain else []

    def forward(self, images: Images) -> Tensor:
        plain = self._plain_convolutions
        # K-FAC watches the layers' inputs and outputs, so it needs them called.
        if plain and images.raw.is_cpu and not plain[0]._forward_hooks:
            x, done = convolve_distinct(plain, images)
        else:
            x, done = images.scaled(), 0
        for layer in list(self)[2 * done :]:
            x = layer(x)
        return x


def _nature(shape: tuple[int, int, int]) -> list[nn.Module]:
    """Mnih et al. 2015, or the same depths with 3 × 3 kernels for a small image."""
    channels, side = shape[0], min(shape[1:])
    geometry = [(8, 4, 0), (4, 2, 0), (3, 1, 0)]
    if side < _NATURE_MIN_SIDE:
        geometry = [(3, 1 + (side > 16), 1), (3, 2, 1), (3, 1, 0)]
    layers: list[nn.Module] = []
    for depths, sizes in zip(pairwise([channels, 32, 64, 64]), geometry, strict=True):
        layers += [nn.Conv2d(*depths, *sizes), nn.ReLU()]
    return layers


def _resnet(shape: tuple[int, int, int]) -> list[nn.Module]:
    """Espeholt et al. 2018."""
    layers: list[nn.Module] = []
    for before, depth in pairwise([shape[0], 16, 32, 32]):
        layers += [nn.Conv2d(before, depth, 3, padding=1), nn.MaxPool2d(3, stride=2, padding=1)]
        layers += [Residual(depth), Residual(depth)]
    return [*layers, nn.ReLU()]


class Residual(nn.Module):
    def __init__(self, depth: int) -> None:
        super().__init__()
        self.first, self.second = (nn.Conv2d(depth, depth, 3, padding=1) for _ in range(2))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.second(self.first(x.relu()).relu())
