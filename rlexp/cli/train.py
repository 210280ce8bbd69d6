"""`rlexp train`: a Hydra app."""

import os
import re
import signal
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from hydra._internal.utils import _run_hydra, get_args_parser
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from hydra.version import setbase
from omegaconf import DictConfig, OmegaConf

from rlexp.cli.exits import exiting_on_error
from rlexp.config.compose import CONFIG_PATH, composing, help_text, plain, typed
from rlexp.config.convert import KEYS
from rlexp.config.launcher import Launcher
from rlexp.config.overrides import key_of, respell, spelled, unquoted
from rlexp.config.schema import UNRECORDED_KEYS
from rlexp.errors import Interrupted, Refusal

# rlexp keeps its own record, so Hydra writes nothing. These are overrides, not part of
# conf/config.yaml, so that they hold when a run's config.yaml is the primary config too.
_HYDRA_SETTINGS = (
    "hydra.job.name=rlexp",
    "hydra.run.dir=.",
    "hydra.output_subdir=null",
    "hydra/job_logging=none",
)
_OWN_SWEEPER = ("hydra/sweeper=rlexp", "hydra/hydra_logging=none")


def task(composed: DictConfig) -> float | None:
    """Returns the evaluation return, for sweepers that optimise."""
    hydra = HydraConfig.get()
    alone = hydra.mode == RunMode.RUN
    # Hydra would put a line of its own before the error; only its launchers need to see it.
    with exiting_on_error() if alone else _passing_on_warnings():
        config = typed(plain(composed))
        if not alone:
            if config.launcher != Launcher():
                raise Refusal("launcher is for rlexp's own sweeps. Set hydra/launcher.")
            config = replace(config, output_dir=hydra.runtime.output_dir)
        from rlexp.api import train_composed

        overrides: Any = OmegaConf.to_container(hydra.overrides.task)
        # A key that this job ignores may matter to another job of the same sweep.
        run = train_composed(config, overrides if alone else [])
    return run.summary["eval_return"] if run else None


@contextmanager
def _passing_on_warnings() -> Iterator[None]:
    """Once the run has saved, submitit's handler gets the time-out warning, and requeues."""
    try:
        yield
    except Interrupted as interruption:
        if interruption.number == signal.SIGUSR2 and callable(signal.getsignal(signal.SIGUSR2)):
            signal.raise_signal(signal.SIGUSR2)
        raise


def main(argv: list[str]) -> int:
    # Hydra 1.3 gives one flag a help that is not a string, which this check would refuse.
    ArgumentParser._check_help = lambda *_: None  # type: ignore[attr-defined]
    parser = get_args_parser()
    parser.prog = "rlexp train"
    args = parser.parse_intermixed_args(argv)
    if args.config_path:
        args.config_path = os.fspath(Path(args.config_path).resolve())
    if args.shell_completion:
        _drop_command_from_completion()
    else:
        config_dirs = [folder for folder in (args.config_dir, args.config_path) if folder]
        _unfold_experiment(args, config_dirs)
        overrides = respell(args.overrides, config_dirs)
        if args.help:
            print(help_text(overrides, config_dirs))
            return 0
        args.overrides = _with_hydra_settings(overrides)
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then raises, and does not print and exit.
    setbase("1.3")
    with composing():
        _run_hydra(args, parser, task, CONFIG_PATH, "config")
    return 0


def _unfold_experiment(args: Namespace, config_dirs: list[str]) -> None:
    """Put in its place the overrides that it stands for, except where the user gave the key."""
    given = {key_of(each): each.partition("=")[2] for each in args.overrides}
    if "experiment" not in given:
        return
    if _uses_hydras_plugins(args.overrides):
        raise Refusal("experiment needs rlexp's own sweeper. Use launcher=slurm for a cluster.")
    from rlexp.config.experiment import find_experiment, load_experiment

    path = find_experiment(unquoted(given["experiment"]), config_dirs)
    experiment = load_experiment(path)
    own = experiment.fixed_overrides()
    if not (args.cfg or args.info or args.help):
        args.multirun = True
        own += [*experiment.swept_overrides(), f"hydra.sweeper.experiment={spelled(str(path))}"]
    kept = [each for each in own if key_of(each) not in given]
    args.overrides = kept + [each for each in args.overrides if key_of(each) != "experiment"]


def _uses_hydras_plugins(overrides: list[str]) -> bool:
    """A launcher of Hydra's own needs a sweeper of Hydra's own."""
    chosen = [each for each in overrides if each != "hydra/sweeper=rlexp"]
    return bool({"hydra/launcher", "hydra/sweeper"} & set(map(key_of, chosen)))


def _with_hydra_settings(overrides: list[str]) -> list[str]:
    given = set(map(key_of, overrides))
    if _uses_hydras_plugins(overrides):
        fresh = f"outputs/${{now:%Y-%m-%d_%H-%M-%S}}_multirun_{os.getpid()}"
        settings = [f"hydra.sweep.dir={'${output_dir}' if 'output_dir' in given else fresh}"]
        # Optuna would name its parameters ++algo.lr.
        bare = set(KEYS).difference(UNRECORDED_KEYS)
        overrides = [each.lstrip("+") if key_of(each) in bare else each for each in overrides]
    else:
        settings = list(_OWN_SWEEPER)
        for key in given & {"hydra.run.dir", "hydra.sweep.dir"}:
            raise Refusal(f"{key} would have no effect. Set output_dir.")
    return [each for each in (*_HYDRA_SETTINGS, *settings) if key_of(each) not in given] + overrides


def _drop_command_from_completion() -> None:
    """Hydra expects overrides straight after the program's name."""
    line = os.environ.get("COMP_LINE", "")
    line = re.sub(r"^(\s*\S+)\s+sweep\s", r"\1 --multirun ", line)
    os.environ["COMP_LINE"] = re.sub(r"^(\s*\S+)\s+train\s", r"\1 ", line)
