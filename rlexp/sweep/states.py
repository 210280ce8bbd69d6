"""What each run is doing now, from its summary, its lock and SLURM's queue."""

from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from rlexp.errors import Refusal
from rlexp.record.locking import is_held
from rlexp.record.reading import DAMAGED, STATUSES, read_config, read_summary
from rlexp.sweep.slurm.queue import Job


class RunState(NamedTuple):
    folder: Path
    state: str  # A summary's status, or queued, dead or damaged.
    progress: float
    detail: str
    taken: bool  # A process or a job is on it, or will be.


def survey(runs: Iterable[Path], jobs: Mapping[Path, Job]) -> list[RunState]:
    """`jobs` is looked up first, so a job that has ended has left its last word already."""
    states = []
    for run in runs:
        try:
            states.append(_state(run, jobs.get(run)))
        except Refusal as damage:
            states.append(RunState(run, DAMAGED, 0.0, str(damage), taken=False))
    return states


def tally(states: Iterable[RunState]) -> str:
    counts = Counter(each.state for each in states)
    return ", ".join(f"{count:,} {state}" for state, count in counts.most_common()) or "no runs"


def _state(run: Path, job: Job | None) -> RunState:
    summary = read_summary(run)
    if summary.get("status") not in STATUSES:
        raise Refusal("Its summary has no valid status.")
    held = summary["status"] == "running" and is_held(run)
    if summary["status"] == "running" and not held:
        summary = read_summary(run)  # It may have ended between the two looks.
    state, detail = summary["status"], str(summary.get("error") or "").strip().partition("\n")[0]
    if state == "finished":
        return RunState(run, state, 1.0, "", taken=False)

    if job and job.active:
        # Some file systems show a lock only on the node that holds it.
        if state == "running" and not job.waiting:
            detail = f"job {job.id}"
        elif state != "failed" or job.waiting:
            state, detail = "queued", f"job {job.id}" + f" ({job.reason})" * bool(job.reason)
    elif held:
        detail = ""
    elif state == "running":
        state, detail = "dead", job.ending if job else "its process is gone"
    elif job and state != "failed":
        state, detail = "dead" if job.broke and state == "pending" else state, job.ending
    return RunState(run, state, _progress(run, summary), detail, held or bool(job and job.active))


def _progress(run: Path, summary: dict[str, Any]) -> float:
    with suppress(KeyError, TypeError, ZeroDivisionError):
        budget = summary.get("budget_steps") or read_config(run)["total_steps"]
        return min(1.0, summary["env_steps"] / budget)
    return 0.0
