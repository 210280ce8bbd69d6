"""One score for a configuration over all the envs on which it ran."""

from dataclasses import dataclass

import numpy as np

from rlexp.analysis.cells import split_by
from rlexp.analysis.comparison import Comparison
from rlexp.analysis.keys import further_keys
from rlexp.analysis.measures import FINAL, RUN_MEAN, Measure
from rlexp.analysis.statistics import Estimate, estimate_stratified

POOLED_MEASURES = (FINAL, RUN_MEAN)


@dataclass(frozen=True)
class Pooled:
    label: str
    envs: int  # how many envs gave it a final return
    runs: int
    left_out: int  # runs with no final return
    estimates: dict[Measure, Estimate]  # only where every env has the measure


def pool_envs(comparison: Comparison) -> list[Pooled]:
    """Returns are scaled so that each env's worst run in the report is 0 and its best is 1.

    Nothing is pooled unless some configuration has results on every env.
    """
    envs = comparison.envs
    if len(envs) < 2:
        return []
    ranges = {}
    for env, cells in envs.items():
        for measure in POOLED_MEASURES:
            values = [value for cell in cells for value in comparison.sample(cell, measure).values]
            if values and not (measure.needs_schedule and comparison.schedule_differences(cells)):
                ranges[env, measure] = min(values), max(values)

    keys = further_keys(comparison.cells, ["env.id"], comparison.keys)
    pooled = []
    for cells in split_by(comparison.cells, keys):
        estimates = {}
        for measure in POOLED_MEASURES:
            strata = [
                _scaled(sample.values, *ranges[cell.text("env.id"), measure])
                for cell in cells
                if (sample := comparison.sample(cell, measure))
                and (cell.text("env.id"), measure) in ranges
            ]
            if len(strata) == len(envs):
                estimates[measure] = estimate_stratified(strata)
        scored = [len(cell.scored) for cell in cells if cell.scored]
        left_out = sum(len(cell.runs) for cell in cells) - sum(scored)
        pooled.append(Pooled(cells[0].label(keys), len(scored), sum(scored), left_out, estimates))
    return pooled if keys and any(row.estimates for row in pooled) else []


def _scaled(values: list[float], worst: float, best: float) -> np.ndarray:
    if worst == best:
        return np.full(len(values), 0.5)
    return (np.array(values) - worst) / (best - worst)
