"""Stopping jobs, so that their runs save and stay stopped."""

import time
from collections.abc import Sequence
from pathlib import Path

from rlexp.sweep.slurm.queue import Job, SlurmError, ask_slurm, jobs_of_runs, listed_jobs

_PATIENCE_SECONDS = 120.0


def cancel_jobs(home: Path, runs: Sequence[Path] | None) -> int:
    """Those of some runs, or all. Says how many, once they are gone and a resume could follow."""

    def active() -> list[Job]:
        jobs = listed_jobs(home).values()
        return [job for job in jobs if job.active and (runs is None or job.id in chosen)]

    chosen = {job.id for run, job in jobs_of_runs(home).items() if run in runs} if runs else set()
    deadline, jobs = time.monotonic() + _PATIENCE_SECONDS, active()
    count = len(jobs)
    while jobs:
        if time.monotonic() > deadline:
            raise SlurmError(f"SLURM is still stopping job {jobs[0].id}. Ask again later.")
        # Again if need be, since a job may have been requeuing itself at that very moment.
        going = [job.id for job in jobs if job.state != "COMPLETING"]
        if ids := {each.partition("_")[0] if runs is None else each for each in going}:
            # The latest first, or they would start as those that they wait for end.
            ordered = sorted(ids, key=lambda each: -int(each.partition("_")[0]))
            ask_slurm("scancel", "--quiet", *ordered)
        time.sleep(0.5)
        jobs = active()
    return count
