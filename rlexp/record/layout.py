"""The names in a run's folder, shared by what writes it and what reads it."""

from collections.abc import Mapping
from typing import Any

FORMAT = 1

CONFIG = "config.yaml"
METRICS = "metrics.jsonl"
SUMMARY = "summary.json"
CHECKPOINT = "checkpoint"
SWEEP = "sweep.json"
LOCK = ".lock"
LAUNCHER = "launcher.json"
SLURM = "slurm"  # Batch scripts, logs, and which job has which run.


def flatten(nested: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """The leaves of a config under their dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in nested.items():
        if isinstance(value, Mapping):
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat
