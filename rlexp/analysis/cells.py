"""Groups runs into cells: one configuration, each seed at most once."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median
from typing import Any

from rlexp.analysis.text import ABSENT, key_name, order, spell
from rlexp.record.reading import RunRecord

_INCIDENTAL_KEYS = ("seed", "checkpoint_every_s", "env.timeout_s")
_INCIDENTAL_GROUPS = ("wandb", "diagnostics")


def defines_cell(key: str) -> bool:
    return key not in _INCIDENTAL_KEYS and key.partition(".")[0] not in _INCIDENTAL_GROUPS


def is_scored(run: RunRecord) -> bool:
    """Whether the run's return is a final one. An unfinished run's is from part of the budget."""
    return run.status == "finished" and run.number("eval_return") is not None


def shared_cores(run: RunRecord) -> bool:
    return bool(run.summary.get("shared_cores"))


@dataclass(frozen=True, eq=False)
class Cell:
    settings: dict[str, Any]  # the config keys that define the cell
    runs: list[RunRecord]  # one per seed, whatever its status
    repeats: list[RunRecord]  # further runs of those seeds, which count for nothing

    @cached_property
    def finished(self) -> list[RunRecord]:
        return [run for run in self.runs if run.status == "finished"]

    @cached_property
    def scored(self) -> list[RunRecord]:
        return [run for run in self.runs if is_scored(run)]

    @cached_property
    def timed(self) -> list[RunRecord]:
        """The runs whose times count: those with cores of their own, unless there are none."""
        return [run for run in self.finished if not shared_cores(run)] or self.finished

    @property
    def timed_on_shared_cores(self) -> bool:
        return any(shared_cores(run) for run in self.timed)

    def median_count(self, key: str) -> float:
        values = [value for run in self.finished if (value := run.number(key)) is not None]
        return median(values) if values else math.nan

    @cached_property
    def _texts(self) -> dict[str, str]:
        return {key: spell(value) for key, value in self.settings.items()}

    def text(self, key: str) -> str:
        return self._texts.get(key, ABSENT)

    def texts(self, keys: Iterable[str]) -> tuple[str, ...]:
        return tuple(map(self.text, keys))

    def rank(self, keys: Iterable[str]) -> list[tuple[int, Any]]:
        return [order(self.settings.get(key)) for key in keys]

    def label(self, keys: Iterable[str]) -> str:
        return ", ".join(f"{key_name(key)}={self.text(key)}" for key in keys)


def group_into_cells(runs: Iterable[RunRecord]) -> list[Cell]:
    """Runs with no readable config belong to no cell."""
    groups: dict[frozenset[tuple[str, str]], list[RunRecord]] = defaultdict(list)
    for run in runs:
        if run.config:
            settings = _settings(run.config)
            groups[frozenset((key, spell(value)) for key, value in settings.items())].append(run)
    return [_cell(group) for group in groups.values()]


def split_by(cells: Iterable[Cell], keys: Sequence[str]) -> list[list[Cell]]:
    """The cells that agree in `keys`, group by group, in the order of those keys' values."""
    groups = defaultdict(list)
    for cell in cells:
        groups[cell.texts(keys)].append(cell)
    return sorted(groups.values(), key=lambda group: group[0].rank(keys))


def cells_by_env(cells: Iterable[Cell]) -> dict[str, list[Cell]]:
    by_env = defaultdict(list)
    for cell in cells:
        by_env[cell.text("env.id")].append(cell)
    return by_env


def _settings(config: Mapping[str, Any]) -> dict[str, Any]:
    # Null means "does not apply", as a missing key does, except as an argument to the user's env.
    return {
        key: value
        for key, value in config.items()
        if defines_cell(key) and (value not in (None, {}) or key.startswith("env.kwargs."))
    }


def _cell(group: list[RunRecord]) -> Cell:
    by_seed: dict[int, RunRecord] = {}
    repeats = []
    # Of a seed's runs the first complete one counts. The choice never looks at the score.
    for run in sorted(group, key=lambda run: (not is_scored(run), run.status != "finished")):
        if by_seed.setdefault(run.config["seed"], run) is not run:
            repeats.append(run)
    return Cell(_settings(group[0].config), [by_seed[seed] for seed in sorted(by_seed)], repeats)
