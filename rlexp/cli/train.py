"""`rlexp train`: a Hydra app."""

import os
import re
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from hydra._internal.utils import _run_hydra, get_args_parser
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from hydra.version import setbase
from omegaconf import DictConfig

from rlexp.cli.exits import exiting_on_error
from rlexp.config.compose import CONFIG_PATH, composing, plain, typed
from rlexp.config.overrides import key_of, respell
from rlexp.errors import Refusal

# rlexp keeps its own record, so Hydra writes nothing. These are overrides, not part of
# conf/config.yaml, so that they hold when a run's config.yaml is the primary config too.
_HYDRA_SETTINGS = (
    "hydra.job.name=rlexp",
    "hydra.run.dir=.",
    "hydra.output_subdir=null",
    "hydra/job_logging=none",
    "hydra/hydra_logging=none",
)


def task(composed: DictConfig) -> float | None:
    """Returns the evaluation return, for sweepers that optimise."""
    hydra = HydraConfig.get()
    # Hydra would put a line of its own before the error; only its launchers need to see it.
    with exiting_on_error() if hydra.mode == RunMode.RUN else nullcontext():
        config = typed(plain(composed))
        if hydra.mode == RunMode.MULTIRUN and config.output_dir:
            config = replace(config, output_dir=f"{config.output_dir}/{hydra.job.num}")
        from rlexp.api import train_composed

        run = train_composed(config, hydra.overrides.task)
    return run.summary["eval_return"] if run else None


def main(argv: list[str]) -> int:
    parser = get_args_parser()
    parser.prog = "rlexp train"
    args = parser.parse_intermixed_args(argv)
    if args.config_path:
        args.config_path = os.fspath(Path(args.config_path).resolve())
    if args.shell_completion:
        _drop_command_from_completion()
    else:
        config_dirs = [folder for folder in (args.config_dir, args.config_path) if folder]
        args.overrides = _with_hydra_settings(respell(args.overrides, config_dirs))
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then raises, and does not print and exit.
    setbase("1.3")
    with composing():
        _run_hydra(args, parser, task, CONFIG_PATH, "config")
    return 0


def _with_hydra_settings(overrides: list[str]) -> list[str]:
    given = set(map(key_of, overrides))
    for key in given & {"hydra.run.dir", "hydra.sweep.dir"}:
        if not given & {"hydra/launcher", "hydra/sweeper"}:
            raise Refusal(f"{key} would have no effect. Set output_dir.")
    # A launcher of Hydra's own needs Hydra's own sweeper.
    sweeper = [] if "hydra/launcher" in given else ["hydra/sweeper=rlexp"]
    return [each for each in (*_HYDRA_SETTINGS, *sweeper) if key_of(each) not in given] + overrides


def _drop_command_from_completion() -> None:
    """Hydra expects overrides straight after the program's name."""
    line = os.environ.get("COMP_LINE", "")
    line = re.sub(r"^(\s*\S+)\s+sweep\s", r"\1 --multirun ", line)
    os.environ["COMP_LINE"] = re.sub(r"^(\s*\S+)\s+train\s", r"\1 ", line)
