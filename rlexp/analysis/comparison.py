"""Reads folders into one Comparison, from which the table, the figures and the page are made."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rlexp.analysis.cells import Cell, group_into_cells
from rlexp.analysis.curves import Curve, read_curve
from rlexp.analysis.keys import label_keys
from rlexp.analysis.text import order
from rlexp.record.reading import (
    Damaged,
    RunRecord,
    SweepRecord,
    find_folders,
    read_run,
    read_sweep,
)


@dataclass(frozen=True)
class Comparison:
    runs: list[RunRecord]  # every folder found, counted or not
    cells: list[Cell]  # in the order of their labels
    keys: list[str]  # the config keys that label the cells
    curves: dict[Path, Curve]  # of the scored runs, by folder
    sweeps: list[SweepRecord]
    reached_twice: list[Path]
    problems: list[tuple[Path, str]]  # what was wrong with files that were read in part

    def curves_along(self, cell: Cell, axis: str) -> list[Curve]:
        """The curves that may be pooled along `axis`."""
        runs = cell.timed if axis == "train_seconds" else cell.scored
        return [self.curves[run.dir] for run in runs if run.dir in self.curves]

    def run_mean(self, run: RunRecord) -> float | None:
        """The mean of a counted run's evaluations, if none of them is lost."""
        return self.curves[run.dir].mean if run.dir in self.curves else None

    def run_means(self, cell: Cell) -> list[float]:
        return sorted(mean for run in cell.scored if (mean := self.run_mean(run)) is not None)

    def schedule_differences(self, cells: Sequence[Cell]) -> list[str]:
        """What keeps the whole-run means of `cells` from being compared."""
        cells = [cell for cell in cells if self.run_means(cell)]
        keys = [k for k in ("total_steps", "eval.points") if len({c.text(k) for c in cells}) > 1]
        curves = [curve for cell in cells for curve in self.curves_along(cell, "env_steps")]
        if not keys and len({len(curve.returns) for curve in curves if curve.is_whole}) > 1:
            return ["the number of evaluations"]
        return keys


def compare(dirs: Sequence[Path]) -> Comparison:
    folders = find_folders(dirs)
    problems = []
    sweeps = []
    for folder in folders.sweeps:
        try:
            sweeps.append(read_sweep(folder))
        except Damaged as damage:
            problems.append((folder, f"{damage}, so the swept keys were found from the configs"))

    runs = [read_run(folder) for folder in folders.runs]
    cells = group_into_cells(runs)
    keys = label_keys(cells, (key for sweep in sweeps for key in sweep.axes))
    cells.sort(key=lambda cell: [order(cell.settings.get(key)) for key in keys])

    curves = {}
    for run in (run for cell in cells for run in cell.scored):
        curve, faults = read_curve(run)
        problems += [(run.dir, fault) for fault in faults]
        if curve is not None:
            curves[run.dir] = curve
    return Comparison(runs, cells, keys, curves, sweeps, folders.repeated, problems)
