"""One run, as the command line and Python both start it."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rlexp.config.compose import compose
from rlexp.config.convert import recorded
from rlexp.config.overrides import refuse_unused, respell
from rlexp.config.resolve import cores_needed
from rlexp.config.schema import Config
from rlexp.errors import Refusal
from rlexp.processes.cores import available_cores
from rlexp.record.layout import CONFIG, METRICS, SUMMARY
from rlexp.record.reading import read_summary
from rlexp.record.writing import create_run
from rlexp.terminal import progress_bar, say
from rlexp.training.teams.launchers import outer_launch


@dataclass(frozen=True)
class Run:
    dir: Path
    summary: dict[str, Any]


def train(*overrides: str, config_dir: str | os.PathLike[str] | None = None) -> Run | None:
    """Make one run, as `rlexp train` does. A dry run returns None, as do DPPO's other ranks.

    Raises `Refusal` for bad input and `RunFailure` if the run fails.
    """
    config_dirs = [os.fspath(Path(config_dir).resolve())] if config_dir else []
    return train_composed(compose(respell(overrides, config_dirs), config_dirs), overrides)


def train_composed(config: Config, overrides: Sequence[str]) -> Run | None:
    refuse_unused(overrides, [config])
    # Imported only now, so that a refusal is quick.
    from rlexp.training.prepare import describe, prepare

    config = prepare(config)
    if config.dry_run:
        say(describe(config))
        return None
    launch = outer_launch(config)
    if launch and launch.rank:
        from rlexp.training.teams.peers import join_launch

        join_launch(config, launch)
        return None
    existed = config.output_dir is not None and Path(config.output_dir).expanduser().exists()
    folder = create_run(config.output_dir, recorded(config))
    say(describe(config))
    from rlexp.training.run import run

    try:
        with progress_bar("training") as display:
            # An outer launcher has found cores for the other ranks.
            crowded = not launch and cores_needed(config) > available_cores()
            run(config, folder, display, shared_cores=crowded)
    except Refusal:
        _discard(folder, keep_folder=existed)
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
    for name in (CONFIG, METRICS, SUMMARY):
        (folder / name).unlink(missing_ok=True)
    if not keep_folder:
        shutil.rmtree(folder)
