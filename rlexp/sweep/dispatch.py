"""Has the unfinished ones among some runs carried out, here or by SLURM, and says how it went."""

import json
import shlex
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from rlexp.config.convert import from_tree
from rlexp.config.launcher import Launcher
from rlexp.errors import Refusal, RunFailure
from rlexp.processes.cores import available_cores
from rlexp.record.layout import LAUNCHER, SLURM
from rlexp.record.locking import holding
from rlexp.record.writing import write_json
from rlexp.sweep.homes import is_sweep
from rlexp.sweep.local import LocalPool, Patience
from rlexp.sweep.slurm.follow import follow
from rlexp.sweep.slurm.queue import jobs_of_runs
from rlexp.sweep.slurm.submit import submit
from rlexp.sweep.states import survey, tally
from rlexp.sweep.stored import StoredRun
from rlexp.terminal import progress_bar, say

_PATIENCE_SECONDS = 600.0  # For another command that is submitting.
_MOST_CAUSES = 50


def remember_launcher(home: Path, launcher: Launcher) -> None:
    write_json(home / LAUNCHER, asdict(replace(launcher, wait=False)))


def remembered_launcher(home: Path) -> Launcher:
    try:
        return from_tree({"launcher": json.loads((home / LAUNCHER).read_bytes())}).launcher
    except FileNotFoundError:
        return Launcher()
    except (OSError, ValueError, Refusal) as error:
        raise Refusal(f"Cannot use {home / LAUNCHER}, so give launcher=...: {error}") from None


def dispatch(home: Path, runs: Sequence[StoredRun], launcher: Launcher) -> None:
    path = shlex.quote(str(home))
    try:
        if launcher.name == "local":
            failures = _run_here(_left_to_do(home, runs), launcher.parallel)
        else:
            (home / SLURM).mkdir(exist_ok=True)
            with holding(home / SLURM, _PATIENCE_SECONDS):
                submit(home, _left_to_do(home, runs), launcher)
            if not launcher.wait:
                say(f"To follow it: rlexp status {path}")
                return
            failures = follow(home, [run.folder for run in runs])
    except KeyboardInterrupt as interruption:
        if launcher.name == "local":
            interruption.add_note(f"To go on: rlexp resume {path}")
        else:
            interruption.add_note(f"Jobs that were submitted go on. To stop: rlexp cancel {path}")
        interruption.add_note(f"To compare what has finished: rlexp report {path}")
        raise

    if is_sweep(home):
        from rlexp.analysis.report import report
        from rlexp.record.workspace import publish_sweep

        report([home])
        publish_sweep(home, say)
    if failures:
        causes = [f"\n  {name}: {cause}" for name, cause in sorted(failures.items())]
        more = f"\nTo see them all: rlexp status {path}" * (len(causes) > _MOST_CAUSES)
        listed = "".join(causes[:_MOST_CAUSES]) + more
        raise RunFailure(f"{len(failures)} of {len(runs)} runs failed:{listed}")


def _left_to_do(home: Path, runs: Sequence[StoredRun]) -> list[StoredRun]:
    states = survey((run.folder for run in runs), jobs_of_runs(home))
    left_alone = {each.folder: each for each in states if each.taken or each.state == "finished"}
    if left_alone:
        say(f"Left as they are: {tally(left_alone.values())}.")
    return [run for run in runs if run.folder not in left_alone]


def _run_here(runs: Sequence[StoredRun], parallel: int | None) -> dict[str, str]:
    if not runs:
        return {}
    with progress_bar(f"0/{len(runs)} runs") as bar:
        pool = LocalPool(runs, available_cores(), parallel, bar, Patience())
        pool.run()
    return pool.failures
