"""Reads folders into one Comparison, from which the table, the figures and the page are made."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rlexp.analysis.cells import Cell, cells_by_env, group_into_cells
from rlexp.analysis.history import History
from rlexp.analysis.keys import label_keys
from rlexp.analysis.measures import MEASURES, Measure, measure_run
from rlexp.analysis.readers import Reading, read_folders
from rlexp.analysis.samples import Sample
from rlexp.analysis.targets import Target, TargetChoice, automatic_target, given_targets
from rlexp.analysis.text import decimals_for
from rlexp.errors import Refusal
from rlexp.record.reading import (
    Damaged,
    Folders,
    RunRecord,
    SweepRecord,
    find_folders,
    read_sweep,
)


@dataclass(frozen=True)
class Comparison:
    folders: Folders
    runs: list[RunRecord]  # every folder found, counted or not
    histories: dict[Path, History]
    cells: list[Cell]  # in the order of their labels
    keys: list[str]  # the config keys that label the cells
    sweeps: list[SweepRecord]
    given_targets: dict[str, Target]
    problems: list[tuple[Path, str]]  # what was wrong with files that were read in part

    @cached_property
    def envs(self) -> dict[str, list[Cell]]:
        return dict(cells_by_env(self.cells))

    @cached_property
    def targets(self) -> dict[str, Target | None]:
        def automatic(cells: list[Cell]) -> Target | None:
            histories = [self.histories[run.dir] for cell in cells for run in cell.scored]
            return automatic_target([h.evaluations for h in histories if h.evaluations])

        return {e: self.given_targets.get(e) or automatic(cells) for e, cells in self.envs.items()}

    @cached_property
    def values(self) -> dict[Path, dict[str, float]]:
        """The measures of each run that counts: finished, and no repeat of another."""
        return {
            run.dir: measure_run(run, self.histories[run.dir], self.targets[env])
            for env, cells in self.envs.items()
            for cell in cells
            for run in cell.finished
        }

    def by_seed(self, cell: Cell, name: str, is_timed: bool = False) -> dict[int, float]:
        runs = cell.timed if is_timed else cell.finished
        found = {run.config["seed"]: self.values[run.dir].get(name) for run in runs}
        return {seed: value for seed, value in found.items() if value is not None}

    def sample(self, cell: Cell, measure: Measure) -> Sample:
        return self._samples[cell, measure.name]

    @cached_property
    def _samples(self) -> dict[tuple[Cell, str], Sample]:
        samples = {}
        for cells in self.envs.values():
            for measure in MEASURES:
                found = [self.by_seed(cell, measure.name, measure.is_timed) for cell in cells]
                every = [value for values in found for value in values.values()]
                decimals = decimals_for(every) if measure.is_return else 0
                for cell, values in zip(cells, found, strict=True):
                    shared = measure.is_timed and cell.timed_on_shared_cores
                    mixed = measure.is_timed and len(cell.timed) < len(cell.finished)
                    samples[cell, measure.name] = Sample(measure, values, decimals, shared, mixed)
        return samples

    def schedule_differences(self, cells: Sequence[Cell]) -> list[str]:
        """What keeps whole-run means, and costs of reaching the target, from being compared."""
        whole = [
            (cell, len(history.evaluations.values))
            for cell in cells
            for history in (self.histories[run.dir] for run in cell.scored)
            if history.is_whole and history.evaluations
        ]
        keys = [k for k in ("total_steps", "eval.points") if len({c.text(k) for c, _ in whole}) > 1]
        return keys or ["the number of evaluations"] * (len({points for _, points in whole}) > 1)


def compare(dirs: Sequence[Path], target: TargetChoice = None) -> Comparison:
    folders = find_folders(dirs, allow_empty=True)
    if not folders.runs:
        raise Refusal(f"There are no runs in {', '.join(map(str, folders.empty))}.")
    return compare_folders(folders, read_folders(folders.runs), target)


def compare_folders(folders: Folders, found: Sequence[Reading], target: TargetChoice) -> Comparison:
    problems = []
    sweeps = []
    for folder in folders.sweeps:
        try:
            sweeps.append(read_sweep(folder))
        except Damaged as damage:
            problems.append((folder, f"{damage}, so the swept keys were found from the configs"))

    runs = [run for run, _ in found]
    histories = {run.dir: history for run, history in found}
    problems += [(run.dir, problem) for run, history in found for problem in history.problems]
    cells = group_into_cells(runs)
    keys = label_keys(cells, (key for sweep in sweeps for key in sweep.axes))
    cells.sort(key=lambda cell: cell.rank(keys))
    targets = given_targets(target, list(cells_by_env(cells)))
    return Comparison(folders, runs, histories, cells, keys, sweeps, targets, problems)
