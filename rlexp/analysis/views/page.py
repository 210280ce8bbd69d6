"""The page: one file that needs no network. The dashboard serves it, and then fresh data."""

import json
import math
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from importlib.resources import files
from os.path import commonpath
from pathlib import Path
from typing import Any
from uuid import uuid4

import jinja2
import platformdirs
import vl_convert

from rlexp.analysis.cells import split_by
from rlexp.analysis.keys import varying_keys
from rlexp.analysis.measures import OUTCOMES
from rlexp.analysis.results import Results
from rlexp.analysis.tables import (
    POOLED_TITLE,
    Column,
    cells_of_runs,
    label_columns,
    measure_columns,
    pooled_columns,
    run_columns,
)
from rlexp.analysis.text import count, key_name, printable, some
from rlexp.analysis.views.parts import MOST_CELLS_IN_THE_PAGE, MOST_PANELS, Catalogue
from rlexp.analysis.views.templates import CONFIG


def page_data(results: Results, catalogue: Catalogue, left_out: Sequence[str]) -> str:
    """All that the page shows, as JSON that is safe inside a script element."""
    comparison = results.comparison
    cells, folders = comparison.cells, comparison.folders
    index = {cell: number for number, cell in enumerate(cells)}
    statuses = Counter(run.status for run in comparison.runs)
    varying = {key for group in comparison.envs.values() for key in varying_keys(group)}
    roots = folders.sweeps or [Path(commonpath(map(Path.resolve, folders.runs or [Path()])))]
    names = [folder.resolve().name for folder in roots if folders.runs]
    notes = list(results.notes)
    if left_out:
        notes.append(
            f"To keep the page small it has no curves of {some(map(printable, left_out))}. "
            "Report on fewer runs to see them."
        )
    data = {
        "title": printable(some(dict.fromkeys(names), 2)) or "No runs yet",
        "subtitle": " · ".join(
            [some(comparison.envs, 3), count(len(cells), "cell")] * bool(cells)
            + [count(len(comparison.runs), "run")]
        ),
        "statuses": list(statuses.items()),
        "findings": results.findings,
        "notes": notes,
        "filters": [
            {
                "name": key_name(key),
                "values": [group[0].text(key) for group in split_by(cells, [key])],
                "cells": [cell.text(key) for cell in cells],
            }
            for key in comparison.keys
            if key in varying
        ],
        "textTables": {
            "pooled": _table(pooled_columns(results.pooled), [None] * len(results.pooled)),
            "cells": _table(
                label_columns(comparison) + measure_columns(comparison, OUTCOMES),
                list(index.values()),
            ),
            "runs": _table(
                run_columns(comparison),
                [index[c] if c else None for c in cells_of_runs(comparison)],
            ),
        },
        "config": CONFIG,
        "mostPanels": MOST_PANELS,
        "mostCells": MOST_CELLS_IN_THE_PAGE,
        **vars(catalogue),
    }
    text = json.dumps(data, default=vars, allow_nan=False, separators=(",", ":"))
    return text.replace("<", "\\u003c")


def _table(columns: Sequence[Column], cells: Sequence[int | None]) -> dict[str, Any]:
    def sortable(value: float) -> float | None:
        return None if math.isnan(value) else max(-1e308, min(value, 1e308))

    return {
        "columns": [
            {"header": c.header, "texts": c.texts, "isLabel": c.is_label}
            | {"order": list(map(sortable, c.order)) if c.order else None}
            for c in columns
        ],
        "cells": cells,
    }


def render_page(data: str, is_live: bool) -> str:
    def asset(name: str) -> str:
        return files(__package__).joinpath(name).read_text(encoding="utf-8")

    return jinja2.Template(asset("page.html")).render(
        style=asset("page.css"),
        script=asset("page.js"),
        vega=_vega_bundle(),
        data=data,
        is_live=is_live,
        pooled_title=POOLED_TITLE,
    )


def _vega_bundle() -> str:
    """Kept on disk, since bundling takes longer than all the rest of a small report's page."""
    path = platformdirs.user_cache_path("rlexp") / f"vega-{vl_convert.__version__}.js"  # type: ignore[attr-defined]
    with suppress(OSError, ValueError):
        return path.read_text(encoding="utf-8")
    bundle = vl_convert.javascript_bundle()  # type: ignore[call-arg]
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        own = path.with_suffix(f".{uuid4().hex}")  # Other reports may be writing it too.
        own.write_text(bundle, encoding="utf-8")
        own.replace(path)
    return bundle
