"""From images [n, C, H, W] to features."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from rlexp.engines.mlp import ENCODER_WIDTHS

_NATURE_MIN_SIDE = 36  # Its kernels and strides leave nothing of a smaller image.


def encoder(name: str, shape: tuple[int, int, int]) -> nn.Module:
    if name == "flat":
        return nn.Flatten()
    body = nn.Sequential(*(_nature if name == "nature" else _resnet)(shape), nn.Flatten())
    with torch.no_grad():
        size = body(torch.zeros(1, *shape)).shape[1]
    return body.extend([nn.Linear(size, ENCODER_WIDTHS[name]), nn.ReLU()])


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
