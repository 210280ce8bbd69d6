"""What a sweep will do, in words: what is swept, what moves with it and what is held fixed."""

from typing import Any

from rlexp.config.plan import plan_batch
from rlexp.sweep.plan import PlannedRun, SweepPlan
from rlexp.training.prepare import gradient_steps

# Worth naming when they stay the same, because readers will wonder.
_OF_INTEREST = (
    "total_steps",
    "num_envs",
    "steps_per_update",
    "samples_per_update",
    "gradient steps",
    "algo.minibatch_size",
    "algo.lr",
)
_MOST_VALUES = 8
_MOST_SKIPS = 20


def describe_sweep(plan: SweepPlan) -> str:
    cells = {str({**run.settings, "seed": None}): _facts(run) for run in plan.runs}.values()
    keys = dict.fromkeys(key for cell in cells for key in cell if key != "seed")
    values = {key: list({str(cell.get(key)): None for cell in cells}) for key in keys}
    values["seed"] = list({str(run.config.seed): None for run in plan.runs})

    def listed(chosen: list[str]) -> str:
        return "; ".join(f"{key} {_shortened(values[key])}" for key in chosen if key in values)

    moved = [key for key in keys if len(values[key]) > 1 and key not in plan.axes]
    sections = {
        "Swept": listed(plan.axes),
        "Moves with that": listed(moved),
        "Held fixed": listed([key for key in _OF_INTEREST if len(values[key]) == 1]),
    }
    lines = [f"Runs: {len(plan.runs):,}. Cells: {len(cells):,}."]
    lines += [f"{title}: {text}." for title, text in sections.items() if text]
    if plan.excluded is not None:
        lines.append(f"Combinations that the experiment excludes: {plan.excluded:,}.")
    if plan.repeats:
        lines.append(f"Combinations that repeat another run, and are left out: {plan.repeats:,}.")
    skips = [f"Skipped {' '.join(cell)}: {reason}" for cell, reason in plan.skipped.items()]
    lines += skips[:_MOST_SKIPS]
    if len(skips) > _MOST_SKIPS:
        lines.append(f"Skipped {len(skips) - _MOST_SKIPS:,} more; sweep.json lists them all.")
    return "\n".join(lines)


def _facts(run: PlannedRun) -> dict[str, Any]:
    updates, (steps, _) = plan_batch(run.config).updates, gradient_steps(run.config)
    return run.settings | {"updates": updates, "gradient steps": steps}


def _shortened(values: list[str]) -> str:
    if len(values) > _MOST_VALUES:
        return f"{values[0]}, {values[1]}, … {values[-1]} ({len(values):,} values)"
    return ", ".join(values)
