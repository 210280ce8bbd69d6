"""Where the parts of an observation and of an action lie in the flat rows that rollouts hold.

An observation's row is float32: [measurements | one-hot and binary | action mask | images].
Only measurements are normalised. Images are channels-first, and those of bytes stay bytes,
four to a column. An action's row is [indices of choices | continuous values].
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rlexp.arrays import Array
from rlexp.envs.space import Path, Space

MEASUREMENT, CATEGORY, MASK, FLOAT_IMAGE, BYTE_IMAGE = range(5)


class Slot(NamedTuple):
    path: Path
    space: Space
    role: int
    columns: slice


@dataclass(frozen=True)
class Spaces:
    obs: Space
    action: Space
    masked: bool = False

    @classmethod
    def of(cls, env: Any, masked: bool = False) -> Spaces:
        names = "observation_space", "action_space"
        obs, action = (Space.of(getattr(env, name, None), name) for name in names)
        return cls(obs, action, masked)

    @cached_property
    def obs_slots(self) -> list[Slot]:
        parts = [(*leaf, *_role_and_width(leaf[1])) for leaf in self.obs.leaves()]
        return _in_order([*parts, ((), self.action, MASK, self.masked * self.logits)])

    @cached_property
    def action_slots(self) -> list[Slot]:
        leaves = self.action.leaves()
        return _in_order([(path, leaf, leaf.kind == "Box", leaf.size) for path, leaf in leaves])

    def columns_through(self, role: int) -> int:
        """How many of an observation's columns have this role or an earlier one."""
        return max((slot.columns.stop for slot in self.obs_slots if slot.role <= role), default=0)

    @cached_property
    def obs_size(self) -> int:
        return self.columns_through(BYTE_IMAGE)

    @cached_property
    def features(self) -> int:
        return self.columns_through(CATEGORY)

    @cached_property
    def mask_columns(self) -> slice:
        return slice(self.features, self.columns_through(MASK))

    @cached_property
    def images(self) -> list[Slot]:
        return [slot for slot in self.obs_slots if slot.role > MASK]

    @cached_property
    def action_size(self) -> int:
        return self.action_slots[-1].columns.stop

    @cached_property
    def choices(self) -> Array:
        """How many options each of an action's choices has."""
        discrete = [slot.space.choices() for slot in self.action_slots if slot.space.kind != "Box"]
        return np.concatenate([np.zeros(0, np.int64), *discrete])

    @cached_property
    def logits(self) -> int:
        return int(self.choices.sum())

    @cached_property
    def continuous(self) -> int:
        return self.action_size - len(self.choices)


def _role_and_width(leaf: Space) -> tuple[int, int]:
    if leaf.image_axes():
        bytewise = leaf.dtype in ("uint8", "bool")
        return (BYTE_IMAGE, -(-leaf.size // 4)) if bytewise else (FLOAT_IMAGE, leaf.size)
    if leaf.kind == "MultiBinary" or leaf.dtype == "bool":
        return CATEGORY, leaf.size
    return (MEASUREMENT, leaf.size) if leaf.kind == "Box" else (CATEGORY, int(leaf.choices().sum()))


def _in_order(parts: list[tuple[Path, Space, int, int]]) -> list[Slot]:
    slots, start = [], 0
    for path, leaf, role, width in sorted(parts, key=lambda part: part[2]):
        slots.append(Slot(path, leaf, role, slice(start, start + width)))
        start += width
    return slots
