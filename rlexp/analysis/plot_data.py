"""Turns a comparison into the rows that the figures draw.

Users' text goes into values only, never into field names or expressions, which Vega would parse.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from rlexp.analysis.cells import Cell
from rlexp.analysis.comparison import Comparison
from rlexp.analysis.curves import AXES, combine
from rlexp.analysis.keys import varying_keys
from rlexp.analysis.statistics import MIN_SEEDS_FOR_INTERVAL
from rlexp.analysis.text import order

Row = dict[str, Any]
FINAL = "final"


@dataclass(frozen=True)
class EnvPlot:
    """One env's cells. Different envs share no axis."""

    env: str
    cells: list[Cell]
    colour_key: str | None
    colours: list[str]  # the colour key's values, in order
    panels: int
    missing_curves: int  # runs that have a score but no curve
    returns: tuple[float, float]  # the lowest and highest return of any run
    rows: dict[str, list[Row]]  # for each of AXES, and FINAL


def env_plots(comparison: Comparison) -> list[EnvPlot]:
    """A plot for each env that has a result."""
    by_env = defaultdict(list)
    for cell in comparison.cells:
        by_env[cell.text("env.id")].append(cell)
    return [
        _env_plot(comparison, env, cells)
        for env, cells in by_env.items()
        if any(cell.scores for cell in cells)
    ]


def _env_plot(comparison: Comparison, env: str, cells: list[Cell]) -> EnvPlot:
    varying = varying_keys(cells)
    keys = [key for key in comparison.keys if key in varying]
    colour_key = "num_envs" if "num_envs" in keys else next(reversed(keys), None)
    panel_keys = [key for key in keys if key != colour_key]

    def colour(cell: Cell) -> str:
        return cell.text(colour_key) if colour_key else ""

    rows: dict[str, list[Row]] = {view: [] for view in (*AXES, FINAL)}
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
            drawn = _final_rows(cell) if view == FINAL else _curve_rows(comparison, cell, view)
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
        returns=(min(returns), max(returns)),
        rows=rows,
    )


def _final_rows(cell: Cell) -> Iterator[Row]:
    for index, run in enumerate(cell.scored):
        # Side by side, so that seeds with the same score can be told apart.
        offset = (index + 0.5) / len(cell.scored) - 0.5
        seed, score = run.config["seed"], run.number("eval_return")
        yield {"kind": "run", "seed": seed, "offset": offset, "y": score}
    if cell.scores:
        estimate = cell.estimate
        yield _estimate_row(len(cell.scores), estimate.iqm, estimate.low, estimate.high)


def _curve_rows(comparison: Comparison, cell: Cell, axis: str) -> Iterator[Row]:
    curves = comparison.curves_along(cell, axis)
    if not curves:
        return
    shared = axis == "train_seconds" and cell.timed_on_shared_cores
    grid, estimate = combine(curves, axis)
    for x, *values in zip(grid, estimate.iqm, estimate.low, estimate.high, strict=True):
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
