"""What a job does on its node: its runs, one after another, and a requeue if it is cut short."""

import os
import sys
import time
from pathlib import Path

from rlexp.errors import Interrupted, Refusal
from rlexp.processes.cores import available_cores
from rlexp.processes.signals import Interrupts
from rlexp.record.reading import read_summary
from rlexp.sweep.local import LocalPool, Patience
from rlexp.sweep.slurm.queue import SlurmError, ask_slurm
from rlexp.sweep.stored import load_stored
from rlexp.terminal import progress_bar, say

_LOCK_SECONDS = 120.0  # NFS keeps the locks of a node that died for 90 s.
_ATTEMPTS = 5


def run_job(runs: list[str], warning_seconds: int, most_restarts: int) -> None:
    """Ends the process with a status other than 0 unless every run has finished."""
    interrupts = Interrupts()
    with interrupts.installed():  # In place of submitit's handlers, which would not let runs save.
        try:
            failures = _run_all(list(map(Path, runs)), warning_seconds)
        except Interrupted as interruption:
            interrupts.ignore()
            say(f"The job was {interruption}. {_requeue(most_restarts)}")
            sys.exit(128 + interruption.number)
    if failures:
        sys.exit("\n".join(f"{name} failed: {cause}" for name, cause in failures.items()))


def _run_all(folders: list[Path], warning_seconds: int) -> dict[str, str]:
    runs, failures = [], {}
    for folder in folders:
        try:
            if read_summary(folder)["status"] != "finished":
                runs.append(load_stored(folder))
        except Refusal as damage:  # It must not cost the job's other runs.
            failures[folder.name] = str(damage)
    say("\n".join(["Runs to do:", *(str(run.folder) for run in runs)]))
    patience = Patience(saving=0.8 * warning_seconds, lock=_LOCK_SECONDS)
    with progress_bar("runs") as bar:
        pool = LocalPool(runs, available_cores(), 1, bar, patience)
        pool.run()
    return failures | pool.failures


def _requeue(most_restarts: int) -> str:
    if int(os.environ.get("SLURM_RESTART_COUNT", 0)) >= most_restarts:
        return f"It has used its launcher.max_num_timeout={most_restarts} restarts."
    # An array's own number would mean all its jobs, and is one of theirs too.
    array, index = os.environ.get("SLURM_ARRAY_JOB_ID"), os.environ.get("SLURM_ARRAY_TASK_ID")
    job_id = f"{array}_{index}" if array else os.environ["SLURM_JOB_ID"]
    for attempt in range(_ATTEMPTS):
        try:
            listing = ask_slurm("squeue", "-h", "--states=all", f"--jobs={job_id}", "-o", "%T %r")
            # Otherwise it was cancelled, which a requeue would undo, or is being requeued.
            if not {"RUNNING", "TimeLimit"} & set(listing.split()):
                return "Whether it starts again is up to SLURM."
            ask_slurm("scontrol", "requeue", job_id)
        except SlurmError as error:
            say(str(error))
            time.sleep(attempt)
        else:
            return "It is requeued."
    return "It could not be requeued."
