"""The figures, as Vega-Lite specs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import altair as alt
import vl_convert

from rlexp.analysis.comparison import Comparison
from rlexp.analysis.plot_data import FINAL, RUN_MEAN, SCORES, EnvPlot, env_plots
from rlexp.analysis.statistics import MIN_SEEDS_FOR_INTERVAL
from rlexp.analysis.text import count, key_name

Spec = dict[str, Any]

HEADLINE = "comparison"
VIEWS = {
    HEADLINE: ("env_steps", "train_seconds", FINAL, RUN_MEAN),
    "return_by_samples": ("env_steps",),
    "return_by_seconds": ("train_seconds",),
}
_OKABE_ITO = ["#0072B2", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#D55E00", "#000000"]
_AXIS_TITLES = {"env_steps": "Samples (env steps)", "train_seconds": "Training time (s)"}
_SCORE_TITLES = {FINAL: "Final evaluation return", RUN_MEAN: "Whole-run mean return (zoomed)"}
_KEY_TITLES = {
    "num_envs": "Envs (N)",
    "samples_per_update": "Samples per update (B)",
    "steps_per_update": "Steps per update (T)",
}
_WIDTH, _HEIGHT = 290, 190
_MOST_PANELS_AT_DOUBLE_SCALE = 12


def figures(comparison: Comparison) -> dict[str, Spec]:
    """The specs by name; none if no run has a result."""
    plots = env_plots(comparison)
    return {name: _figure(plots, views) for name, views in VIEWS.items()} if plots else {}


def write_figures(specs: dict[str, Spec], folder: Path) -> None:
    for name in VIEWS:
        svg_path, png_path = folder / f"{name}.svg", folder / f"{name}.png"
        if name in specs:
            svg = vl_convert.vegalite_to_svg(specs[name], allowed_base_urls=[])
            svg_path.write_text(svg, encoding="utf-8")
            png_path.write_bytes(vl_convert.svg_to_png(svg, scale=specs[name]["usermeta"]["scale"]))
        else:  # an earlier report's figure would pass for this one's
            svg_path.unlink(missing_ok=True)
            png_path.unlink(missing_ok=True)


def _figure(plots: Sequence[EnvPlot], views: Sequence[str]) -> Spec:
    blocks = [
        alt.hconcat(*(_panels(plot, index, view, views) for view in views), spacing=24).properties(
            title=alt.Title(plot.env, subtitle=_caption(plot, views))
        )
        for index, plot in enumerate(plots)
    ]
    is_small = sum(plot.panels for plot in plots) <= _MOST_PANELS_AT_DOUBLE_SCALE
    chart = (
        alt.vconcat(*blocks, spacing=36)
        .resolve_scale(color="independent")
        .properties(padding=14, usermeta={"scale": 2 if is_small else 1})
        .configure(font="Helvetica, Arial, Liberation Sans, sans-serif", background="white")
        .configure_view(stroke=None)
        .configure_axis(
            gridColor="#ececec", labelFontSize=11, titleFontSize=12, titleFontWeight="normal"
        )
        .configure_legend(labelFontSize=12, titleFontSize=12, labelLimit=320, symbolOpacity=1)
        .configure_title(anchor="start", fontSize=16, subtitleColor="#555", offset=12)
    )
    # The rows are attached last: Altair would copy and validate each of them several times.
    datasets = {
        f"{view}_{index}": plot.rows[view] for index, plot in enumerate(plots) for view in views
    }
    return chart.to_dict(validate=False) | {"datasets": datasets}


def _panels(plot: EnvPlot, index: int, view: str, views: Sequence[str]) -> Any:
    """One view in every panel: a column of them beside other views, or else a grid."""
    layers = _score_layers(plot, view) if view in SCORES else _curve_layers(plot, view)
    chart = alt.layer(*layers, data=alt.NamedData(f"{view}_{index}"))
    chart = chart.properties(width=_WIDTH * (0.65 if view in SCORES else 1), height=_HEIGHT)
    header = alt.Header(labelAnchor="start", labelFontSize=13, labelFontWeight="bold", title=None)
    facet = alt.Facet("panel:N", sort=alt.EncodingSortField("panel_order", "min"), header=header)
    return chart.facet(facet, columns=1 if len(views) > 1 else min(3, plot.panels))


def _curve_layers(plot: EnvPlot, axis: str) -> list[alt.Chart]:
    # Formatting each tick alone gives 0 and 500k, where the axis's own format gives 0M and 0.5M.
    style = "~s" if axis == "env_steps" else ",~r"
    labels = alt.Axis(labelExpr=f"format(datum.value, '{style}')", tickCount=5)
    x = alt.X("x:Q", title=_AXIS_TITLES[axis], axis=labels, scale=alt.Scale(zero=True, nice=20))
    base = alt.Chart().encode(x=x, color=_colour(plot))
    iqm = base.transform_filter(alt.datum.kind == "iqm")
    runs = base.transform_filter(alt.datum.kind == "run")
    y = _return_axis(plot.returns, "y", "Evaluation return")
    dashes = alt.Scale(domain=[False, True], range=[[1, 0], [4, 3]])
    dash = alt.StrokeDash("shared:N", scale=dashes, legend=None)
    band = _return_axis(plot.returns, "low", "Evaluation return")
    return [
        iqm.mark_area(opacity=0.13, clip=True).encode(y=band, y2="high:Q"),
        runs.mark_line(strokeWidth=0.7, opacity=0.45).encode(y=y, detail="run:N", strokeDash=dash),
        runs.mark_circle(size=5, opacity=0.45).encode(y=y),
        iqm.mark_line(strokeWidth=2).encode(y=y, strokeDash=dash),
        iqm.mark_circle(size=14, opacity=1).encode(
            y=y, tooltip=[*_tooltip(), alt.Tooltip("x:Q", title=_AXIS_TITLES[axis], format=",.6~r")]
        ),
    ]


def _score_layers(plot: EnvPlot, view: str) -> list[alt.Chart]:
    is_crowded = max(map(len, plot.colours)) * len(plot.colours) > 26
    labels = alt.Axis(labelAngle=-35 if is_crowded else 0, ticks=False, labelPadding=7)
    x = alt.X("colour:N", title=_key_title(plot), axis=labels, scale=alt.Scale(domain=plot.colours))
    base = alt.Chart().encode(x=x, color=_colour(plot))
    iqm = base.transform_filter(alt.datum.kind == "iqm")
    runs = base.transform_filter(alt.datum.kind == "run")
    title, limits = _SCORE_TITLES[view], plot.returns
    if view == RUN_MEAN:  # On the curves' scale the means would be too close to tell apart.
        drawn = [row[key] for row in plot.rows[view] for key in ("y", "low", "high") if key in row]
        limits = (min(drawn), max(drawn)) if drawn else limits
    y = _return_axis(limits, "y", title)
    spread = min(40, 110 / len(plot.colours))
    sideways = alt.ExprRef(f"datum.offset * {spread}")
    return [
        iqm.mark_rule(strokeWidth=spread, opacity=0.18, clip=True).encode(
            y=_return_axis(limits, "low", title), y2="high:Q"
        ),
        iqm.mark_tick(size=spread, thickness=2.5, opacity=1).encode(y=y, tooltip=_tooltip()),
        runs.mark_point(size=20, strokeWidth=1.2, fill="white", opacity=1, xOffset=sideways).encode(
            y=y, tooltip=["cell:N", "seed:N", alt.Tooltip("y:Q", title="return")]
        ),
    ]


def _return_axis(limits: tuple[float, float], field: str, title: str) -> alt.Y:
    lowest, highest = limits
    margin = 0.05 * (highest - lowest) or 1
    scale = alt.Scale(domain=[lowest - margin, highest + margin], nice=False, zero=False)
    return alt.Y(f"{field}:Q", title=title, scale=scale, axis=alt.Axis(tickCount=5))


def _colour(plot: EnvPlot) -> alt.Color:
    if len(plot.colours) <= len(_OKABE_ITO):
        scale = alt.Scale(domain=plot.colours, range=_OKABE_ITO)
    else:
        scale = alt.Scale(domain=plot.colours, scheme="viridis")
    legend = alt.Legend(title=_key_title(plot), symbolType="stroke", symbolStrokeWidth=3)
    return alt.Color("colour:N", scale=scale, legend=legend if plot.colour_key else None)


def _key_title(plot: EnvPlot) -> str | None:
    return plot.colour_key and _KEY_TITLES.get(plot.colour_key, key_name(plot.colour_key))


def _tooltip() -> list[alt.Tooltip]:
    fields = {"y": "IQM", "low": "95% low", "high": "95% high"}
    numbers = [alt.Tooltip(f"{key}:Q", title=name, format=".5~r") for key, name in fields.items()]
    return [alt.Tooltip("cell:N"), *numbers]


def _caption(plot: EnvPlot, views: Sequence[str]) -> list[str]:
    """What a reader who has only the figure needs to know."""
    seeds = sorted({len(cell.scores) for cell in plot.cells if cell.scores})
    over = count(seeds[0], "seed") if len(seeds) == 1 else f"{seeds[0]} to {seeds[-1]} seeds"
    lines = [f"Interquartile mean over {over}."]
    if seeds[-1] >= MIN_SEEDS_FOR_INTERVAL:
        lines[0] += " Shading: 95% interval, cut at the plot's edge."
    if FINAL in views:
        lines[0] += " Circles: single seeds."
    if any(row["kind"] == "run" for view in views if view not in SCORES for row in plot.rows[view]):
        lines.append(
            "Thin lines: single runs, where they are too few for a band or do not overlap."
        )
    estimates = [row for view in views for row in plot.rows[view] if row["kind"] == "iqm"]
    if any(row.get("tied") for row in estimates):
        lines.append("No shading where all seeds tie: they are too few to give an interval.")
    if left_out := sum(len(cell.runs) - len(cell.scores) for cell in plot.cells):
        lines.append(f"Not shown: {count(left_out, 'run')} with no final evaluation.")
    if plot.missing_curves:
        lines.append(f"The curves lack {count(plot.missing_curves, 'run')} with unusable metrics.")
    if RUN_MEAN in views:
        lines.append("Whole-run mean: the mean of a run's evaluations, or area under its curve.")
        if plot.schedule_differences:
            differences = " and ".join(plot.schedule_differences)
            lines.append(f"These means are not comparable: the cells differ in {differences}.")
        if plot.missing_means:
            lines.append(
                f"The means lack {count(plot.missing_means, 'run')} with lost evaluations."
            )
    if "train_seconds" in views:
        if any(cell.timed_on_shared_cores for cell in plot.cells):
            lines.append("Dashed: timed on shared cores, not comparable with solid lines.")
        if any(len(cell.timed) < len(cell.finished) for cell in plot.cells):
            lines.append("Solid lines against time leave out runs that shared cores.")
    return lines
