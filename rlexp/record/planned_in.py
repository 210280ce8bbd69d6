"""The working directory that a run was planned in."""

from contextlib import AbstractContextManager, chdir
from pathlib import Path

from rlexp.record.reading import read_summary


def working_dir(folder: Path) -> Path:
    """Where the run was planned, or here if that is gone."""
    planned_in = read_summary(folder).get("provenance", {}).get("working_dir")
    return Path(planned_in) if planned_in and Path(planned_in).is_dir() else Path.cwd()


def as_planned(folder: Path) -> AbstractContextManager[None]:
    """Within this the user's modules and relative paths mean what they did at the start."""
    return chdir(working_dir(folder))
