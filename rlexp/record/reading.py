"""Finds run folders and reads them as plain data. Nothing that is read is ever executed."""

import json
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from rlexp.errors import Refusal
from rlexp.record.layout import CHECKPOINT, CONFIG, FORMAT, METRICS, SLURM, SUMMARY, SWEEP, flatten

STATUSES = ("pending", "running", "finished", "interrupted", "failed")
DAMAGED = "damaged"  # the status given to a run whose files cannot be read; never stored
_NOT_SEARCHED = (CHECKPOINT, SLURM, "wandb", "report")  # W&B keeps a config.yaml of its own
_COUNTS = ("seed", "total_steps", "num_envs", "steps_per_update", "samples_per_update")


class Damaged(Exception):
    """A file cannot be understood. The message names it and says why."""


@dataclass(frozen=True)
class RunRecord:
    """A run's config and summary under dotted keys. The config is empty if it is unreadable."""

    dir: Path
    config: dict[str, Any]
    summary: dict[str, Any]

    @property
    def status(self) -> str:
        return self.summary["status"]

    @property
    def cause(self) -> str:
        """The first line of the error, or nothing."""
        return str(self.summary.get("error") or "").strip().partition("\n")[0]

    def number(self, key: str) -> float | None:
        """A figure from the summary, or None unless it is a finite number."""
        return finite(self.summary.get(key))


@dataclass(frozen=True)
class SweepRecord:
    axes: dict[str, list[Any]]
    skipped: list[dict[str, Any]]


@dataclass
class Folders:
    """What a search found. A run that is reached again, by any path, goes in `repeated`."""

    runs: list[Path] = field(default_factory=list)
    sweeps: list[Path] = field(default_factory=list)
    repeated: list[Path] = field(default_factory=list)
    empty: list[Path] = field(default_factory=list)  # of the folders that were asked for


def finite(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return float(value) if abs(value) <= sys.float_info.max else None


def expand_home(folder: Path) -> Path:
    try:
        return folder.expanduser()
    except RuntimeError:  # no such user, so the ~ is part of the name
        return folder


def find_folders(dirs: Sequence[Path], allow_empty: bool = False) -> Folders:
    """Searches runs, sweeps and folders of those, in the order given and then by name."""
    found = Folders()
    seen: set[Path] = set()

    def search(folder: Path, parents: frozenset[Path]) -> None:
        real = folder.resolve()
        if real in parents:  # a link back up the tree
            return
        names = {child.name for child in folder.iterdir()}
        is_new = real not in seen
        seen.add(real)
        runs = found.runs if is_new else found.repeated
        if SWEEP in names:
            if is_new:
                found.sweeps.append(folder)
        elif names & {SUMMARY, METRICS}:
            runs.append(folder)
        before = len(found.runs) + len(found.repeated)
        for name in sorted(names.difference(_NOT_SEARCHED)):
            if not name.startswith(".") and (folder / name).is_dir():
                search(folder / name, parents | {real})
        # A config alone is what is left of a run, unless runs lie below it: then it is a stray.
        is_alone = CONFIG in names and not names & {SWEEP, SUMMARY, METRICS}
        if is_alone and len(found.runs) + len(found.repeated) == before:
            runs.append(folder)

    if not dirs:
        raise Refusal("No folder was given.")
    for folder in map(expand_home, dirs):
        before = len(found.runs) + len(found.repeated)
        try:
            search(folder, frozenset())
        except OSError as error:
            raise Refusal(f"Cannot read the folder {error.filename}: {error.strerror}.") from None
        if len(found.runs) + len(found.repeated) == before:
            if not allow_empty:
                raise Refusal(f"There are no runs in {folder}.")
            found.empty.append(folder)
    return found


def read_run(folder: Path) -> RunRecord:
    """Reads a run. If it cannot be read, its status is DAMAGED and its error says why."""
    config: dict[str, Any] = {}
    try:
        summary = _read_summary(folder)
    except Damaged as damage:
        summary = {"status": DAMAGED, "error": str(damage)}
    try:
        config = _read_config(folder)
    except Damaged as damage:
        summary = {"status": DAMAGED, "error": str(damage)}
    return RunRecord(folder, config, summary)


def read_summary(folder: Path) -> dict[str, Any]:
    """As it is stored, for callers that cannot go on without it."""
    with _refusing(folder):
        return _read_versioned(folder / SUMMARY)


def read_config(folder: Path) -> dict[str, Any]:
    """As it is stored, for callers that cannot go on without it."""
    with _refusing(folder):
        return _read_mapping(folder / CONFIG, lambda text: yaml.load(text, Loader=yaml.CSafeLoader))


@contextmanager
def _refusing(folder: Path) -> Iterator[None]:
    try:
        yield
    except Damaged as damage:
        raise Refusal(f"{folder} is not a whole run folder: {damage}.") from None


def read_sweep(folder: Path) -> SweepRecord:
    sweep = _read_versioned(folder / SWEEP)
    axes, skipped = sweep.get("axes"), sweep.get("skipped", [])
    if not isinstance(axes, dict):
        raise Damaged(f"{SWEEP} has no axes")
    if not isinstance(skipped, list) or not all(isinstance(cell, dict) for cell in skipped):
        raise Damaged(f"{SWEEP} has no valid list of skipped cells")
    return SweepRecord(axes, skipped)


def _read_summary(folder: Path) -> dict[str, Any]:
    summary = _read_versioned(folder / SUMMARY)
    if summary.get("status") not in STATUSES:
        raise Damaged(f"{SUMMARY} has no valid status")
    return flatten(summary)


def _read_config(folder: Path) -> dict[str, Any]:
    config = _read_mapping(folder / CONFIG, _parse_config)
    for key in _COUNTS:
        if type(config.get(key)) is not int:
            raise Damaged(f"{CONFIG} has no valid {key}")
    if not config.get("env.id"):
        raise Damaged(f"{CONFIG} has no env.id")
    return config


def _parse_config(content: bytes) -> Any:
    config = yaml.load(content, Loader=yaml.CSafeLoader)
    # The trip through JSON turns YAML's dates into text and rejects circular references.
    plain = json.loads(json.dumps(config, default=str))
    return flatten(plain) if isinstance(plain, dict) else plain


def _read_versioned(path: Path) -> dict[str, Any]:
    content = _read_mapping(path, json.loads)
    version = content.get("format")
    if type(version) is not int:
        raise Damaged(f"{path.name} has no valid format")
    if version > FORMAT:
        raise Refusal(f"{path} has format {version}; this rlexp reads {FORMAT}. Upgrade rlexp.")
    return content


def _read_mapping(path: Path, parse: Callable[[bytes], Any]) -> dict[str, Any]:
    try:
        content = parse(path.read_bytes())
    except OSError as error:
        raise Damaged(f"{path.name} cannot be read: {error.strerror}") from None
    except ValueError, TypeError, RecursionError, yaml.YAMLError:
        content = None
    if not isinstance(content, dict):
        raise Damaged(f"{path.name} cannot be parsed")
    return content
