"""What one run's metrics file says, cut down to what the analysis uses."""

import math
from dataclasses import dataclass, field

import numpy as np

from rlexp.analysis.curves import AXES, RETURN, SAMPLES, SECONDS, Curve
from rlexp.analysis.statistics import Floats
from rlexp.analysis.text import count, some
from rlexp.record.layout import METRICS
from rlexp.record.metric_table import MetricTable, read_metric_table
from rlexp.record.reading import Damaged, RunRecord

BINS = 50
_NOT_CURVES = (*AXES, "update", RETURN)


@dataclass(frozen=True)
class History:
    evaluations: Curve | None = None
    is_whole: bool = False  # whether `evaluations` has every one that the run made
    # The other metrics, each averaged over BINS equal parts of the budget. NaN where not logged.
    positions: dict[str, Floats] = field(default_factory=dict)
    binned: dict[str, Floats] = field(default_factory=dict)
    diagnostics: dict[str, float] = field(default_factory=dict)  # by measure, over the whole run
    clocks: dict[str, float] = field(default_factory=dict)  # seconds per sample, by metric
    problems: list[str] = field(default_factory=list)

    def curve(self, metric: str) -> Curve | None:
        if metric == RETURN:
            return self.evaluations
        if metric not in self.binned:
            return None
        values = self.binned[metric]
        logged = ~np.isnan(values)
        return Curve({axis: at[logged] for axis, at in self.positions.items()}, values[logged])


def read_history(run: RunRecord) -> History:
    is_finished = run.status == "finished"
    try:
        table = read_metric_table(run.dir)
    except Damaged as damage:
        return History(problems=[f"{damage}, so the run is not in the curves"] * is_finished)
    # The line that a live run is writing is no fault.
    broken = [n for n in table.broken if run.status != "running" or n < len(table.values)]
    lines = some(map(str, broken))
    problems = [f"skipped half-written or damaged lines of {METRICS} ({lines})"] * bool(broken)

    table = _rows_that_stand(table)
    if np.any(np.diff(table.column(SECONDS)) < 0):
        problems.append(f"time runs backwards in {METRICS}, so the run is not in the curves")
        return History(problems=problems)
    axes = [axis for axis in AXES if np.isfinite(table.column(axis)).all()]
    evaluations, lost = _evaluations(table, axes)
    if lost:
        problems.append(f"skipped {count(lost, 'evaluation')} with null or NaN values")
    if evaluations is None and is_finished and run.number("eval_return") is not None:
        problems.append(f"{METRICS} has no evaluations, so the run is not in the curves")
    # A run with few updates has fewer evaluations than eval.points, and has lost none.
    is_whole = evaluations is not None and (
        len(evaluations.values) == run.config.get("eval.points")
        or (not problems and evaluations.positions[SAMPLES][-1] >= (run.number(SAMPLES) or 0))
    )
    if not len(table.values):
        return History(problems=problems)
    if nulls := [n for n in table.names if n != RETURN and np.isinf(table.column(n)).any()]:
        problems.append(f"skipped values of {some(nulls)} that are not finite numbers")
    means = _binned(table, run.config["total_steps"])
    return History(
        evaluations=evaluations,
        is_whole=bool(is_whole),
        positions={axis: means[axis] for axis in axes},
        binned={name: mean for name, mean in means.items() if name not in _NOT_CURVES},
        diagnostics=_diagnostics(table),
        clocks=_clocks(table),
        problems=problems,
    )


def _rows_that_stand(table: MetricTable) -> MetricTable:
    """If a stretch of the run was recorded twice, the later record is the one that went on."""
    placed = np.isfinite(table.column(SAMPLES)) & np.isfinite(table.column(SECONDS))
    samples, seconds = table.column(SAMPLES)[placed], table.column(SECONDS)[placed]
    stands = samples <= np.minimum.accumulate(samples[::-1])[::-1]
    samples, seconds = samples[stands], seconds[stands]
    # Where the two records meet, both can have a row for the same sample count.
    is_latest = seconds == seconds[np.searchsorted(samples, samples, side="right") - 1]
    return MetricTable(table.names, table.values[placed][stands][is_latest], table.broken)


def _evaluations(table: MetricTable, axes: list[str]) -> tuple[Curve | None, int]:
    """The evaluations that have a return, and the number that have none."""
    # A NaN is left out when a row is written, so only the other eval/ metrics show that it was due.
    made = ~np.isnan(table.values[:, [name.startswith("eval/") for name in table.names]]).all(1)
    returns = table.column(RETURN)
    usable = np.flatnonzero(np.isfinite(returns))
    last = usable[np.diff(table.column(SAMPLES)[usable], append=np.inf) > 0]  # at each position
    curve = Curve({axis: table.column(axis)[last] for axis in axes}, returns[last])
    return (curve if len(last) else None), int(made.sum()) - len(usable)


def _binned(table: MetricTable, budget: int) -> dict[str, Floats]:
    bins = np.ceil(table.column(SAMPLES) / max(budget, 1) * BINS)
    starts = np.unique(bins, return_index=True)[1]
    logged = np.isfinite(table.values)
    counts = np.add.reduceat(logged, starts, dtype=np.float64)
    sums = np.add.reduceat(np.where(logged, table.values, 0), starts)
    means = sums / np.where(counts > 0, counts, np.nan)
    return {name: means[:, i] for i, name in enumerate(table.names) if logged[:, i].any()}


def _diagnostics(table: MetricTable) -> dict[str, float]:
    found = {}
    lags = table.column("policy/lag_mean")
    if np.isfinite(lags).any():
        found["lag"] = float(lags.mean(where=np.isfinite(lags)))
    effective = table.column("batch/effective_samples")
    if (measured := np.isfinite(effective)).any():
        found["effective_samples"] = float(np.median(effective[measured]))
        # It is not logged while it is too large to measure. Skipping those rows would bias it low.
        noise = table.column("batch/noise_scale")[measured]
        found["noise_scale"] = float(np.median(np.where(np.isnan(noise), math.inf, noise)))
    return found


def _clocks(table: MetricTable) -> dict[str, float]:
    """The `time/` metrics are running totals, so the last row has them all."""
    last = dict(zip(table.names, table.values[-1].tolist(), strict=True))
    names = [name for name in last if name == SECONDS or name.startswith("time/")]
    return {n: last[n] / last[SAMPLES] for n in names if math.isfinite(last[n]) and last[SAMPLES]}
