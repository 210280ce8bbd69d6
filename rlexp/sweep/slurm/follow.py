"""Waiting for jobs to end."""

import time
from collections.abc import Sequence
from pathlib import Path

from rlexp.sweep.slurm.queue import SlurmError, jobs_of_runs
from rlexp.sweep.states import survey, tally
from rlexp.terminal import progress_bar, say

_LONGEST_PAUSE_SECONDS = 30.0  # The controller serves everyone, so a long wait asks seldom.


def follow(home: Path, runs: Sequence[Path]) -> dict[str, str]:
    """Why each run that did not finish did not."""
    if not runs:
        return {}
    started = time.monotonic()
    with progress_bar("queued") as bar:
        while True:
            try:
                states = survey(runs, jobs_of_runs(home))
            except SlurmError as error:
                bar.say(f"Still waiting, though {error}")
            else:
                bar.progress(sum(each.progress for each in states) / len(runs), tally(states))
                if not any(each.taken for each in states):
                    break
            time.sleep(min(_LONGEST_PAUSE_SECONDS, 1 + (time.monotonic() - started) / 20))
    say(f"{tally(states)}.")
    unfinished = [each for each in states if each.state != "finished"]
    return {each.folder.name: each.detail or each.state for each in unfinished}
