"""rlexp: what parallel environments do to on-policy RL, in samples and in seconds."""

from importlib import import_module
from typing import Any

# Loaded on first use, so that each command and worker imports only what it needs.
_HOMES = {
    "train": "rlexp.api",
    "resume": "rlexp.api",
    "load_policy": "rlexp.training.policy",
    "load_runs": "rlexp.analysis.runs",
    "Refusal": "rlexp.errors",
    "RunFailure": "rlexp.errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rlexp' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
