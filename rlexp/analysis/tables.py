"""The comparison with a row per cell: as numbers for cells.csv, and as text for people."""

import math
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from rlexp.analysis.cells import Cell
from rlexp.analysis.comparison import Comparison
from rlexp.analysis.statistics import MIN_SEEDS_FOR_INTERVAL
from rlexp.analysis.text import ABSENT, SYMBOLS, decimals_for, key_name, spell
from rlexp.record.reading import DAMAGED

TITLE = "Final evaluation return: interquartile mean (IQM) over seeds"
_FORMULA_STARTS = ("=", "+", "-", "@")


@dataclass(frozen=True)
class Column:
    header: str
    texts: list[str]
    is_label: bool = False


def cells_frame(comparison: Comparison) -> pd.DataFrame:
    keys = list(dict.fromkeys([*comparison.keys, *SYMBOLS]))
    rows = [
        {key: cell.settings.get(key) for key in keys} | _figures(cell) for cell in comparison.cells
    ]
    return pd.DataFrame(rows, columns=[*keys, *_figures(Cell({}, [], []))])


def _figures(cell: Cell) -> dict[str, Any]:
    statuses = [run.status for run in cell.runs]
    return {
        "seeds": len(cell.scores),
        "iqm": float(cell.estimate.iqm),
        "iqm_low": float(cell.estimate.low),
        "iqm_high": float(cell.estimate.high),
        "worst": min(cell.scores, default=math.nan),
        "best": max(cell.scores, default=math.nan),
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


def display_columns(comparison: Comparison) -> list[Column]:
    cells = comparison.cells
    named = [key for key in comparison.keys if key not in SYMBOLS]
    columns = [Column(key_name(key), [cell.text(key) for cell in cells], True) for key in named]
    if any(len({cell.text(key) for cell in cells}) > 1 for key in SYMBOLS) or not named:
        columns += [Column(name, [c.text(key) for c in cells]) for key, name in SYMBOLS.items()]

    # Each env has its own scale of returns, and so its own number of decimal places.
    scores_by_env: dict[str, list[float]] = defaultdict(list)
    for cell in cells:
        scores_by_env[cell.text("env.id")] += cell.scores
    decimals = {env: decimals_for(scores) for env, scores in scores_by_env.items()}
    rows = [_results(cell, decimals[cell.text("env.id")]) for cell in cells]
    headers = ("seeds", "IQM", "95% interval", "worst", "steps/s")
    return columns + [Column(name, [row[i] for row in rows]) for i, name in enumerate(headers)]


def _results(cell: Cell, decimals: int) -> tuple[str, str, str, str, str]:
    def number(value: Any) -> str:
        return ABSENT if math.isnan(value) else f"{float(value):z.{decimals}f}"

    scores, estimate = cell.scores, cell.estimate
    seeds = f"{len(scores)}" + (f"/{len(cell.runs)}" if len(scores) < len(cell.runs) else "")
    if not math.isnan(estimate.low):
        spread = f"{number(estimate.low)} to {number(estimate.high)}"
    elif len(scores) >= MIN_SEEDS_FOR_INTERVAL:
        spread = "all tied"
    else:
        spread = f"runs: {', '.join(map(number, scores))}" if scores else ABSENT
    worst = number(min(scores, default=math.nan))
    return seeds, number(estimate.iqm), spread, worst, _speed(cell)


def _speed(cell: Cell) -> str:
    speed = cell.median_time("steps_per_second")
    if math.isnan(speed):
        return ABSENT
    mark = "*" if cell.timed_on_shared_cores else "†" * (len(cell.timed) < len(cell.finished))
    return f"{speed:,.{0 if speed >= 100 else 1}f}{mark}"
