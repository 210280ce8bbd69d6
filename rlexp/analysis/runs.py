"""The table with a row per run."""

import math
from os import PathLike
from pathlib import Path

import pandas as pd

from rlexp.analysis.comparison import Comparison, compare


def load_runs(*dirs: str | PathLike[str]) -> pd.DataFrame:
    """A row per run under `dirs`: `dir`, the dotted config keys and the summary's fields.

    Every run is there, whatever its status. `counted` marks the rows that a report's IQM uses:
    finished, evaluated, and not a repeat of another row's config and seed. Those rows have
    `run_mean`, the mean of all the run's evaluations, unless some of them are lost.
    """
    return runs_frame(compare([Path(folder) for folder in dirs]))


def runs_frame(comparison: Comparison) -> pd.DataFrame:
    counted = {run.dir for cell in comparison.cells for run in cell.scored}
    return pd.DataFrame(
        {"dir": str(run.dir), "counted": run.dir in counted, **run.config, **run.summary}
        | {"run_mean": math.nan if (mean := comparison.run_mean(run)) is None else mean}
        for run in comparison.runs
    )
