"""What a sweep's saved workspace shows. Importing this loads the W&B client."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import wandb_workspaces.reports.v2 as panels
import wandb_workspaces.workspaces as workspaces

from rlexp.record.reading import RunRecord
from rlexp.record.wandb_upload import FINAL_RETURN, SWEEP_ID

TABLE = "cells"

_N, _B, _BACKEND = "num_envs", "samples_per_update", "backend.name"
_NAMES = {_N: "N", _B: "B", "num_workers": "workers"}
_DIAGNOSTICS = ("policy/lag_mean", "batch/noise_scale", "batch/effective_samples")
_TIMES = ("time/env", "time/act", "time/learn", "time/wait")


def run_set(sweep_id: str, axes: Iterable[str]) -> workspaces.RunsetSettings:
    """Grouped by every swept key, so that a line averages over seeds and nothing else."""
    keys = dict.fromkeys([_N, _B, _BACKEND, *(axis for axis in axes if axis != "seed")])
    return workspaces.RunsetSettings(
        filters=f"Config({SWEEP_ID!r}) == {sweep_id!r}",
        groupby=[workspaces.Config(key) for key in keys],
    )


def sections(
    runs: Sequence[RunRecord], has_table: bool, figures: Sequence[str]
) -> list[workspaces.Section]:
    report: list[Any] = [panels.MarkdownPanel(markdown=_caption(runs))]
    if has_table:
        report.append(panels.WeavePanelSummaryTable(table_name=TABLE))
    report += [panels.MediaBrowser(title=key, media_keys=[key]) for key in figures]
    contents = {
        "Report": report,
        "Final return": [_scatter(FINAL_RETURN, key) for key in (_N, _B)],
        "Learning curves": [
            _curves("eval/return", x) for x in ("env_steps", "train_seconds", "gradient_steps")
        ],
        "Throughput": [_scatter("steps_per_second", key) for key in (_N, _B, "num_workers")],
        "Where the time goes": [_curves(metric) for metric in _TIMES],
        "Batch and lag": [_curves(metric) for metric in _DIAGNOSTICS],
    }
    return [
        workspaces.Section(name=name, panels=content, is_open=True)
        for name, content in contents.items()
    ]


def _caption(runs: Sequence[RunRecord]) -> str:
    statuses = Counter(run.status for run in runs)
    counts = ", ".join(f"{count} {status}" for status, count in statuses.most_common())
    return (
        f"Runs in the sweep's folder when this was published: {counts}. "
        "If W&B lists fewer, `rlexp sync` sends the rest.\n\n"
        "Lines show the mean and range over seeds, unfinished runs included, and are not "
        "confidence intervals. The table and figures are those of `rlexp report`."
    )


def _curves(metric: str, x: str = "env_steps") -> panels.LinePlot:
    return panels.LinePlot(
        title=f"{metric} against {x}",
        x=x,
        y=[metric],
        groupby_aggfunc="mean",
        groupby_rangefunc="minmax",
    )


def _scatter(metric: str, key: str) -> panels.ScatterPlot:
    return panels.ScatterPlot(
        title=f"{metric} against {_NAMES[key]}",
        x=panels.Config(key),
        y=panels.SummaryMetric(metric),
        log_x=key != "num_workers",  # Which is 0 for the sync backend.
    )
