"""Between an env's own spaces and the flat float32 rows that rollouts hold."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Discrete

from rlexp.arrays import Array
from rlexp.errors import Refusal

_HUGE = 1e9


@dataclass(frozen=True)
class Spaces:
    """An env's spaces as plain data, so that a checkpoint can hold them without pickle."""

    obs_shape: tuple[int, ...]  # Of a Box; () for Discrete.
    obs_choices: int  # Of a Discrete, which is stored one-hot; 0 for a Box.
    obs_start: int
    action_shape: tuple[int, ...]
    action_choices: int
    action_start: int
    action_dtype: str
    action_low: tuple[float, ...]
    action_high: tuple[float, ...]

    @classmethod
    def of(cls, env: gym.Env) -> "Spaces":
        obs, action = (getattr(env, name, None) for name in ("observation_space", "action_space"))
        for name, space in (("observation_space", obs), ("action_space", action)):
            if not isinstance(space, Box | Discrete) or 0 in (space.shape or ()):
                raise Refusal(
                    f"env.id: the env's {name} is {space!s:.80}; it must be a Gymnasium Box or "
                    "Discrete. For observations, try "
                    "env.wrappers=[gymnasium.wrappers:FlattenObservation]."
                )
        assert obs is not None and action is not None
        bounds = (action.low, action.high) if isinstance(action, Box) else ((), ())
        return cls(
            *_shape_choices_start(obs),
            *_shape_choices_start(action),
            str(action.dtype),
            *(tuple(np.ravel(bound).tolist()) for bound in bounds),
        )

    @property
    def obs_size(self) -> int:
        return self.obs_choices or int(np.prod(self.obs_shape))

    @property
    def action_size(self) -> int:
        return int(np.prod(self.action_shape))

    def obs_writer(self) -> Callable[[Array, int, Any], None]:
        """A function that copies an observation into `rows[index]`, or raises if it is amiss."""
        shape, choices, start = self.obs_shape, self.obs_choices, self.obs_start
        flat = len(shape) == 1

        def write_box(rows: Array, index: int, obs: Any) -> None:
            if type(obs) is not np.ndarray:
                obs = np.asarray(obs, np.float32)
            # NumPy would quietly broadcast some wrong shapes.
            if obs.shape != shape:
                raise ValueError(f"the observation has shape {obs.shape}, not {shape}")
            rows[index] = obs if flat else obs.ravel()

        def write_one_hot(rows: Array, index: int, obs: Any) -> None:
            choice = np.asarray(obs).item() - start
            if not 0 <= choice < choices or choice % 1:
                raise ValueError(f"the observation {obs} is not in Discrete({choices}, {start=})")
            rows[index] = 0.0
            rows[index, int(choice)] = 1.0

        return write_one_hot if choices else write_box

    def action_frame(self) -> tuple[Array, Array]:
        """Where the policy's 0 lies in a Box, and how far its 1 reaches: ±1 spans finite bounds."""
        low, high = np.array(self.action_low), np.array(self.action_high)
        # Some envs say "unbounded" with the largest number that they can.
        bounded = (low > -_HUGE) & (high < _HUGE) & (low < high)
        nearest_zero = np.clip(0, low, high)
        low, high = (
            np.where(bounded, low, nearest_zero - 1),
            np.where(bounded, high, nearest_zero + 1),
        )
        return ((low + high) / 2).astype(np.float32), ((high - low) / 2).astype(np.float32)

    def as_taken(self, rows: Array) -> Array:
        """The policy's rows, with Box actions as the env got them."""
        return rows if self.action_choices else self.action_decoder()(rows).reshape(rows.shape)

    def action_decoder(self) -> Callable[[Array], Any]:
        """A function from the policy's rows to as many new actions of the env's own space."""
        start, dtype = self.action_start, np.dtype(self.action_dtype)
        low, high = np.array(self.action_low, dtype), np.array(self.action_high, dtype)
        centre, reach = self.action_frame()
        shape = (-1, *self.action_shape)

        def decode_choices(rows: Array) -> Any:
            return [int(choice) + start for (choice,) in rows.tolist()]

        def decode_box(rows: Array) -> Any:
            rows = centre + reach * rows
            if dtype.kind != "f":
                rows = np.rint(rows)
            return np.minimum(np.maximum(rows, low), high).astype(dtype, copy=False).reshape(shape)

        return decode_choices if self.action_choices else decode_box


def _shape_choices_start(space: Box | Discrete) -> tuple[tuple[int, ...], int, int]:
    if isinstance(space, Discrete):
        return (), int(space.n), int(space.start)
    return space.shape, 0, 0
