"""The comparison as tables of text, for the terminal and the page."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from os.path import commonpath
from pathlib import Path

from rlexp.analysis.cells import Cell, is_scored, shared_cores
from rlexp.analysis.comparison import Comparison
from rlexp.analysis.keys import varying_keys
from rlexp.analysis.measures import (
    FINAL,
    OUTCOMES,
    RUN_MEAN,
    SAMPLES_TO_TARGET,
    SECONDS_TO_TARGET,
    SPEED,
    Measure,
)
from rlexp.analysis.pooling import POOLED_MEASURES, Pooled
from rlexp.analysis.statistics import Estimate
from rlexp.analysis.text import ABSENT, SYMBOLS, key_name, printable
from rlexp.record.reading import RunRecord

POOLED_TITLE = "All envs pooled: IQM [95% interval], with each env's worst run 0 and its best 1"
_HEADERS = {
    FINAL: "final return",
    RUN_MEAN: "whole-run mean",
    SAMPLES_TO_TARGET: "samples to target",
    SECONDS_TO_TARGET: "seconds to target",
    SPEED: "steps/s",
}
_MOST_KEY_COLUMNS = 12


@dataclass(frozen=True)
class Column:
    header: str
    texts: list[str]
    is_label: bool = False
    order: list[float] | None = None  # what to sort by, if not the texts. NaN goes last.


def label_columns(comparison: Comparison) -> list[Column]:
    cells = comparison.cells
    keys = [key for key in comparison.keys if key not in SYMBOLS]
    if not keys or not SYMBOLS.keys().isdisjoint(varying_keys(cells)):
        keys += SYMBOLS
    seeds = [_out_of(len(cell.scored or cell.finished), len(cell.runs)) for cell in cells]
    return [*(_key_column(key, cells) for key in keys), Column("seeds", seeds)]


def _out_of(counted: int, runs: int) -> str:
    return f"{counted}/{runs}" if counted < runs else str(runs)


def _key_column(key: str, cells: Sequence[Cell | None]) -> Column:
    texts = [cell.text(key) if cell else ABSENT for cell in cells]
    return Column(key_name(key), texts, is_label=key not in SYMBOLS)


def measure_columns(
    comparison: Comparison, measures: Sequence[Measure], with_spread: bool = True
) -> list[Column]:
    """A column for each of `measures` that any cell has."""
    columns = []
    for measure in measures:
        samples = [comparison.sample(cell, measure) for cell in comparison.cells]
        texts = [s.text if with_spread else f"{s.iqm_text} {s.reach_text}".strip() for s in samples]
        if any(samples):
            columns.append(Column(_HEADERS[measure], texts, order=[s.iqm for s in samples]))
    return columns


def pooled_columns(pooled: Sequence[Pooled]) -> list[Column]:
    columns = [
        Column("configuration", [row.label for row in pooled], is_label=True),
        Column("envs", [str(row.envs) for row in pooled]),
        Column("runs", [_out_of(row.runs, row.runs + row.left_out) for row in pooled]),
    ]
    for measure in POOLED_MEASURES:
        results = [row.estimates.get(measure) for row in pooled]
        order = [float(result.iqm) if result else math.nan for result in results]
        columns.append(Column(_HEADERS[measure], list(map(_pooled_text, results)), order=order))
    return columns


def _pooled_text(result: Estimate | None) -> str:
    if result is None:
        return ABSENT
    interval = "" if math.isnan(result.low) else f" [{result.low:.2f}, {result.high:.2f}]"
    return f"{result.iqm:.2f}{interval}"


def cells_of_runs(comparison: Comparison) -> list[Cell | None]:
    homes = {run.dir: cell for cell in comparison.cells for run in cell.runs + cell.repeats}
    return [homes.get(run.dir) for run in comparison.runs]


def run_columns(comparison: Comparison) -> list[Column]:
    """A row per run, with the keys in which configs differ."""
    runs, cells = comparison.runs, cells_of_runs(comparison)
    varying = varying_keys(comparison.cells)
    keys = list(dict.fromkeys(key for key in (*comparison.keys, *varying) if key in varying))
    repeats = {run.dir for cell in comparison.cells for run in cell.repeats}
    columns = [
        Column("run", _short_names([run.dir.absolute() for run in runs]), is_label=True),
        Column("status", list(map(_status, runs)), is_label=True),
        *(_key_column(key, cells) for key in keys[:_MOST_KEY_COLUMNS]),
        Column("seed", [str(run.config.get("seed", ABSENT)) for run in runs]),
    ]
    for measure in OUTCOMES:
        values = [comparison.values.get(run.dir, {}).get(measure.name, math.nan) for run in runs]
        texts = [
            comparison.sample(cell, measure).spell(value) if cell else ABSENT
            for cell, value in zip(cells, values, strict=True)
        ]
        if measure.is_timed:  # Times on shared cores are marked, and sorted apart from the rest.
            for index, run in enumerate(runs):
                if shared_cores(run) and not math.isnan(values[index]):
                    texts[index], values[index] = f"{texts[index]}*", math.nan
        columns.append(Column(_HEADERS[measure], texts, order=values))
    remarks = [_remarks(run, run.dir in repeats) for run in runs]
    return columns + [Column("remarks", remarks, is_label=True)] * any(remarks)


def _short_names(folders: Sequence[Path]) -> list[str]:
    root = commonpath([folder.parent for folder in folders] or [Path("/")])
    return [printable(str(folder.relative_to(root))) for folder in folders]


def _status(run: RunRecord) -> str:
    if run.status in ("running", "interrupted", "failed") and run.config.get("total_steps"):
        return f"{run.status} at {(run.number('env_steps') or 0) / run.config['total_steps']:.0%}"
    return run.status


def _remarks(run: RunRecord, is_repeat: bool) -> str:
    remarks = [
        run.cause,
        "repeats another run, not counted" * is_repeat,
        "no final evaluation" * (run.status == "finished" and not is_scored(run)),
        "shared cores" * shared_cores(run),
        "resumed" * bool(run.number("resumes")),
    ]
    return printable("; ".join(filter(None, remarks)))
