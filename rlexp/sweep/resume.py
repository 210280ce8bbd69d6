"""Working out what `rlexp resume` is to do."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from rlexp.config.compose import compose
from rlexp.config.launcher import Launcher, check_launcher
from rlexp.config.overrides import key_of, respell
from rlexp.config.schema import Config
from rlexp.errors import Refusal
from rlexp.record.reading import DAMAGED, expand_home
from rlexp.sweep.dispatch import remembered_launcher
from rlexp.sweep.extend import extended
from rlexp.sweep.homes import home_of, is_run, is_sweep, runs_of_sweep
from rlexp.sweep.slurm.queue import jobs_of_runs
from rlexp.sweep.states import RunState, survey
from rlexp.sweep.stored import StoredRun, load_stored

_CHANGEABLE = ("total_steps", "launcher", "dry_run")


class Request(NamedTuple):
    folder: Path
    launcher: Launcher
    total_steps: int | None
    dry_run: bool

    @property
    def home(self) -> Path:
        return home_of(self.folder)


class Resumption(NamedTuple):
    states: list[RunState]  # Of all the runs.
    runs: list[StoredRun]  # Those that are unfinished or are to be extended, as they will be.
    extending: list[StoredRun]


def read_request(folder: Path, overrides: Sequence[str], config_dirs: Sequence[str]) -> Request:
    folder = expand_home(folder).resolve()
    if not is_sweep(folder) and not is_run(folder):
        raise Refusal(f"{folder} is not the folder of a run or of a sweep.")
    overrides = respell(overrides, config_dirs)
    keys = set(map(key_of, overrides))
    for key in keys:
        if key.partition(".")[0] not in _CHANGEABLE:
            raise Refusal(
                f"{key} cannot change when a run is resumed. Only total_steps and launcher can."
            )
    asked = compose(overrides, config_dirs) if overrides else Config()
    launcher = asked.launcher
    if "launcher" not in keys:
        launcher = _amended(remembered_launcher(home_of(folder)), launcher, keys)
    check_launcher(launcher)
    total_steps = asked.total_steps if "total_steps" in keys else None
    return Request(folder, launcher, total_steps, asked.dry_run)


def _amended(stored: Launcher, asked: Launcher, keys: set[str]) -> Launcher:
    names = {key.split(".")[1] for key in keys if key.startswith("launcher.")}
    changes = {name: getattr(asked, name) for name in names}
    changes["additional_parameters"] = stored.additional_parameters | asked.additional_parameters
    return replace(stored, **changes)


def plan_resumption(request: Request) -> Resumption:
    folders = runs_of_sweep(request.folder) if is_sweep(request.folder) else [request.folder]
    states = survey(folders, jobs_of_runs(request.home))
    runs, extending = [], []
    for each in states:
        if each.state == DAMAGED or (each.state == "finished" and not request.total_steps):
            continue
        try:
            run = load_stored(each.folder)
        except Refusal as damage:
            states[states.index(each)] = each._replace(state=DAMAGED, detail=str(damage))
            continue
        if request.total_steps not in (None, run.config.total_steps):
            if each.taken:
                raise Refusal(f"{each.folder} is {each.state}. Extend it when it has stopped.")
            run = extended(run, request.total_steps or 0)
            extending.append(run)
        elif each.state == "finished":
            continue
        runs.append(run)
    if len(extending) > 1:
        from rlexp.sweep.plan import check_budgets

        check_budgets([run.config for run in runs])
    return Resumption(states, sorted(runs, key=lambda run: run.config.seed), extending)
