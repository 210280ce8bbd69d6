"""Checkpoints: one safetensors file each, named by its version. The newest two are kept.

A run that ends between updates leaves one of its weights only, from which it cannot go on.
"""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors
import safetensors.numpy
from pydantic import TypeAdapter

from rlexp.arrays import Array, State
from rlexp.envs.spaces import Spaces
from rlexp.errors import Refusal, writing
from rlexp.record.layout import CHECKPOINT

COLLECTORS = "collectors"  # Where each member's envs and rollouts in flight lie, under its rank.
_WHOLE, _WEIGHTS_ONLY = ".safetensors", "_weights.safetensors"


@dataclass
class Progress:
    """Where a run stands, apart from its arrays."""

    version: int = 0
    dropped_steps: int = 0
    train_seconds: float = 0.0
    learn_seconds: float = 0.0
    eval_seconds: float = 0.0
    totals: dict[str, int | float] = field(default_factory=dict)  # Metrics that add up.
    evaluation: dict[str, int | float] = field(default_factory=dict)  # The latest.
    metrics_bytes: int = 0
    row_to_evaluate: dict[str, int | float] | None = None  # If the run stopped in an evaluation.


class Checkpoint(NamedTuple):
    state: State
    spaces: Spaces
    progress: Progress


def save_checkpoint(folder: Path, checkpoint: Checkpoint, whole: bool) -> None:
    state = {name: np.require(array, requirements="C") for name, array in checkpoint.state.items()}
    notes = {name: json.dumps(asdict(getattr(checkpoint, name))) for name in ("spaces", "progress")}
    (folder / CHECKPOINT).mkdir(exist_ok=True)
    name = f"{checkpoint.progress.version:012d}{_WHOLE if whole else _WEIGHTS_ONLY}"
    partial = folder / CHECKPOINT / "partial"
    try:
        with writing(partial.parent), partial.open("wb") as file:
            file.write(safetensors.numpy.save(state, notes | {"sha256": _digest(state, notes)}))
            file.flush()
            os.fsync(file.fileno())  # Or a node's crash could leave the name without the content.
        partial.replace(partial.with_name(name))
    finally:
        partial.unlink(missing_ok=True)
    if whole:
        _keep_only(folder, _paths(folder, whole_only=True)[-2:])


def load_checkpoint(folder: Path) -> Checkpoint:
    """The newest."""
    if not (paths := _paths(folder)):
        raise Refusal(f"{folder} has no checkpoint.")
    return _read(paths[-1])


def checkpoint_to_resume(folder: Path) -> Checkpoint | None:
    """The newest that is whole and undamaged, or None if the run must start from nothing."""
    damage = None
    for path in reversed(_paths(folder, whole_only=True)):
        try:
            return _read(path)
        except Refusal as refusal:
            damage = refusal
    if damage:
        raise Refusal(f"{damage} Delete {folder / CHECKPOINT} to start the run again.")
    return None


def drop_after(folder: Path, version: int) -> None:
    """Remove what an earlier attempt left past the point that the run goes on from."""
    last = f"{version:012d}{_WHOLE}"
    _keep_only(folder, [path for path in _paths(folder, whole_only=True) if path.name <= last])


def weights_sha256(state: Mapping[str, Array]) -> str:
    """Of the network's weights, in the order of their names."""
    digest = hashlib.sha256()
    for name in sorted(state):
        if name.startswith("weights/"):
            digest.update(state[name].tobytes())
    return digest.hexdigest()


def _read(path: Path) -> Checkpoint:
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            notes = file.metadata() or {}
            state = {name: file.get_tensor(name) for name in list(file.keys())}
    except safetensors.SafetensorError as error:
        raise Refusal(f"{path} is damaged: {error}.") from None
    if notes.pop("sha256", None) != _digest(state, notes):
        raise Refusal(f"{path} is damaged: its content does not match its checksum.")
    spaces = TypeAdapter(Spaces).validate_json(notes["spaces"])
    return Checkpoint(state, spaces, TypeAdapter(Progress).validate_json(notes["progress"]))


def _digest(state: State, notes: dict[str, str]) -> str:
    digest = hashlib.sha256(json.dumps(notes, sort_keys=True).encode())
    for name, array in sorted(state.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode())
        digest.update(array.reshape(-1).data)
    return digest.hexdigest()


def _paths(folder: Path, whole_only: bool = False) -> list[Path]:
    return sorted((folder / CHECKPOINT).glob(f"*{'[0-9]' * whole_only}{_WHOLE}"))


def _keep_only(folder: Path, kept: list[Path]) -> None:
    for path in set(_paths(folder)).difference(kept):
        path.unlink()
