"""The table with a row per run."""

import math
from os import PathLike
from pathlib import Path

import pandas as pd

from rlexp.analysis.comparison import Comparison, compare
from rlexp.analysis.measures import DIAGNOSTICS, RUN_MEAN, TO_TARGET
from rlexp.analysis.targets import TargetChoice


def load_runs(*dirs: str | PathLike[str], target: TargetChoice = None) -> pd.DataFrame:
    """A row per run under `dirs`: `dir`, the dotted config keys, the summary and the measures.

    Every run is there, whatever its status. `counted` marks the rows that a report's IQM uses:
    finished, evaluated, and not a repeat of another row's config and seed. `samples_to_target` and
    `seconds_to_target` are infinite if the run never reached `target`: a return, returns by env
    id, or by default one chosen from the runs.
    """
    return runs_frame(compare([Path(folder) for folder in dirs], target))


def runs_frame(comparison: Comparison) -> pd.DataFrame:
    counted = {run.dir for cell in comparison.cells for run in cell.scored}
    targets = {
        run.dir: target.value
        for env, target in comparison.targets.items()
        if target
        for cell in comparison.envs[env]
        for run in cell.scored
    }
    names = [measure.name for measure in (RUN_MEAN, *TO_TARGET, *DIAGNOSTICS)]
    return pd.DataFrame(
        {"dir": str(run.dir), "counted": run.dir in counted, **run.config, **run.summary}
        | {"target": targets.get(run.dir, math.nan)}
        | {name: comparison.values.get(run.dir, {}).get(name, math.nan) for name in names}
        for run in comparison.runs
    )
