"""Which of a plan's runs a folder holds already, and whether the rest may join them."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from rlexp.config.convert import recorded
from rlexp.errors import Refusal
from rlexp.record.layout import flatten
from rlexp.sweep.plan import SweepPlan, check_budgets
from rlexp.sweep.stored import StoredRun

Settings = dict[str, Any]
_MOST_DIFFERENCES = 4


def match_runs(
    plan: SweepPlan, stored: Sequence[StoredRun], earlier_axes: Iterable[str]
) -> list[StoredRun | None]:
    """Runs are matched by config, since their names depend on which keys were swept."""
    if not stored:
        return [None] * len(plan.runs)
    axes = tuple(f"{key}." for key in (*earlier_axes, *plan.axes))

    def place(cell: Settings) -> str:
        return _text({key: value for key, value in cell.items() if f"{key}.".startswith(axes)})

    planned = [_cell(run.settings) for run in plan.runs]
    present = [(_cell(flatten(recorded(run.config))), run) for run in stored]
    planned_cells, present_cells = set(map(_text, planned)), {_text(cell) for cell, _ in present}
    # A new cell where the folder has one that the plan lacks is that cell, changed.
    dropped = [(cell, run) for cell, run in present if _text(cell) not in planned_cells]
    by_place = {place(cell): (cell, run) for cell, run in dropped}
    by_name = {run.folder.name: (cell, run) for cell, run in dropped}
    for cell, run in zip(planned, plan.runs, strict=True):
        old = by_name.get(run.name) or by_place.get(place(cell))
        if old and _text(cell) not in present_cells:
            raise _changed(*old, cell)
    check_budgets([run.config for run in stored] + [run.config for run in plan.runs])

    same = {(_text(cell), run.config.seed): run for cell, run in present}
    pairs = zip(planned, plan.runs, strict=True)
    return [same.get((_text(cell), run.config.seed)) for cell, run in pairs]


def _cell(settings: Settings) -> Settings:
    return {
        key: value
        for key, value in settings.items()
        if key != "seed" and not key.startswith("wandb.")
    }


def _text(settings: Settings) -> str:
    return json.dumps(settings, sort_keys=True)


def _changed(old: Settings, run: StoredRun, new: Settings) -> Refusal:
    changes = [
        f"another version of the {key.partition('.')[0]}'s source"
        if key.endswith(".source_hash")
        else f"{key}={old.get(key)}, not {new.get(key)}"
        for key in old | new
        if _text({key: old.get(key)}) != _text({key: new.get(key)})
    ]
    return Refusal(
        f"This would change a cell that exists: {run.folder} has "
        f"{'; '.join(changes[:_MOST_DIFFERENCES])}. "
        "Sweep over both values, or choose another output_dir."
    )
