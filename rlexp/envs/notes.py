"""What is kept of each step's `info`: whether a life was lost, and the `env.info_keys`."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from rlexp.arrays import Array
from rlexp.config.schema import Env

LIFE_LOST = 0  # The first column. The episode ends there for learning, and the game goes on.


def notes_size(config: Env) -> int:
    wanted = config.life_loss_ends_episode or config.info_keys
    return 1 + len(config.info_keys) if wanted else 0


class NoteTaker:
    def __init__(self, config: Env, copies: int) -> None:
        self._keys, self._counts_lives = config.info_keys, config.life_loss_ends_episode
        self.lives = np.zeros(copies)

    def begin(self, index: int, info: Mapping[str, Any]) -> None:
        if self._counts_lives:
            self.lives[index] = _lives(info)

    def take(self, index: int, info: Mapping[str, Any], over: bool, row: Array) -> bool:
        """Returns whether a life was lost. A key that is absent is noted as NaN."""
        lost = False
        if self._counts_lives and not over:
            lost, self.lives[index] = _lives(info) < self.lives[index], _lives(info)
        row[LIFE_LOST] = lost
        for column, key in enumerate(self._keys, start=1):
            row[column] = _number(info, key)
        return lost


def _lives(info: Mapping[str, Any]) -> float:
    if math.isnan(lives := _number(info, "lives")):
        raise ValueError('env.life_loss_ends_episode needs info["lives"] from reset and step')
    return lives


def _number(info: Any, key: str) -> float:
    """A dot in a key leads into a nested dict, unless there is a key with that very name."""
    value = info
    for part in [key] if info and key in info else key.split("."):
        value = value.get(part) if isinstance(value, Mapping) else None
    try:
        return math.nan if value is None else float(np.asarray(value).item())
    except TypeError, ValueError:
        raise ValueError(f"info[{key!r}] is {value!r:.60}, which is not one number") from None
