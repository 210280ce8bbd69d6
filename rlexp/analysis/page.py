"""The report's page: one file that needs no network."""

from collections.abc import Sequence
from importlib.resources import files

import jinja2
import vl_convert

from rlexp.analysis.comparison import Comparison
from rlexp.analysis.figures import Spec
from rlexp.analysis.tables import ScoreTable
from rlexp.analysis.text import printable


def render_page(
    comparison: Comparison, tables: Sequence[ScoreTable], notes: Sequence[str], figure: Spec | None
) -> str:
    source = files("rlexp.analysis").joinpath("page.html").read_text(encoding="utf-8")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["printable"] = printable
    return environment.from_string(source).render(
        tables=tables,
        run_mean=comparison.run_mean,
        notes=notes,
        runs=comparison.runs,
        figure=figure,
        vega=vl_convert.javascript_bundle() if figure else "",  # type: ignore[call-arg]
    )
