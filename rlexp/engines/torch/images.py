"""A batch of images, left as the env gave them until a layer needs floats."""

from typing import NamedTuple

import torch
from torch import Tensor


class Images(NamedTuple):
    raw: Tensor  # [n, C, H, W], of bytes or floats.
    high: float  # The space's highest value.

    def scaled(self) -> Tensor:
        """With `high` as 1. Convolutions are quicker with the channels innermost."""
        floats = self.raw.to(torch.float32, memory_format=torch.channels_last, copy=True)
        return floats.div_(self.high)
