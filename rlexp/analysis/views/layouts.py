"""Where each cell goes in a chart: its position, colour and panel."""

import math
from collections.abc import Sequence
from typing import Any

from rlexp.analysis.cells import Cell, split_by
from rlexp.analysis.comparison import Comparison
from rlexp.analysis.keys import further_keys, varying_keys
from rlexp.analysis.text import SYMBOLS, key_name, key_title
from rlexp.analysis.views.parts import Choices, Layout, Row
from rlexp.record.reading import finite

OKABE_ITO = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000"]
TILE_WIDTH, TILE_HEIGHT = 90, 62
_N, _B = "num_envs", "samples_per_update"
_LEAST_WIDTH = 230
_WIDEST_DODGE = 36
_MOST_ROWS = 8


def group_keys(comparison: Comparison) -> list[str]:
    """The keys by which the reader can group, N first. Sweeping one of N, T and B offers all."""
    varying = {key for cells in comparison.envs.values() for key in varying_keys(cells)}
    keys = list(comparison.keys)
    if not SYMBOLS.keys().isdisjoint(keys):
        keys += SYMBOLS
    keys.sort(key=lambda key: key != _N or key not in comparison.keys)
    return [key for key in dict.fromkeys(keys) if key in varying] or [_N]


def cell_labels(comparison: Comparison) -> list[str]:
    keys = [key for key in group_keys(comparison) if key in comparison.keys or key in SYMBOLS]
    return [cell.label(keys) for cell in comparison.cells]


def layouts(comparison: Comparison) -> dict[str, list[Layout]]:
    names = ("grid", "along", "across", "series", "together", "by_envs", "by_workers")
    found: dict[str, list[Layout]] = {name: [] for name in names}
    groups = group_keys(comparison)
    for env, cells in comparison.envs.items():
        placer = _Placer(comparison, cells, groups)
        found["grid"].append(placer.grid({"env": env}))
        for name, key in (("by_envs", _N), ("by_workers", "num_workers")):
            if key in placer.varying or (key == _N and "num_workers" not in placer.varying):
                colour = "backend.name" if "backend.name" in placer.varying else placer.next(key)
                found[name].append(placer.against({"env": env}, key, colour))
        for group in groups:
            when = {"env": env, "group": group}
            found["along"].append(placer.against(when, group, placer.next(group)))
            if second := placer.next(group):
                found["across"].append(placer.against(when, second, group))
            found["series"].append(placer.coloured(when, group, placer.rest([group])))
            found["together"].append(placer.coloured(when, group, []))
    return found


class _Placer:
    """Places one env's cells."""

    def __init__(self, comparison: Comparison, cells: list[Cell], groups: list[str]) -> None:
        self._cells = cells
        self._index = {cell: index for index, cell in enumerate(comparison.cells)}
        self.varying = varying_keys(cells)
        self._keys = [key for key in groups if key in self.varying and key in comparison.keys]

    def rest(self, used: Sequence[str]) -> list[str]:
        return further_keys(self._cells, used, self._keys)

    def next(self, key: str) -> str | None:
        return next(iter(self.rest([key])), None)

    def grid(self, when: Choices) -> Layout:
        """N across and B down. Other keys take the place of those that were not swept."""
        others = [key for key in self._keys if key not in SYMBOLS]
        swept = further_keys(self._cells, others, [_N, _B])
        if swept and all(further_keys(self._cells, others, [key]) for key in (_N, _B)):
            swept = [_N, _B]  # even if one follows from the other, as it does at a fixed T
        x, y, *_ = dict.fromkeys([*swept, *further_keys(self._cells, swept, others), _B, _N])
        if (x, y) == (_B, _N):
            x, y = (_B, _N) if swept else (_N, _B)
        row_keys, panel_keys = [y], self.rest([x, y])
        if self._is_sparse([x], row_keys, panel_keys):
            row_keys, panel_keys = [y, *panel_keys], []
        places, slots = self._panels(panel_keys)
        for cell in self._cells:
            places[self._index[cell]] |= {"x": cell.text(x), "y": _joined(cell, row_keys)}
        across, down = self._values(x), self._values(*row_keys)
        slots |= {"xTitle": key_title(x), "xValues": across, "leastWidth": TILE_WIDTH * len(across)}
        slots |= {"yTitle": " / ".join(map(key_title, row_keys)), "yValues": down}
        slots |= {"height": TILE_HEIGHT * len(down)}
        return Layout(when, places, slots)

    def coloured(self, when: Choices, key: str | None, panel_keys: Sequence[str]) -> Layout:
        places, slots = self._panels(panel_keys)
        series = self._values(key) if key else [""]
        step = min(9, _WIDEST_DODGE / len(series))
        dodges = {text: step * (i - (len(series) - 1) / 2) for i, text in enumerate(series)}
        for cell in self._cells:
            text = cell.text(key) if key else ""
            places[self._index[cell]] |= {"series": text, "dodge": round(dodges[text], 1)}
        palette = {"range": OKABE_ITO} if len(series) <= len(OKABE_ITO) else {"scheme": "viridis"}
        legend = {
            "title": key_name(key or ""),
            "symbolType": "circle",
            "symbolStrokeWidth": 0,
            "symbolLimit": 24,
            "columns": max(1, min(8, 30 // (2 + max(map(len, series))))),
        }
        slots |= {
            "series": series,
            "seriesTitle": key and key_title(key),
            "colourScale": {"domain": series, **palette},
            "legend": legend if len(series) > 1 else None,
            "leastWidth": _LEAST_WIDTH,
        }
        return Layout(when, places, slots)

    def against(self, when: Choices, key: str, colour: str | None) -> Layout:
        layout = self.coloured(when, colour, self.rest([key, *filter(None, [colour])]))
        numbers = {finite(cell.settings.get(key)) or 0 for cell in self._cells}
        is_log = min(numbers) > 0 and len(numbers) > 1
        is_log = is_log and (key in SYMBOLS or max(numbers) >= 8 * min(numbers))
        for cell in self._cells:
            layout.places[self._index[cell]]["x"] = cell.settings[key] if is_log else cell.text(key)
        axis: dict[str, Any] = {"grid": False, "labelOverlap": "greedy", "labelAngle": 0}
        if is_log:
            limits = [min(numbers), max(numbers)]
            scale = {"type": "log", "domain": limits, "nice": False, "padding": 30}
            axis |= {"values": sorted(numbers), "labelExpr": "format(datum.value, '~g')"}
        else:
            scale = {"type": "point", "domain": self._values(key), "padding": 0.5}
        slots = {
            "xType": "quantitative" if is_log else "ordinal",
            "xTitle": key_title(key) + ", log scale" * is_log,
            "xScale": scale,
            "xAxis": axis,
        }
        return Layout(when, layout.places, layout.slots | slots, f" against {key_name(key)}")

    def _values(self, *keys: str) -> list[str]:
        return [_joined(group[0], keys) for group in split_by(self._cells, keys)]

    def _is_sparse(self, columns: list[str], rows: list[str], panels: list[str]) -> bool:
        """Whether panels would be half empty, as paired keys leave them, and one grid would do."""
        tiles = math.prod(len(self._values(*keys)) for keys in (columns, rows, panels))
        return tiles >= 2 * len(self._cells) and len(self._values(*rows, *panels)) <= _MOST_ROWS

    def _panels(self, keys: Sequence[str]) -> tuple[dict[int, Row], dict[str, Any]]:
        places = {
            self._index[cell]: {"panel": cell.label(keys), "panelOrder": order}
            for order, panel in enumerate(split_by(self._cells, keys))
            for cell in panel
        }
        return places, {"header": {} if keys else {"labelFontSize": 0, "labelPadding": 0}}


def _joined(cell: Cell, keys: Sequence[str]) -> str:
    return " / ".join(cell.texts(keys))
