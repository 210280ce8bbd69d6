"""Readers of expert files. They drop padding and final observations, and run no stored code."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rlexp.arrays import Array
from rlexp.envs.spaces import Spaces

_MINARI_FILE = "main_data.hdf5"


class Unusable(Exception):
    """What is wrong with a source. The caller adds which source."""


class Steps(NamedTuple):
    """One flat row a step, with values in the env's own spaces."""

    obs: Array
    action: Array
    lengths: Array
    terminated: Array | None = None


def read_steps(source: str, spaces: Spaces) -> Steps:
    path, reader = _locate(source)
    if path.stat().st_size == 0:
        raise _empty(spaces, "0 bytes")
    return reader(path, spaces)


def _locate(source: str) -> tuple[Path, Callable[[Path, Spaces], Steps]]:
    path = Path(source).expanduser()
    reader = {".pt": _read_padded, ".npz": _read_flat}.get(path.suffix.lower())
    if reader and not path.is_dir():
        if not path.exists():
            raise Unusable("no such file")
        return path, reader
    root = Path(os.environ.get("MINARI_DATASETS_PATH", "~/.minari/datasets")).expanduser()
    for file in (
        path / "data" / _MINARI_FILE,
        path / _MINARI_FILE,
        root / path / "data" / _MINARI_FILE,
    ):
        if file.is_file():
            return file, _read_minari
    raise Unusable(
        "not a .pt or .npz file, nor the folder or id of a local Minari dataset in HDF5 format "
        f"(ids are looked up in {root}, never downloaded)"
    )


def _read_padded(path: Path, spaces: Spaces) -> Steps:
    import torch

    def plain(value: Any) -> Any:
        # NumPy has no bfloat16.
        if isinstance(value, torch.Tensor):
            return (value.float() if value.dtype == torch.bfloat16 else value).numpy(force=True)
        return value

    content = torch.load(path, map_location="cpu", weights_only=True)
    if not isinstance(content, Mapping):
        found = f"{type(content).__name__} {tuple(getattr(content, 'shape', ())) or ''}".strip()
        raise _misshapen("a dict with states", ("episodes", "steps", *spaces.obs.shape), found)
    content = {name: plain(value) for name, value in content.items()}
    obs = _rows(content, "states", ("episodes", "steps"), spaces.obs.shape)
    action = _rows(content, "actions", ("episodes", "steps"), spaces.action.shape)
    count, longest = action.shape[:2]
    if obs.shape[:2] not in ((count, longest), (count, longest + 1)):
        raise _misshapen("states", (count, longest, *spaces.obs.shape), np.shape(content["states"]))
    lengths = _column(content, "lengths", count)
    if not np.isin(lengths, np.arange(1, longest + 1)).all():
        raise Unusable(
            f"expected whole lengths from 1 to {longest} for actions of shape "
            f"{np.shape(content['actions'])}, found {lengths.min()} to {lengths.max()}"
        )
    real = np.arange(longest) < lengths[:, None]
    return Steps(obs[:, :longest][real], action[real], lengths)


def _read_flat(path: Path, spaces: Spaces) -> Steps:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as content:
        obs = _rows(content, "obs", ("steps",), spaces.obs.shape)
        action = _rows(content, "actions", ("steps",), spaces.action.shape)
        # With final observations, the flags may run along either array.
        starts = _flags(content, "episode_starts", len(action), len(obs))
        if not starts[0]:
            raise Unusable("episode_starts must begin with True")
        lengths = np.diff(np.flatnonzero(starts), append=len(starts))
        if len(obs) == len(action) + len(lengths):
            lengths -= len(starts) == len(obs)
            obs = np.delete(obs, np.cumsum(lengths + 1) - 1, axis=0)
        elif len(obs) != len(action):
            raise _misshapen("obs", (len(action), *spaces.obs.shape), content["obs"].shape)
        if not lengths.all():
            raise _empty(spaces, "an episode of 0 steps")
        if "episode_terminated" not in content:
            return Steps(obs, action, lengths)
        return Steps(obs, action, lengths, _flags(content, "episode_terminated", len(lengths)))


def _read_minari(path: Path, spaces: Spaces) -> Steps:
    # Minari's own loader calls the dataset's env entry point when the metadata lacks a space.
    try:
        import h5py  # type: ignore[import-untyped, unused-ignore]
    except ImportError:
        raise Unusable("reading Minari datasets needs h5py: pip install '.[minari]'") from None

    episodes = []
    with h5py.File(path, "r") as content:
        for index in range(len(content)):
            episode = f"episode_{index}"
            obs = _rows(content, f"{episode}/observations", ("steps",), spaces.obs.shape)
            action = _rows(content, f"{episode}/actions", ("steps",), spaces.action.shape)
            steps = len(action)
            if len(obs) not in (steps, steps + 1):
                name = f"{episode}/observations"
                raise _misshapen(name, (steps + 1, *spaces.obs.shape), content[name].shape)
            terminated = _flags(content, f"{episode}/terminations", steps)[-1:]
            episodes.append((obs[:steps], action, [steps], terminated))
    if not episodes:
        raise _empty(spaces, "0 episodes")
    return Steps(*map(np.concatenate, zip(*episodes, strict=True)))


def _numbers(content: Mapping[str, Any], name: str, expected: tuple[Any, ...]) -> Array:
    if name not in content:
        raise _misshapen(name, expected, "no such key")
    array = np.asarray(content[name])
    if array.dtype.kind not in "biuf":
        raise _misshapen(name, expected, f"{array.shape} of {array.dtype}, not real numbers")
    return array


def _rows(
    content: Mapping[str, Any], name: str, axes: tuple[str, ...], shape: tuple[int, ...]
) -> Array:
    """An array of a space's values along the given axes, each value flattened."""
    array = _numbers(content, name, (*axes, *shape))
    size = int(np.prod(shape))
    accepted = (shape, (size,), ()) if size == 1 else (shape, (size,))
    if array.size == 0 or array.ndim < len(axes) or array.shape[len(axes) :] not in accepted:
        raise _misshapen(name, (*axes, *shape), array.shape)
    return array.reshape(*array.shape[: len(axes)], size)


def _column(content: Mapping[str, Any], name: str, *sizes: int) -> Array:
    array = _numbers(content, name, sizes[:1])
    if array.shape[1:] not in ((), (1,)) or array.size not in sizes:
        raise _misshapen(name, sizes[:1], array.shape)
    return array.ravel()


def _flags(content: Mapping[str, Any], name: str, *sizes: int) -> Array:
    array = _column(content, name, *sizes)
    if not np.isin(array, (0, 1)).all():
        raise Unusable(f"{name} must hold only True and False")
    return array.astype(bool)


def _misshapen(name: str, expected: tuple[Any, ...], found: object) -> Unusable:
    shape = str(expected).replace("'", "")
    return Unusable(f"expected {name} of shape {shape}, found {found}")


def _empty(spaces: Spaces, found: str) -> Unusable:
    return _misshapen("observations", ("steps", *spaces.obs.shape), f"{(0,)}: {found}")
