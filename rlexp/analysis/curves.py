"""Evaluation learning curves: read from each run, then combined over a cell's seeds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rlexp.analysis.statistics import Estimate, estimate
from rlexp.analysis.text import count, some
from rlexp.record.layout import METRICS
from rlexp.record.reading import Damaged, RunRecord, finite, read_metrics

METRIC = "eval/return"
AXES = ("env_steps", "train_seconds")


@dataclass(frozen=True)
class Curve:
    """One run's evaluations in order."""

    positions: dict[str, NDArray[np.float64]]  # [points] for each of AXES
    returns: NDArray[np.float64]  # [points]
    is_whole: bool  # whether it has every evaluation that the run made

    @property
    def mean(self) -> float | None:
        """None if an evaluation is lost, since losing an early one would raise the mean."""
        return float(self.returns.mean()) if self.is_whole else None


def read_curve(run: RunRecord) -> tuple[Curve | None, list[str]]:
    """The run's curve, if it has one, and what was wrong with its metrics."""
    try:
        rows, broken = read_metrics(run.dir, METRIC)
    except Damaged as damage:
        return None, [f"{damage}, so the run is in the table but not in the curves"]
    problems = []
    if broken:
        lines = some(str(number) for number in broken)
        problems.append(f"skipped half-written or damaged lines of {METRICS} ({lines})")
    points = [[finite(row.get(key)) for key in (*AXES, METRIC)] for row in rows]
    whole = [point for point in points if None not in point]
    if len(whole) < len(points):
        problems.append(f"skipped {count(len(points) - len(whole), 'evaluation')} with null values")
    if not whole:
        return None, [*problems, f"{METRICS} has no evaluations, so the run is not in the curves"]
    # If a stretch of the run was recorded twice, the later record is the one that went on.
    table = np.array(sorted({point[0]: point for point in whole}.values()), dtype=np.float64)
    *positions, returns = table.T
    if np.any(np.diff(positions) < 0):
        return None, [*problems, f"time runs backwards in {METRICS}, so it is not in the curves"]
    # A run with few updates has fewer evaluations than eval.points, and has lost none.
    is_whole = len(returns) == run.config.get("eval.points") or (
        not problems and positions[0][-1] >= (run.number("env_steps") or 0)
    )
    return Curve(dict(zip(AXES, positions, strict=True)), returns, bool(is_whole)), problems


def combine(curves: Sequence[Curve], axis: str) -> tuple[NDArray[np.float64], Estimate]:
    """Positions along `axis` and the IQM there, over the stretch that every curve covers.

    Going further would extrapolate a run, or change which seeds are counted part-way along.
    """
    positions = [curve.positions[axis] for curve in curves]
    start = max(along[0] for along in positions)
    first_to_end = min(positions, key=lambda along: along[-1])
    if start > first_to_end[-1]:
        return np.empty(0), Estimate(np.empty(0), np.empty(0), np.empty(0))
    grid = np.unique(np.maximum(first_to_end, start))
    returns = [np.interp(grid, curve.positions[axis], curve.returns) for curve in curves]
    return grid, estimate(returns)
