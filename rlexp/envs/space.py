"""A Gymnasium space as plain data, so that a checkpoint can hold it without pickle."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from rlexp.arrays import Array
from rlexp.errors import Refusal

Path = tuple[str | int, ...]  # The keys that lead from a nested value to one of its leaves.

MIN_IMAGE_SIDE = 8
_MAX_NESTING = 20


@dataclass(frozen=True)
class Space:
    kind: str  # The name of Gymnasium's class.
    shape: tuple[int, ...] = ()
    dtype: str = ""
    # Inclusive and flat. A bound that is the same everywhere is stored once.
    low: tuple[int | float, ...] = ()
    high: tuple[int | float, ...] = ()
    keys: Path = ()
    parts: tuple[Space, ...] = ()

    @classmethod
    def of(cls, space: Any, name: str, depth: int = 0) -> Space:
        if depth > _MAX_NESTING:
            raise Refusal(f"env.id: the env's {name:.60} is nested more than {_MAX_NESTING} deep.")
        if isinstance(space, spaces.Dict | spaces.Tuple) and len(space):
            kind = "Dict" if isinstance(space, spaces.Dict) else "Tuple"
            keys: Any = tuple(space.spaces if kind == "Dict" else range(len(space)))
            parts = tuple(cls.of(space[key], f"{name}[{key!r}]", depth + 1) for key in keys)
            return cls(kind, keys=keys, parts=parts)
        bounds: tuple[Any, Any]
        if isinstance(space, spaces.Box):
            kind, bounds = "Box", (space.low, space.high)
        elif isinstance(space, spaces.Discrete):
            kind, bounds = "Discrete", (space.start, space.start + (space.n - 1))
        elif isinstance(space, spaces.MultiDiscrete):
            kind, bounds = "MultiDiscrete", (space.start, space.start + (space.nvec - 1))
        elif isinstance(space, spaces.MultiBinary):
            kind, bounds = "MultiBinary", (0, 1)
        else:
            raise Refusal(
                f"env.id: the env's {name} is {space!s:.80}. It must have a fixed size: a "
                "Gymnasium Box, Discrete, MultiDiscrete or MultiBinary, or a Dict or Tuple "
                "of those."
            )
        shape = tuple(map(int, space.shape or ()))
        if 0 in shape:
            raise Refusal(f"env.id: the env's {name} has the empty shape {shape}.")
        return cls(kind, shape, str(space.dtype), _flat_bound(bounds[0]), _flat_bound(bounds[1]))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def bounds(self) -> tuple[Array, Array]:
        """Flat, with a value for each element."""
        low, high = (np.array(bound, self.dtype) for bound in (self.low, self.high))
        return np.broadcast_to(low, self.size), np.broadcast_to(high, self.size)

    def choices(self) -> Array:
        """How many values each element of a space other than a Box can take."""
        low, high = self.bounds()
        return high.astype(np.int64) - low.astype(np.int64) + 1

    def leaves(self, path: Path = ()) -> Iterator[tuple[Path, Space]]:
        if not self.parts:
            yield path, self
        for key, part in zip(self.keys, self.parts, strict=True):
            yield from part.leaves((*path, key))

    def assemble(self, leaf: Callable[[Path], Any], path: Path = ()) -> Any:
        """A value nested as this space is."""
        if not self.parts:
            return leaf(path)
        pairs = zip(self.keys, self.parts, strict=True)
        values = {key: part.assemble(leaf, (*path, key)) for key, part in pairs}
        return values if self.kind == "Dict" else tuple(values.values())

    def image_axes(self) -> tuple[int, ...] | None:
        """The order of axes that puts height and width last, if this is an image or a stack."""
        rank, bytewise = len(self.shape), self.dtype in ("uint8", "bool")
        if self.kind != "Box" or not (2 if bytewise else 3) <= rank <= 4:
            return None
        axes = list(range(rank))
        if rank > 2:
            first, middle, last = self.shape[-3:]
            if middle != last and (first == middle or last < first):
                axes.insert(-2, axes.pop())
        in_range = min(self.low) >= -1 and 0 < max(self.high) <= 255
        large = min(self.shape[axis] for axis in axes[-2:]) >= MIN_IMAGE_SIDE
        return tuple(axes) if in_range and large else None

    def image_shape(self) -> tuple[int, int, int]:
        """Channels, height and width."""
        *channels, height, width = (self.shape[axis] for axis in self.image_axes() or ())
        return math.prod(channels), height, width

    def gymnasium(self, images_as_seen: bool = False) -> spaces.Space[Any]:
        if self.parts:
            parts = [part.gymnasium(images_as_seen) for part in self.parts]
            pairs: Any = list(zip(self.keys, parts, strict=True))
            return spaces.Dict(pairs) if self.kind == "Dict" else spaces.Tuple(parts)
        if images_as_seen and self.image_axes():
            return spaces.Box(min(self.low) / max(self.high), 1.0, self.image_shape())
        low, high = (bound.reshape(self.shape) for bound in self.bounds())
        if self.kind == "Box":
            return spaces.Box(low, high, self.shape, np.dtype(self.dtype).type)
        if self.kind == "Discrete":
            return spaces.Discrete(self.choices().item(), start=low.item())
        if self.kind == "MultiDiscrete":
            return spaces.MultiDiscrete(self.choices().reshape(self.shape), start=low)
        return spaces.MultiBinary(self.shape if len(self.shape) > 1 else self.size)


def _flat_bound(bound: Any) -> tuple[int | float, ...]:
    flat = np.ravel(bound) + 0  # Booleans become numbers.
    return tuple((flat[:1] if (flat == flat[0]).all() else flat).tolist())
