"""Turns a comparison into the rows that the figures draw.

Users' text goes into values only, never into field names or expressions, which Vega would parse.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from rlexp.analysis.cells import Cell, cells_by_env
from rlexp.analysis.comparison import Comparison
from rlexp.analysis.curves import AXES, combine
from rlexp.analysis.keys import varying_keys
from rlexp.analysis.statistics import MIN_SEEDS_FOR_INTERVAL, estimate
from rlexp.analysis.text import order
from rlexp.record.reading import RunRecord

Row = dict[str, Any]
FINAL, RUN_MEAN = "final", "run_mean"
SCORES = (FINAL, RUN_MEAN)


@dataclass(frozen=True)
class EnvPlot:
    """One env's cells. Different envs share no axis."""

    env: str
    cells: list[Cell]
    colour_key: str | None
    colours: list[str]  # the colour key's values, in order
    panels: int
    missing_curves: int  # runs that have a score but no curve
    missing_means: int  # runs that have a score but no whole-run mean
    schedule_differences: list[str]
    returns: tuple[float, float]  # the lowest and highest return of any run
    rows: dict[str, list[Row]]  # for each of AXES and SCORES


def env_plots(comparison: Comparison) -> list[EnvPlot]:
    """A plot for each env that has a result."""
    return [
        _env_plot(comparison, env, cells)
        for env, cells in cells_by_env(comparison.cells).items()
        if any(cell.scores for cell in cells)
    ]


def _env_plot(comparison: Comparison, env: str, cells: list[Cell]) -> EnvPlot:
    varying = varying_keys(cells)
    keys = [key for key in comparison.keys if key in varying]
    colour_key = "num_envs" if "num_envs" in keys else next(reversed(keys), None)
    panel_keys = [key for key in keys if key != colour_key]

    def colour(cell: Cell) -> str:
        return cell.text(colour_key) if colour_key else ""

    rows: dict[str, list[Row]] = {view: [] for view in (*AXES, *SCORES)}
    panels: dict[str, int] = {}
    for cell in sorted(cells, key=lambda c: [order(c.settings.get(key)) for key in panel_keys]):
        panel = cell.label(panel_keys)
        place = {
            "panel": panel,
            "panel_order": panels.setdefault(panel, len(panels)),
            "colour": colour(cell),
            "cell": cell.label(dict.fromkeys([*keys, "steps_per_update"])),
        }
        for view, view_rows in rows.items():
            if view == FINAL:
                drawn = _score_rows(cell, lambda run: run.number("eval_return"))
            elif view == RUN_MEAN:
                drawn = _score_rows(cell, comparison.run_mean)
            else:
                drawn = _curve_rows(comparison, cell, view)
            # The blank row keeps a panel with nothing to draw in its place.
            view_rows += [place | row for row in ({"kind": "blank"}, *drawn)]

    returns = [score for cell in cells for score in cell.scores]
    for curve in (c for cell in cells for c in comparison.curves_along(cell, "env_steps")):
        returns += [float(curve.returns.min()), float(curve.returns.max())]
    by_colour = sorted(cells, key=lambda cell: order(cell.settings.get(colour_key or "")))
    colours = list(dict.fromkeys(map(colour, by_colour)))
    return EnvPlot(
        env=env,
        cells=cells,
        colour_key=colour_key,
        colours=colours,
        panels=len(panels),
        missing_curves=sum(r.dir not in comparison.curves for cell in cells for r in cell.scored),
        missing_means=sum(len(cell.scored) - len(comparison.run_means(cell)) for cell in cells),
        schedule_differences=comparison.schedule_differences(cells),
        returns=(min(returns), max(returns)),
        rows=rows,
    )


def _score_rows(cell: Cell, score_of: Callable[[RunRecord], float | None]) -> Iterator[Row]:
    scores = {run.config["seed"]: s for run in cell.scored if (s := score_of(run)) is not None}
    for index, (seed, score) in enumerate(scores.items()):
        # Side by side, so that seeds with the same score can be told apart.
        offset = (index + 0.5) / len(scores) - 0.5
        yield {"kind": "run", "seed": seed, "offset": offset, "y": score}
    if scores:
        result = estimate(list(scores.values()))
        yield _estimate_row(len(scores), result.iqm, result.low, result.high)


def _curve_rows(comparison: Comparison, cell: Cell, axis: str) -> Iterator[Row]:
    curves = comparison.curves_along(cell, axis)
    if not curves:
        return
    shared = axis == "train_seconds" and cell.timed_on_shared_cores
    grid, result = combine(curves, axis)
    for x, *values in zip(grid, result.iqm, result.low, result.high, strict=True):
        yield _estimate_row(len(curves), *values) | {"x": float(x), "shared": shared}
    if len(curves) < MIN_SEEDS_FOR_INTERVAL or not len(grid):
        for index, curve in enumerate(curves):
            for x, y in zip(curve.positions[axis].tolist(), curve.returns.tolist(), strict=True):
                yield {"kind": "run", "run": index, "x": x, "y": y, "shared": shared}


def _estimate_row(seeds: int, iqm: Any, low: Any, high: Any) -> Row:
    row = {"kind": "iqm", "y": float(iqm)}
    if math.isnan(low):
        return row | {"tied": seeds >= MIN_SEEDS_FOR_INTERVAL}
    return row | {"low": float(low), "high": float(high)}
