"""The table with a row per run."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import pandas as pd

from rlexp.analysis.cells import Cell, group_into_cells
from rlexp.record.reading import RunRecord, find_folders, read_run


def load_runs(*dirs: str | PathLike[str]) -> pd.DataFrame:
    """A row per run under `dirs`: `dir`, the dotted config keys and the summary's fields.

    Every run is there, whatever its status. `counted` marks the rows that a report's IQM uses:
    finished, evaluated, and not a repeat of another row's config and seed.
    """
    folders = find_folders([Path(folder).expanduser() for folder in dirs])
    runs = [read_run(folder) for folder in folders.runs]
    return runs_frame(runs, group_into_cells(runs))


def runs_frame(runs: Iterable[RunRecord], cells: Iterable[Cell]) -> pd.DataFrame:
    counted = {run.dir for cell in cells for run in cell.scored}
    return pd.DataFrame(
        {"dir": str(run.dir), "counted": run.dir in counted, **run.config, **run.summary}
        for run in runs
    )
