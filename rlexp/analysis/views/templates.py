"""The kinds of chart, as Vega-Lite specs with slots for the rows, titles and scales."""

import json
from functools import cache
from typing import Any

import altair as alt
from altair.utils.schemapi import debug_mode

_MUTED, _INK = "#5f6b7a", "#1c2430"
_HEIGHT = 210
_KEPT = ("transform", "facet", "spec", "resolve")
CONFIG = {
    "font": "Helvetica, Arial, Liberation Sans, sans-serif",
    "background": "white",
    "aria": False,  # Its descriptions would put users' text into expressions.
    "view": {"stroke": None},
    "facet": {"spacing": 20},
    "axis": {
        "gridColor": "#edf0f4",
        "domainColor": "#c3cad4",
        "tickColor": "#c3cad4",
        "labelColor": _MUTED,
        "labelLimit": 150,
        "labelFontSize": 11,
        "titleColor": _MUTED,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
        "titlePadding": 7,
    },
    "legend": {
        "orient": "top",
        "titleOrient": "left",
        "labelFontSize": 12,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
        "titleColor": _MUTED,
        "symbolOpacity": 1,
        "offset": 12,
    },
    "header": {
        "labelAnchor": "start",
        "labelFontSize": 12,
        "labelFontWeight": "bold",
        "labelPadding": 4,
        "labelLimit": 420,
    },
    "title": {"anchor": "start", "fontSize": 15, "subtitleColor": _MUTED, "offset": 10},
}
# Each tick is formatted alone, which gives 0 and 500k where the axis's format gives 0M and 0.5M.
_TICKS = "format(datum.value, abs(datum.value) >= 1e3 ? '~s' : ',~g')"


def _slot(name: str) -> Any:
    return {"slot": name}


@cache
def templates() -> dict[str, str]:
    with debug_mode(False):  # A slot is not what the schema expects.
        charts = {
            "tiles": _tiles(),
            "points": _points(),
            "curves": _curves(),
            "tradeoff": _tradeoff(),
            "bars": _bars(),
        }
        specs = {name: chart.to_dict(validate=False) for name, chart in charts.items()}
    shared = {"data": {"values": _slot("rows")}, "columns": _slot("columns")}
    return {
        name: json.dumps({key: spec[key] for key in _KEPT if key in spec} | shared)
        for name, spec in specs.items()
    }


def _panels(*layers: alt.Chart, height: Any = _HEIGHT) -> Any:
    order = alt.EncodingSortField("panelOrder", "min")
    facet = alt.Facet("panel:N", sort=order, title=None, header=_slot("header"))
    layer: Any = alt.LayerChart(layer=layers, width=_slot("width"), height=height)
    return alt.FacetChart(data=alt.NamedData("rows"), facet=facet, spec=layer)


def _number(channel: Any, field: str, side: str, **more: Any) -> Any:
    axis = alt.Axis(labelExpr=_TICKS, tickCount=5, labelOverlap=True, labelFlush=False, **more)
    return channel(
        f"{field}:Q", title=_slot(f"{side}Title"), scale=_slot(f"{side}Scale"), axis=axis
    )


def _colour() -> alt.Color:
    return alt.Color("series:N", scale=_slot("colourScale"), legend=_slot("legend"))


def _dashed_if_shared() -> alt.StrokeDash:
    scale = alt.Scale(domain=[False, True], range=[[1, 0], [5, 4]])
    return alt.StrokeDash("shared:N", scale=scale, legend=None)


def _tooltip(**titles: str) -> list[alt.Tooltip]:
    return [alt.Tooltip(f"{field}:N", title=title) for field, title in titles.items()]


def _tiles() -> Any:
    axis = alt.Axis(domain=False, ticks=False, labelAngle=0, labelFontSize=12, labelPadding=6)
    base = alt.Chart().encode(
        x=alt.X("x:O", title=_slot("xTitle"), scale=alt.Scale(domain=_slot("xValues")), axis=axis),
        y=alt.Y("y:O", title=_slot("yTitle"), scale=alt.Scale(domain=_slot("yValues")), axis=axis),
        tooltip=_tooltip(label="cell", text="value", counts="runs"),
    )
    # Light enough throughout for dark text. Cells that are not ranked have no shade.
    shades = alt.Scale(domain=[0, 1], range=["#eef5fc", "#6fb1e4"], interpolate="lab")
    fill = alt.condition(
        "datum.shade >= 0", alt.Fill("shade:Q", scale=shades, legend=None), alt.value("#ecebe8")
    )
    small: Any = {"fontSize": 10.5, "color": "#34404f", "limit": alt.ExprRef("bandwidth('x') - 4")}
    return _panels(
        base.mark_rect(stroke="white", strokeWidth=3, cornerRadius=6).encode(fill=fill),
        base.mark_text(
            dy=alt.ExprRef("datum.footer ? -13 : 1"), fontSize=15, fontWeight="bold", color=_INK
        ).encode(text="value:N"),
        base.mark_text(dy=3, **small).encode(text="spread:N"),
        base.mark_text(dy=17, **small).encode(text="footer:N"),
        height=_slot("height"),
    ).resolve_axis(x="independent")


def _points() -> Any:
    x = alt.X(
        field="x",
        type=_slot("xType"),
        title=_slot("xTitle"),
        scale=_slot("xScale"),
        axis=_slot("xAxis"),
    )
    y, low, reference = (
        _number(alt.Y, field, "y", values=_slot("yTicks")) for field in ("y", "low", "reference")
    )
    beside: Any = {"xOffset": alt.ExprRef("datum.dodge")}
    base = alt.Chart().encode(x=x, color=_colour())
    tooltip = _tooltip(label="cell", text="IQM", counts="runs")
    runs = base.transform_flatten(
        ["runs", "seeds", "runTexts", "runMarks"], as_=["y", "seed", "run", "mark"]
    )
    shapes = alt.Scale(domain=["plain", "shared", "beyond"], range=["circle", "cross", "triangle"])
    shape = alt.Shape("mark:N", scale=shapes, legend=None)
    return _panels(
        base.mark_rule(strokeWidth=7, opacity=0.2, **beside).encode(y=low, y2="high:Q"),
        base.mark_tick(size=22, thickness=1.5, opacity=0.8, orient="horizontal", **beside).encode(
            y=reference
        ),
        base.transform_filter("datum.mark != 'beyond'")
        .mark_line(strokeWidth=1.75, **beside)
        .encode(y=y, strokeDash=_dashed_if_shared()),
        runs.mark_point(size=16, strokeWidth=1, opacity=0.7, **beside).encode(
            y=y, shape=shape, tooltip=_tooltip(label="cell", seed="seed", run="value")
        ),
        base.mark_point(
            size=70, filled=True, opacity=1, stroke="white", strokeWidth=1, **beside
        ).encode(y=y, shape=shape, tooltip=tooltip),
    )


def _curves() -> Any:
    y = _number(alt.Y, "y", "y")
    base = alt.Chart().encode(x=_number(alt.X, "x", "x"), color=_colour())
    iqm, runs, partial = (
        base.transform_filter(alt.datum.kind == kind) for kind in ("iqm", "run", "partial")
    )
    thin: Any = {"strokeWidth": 1, "clip": True}
    target = alt.Chart().transform_aggregate(rows="count()")
    panels = _panels(
        iqm.mark_area(opacity=_slot("bandOpacity"), clip=True).encode(
            y=_number(alt.Y, "low", "y"), y2="high:Q"
        ),
        target.mark_rule(color=_MUTED, strokeDash=[2, 3], opacity=_slot("targetOpacity")).encode(
            y=alt.YDatum(_slot("target"), type="quantitative")
        ),
        runs.mark_line(opacity=0.4, **thin).encode(
            y=y, detail="name:N", strokeDash=_dashed_if_shared()
        ),
        partial.mark_line(strokeDash=[1.5, 2], **thin).encode(y=y, detail="name:N"),
        iqm.mark_line(strokeWidth=2, strokeJoin="round").encode(
            y=y, strokeDash=_dashed_if_shared()
        ),
        # Unseen but there to be hovered over, unless the curve is too short to show as a line.
        base.transform_filter(_slot("dotted"))
        .mark_circle(size=45, opacity=alt.ExprRef("datum.isDot ? 0.9 : 0"))
        .encode(
            y=y, tooltip=_tooltip(label="cell", name="line", x="at", y="value", interval="95%")
        ),
    )
    # Once for all layers: Vega-Lite's optimiser never returns from merging identical flattens.
    return panels.transform_flatten(["x", "y", "low", "high"]).transform_calculate(
        interval="isValid(datum.low) ? datum.low + ' to ' + datum.high : 'none'"
    )


def _tradeoff() -> Any:
    x, y = _number(alt.X, "x", "x"), _number(alt.Y, "y", "y")
    base = alt.Chart().encode(x=x, y=y)
    best = base.transform_filter("datum.isBest")
    faint: Any = {"opacity": 0.22, "strokeWidth": 1.5}
    shapes = alt.Scale(domain=[False, True], range=["circle", "cross"])
    return _panels(
        base.mark_rule(**faint).encode(
            x=_number(alt.X, "xLow", "x"), x2="xHigh:Q", color=_colour()
        ),
        base.mark_rule(**faint).encode(
            y=_number(alt.Y, "yLow", "y"), y2="yHigh:Q", color=_colour()
        ),
        best.mark_line(color=_MUTED, strokeWidth=1, interpolate="step-after"),
        best.mark_point(size=260, color=_INK, strokeWidth=1.25, opacity=1),
        best.mark_text(align="left", dx=12, dy=12, fontSize=11, color=_INK).encode(text="label:N"),
        base.mark_point(size=80, filled=True, opacity=0.95).encode(
            color=_colour(),
            shape=alt.Shape("shared:N", scale=shapes, legend=None),
            tooltip=_tooltip(label="cell", samples="samples", seconds="seconds"),
        ),
    )


def _bars() -> Any:
    axis = alt.Axis(domain=False, ticks=False, labelPadding=6)
    base = alt.Chart().encode(
        y=alt.Y(
            "series:O",
            title=_slot("seriesTitle"),
            scale=alt.Scale(domain=_slot("series")),
            axis=axis,
        ),
    )
    return _panels(
        base.mark_bar(opacity=alt.ExprRef("datum.shared ? 0.4 : 1")).encode(
            x=_number(alt.X, "start", "x"),
            x2="end:Q",
            color=alt.Color("part:N", scale=_slot("partScale"), title=None, legend={"columns": 3}),
            tooltip=_tooltip(label="cell", part="part", text="time"),
        ),
        height=alt.Step(24),
    )
