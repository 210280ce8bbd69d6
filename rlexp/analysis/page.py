"""The report's page: one file that needs no network."""

from collections.abc import Sequence
from importlib.resources import files

import jinja2
import vl_convert

from rlexp.analysis.comparison import Comparison
from rlexp.analysis.figures import Spec
from rlexp.analysis.tables import TITLE, Column
from rlexp.analysis.text import printable


def render_page(
    comparison: Comparison, columns: Sequence[Column], notes: Sequence[str], figure: Spec | None
) -> str:
    source = files("rlexp.analysis").joinpath("page.html").read_text(encoding="utf-8")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["printable"] = printable
    return environment.from_string(source).render(
        title=TITLE,
        columns=columns,
        notes=notes,
        runs=comparison.runs,
        figure=figure,
        vega=vl_convert.javascript_bundle() if figure else "",  # type: ignore[call-arg]
    )
