"""Starting one run and resuming any, as the command line and Python both do it."""

import os
import shutil
import signal
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rlexp.config.compose import compose
from rlexp.config.convert import recorded
from rlexp.config.overrides import refuse_unused, respell
from rlexp.config.resolve import cores_needed
from rlexp.config.schema import Config
from rlexp.errors import Refusal, RunFailure
from rlexp.processes.cores import available_cores
from rlexp.processes.signals import handling
from rlexp.record.layout import CONFIG, LOCK, METRICS, SUMMARY
from rlexp.record.locking import holding
from rlexp.record.planned_in import as_planned
from rlexp.record.reading import DAMAGED, expand_home, read_summary
from rlexp.record.writing import create_run
from rlexp.sweep.dispatch import dispatch, remember_launcher
from rlexp.sweep.extend import extended, store_budgets
from rlexp.sweep.homes import is_run, is_sweep
from rlexp.sweep.resume import Request, plan_resumption, read_request
from rlexp.sweep.slurm.submit import DEFAULT_CORES, check_submittable, describe_jobs
from rlexp.sweep.states import tally
from rlexp.sweep.stored import StoredRun, carry_on, load_stored
from rlexp.terminal import progress_bar, say
from rlexp.training.teams.launchers import Launch, outer_launch

Folder = str | os.PathLike[str]


@dataclass(frozen=True)
class Run:
    dir: Path
    summary: dict[str, Any]


def train(*overrides: str, config_dir: Folder | None = None) -> Run | None:
    """Make one run, as `rlexp train` does. A dry run returns None, as do DPPO's other ranks.

    Raises `Refusal` for bad input and `RunFailure` if the run fails.
    """
    config_dirs = _config_dirs(config_dir)
    return train_composed(compose(respell(overrides, config_dirs), config_dirs), overrides)


def train_composed(config: Config, overrides: Sequence[str]) -> Run | None:
    refuse_unused(overrides, [config])
    # Imported only now, so that a refusal is quick.
    from rlexp.training.prepare import describe, prepare

    launcher = config.launcher
    if launcher.name == "slurm" and config.backend.name == "async" and not config.num_workers:
        envs = prepare(config).num_envs or 1
        config = replace(config, num_workers=min(envs, launcher.cpus_per_task or DEFAULT_CORES))
    config = prepare(config)
    if config.dry_run:
        say(
            describe(config) + f"\n{describe_jobs([config], launcher)}" * (launcher.name == "slurm")
        )
        return None
    if launcher.name == "slurm":
        return _submit(config)
    if folder := _before_requeue(config):
        return _resume_here(Request(folder, launcher, None, dry_run=False))
    if (launch := outer_launch(config)) and launch.rank:
        _join(config, launch)
        return None

    existed = config.output_dir is not None and Path(config.output_dir).expanduser().exists()
    folder = create_run(config.output_dir, recorded(config))
    with holding(folder):
        try:
            return _train_here(StoredRun(config, folder))
        except Refusal:
            if not read_summary(folder)["env_steps"]:
                _discard(folder, keep_folder=existed)
            raise


def resume(folder: Folder, *overrides: str, config_dir: Folder | None = None) -> Run | None:
    """Continue a run, which is returned, or a sweep's unfinished runs, as `rlexp resume` does."""
    request = read_request(Path(folder), overrides, _config_dirs(config_dir))
    whole_sweep, launcher = is_sweep(request.folder), request.launcher
    if launcher.name == "local" and not whole_sweep and not request.dry_run:
        return _resume_here(request)
    states, runs, extending = plan_resumption(request)
    damaged = "\n".join(each.detail for each in states if each.state == DAMAGED)
    if damaged and not whole_sweep:
        raise Refusal(damaged)
    free = len({run.folder for run in runs} - {each.folder for each in states if each.taken})
    say(f"Found {tally(states)}. To {'extend or ' * bool(extending)}continue: {free:,}.")
    if request.dry_run:
        return None
    if launcher.name == "slurm":
        check_submittable(request.home)
    store_budgets(extending)
    if request.folder == request.home:
        remember_launcher(request.home, launcher)
    dispatch(request.home, runs, launcher)
    if damaged:
        raise RunFailure(f"some runs cannot be continued:\n{damaged}")
    return None if whole_sweep else Run(request.folder, read_summary(request.folder))


def _config_dirs(config_dir: Folder | None) -> list[str]:
    return [os.fspath(Path(config_dir).resolve())] if config_dir else []


def _submit(config: Config) -> Run:
    from rlexp.sweep.preflight import preflight
    from rlexp.training.prepare import describe

    check_submittable(config.output_dir)
    preflight([config])
    folder = create_run(config.output_dir, recorded(config))
    say(describe(config))
    remember_launcher(folder, config.launcher)
    dispatch(folder, [StoredRun(config, folder)], config.launcher)
    return Run(folder, read_summary(folder))


def _before_requeue(config: Config) -> Path | None:
    """The folder that this very command made, if SLURM is now running it again."""
    if config.output_dir and int(os.environ.get("SLURM_RESTART_COUNT", 0)):
        folder = expand_home(Path(config.output_dir)).resolve()
        if is_run(folder) and recorded(load_stored(folder).config) == recorded(config):
            return folder
    return None


def _resume_here(request: Request) -> Run | None:
    folder = request.folder
    stored = load_stored(folder)
    launch = outer_launch(stored.config)
    if launch and launch.size != stored.config.num_workers:
        workers = stored.config.num_workers
        raise Refusal(f"{folder} has num_workers={workers}, but {launch.size} were launched.")
    if launch and launch.rank:
        run = extended(stored, request.total_steps or stored.config.total_steps)
        if run != stored or read_summary(folder)["status"] != "finished":
            with as_planned(folder):
                _join(run.config, launch)
        return None

    (state,), runs, extending = plan_resumption(request)
    if state.state == DAMAGED:
        raise Refusal(state.detail)
    if state.taken:
        raise Refusal(f"{folder} is {state.state} already. Two processes never write one run.")
    if not runs:
        say(f"{folder} has finished already.")
        return Run(folder, read_summary(folder))
    store_budgets(extending)
    with holding(folder):
        return _train_here(runs[0])


def _join(config: Config, launch: Launch) -> None:
    from rlexp.training.teams.peers import join_launch

    # Schedulers signal every rank, but only rank 0 decides when to stop.
    with handling([signal.SIGTERM, signal.SIGUSR2], lambda *_: None):
        join_launch(config, launch)


def _train_here(run: StoredRun) -> Run:
    """The caller holds the run's lock."""
    from rlexp.training.prepare import describe

    config, folder = run
    say(describe(config))
    # An outer launcher has found cores for the other ranks.
    crowded = not outer_launch(config) and cores_needed(config) > available_cores()
    try:
        with progress_bar("training") as display:
            carry_on(folder, display, shared_cores=crowded)
    except Refusal:
        raise
    except BaseException as error:
        error.add_note(f"The run's record is in {folder}")
        raise
    summary = read_summary(folder)
    evaluation = summary["eval_return"]
    say(
        ("Finished" if evaluation is None else f"Evaluation return {evaluation:,.1f}")
        + f" after {summary['train_seconds']:,.2f} s of training, at "
        f"{summary['steps_per_second']:,.0f} steps/s.\n{folder}"
    )
    if summary["eval_cut_episodes"]:
        say(f"Evaluation episodes cut at eval.max_episode_steps: {summary['eval_cut_episodes']}.")
    return Run(folder, summary)


def _discard(folder: Path, keep_folder: bool) -> None:
    """Take back a run that was refused once its env had been seen, before any step."""
    for name in (CONFIG, METRICS, SUMMARY, LOCK):
        (folder / name).unlink(missing_ok=True)
    if not keep_folder:
        shutil.rmtree(folder, ignore_errors=True)  # NFS keeps a trace of the open lock.
