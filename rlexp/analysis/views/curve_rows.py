"""The rows of the learning curves, for every metric and axis that fits in the page."""

import math
from collections.abc import Iterator

from rlexp.analysis.cells import Cell, shared_cores
from rlexp.analysis.comparison import Comparison
from rlexp.analysis.curves import AXES, RETURN, SECONDS, Curve, combine, thinned
from rlexp.analysis.statistics import MIN_SEEDS_FOR_INTERVAL, Floats
from rlexp.analysis.text import count, printable, spell
from rlexp.analysis.views.parts import Row, Table
from rlexp.analysis.views.scales import scale_for
from rlexp.record.reading import RunRecord

_MOST_NUMBERS = 300_000  # about 3 MB, with the rows that hold them
_FEWEST_POINTS, _MOST_POINTS = 12, 100
_FIRST_METRICS = {
    RETURN: "Evaluation return",
    "episode/return": "Training episode return",
    "batch/noise_scale": "Noise scale (samples)",
    "batch/effective_samples": "Effective samples",
    "policy/lag_mean": "Policy lag (updates)",
    "policy/entropy": "Entropy (nats)",
    "policy/approx_kl": "Approximate KL (nats)",
    "value/explained_variance": "Explained variance",
}


def metric_title(metric: str) -> str:
    return _FIRST_METRICS.get(metric) or printable(metric) + " (s)" * metric.startswith("time/")


def curve_tables(comparison: Comparison) -> tuple[list[Table], list[str]]:
    """The tables, and the metrics that were left out to keep the page small."""
    logged = {name for history in comparison.histories.values() for name in history.binned}
    if any(history.evaluations for history in comparison.histories.values()):
        logged.add(RETURN)
    metrics = [name for name in _FIRST_METRICS if name in logged]
    # The user's own come before the rest.
    metrics += sorted(logged.difference(metrics), key=lambda m: (not m.startswith("info/"), m))

    per_point = len(AXES) * sum(map(_numbers_per_point, comparison.cells))
    tables: list[Table] = []
    room = _MOST_NUMBERS
    for index, metric in enumerate(metrics):
        share = 3 if metric == RETURN else len(metrics) - index
        points = min(_MOST_POINTS, max(_FEWEST_POINTS, room // (share * per_point)))
        if index and points * per_point > room:
            return tables, metrics[index:]
        found = [t for env in comparison.envs for t in _tables(comparison, env, metric, points)]
        room -= sum(2 * len(row["x"]) + 2 * len(row["low"]) for t in found for row in t.rows)
        tables += found
    return tables, []


def _numbers_per_point(cell: Cell) -> int:
    pooled = len(cell.finished) if len(cell.finished) >= MIN_SEEDS_FOR_INTERVAL else 0
    return 4 + 2 * (len(cell.runs) - pooled)


def _tables(comparison: Comparison, env: str, metric: str, points: int) -> Iterator[Table]:
    cells = {i: cell for i, cell in enumerate(comparison.cells) if cell.text("env.id") == env}
    curves = {
        run.dir: curve
        for cell in cells.values()
        for run in cell.runs
        if (curve := comparison.histories[run.dir].curve(metric))
    }
    target = comparison.targets[env] if metric == RETURN else None
    for axis, axis_title in AXES.items():
        rows: list[Row] = []
        missing = 0
        for index, cell in cells.items():
            drawn = [(r, c) for r in cell.runs if (c := curves.get(r.dir)) and axis in c.positions]
            missing += len(cell.runs) - len(drawn)
            rows += [row | {"cell": index} for row in _cell_rows(cell, drawn, metric, axis, points)]
        heights = [end(row["y"]) for row in rows for end in (min, max)]
        y_scale = scale_for([*heights, target.value] if target else heights)
        slots = {
            "xTitle": axis_title,
            "xScale": scale_for((row["x"][-1] for row in rows), from_zero=True),
            "yTitle": metric_title(metric),
            "yScale": y_scale,
            "target": target.value if target else y_scale["domain"][0],
            "targetOpacity": int(bool(target)),
            "bandOpacity": 0.1,
            "dotted": "true",  # Which points get a mark: on the page, all do.
        }
        caption = list(_caption(rows, missing))
        if target:
            caption[0] += f" Grey line: the target, {spell(target.value)}."
        title = (
            f"{metric_title(metric).partition(' (')[0]} against {axis_title.split(' (')[0].lower()}"
        )
        yield Table({"env": env, "metric": metric, "axis": axis}, rows, slots, title, caption)


def _cell_rows(
    cell: Cell, drawn: list[tuple[RunRecord, Curve]], metric: str, axis: str, points: int
) -> Iterator[Row]:
    counted = {run.dir for run in (cell.scored if metric == RETURN else cell.finished)}
    is_timed = axis == SECONDS or metric.startswith("time/")
    eligible = counted & {run.dir for run in cell.timed} if is_timed else counted
    pooled = [curve for run, curve in drawn if run.dir in eligible]
    is_summarised = False
    if pooled:
        grid, result = combine(pooled, axis, points)
        if len(grid):
            name = f"IQM of {count(len(pooled), 'seed')}"
            row = _row("iqm", name, grid, result.iqm, is_timed and cell.timed_on_shared_cores)
            is_summarised = len(pooled) == 1 or len(pooled) >= MIN_SEEDS_FOR_INTERVAL
            if len(pooled) >= MIN_SEEDS_FOR_INTERVAL:
                row |= {"low": _rounded(result.low), "high": _rounded(result.high)}
            yield row
    for run, curve in drawn:
        if not (is_summarised and run.dir in eligible):
            kind = "run" if run.dir in counted else "partial"
            x, y = thinned(curve.positions[axis], points), thinned(curve.values, points)
            name = f"seed {run.config['seed']}, {run.status}"
            yield _row(kind, name, x, y, is_timed and shared_cores(run))


def _row(kind: str, name: str, x: Floats, y: Floats, shared: bool) -> Row:
    row = {"kind": kind, "name": name, "x": _rounded(x), "y": _rounded(y), "low": [], "high": []}
    return row | {"shared": shared} | ({"isDot": True} if len(x) == 1 else {})


def _rounded(values: Floats) -> list[float | None]:
    """Five significant digits, and None for NaN."""
    return [float(f"{v:.5g}") if math.isfinite(v) else None for v in values.tolist()]


def _caption(rows: list[Row], missing: int) -> Iterator[str]:
    """What a reader who has only the figure needs to know."""
    kinds = {row["kind"] for row in rows}
    has_bands = any(row["low"] for row in rows)
    yield "Lines: IQM over seeds." + " Bands: 95% interval at each point." * has_bands
    if has_bands:
        yield "Bands are cut at the plot's edge, and absent where too few seeds all tie."
    if "run" in kinds:
        yield "Thin lines: single runs, where a band cannot stand for them."
    if "partial" in kinds:
        yield "Dotted: runs that are unfinished or failed, and not in the IQM."
    if any(row["shared"] for row in rows):
        yield "Dashed: timed on shared cores, not comparable with solid lines."
    if missing:
        yield f"Not shown: {count(missing, 'run')} with no record of this."
