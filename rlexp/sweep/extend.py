"""Giving runs a larger budget."""

from collections.abc import Sequence
from dataclasses import replace

from rlexp.config.convert import recorded
from rlexp.errors import Refusal
from rlexp.record.layout import flatten
from rlexp.record.locking import holding
from rlexp.record.planned_in import as_planned
from rlexp.record.reading import read_summary
from rlexp.record.writing import amend_summary, rewrite_config
from rlexp.sweep.stored import StoredRun


def extended(run: StoredRun, total_steps: int) -> StoredRun:
    """The run as it would be. Nothing is written."""
    if total_steps < run.config.total_steps:
        raise Refusal(
            f"total_steps={total_steps} is less than the {run.config.total_steps} of {run.folder}."
        )
    for key, value in flatten(recorded(run.config)).items():
        is_moving = key.startswith("algo.") and key.endswith("_schedule")
        if is_moving and value not in ("constant", None) and total_steps > run.config.total_steps:
            raise Refusal(
                f"{run.folder} cannot be extended: {key}={value} was laid out over its first "
                f"budget. Start a new run, with {key}=constant if you may extend it."
            )
    return run._replace(config=replace(run.config, total_steps=total_steps))


def store_budgets(runs: Sequence[StoredRun]) -> None:
    """All or none, so that a refusal leaves no finished run unfinished."""
    for config, folder in runs:
        from rlexp.training.resumption import check_resumable  # Slow to import.

        with as_planned(folder):
            check_resumable(config, folder)
    for config, folder in runs:
        with holding(folder):
            status = read_summary(folder)["status"]
            # The summary first, so that no run ever counts as finished at a budget it never had.
            status = "interrupted" if status == "finished" else status
            amend_summary(folder, status=status, budget_steps=config.total_steps)
            rewrite_config(folder, recorded(config))
