"""Expert demonstrations as the flat float32 rows that rollouts hold."""

import os
from dataclasses import dataclass
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import numpy as np

from rlexp.arrays import Array
from rlexp.envs.space import Space
from rlexp.envs.spaces import Spaces
from rlexp.errors import Refusal
from rlexp.learn.demonstration_formats import Unusable, read_steps


@dataclass(frozen=True)
class Demonstrations:
    obs: Array  # [S, obs_size]
    action: Array  # [S, action_size]: indices of choices, or a Box's own values.
    lengths: Array  # [E] int64, summing to S.
    terminated: Array | None  # [E] bool; None if the source does not say.


def load_demonstrations(source: str, spaces: Spaces) -> Demonstrations:
    """Read a .pt or .npz file, or a local Minari dataset given by its id or folder."""
    refuse_unless_plain(spaces, "algo.expert")
    try:
        steps = read_steps(source, spaces)
        obs = _obs_rows(_encode("observation", steps.obs, spaces.obs), spaces)
        action = _encode("action", steps.action, spaces.action)
    except Unusable as error:
        raise Refusal(f"algo.expert: {source}: {error}.") from None
    except UnpicklingError as error:
        # Torch's own message advises loading the file unsafely.
        raise Refusal(f"algo.expert: {source}: damaged, or holds more than tensors.") from error
    except Exception as error:  # The parsers raise all kinds of errors on damaged bytes.
        cause = f"{type(error).__name__}: {error}".splitlines()[0]
        raise Refusal(f"algo.expert: {source}: cannot be read ({cause:.120}).") from error
    return Demonstrations(obs, action, steps.lengths.astype(np.int64), steps.terminated)


def refuse_unless_plain(spaces: Spaces, subject: str) -> None:
    if spaces.obs.parts or spaces.action.parts or spaces.images:
        raise Refusal(
            f"{subject}: demonstrations cannot hold images, or Dict or Tuple spaces. For "
            "observations, try env.wrappers=[gymnasium.wrappers:FlattenObservation]."
        )


def one_hot(indices: Array, choices: Array) -> Array:
    """A group of columns for each column of indices."""
    return np.hstack([indices[:, [c]] == np.arange(count) for c, count in enumerate(choices)])


def save_demonstrations(
    path: Path, demonstrations: Demonstrations, rewards: Array, spaces: Spaces
) -> None:
    """Write the flat .npz layout, with values in the env's own spaces."""
    obs, lengths = demonstrations.obs, demonstrations.lengths
    actions = _decode(demonstrations.action, spaces.action).astype(spaces.action.dtype)
    firsts = np.cumsum(lengths) - lengths
    rewards = np.reshape(rewards, len(obs))
    arrays: dict[str, Any] = {
        "obs": _decode(_obs_values(obs, spaces), spaces.obs),
        "actions": actions,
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


def _is_one_hot(space: Space) -> bool:
    return space.kind in ("Discrete", "MultiDiscrete")


def _obs_rows(values: Array, spaces: Spaces) -> Array:
    rows = np.zeros((len(values), spaces.obs_size), np.float32)
    features = one_hot(values, spaces.obs.choices()) if _is_one_hot(spaces.obs) else values
    rows[:, : spaces.features] = features
    return rows


def _obs_values(rows: Array, spaces: Spaces) -> Array:
    """The way back from `_obs_rows`."""
    if not _is_one_hot(spaces.obs):
        return rows[:, : spaces.features]
    groups = np.hsplit(rows, spaces.obs.choices().cumsum())[:-1]
    return np.column_stack([group.argmax(axis=1) for group in groups])


def _decode(rows: Array, space: Space) -> Array:
    """The way back from `_encode`. A Discrete value keeps a column, as the layout wants."""
    values = rows if space.kind == "Box" else rows.astype(np.int64) + space.bounds()[0]
    return values if space.kind == "Discrete" else values.reshape(-1, *space.shape)


def _encode(name: str, values: Array, space: Space) -> Array:
    """Finite float32 rows; a choice becomes its index from 0."""
    if space.kind != "Box":
        index = values.astype(np.float64) - space.bounds()[0]
        outside = ~((index >= 0) & (index < space.choices()) & (index == index.round()))
        if outside.any():
            raise Unusable(f"the {name} {values[outside][0]} is not in {space.gymnasium()}")
        values = index
    with np.errstate(over="ignore"):
        rows = np.ascontiguousarray(values, np.float32)
    finite = np.isfinite(rows).all(axis=1)
    if not finite.all():
        raise Unusable(f"the {name} of step {finite.argmin()} is not finite in float32")
    return rows
