"""The comparison as numbers: a row per cell, per contrast and per pooled configuration."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from rlexp.analysis.cells import Cell
from rlexp.analysis.comparison import Comparison
from rlexp.analysis.contrasts import Answer
from rlexp.analysis.findings import scope
from rlexp.analysis.keys import varying_keys
from rlexp.analysis.measures import FINAL, MEASURES, SAMPLES_TO_TARGET
from rlexp.analysis.pooling import Pooled
from rlexp.analysis.text import SYMBOLS, spell
from rlexp.record.reading import DAMAGED

_FORMULA_STARTS = ("=", "+", "-", "@")


def cells_frame(comparison: Comparison) -> pd.DataFrame:
    keys = list(dict.fromkeys([*comparison.keys, *SYMBOLS]))
    others = [key for key in varying_keys(comparison.cells) if key not in keys]
    rows = [
        {key: cell.settings.get(key) for key in keys}
        | _figures(comparison, cell)
        | {key: cell.settings.get(key) for key in others}
        for cell in comparison.cells
    ]
    return pd.DataFrame(rows, columns=None if rows else [*keys, "seeds", "iqm"])


def _figures(comparison: Comparison, cell: Cell) -> dict[str, Any]:
    final = comparison.sample(cell, FINAL)
    row: dict[str, Any] = {
        "seeds": len(final),
        "iqm": final.iqm,
        "iqm_low": final.low,
        "iqm_high": final.high,
        "worst": min(final.values, default=math.nan),
        "best": max(final.values, default=math.nan),
    }
    for measure in MEASURES:
        if measure is not FINAL:
            sample = comparison.sample(cell, measure)
            parts = {
                "seeds": len(sample),
                "iqm": sample.iqm,
                "low": sample.low,
                "high": sample.high,
            }
            row |= {f"{measure.name}_{part}": value for part, value in parts.items()}
    target = comparison.targets[cell.text("env.id")]
    statuses = [run.status for run in cell.runs]
    return row | {
        "target": target.value if target else math.nan,
        "never_reached": comparison.sample(cell, SAMPLES_TO_TARGET).beyond,
        "shared_cores": cell.timed_on_shared_cores,
        **{key: cell.median_count(key) for key in ("env_steps", "updates", "gradient_steps")},
        "failed": statuses.count("failed"),
        "unfinished": sum(status in ("pending", "running", "interrupted") for status in statuses),
        "unevaluated": len(cell.finished) - len(cell.scored),
        "damaged": statuses.count(DAMAGED),
        "repeats": len(cell.repeats),
    }


def contrasts_frame(comparison: Comparison, answers: Sequence[Answer]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "keys": " ".join(answer.question.keys),
            "scope": scope(answer.question, contrast.strata, comparison.cells),
            "measure": contrast.measure.name,
            "best": answer.question.level(contrast.best),
            "worst": answer.question.level(contrast.worst),
            "probability_of_improvement": contrast.improvements.mean(),
            "adjusted_p": contrast.p,
            "clear": contrast.is_clear,
        }
        for answer in answers
        for contrast in (*answer.contrasts, *answer.local)
    )


def pooled_frame(pooled: Sequence[Pooled]) -> pd.DataFrame:
    return pd.DataFrame(
        {"configuration": row.label, "envs": row.envs, "runs": row.runs, "left_out": row.left_out}
        | {
            f"{measure.name}_{part}": float(value)
            for measure, result in row.estimates.items()
            for part, value in vars(result).items()
        }
        for row in pooled
    )


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    texts = frame.select_dtypes(exclude=["number", "bool"]).map(_inert)
    safe = pd.DataFrame({_inert(name): texts.get(name, frame[name]) for name in frame})
    safe.to_csv(path, index=False, errors="backslashreplace")


def _inert(value: Any) -> Any:
    """Keeps a spreadsheet from running text as a formula. Numbers stay numbers."""
    if isinstance(value, list | dict):
        return spell(value)
    if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS):
        return f"'{value}"
    return value
