"""Prints the comparison of recorded runs and writes their report folder."""

from collections.abc import Sequence
from pathlib import Path

from rlexp.analysis.comparison import compare
from rlexp.analysis.csv_files import cells_frame, contrasts_frame, pooled_frame, write_csv
from rlexp.analysis.results import analyse
from rlexp.analysis.runs import runs_frame
from rlexp.analysis.targets import TargetChoice
from rlexp.analysis.terminal import print_results
from rlexp.analysis.text import printable
from rlexp.analysis.views.catalogue import build_catalogue
from rlexp.analysis.views.drawing import Draw
from rlexp.analysis.views.figures import HEADLINE, figures, write_figures
from rlexp.analysis.views.page import page_data, render_page
from rlexp.errors import Refusal
from rlexp.record.reading import expand_home


def write_report(dirs: Sequence[Path], target: TargetChoice, draw: Draw) -> Path:
    comparison = compare(dirs, target)
    results = analyse(comparison)
    print_results(results)

    folder = expand_home(dirs[0]) / "report"
    frames = {
        "runs.csv": runs_frame(comparison),
        "cells.csv": cells_frame(comparison),
        "contrasts.csv": contrasts_frame(comparison, results.answers),
        "pooled.csv": pooled_frame(results.pooled),
    }
    catalogue, left_out = build_catalogue(results)
    page = render_page(page_data(results, catalogue, left_out), is_live=False)
    specs = figures(catalogue)
    try:
        folder.mkdir(exist_ok=True)
        for name, frame in frames.items():
            if len(frame.columns):
                write_csv(frame, folder / name)
            else:  # an earlier report's would pass for this one's
                (folder / name).unlink(missing_ok=True)
        (folder / "index.html").write_text(page, encoding="utf-8")
        write_figures(specs, folder, len(comparison.cells), draw)
    except OSError as error:
        raise Refusal(f"Cannot write the report to {folder}: {error.strerror}.") from None

    print(printable(f"Report: {folder / 'index.html'}"))
    if HEADLINE in specs:
        print(printable(f"Figure: {folder / HEADLINE}.png"))
    return folder
