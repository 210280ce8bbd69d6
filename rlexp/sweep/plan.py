"""Which runs a sweep makes: each possible config once, and the rest listed as skipped."""

import json
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any, NamedTuple

from rlexp.config.convert import recorded, to_tree
from rlexp.config.experiment import Experiment
from rlexp.config.overrides import GROUPS, unquoted
from rlexp.config.plan import plan_batch
from rlexp.config.resolve import resolve
from rlexp.config.schema import Config
from rlexp.errors import Refusal
from rlexp.record.layout import SLURM, flatten
from rlexp.record.writing import plain_name
from rlexp.sweep.expand import Point
from rlexp.sweep.preflight import survey_apart
from rlexp.training.prepare import locate

MAX_BUDGET_GAP = 0.02
_SHORT_KEYS = {"num_envs": "N", "steps_per_update": "T", "samples_per_update": "B", "seed": "seed"}


class PlannedRun(NamedTuple):
    name: str  # Its folder's, unless that is taken.
    config: Config
    settings: dict[str, Any]  # The config under dotted keys.


@dataclass(frozen=True)
class SweepPlan:
    axes: list[str]  # Dotted keys.
    runs: list[PlannedRun]
    skipped: dict[tuple[str, ...], str]  # A cell's overrides, and why it cannot run.
    repeats: int  # Combinations that resolved to a run that was already planned.
    excluded: int | None  # Combinations that the experiment's filters left out, if it has any.


def plan_sweep(points: Sequence[Point], free_cores: int, experiment: Experiment) -> SweepPlan:
    runs: dict[str, PlannedRun] = {}
    wanted = [point for point in points if not _is_excluded(experiment, *point)]
    envs = survey_apart([point.config.env for point in wanted])
    skipped, repeats, excluded = {}, 0, len(points) - len(wanted)
    for choices, config in wanted:
        config = locate(config, envs[repr(config.env)])
        try:
            config = resolve(config, free_cores=free_cores)
        except Refusal as impossible:
            cell = tuple(f"{key}={text}" for key, text in choices.items() if key != "seed")
            skipped[cell] = str(impossible)
            continue
        if _is_excluded(experiment, choices, config):  # Now that T and the like are known.
            excluded += 1
            continue
        settings = flatten(recorded(config))
        if (identity := json.dumps(settings, sort_keys=True)) in runs:
            repeats += 1
            continue
        runs[identity] = PlannedRun(_name(choices), config, settings)
    if not runs:
        raise Refusal(next(iter(skipped.values()), "The experiment excludes every run."))
    check_budgets([run.config for run in runs.values()])
    axes = [f"{key}.name" if key in GROUPS else key for key in points[0].choices]
    # Seed by seed, so that an unfinished sweep is balanced and drift in speed hits cells alike.
    ordered = sorted(runs.values(), key=lambda run: run.config.seed)
    return SweepPlan(axes, ordered, skipped, repeats, excluded if experiment.exclude else None)


def _is_excluded(experiment: Experiment, choices: dict[str, str], config: Config) -> bool:
    if not experiment.exclude:
        return False
    settings = flatten(to_tree(config))
    presets = {key: settings.get(f"{key}.name") for key in GROUPS}
    presets |= {key: unquoted(text) for key, text in choices.items() if key not in settings}
    return experiment.excludes((presets | settings).get)


def _name(choices: dict[str, str]) -> str:
    def part(key: str, text: str) -> str:
        if key in GROUPS or key == "env.id":
            return plain_name(PurePath(text).name)
        return _SHORT_KEYS.get(key, key.rpartition(".")[2] + "_") + (
            "-" * text.startswith("-") + plain_name(text)
        )

    cell = plain_name("-".join(part(key, text) for key, text in choices.items() if key != "seed"))
    seed = part("seed", choices["seed"]) if "seed" in choices else ""
    name = "-".join(filter(None, (cell, seed))) or "run"
    return f"run-{name}" if name in ("report", SLURM) else name


def check_budgets(configs: Sequence[Config]) -> None:
    """Cells with one budget must take nearly the same number of steps, whole updates or not."""
    batch_sizes = defaultdict(set)
    for config in configs:
        batch_sizes[config.total_steps].add(plan_batch(config).samples_per_update)
    for budget, sizes in batch_sizes.items():
        taken = [budget // size * size for size in sizes]
        if max(taken) > min(taken) * (1 + MAX_BUDGET_GAP):
            common = math.lcm(*sizes)
            fitting = min(
                -(-budget // common) * common, max(sizes) * (1 + round(1 / MAX_BUDGET_GAP))
            )
            raise Refusal(
                f"total_steps={budget} would give some cells {min(taken):,} steps and others "
                f"{max(taken):,}, since updates are whole. total_steps={fitting} fits them all."
            )
