"""The comparison with a row per cell: as numbers for cells.csv, and as text for people."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from rlexp.analysis.cells import Cell, cells_by_env
from rlexp.analysis.comparison import Comparison
from rlexp.analysis.keys import varying_keys
from rlexp.analysis.statistics import MIN_SEEDS_FOR_INTERVAL, estimate
from rlexp.analysis.text import ABSENT, SYMBOLS, decimals_for, key_name, spell
from rlexp.record.reading import DAMAGED

_FINAL_TITLE = "Final evaluation return: interquartile mean (IQM) over seeds"
_MEAN_TITLE = "Whole-run mean of the evaluations (area under the curve): IQM over seeds"
_FORMULA_STARTS = ("=", "+", "-", "@")


@dataclass(frozen=True)
class Column:
    header: str
    texts: list[str]
    is_label: bool = False


@dataclass(frozen=True)
class ScoreTable:
    title: str
    columns: list[Column]


def cells_frame(comparison: Comparison) -> pd.DataFrame:
    keys = list(dict.fromkeys([*comparison.keys, *SYMBOLS]))
    others = [key for key in varying_keys(comparison.cells) if key not in keys]
    rows = [
        {key: cell.settings.get(key) for key in keys + others}
        | _figures(cell, comparison.run_means(cell))
        for cell in comparison.cells
    ]
    return pd.DataFrame(rows, columns=[*keys, *_figures(Cell({}, [], []), []), *others])


def _figures(cell: Cell, means: list[float]) -> dict[str, Any]:
    whole_run = estimate(means)
    statuses = [run.status for run in cell.runs]
    return {
        "seeds": len(cell.scores),
        "iqm": float(cell.estimate.iqm),
        "iqm_low": float(cell.estimate.low),
        "iqm_high": float(cell.estimate.high),
        "worst": min(cell.scores, default=math.nan),
        "best": max(cell.scores, default=math.nan),
        "run_mean_seeds": len(means),
        "run_mean_iqm": float(whole_run.iqm),
        "run_mean_low": float(whole_run.low),
        "run_mean_high": float(whole_run.high),
        "steps_per_second": cell.median_time("steps_per_second"),
        "train_seconds": cell.median_time("train_seconds"),
        "timed_seeds": len(cell.timed),
        "shared_cores": cell.timed_on_shared_cores,
        "env_steps": cell.median_count("env_steps"),
        "updates": cell.median_count("updates"),
        "gradient_steps": cell.median_count("gradient_steps"),
        "failed": statuses.count("failed"),
        "unfinished": sum(status in ("pending", "running", "interrupted") for status in statuses),
        "unevaluated": len(cell.finished) - len(cell.scores),
        "damaged": statuses.count(DAMAGED),
        "repeats": len(cell.repeats),
    }


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    frame.map(_inert).rename(columns=_inert).to_csv(path, index=False, errors="backslashreplace")


def _inert(value: Any) -> Any:
    """Keeps a spreadsheet from running text as a formula. Numbers stay numbers."""
    if isinstance(value, list | dict):
        return spell(value)
    if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS):
        return f"'{value}"
    return value


def display_tables(comparison: Comparison) -> list[ScoreTable]:
    """A table for each score, since the two side by side would pass 80 columns."""
    cells = comparison.cells
    named = [key for key in comparison.keys if key not in SYMBOLS]
    columns = [Column(key_name(key), [cell.text(key) for cell in cells], True) for key in named]
    if any(len({cell.text(key) for cell in cells}) > 1 for key in SYMBOLS) or not named:
        columns += [Column(name, [c.text(key) for c in cells]) for key, name in SYMBOLS.items()]

    finals = _score_columns(cells, lambda cell: cell.scores)
    speeds = Column("steps/s", [_speed(cell) for cell in cells])
    tables = [ScoreTable(_FINAL_TITLE, [*columns, *finals, speeds])]
    if any(map(comparison.run_means, cells)):
        means = _score_columns(cells, comparison.run_means)
        tables.append(ScoreTable(_MEAN_TITLE, columns + means))
    return tables


def _score_columns(cells: list[Cell], scores_of: Callable[[Cell], list[float]]) -> list[Column]:
    # Each env has its own scale of returns, and so its own number of decimal places.
    decimals = {
        env: decimals_for(score for cell in group for score in scores_of(cell))
        for env, group in cells_by_env(cells).items()
    }
    rows = [_results(scores_of(c), len(c.runs), decimals[c.text("env.id")]) for c in cells]
    headers = ("seeds", "IQM", "95% interval", "worst")
    return [Column(name, [row[i] for row in rows]) for i, name in enumerate(headers)]


def _results(scores: list[float], runs: int, decimals: int) -> tuple[str, str, str, str]:
    def number(value: Any) -> str:
        return ABSENT if math.isnan(value) else f"{float(value):z.{decimals}f}"

    result = estimate(scores)
    seeds = f"{len(scores)}" + (f"/{runs}" if len(scores) < runs else "")
    if not math.isnan(result.low):
        spread = f"{number(result.low)} to {number(result.high)}"
    elif len(scores) >= MIN_SEEDS_FOR_INTERVAL:
        spread = "all tied"
    else:
        spread = f"runs: {', '.join(map(number, scores))}" if scores else ABSENT
    return seeds, number(result.iqm), spread, number(min(scores, default=math.nan))


def _speed(cell: Cell) -> str:
    speed = cell.median_time("steps_per_second")
    if math.isnan(speed):
        return ABSENT
    mark = "*" if cell.timed_on_shared_cores else "†" * (len(cell.timed) < len(cell.finished))
    return f"{speed:,.{0 if speed >= 100 else 1}f}{mark}"
