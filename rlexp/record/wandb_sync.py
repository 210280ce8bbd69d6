"""Sends recorded runs and sweeps to W&B, and says what became of each."""

import os
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

from rlexp.errors import Refusal, RunFailure
from rlexp.record.reading import DAMAGED, find_folders, read_run
from rlexp.record.wandb_courier import LOADING_SECONDS, Courier, Stage
from rlexp.record.wandb_login import logged_in
from rlexp.record.wandb_upload import sync
from rlexp.record.workspace import publish

_FAILURES_IN_A_ROW = 3  # To connect, after which the rest are not tried.

_Errand = tuple[Path, Callable[..., str | None]]


def sync_folders(dirs: Sequence[Path], patience: float, say: Callable[[str], None]) -> None:
    """One folder that fails does not stop the rest. W&B gets `patience` seconds for each."""
    found = find_folders(dirs)
    if not logged_in():
        raise Refusal("Not logged in to W&B. Run `wandb login`, or set WANDB_API_KEY.")
    records = [read_run(folder) for folder in found.runs]
    started = [run for run in records if run.status not in (DAMAGED, "pending")]
    errands: list[_Errand] = [(run.dir, sync) for run in started]
    errands += [(folder, publish) for folder in found.sweeps]
    for folder, _ in errands:
        if not os.access(folder, os.W_OK):
            raise Refusal(f"Cannot write to {folder}, where its W&B id is kept.")
    if pending := sum(run.status == "pending" for run in records):
        say(f"Not started, so not sent: {pending} of {len(records)} runs.")

    failures = [f"{run.dir}: {run.cause}" for run in records if run.status == DAMAGED]
    failures += _carry_out(errands, patience, say)
    if failures:
        raise RunFailure("\n  ".join(["not everything reached W&B:", *failures]))


def _carry_out(
    errands: Sequence[_Errand], patience: float, say: Callable[[str], None]
) -> list[str]:
    """The causes of what went wrong."""
    failures: list[str] = []
    waiting, in_a_row = deque(errands), 0
    while waiting and in_a_row < _FAILURES_IN_A_ROW:
        with closing(Courier()) as courier:
            try:
                while waiting:
                    folder, errand = waiting.popleft()
                    courier.send(errand, folder.resolve())
                    courier.reaches(Stage.LOADED, LOADING_SECONDS)
                    if not courier.reaches(Stage.DONE, patience):
                        in_a_row = _FAILURES_IN_A_ROW
                        raise RunFailure(f"W&B did not answer within {patience:g} s")
                    say(f"{folder}: {courier.url or 'another process is sending it'}")
                    in_a_row = 0
            except (Refusal, RunFailure) as error:
                failures.append(f"{folder}: {error}".partition("\n")[0])
                # Once connected, the fault is more likely this folder's than the login's.
                in_a_row += courier.stage < Stage.CONNECTED
    return failures + [f"{len(waiting)} more folders were not tried"] * bool(waiting)
