"""What a chart is made of. page.js puts these together in the same way as `assemble`."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

Row = dict[str, Any]
Spec = dict[str, Any]
Choices = Mapping[str, str]  # such as env, measure and group

# A chart shows whole panels up to these limits, and always one.
MOST_PANELS, MOST_CELLS_IN_THE_PAGE = 12, 80
_MOST_CELLS_IN_A_FIGURE = 32  # Drawing is slow, and it is part of every sweep.


@dataclass(frozen=True)
class Table:
    when: Choices
    rows: list[Row]  # `cell` is an index into the comparison's cells
    slots: dict[str, Any]
    title: str
    caption: list[str]


@dataclass(frozen=True)
class Layout:
    when: Choices
    places: dict[int, Row]  # by cell
    slots: dict[str, Any]
    title: str = ""  # follows the table's


@dataclass(frozen=True)
class Chart:
    name: str
    section: str
    template: str
    table: str
    layout: str | None = None
    fixed: Choices = field(default_factory=dict)  # whatever the reader chooses


@dataclass(frozen=True)
class Catalogue:
    charts: list[Chart]
    templates: dict[str, str]  # JSON, with {"slot": name} wherever a value is to go
    tables: dict[str, list[Table]]
    layouts: dict[str, list[Layout]]
    labels: list[str]  # by cell
    options: dict[str, list[tuple[str, str]]]  # each choice's values and titles, the default first


def assemble(catalogue: Catalogue, chart: Chart, choices: Choices, width: int) -> Spec | None:
    """A titled Vega-Lite spec, or None if there is nothing to draw."""
    choices = {**choices, **chart.fixed}
    table = _pick(catalogue.tables[chart.table], choices)
    layout = _pick(catalogue.layouts[chart.layout], choices) if chart.layout else Layout({}, {}, {})
    if not table or not layout or not table.rows:
        return None
    rows = table.rows
    if chart.layout:
        rows = [r | layout.places[r["cell"]] | {"label": catalogue.labels[r["cell"]]} for r in rows]
    panels = sorted({row["panelOrder"] for row in rows})
    caption = list(table.caption)
    cells = max(1, len({row.get("cell") for row in rows}))
    shown = min(len(panels), MOST_PANELS, max(1, _MOST_CELLS_IN_A_FIGURE * len(panels) // cells))
    if shown < len(panels):
        rows = [row for row in rows if row["panelOrder"] < panels[shown]]
        caption.append(f"The first {shown} of {len(panels)} panels. The page has the rest.")
    slots = table.slots | layout.slots
    width = max(width, slots["leastWidth"])
    columns = min(shown, max(1, 1500 // width))
    slots |= {"rows": rows, "width": width, "columns": columns, "dotted": "datum.isDot"}
    spec = json.loads(
        catalogue.templates[chart.template],
        object_hook=lambda node: slots[node["slot"]] if "slot" in node else node,
    )
    return spec | {"title": {"text": table.title + layout.title, "subtitle": caption}}


def _pick(parts: Sequence[Any], choices: Choices) -> Any:
    return next((part for part in parts if part.when.items() <= choices.items()), None)
