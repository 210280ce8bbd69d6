"""Prints the comparison of recorded runs and writes their report folder."""

from collections.abc import Sequence
from pathlib import Path

from rlexp.analysis.comparison import compare
from rlexp.analysis.figures import HEADLINE, figures, write_figures
from rlexp.analysis.notes import notes
from rlexp.analysis.page import render_page
from rlexp.analysis.runs import runs_frame
from rlexp.analysis.tables import cells_frame, display_tables, write_csv
from rlexp.analysis.terminal import print_comparison
from rlexp.analysis.text import printable
from rlexp.errors import Refusal
from rlexp.record.reading import expand_home


def report(dirs: Sequence[Path]) -> Path:
    """Prints the comparison, writes `report/` in the first of `dirs`, and returns that folder."""
    comparison = compare(dirs)
    tables, remarks = display_tables(comparison), notes(comparison)
    print_comparison(tables, remarks)

    folder = expand_home(dirs[0]) / "report"
    specs = figures(comparison)
    page = render_page(comparison, tables, remarks, specs.get(HEADLINE))
    try:
        folder.mkdir(exist_ok=True)
        write_csv(runs_frame(comparison), folder / "runs.csv")
        write_csv(cells_frame(comparison), folder / "cells.csv")
        (folder / "index.html").write_text(page, encoding="utf-8")
        write_figures(specs, folder)
    except OSError as error:
        raise Refusal(f"Cannot write the report to {folder}: {error.strerror}.") from None

    figure = f"{folder / HEADLINE}.png" if specs else "none, as no run has a final evaluation"
    print(printable(f"Report: {folder / 'index.html'} (with runs.csv and cells.csv)"))
    print(printable(f"Figure: {figure}"))
    return folder
