"""A metric over the course of a run, and the IQM of such curves over a cell's seeds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rlexp.analysis.statistics import Estimate, Floats, estimate

RETURN = "eval/return"
SAMPLES, SECONDS = "env_steps", "train_seconds"
AXES = {
    SAMPLES: "Samples (env steps)",
    SECONDS: "Training time (s)",
    "gradient_steps": "Gradient steps",
}


@dataclass(frozen=True)
class Curve:
    positions: dict[str, Floats]  # [points] for each of AXES that was logged
    values: Floats  # [points]


def combine(curves: Sequence[Curve], axis: str, most_points: int) -> tuple[Floats, Estimate]:
    """Positions along `axis` and the IQM there, over the stretch that every curve covers.

    Going further would extrapolate a run, or change which seeds are counted part-way along.
    """
    positions = [curve.positions[axis] for curve in curves]
    start = max(along[0] for along in positions)
    first_to_end = min(positions, key=lambda along: along[-1])
    if start > first_to_end[-1]:
        return np.empty(0), Estimate(np.empty(0), np.empty(0), np.empty(0))
    grid = thinned(np.append(start, first_to_end[first_to_end > start]), most_points)
    values = [np.interp(grid, curve.positions[axis], curve.values) for curve in curves]
    return grid, estimate(values)


def thinned(points: Floats, most: int) -> Floats:
    """Evenly picked, with the first and the last."""
    if len(points) <= most:
        return points
    return points[np.arange(most) * (len(points) - 1) // (most - 1)]
