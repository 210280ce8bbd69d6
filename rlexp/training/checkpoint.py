"""Checkpoints: one safetensors file each, named by its update. The newest two are kept."""

import dataclasses
import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy
from pydantic import TypeAdapter

from rlexp.arrays import Array
from rlexp.envs.spaces import Spaces
from rlexp.errors import Refusal, RunFailure
from rlexp.record.layout import CHECKPOINT
from rlexp.record.writing import replace_file


def save_checkpoint(folder: Path, update: int, state: dict[str, Array], spaces: Spaces) -> None:
    """The arrays must be contiguous."""
    for name, array in state.items():
        if not np.isfinite(array).all():
            raise RunFailure(f"training diverged: {name} is not finite")
    metadata = {"spaces": json.dumps(dataclasses.asdict(spaces))}
    (folder / CHECKPOINT).mkdir(exist_ok=True)
    path = folder / CHECKPOINT / f"{update:012d}.safetensors"
    replace_file(path, safetensors.numpy.save(state, metadata))
    for old in _checkpoints(folder)[:-2]:
        old.unlink()


def load_checkpoint(folder: Path) -> tuple[dict[str, Array], Spaces]:
    """The newest."""
    if not (paths := _checkpoints(folder)):
        raise Refusal(f"{folder} has no checkpoint.")
    try:
        with safetensors.safe_open(paths[-1], framework="numpy") as file:
            spaces = TypeAdapter(Spaces).validate_json(file.metadata()["spaces"])
            state = {name: file.get_tensor(name) for name in list(file.keys())}
    except safetensors.SafetensorError as error:
        raise Refusal(f"{paths[-1]} is damaged: {error}.") from None
    return state, spaces


def weights_sha256(state: Mapping[str, Array]) -> str:
    """Of the network's weights, in the order of their names."""
    digest = hashlib.sha256()
    for name in sorted(state):
        if name.startswith("weights/"):
            digest.update(state[name].tobytes())
    return digest.hexdigest()


def _checkpoints(folder: Path) -> list[Path]:
    return sorted((folder / CHECKPOINT).glob("*.safetensors"))
