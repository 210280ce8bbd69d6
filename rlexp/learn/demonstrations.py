"""Expert demonstrations as the flat float32 rows that rollouts hold."""

import os
from dataclasses import dataclass
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import numpy as np

from rlexp.arrays import Array
from rlexp.envs.spaces import Spaces
from rlexp.errors import Refusal
from rlexp.learn.demonstration_formats import Unusable, read_steps


@dataclass(frozen=True)
class Demonstrations:
    obs: Array  # [S, obs_size] float32; a Discrete observation is one-hot.
    action: Array  # [S, action_size] float32; a Discrete action is its index from 0.
    lengths: Array  # [E] int64, summing to S.
    terminated: Array | None  # [E] bool; None if the source does not say.


def load_demonstrations(source: str, spaces: Spaces) -> Demonstrations:
    """Read a .pt or .npz file, or a local Minari dataset given by its id or folder."""
    try:
        steps = read_steps(source, spaces)
        obs = _encode("observation", steps.obs, spaces.obs_choices, spaces.obs_start)
        action = _encode("action", steps.action, spaces.action_choices, spaces.action_start)
    except Unusable as error:
        raise Refusal(f"algo.expert: {source}: {error}.") from None
    except UnpicklingError as error:
        # Torch's own message advises loading the file unsafely.
        raise Refusal(f"algo.expert: {source}: damaged, or holds more than tensors.") from error
    except Exception as error:  # The parsers raise all kinds of errors on damaged bytes.
        cause = f"{type(error).__name__}: {error}".splitlines()[0]
        raise Refusal(f"algo.expert: {source}: cannot be read ({cause:.120}).") from error
    if spaces.obs_choices:
        obs = (obs == np.arange(spaces.obs_choices)).astype(np.float32)
    return Demonstrations(obs, action, steps.lengths.astype(np.int64), steps.terminated)


def save_demonstrations(
    path: Path, demonstrations: Demonstrations, rewards: Array, spaces: Spaces
) -> None:
    """Write the flat .npz layout, with values in the env's own spaces."""
    obs, lengths = demonstrations.obs, demonstrations.lengths
    actions = (demonstrations.action + spaces.action_start).astype(spaces.action_dtype)
    firsts = np.cumsum(lengths) - lengths
    rewards = np.reshape(rewards, len(obs))
    arrays: dict[str, Any] = {
        "obs": obs.argmax(axis=1, keepdims=True) + spaces.obs_start
        if spaces.obs_choices
        else obs.reshape(-1, *spaces.obs_shape),
        "actions": actions if spaces.action_choices else actions.reshape(-1, *spaces.action_shape),
        "rewards": rewards,
        "episode_starts": np.isin(np.arange(len(obs)), firsts),
        "episode_returns": np.add.reduceat(rewards, firsts, dtype=np.float64),
    }
    if demonstrations.terminated is not None:
        arrays["episode_terminated"] = demonstrations.terminated
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        # Given a name instead of a file, NumPy would append ".npz" to it.
        with partial.open("wb") as file:
            np.savez_compressed(file, **arrays)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _encode(name: str, values: Array, choices: int, start: int) -> Array:
    """Finite float32 rows; a Discrete value becomes its index from 0."""
    if choices:
        index = values.astype(np.float64) - start
        outside = ~np.isin(index, np.arange(choices))
        if outside.any():
            raise Unusable(
                f"the {name} {values[outside][0]} is not in Discrete({choices}, {start=})"
            )
        values = index
    with np.errstate(over="ignore"):
        rows = np.ascontiguousarray(values, np.float32)
    finite = np.isfinite(rows).all(axis=1)
    if not finite.all():
        raise Unusable(f"the {name} of step {finite.argmin()} is not finite in float32")
    return rows
