"""rlexp's commands in this process, which saves their imports, and an env that can be held up."""

import io
import os
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from support import TOYS, summary, untimed

from rlexp.cli.main import main

# Crawls while a file named `slow` lies in the working directory, and fails on `broken`.
GATED_SOURCE = f"""
import os, sys, time
from pathlib import Path
sys.path.append({str(TOYS.parent)!r})
import gymnasium
from toy_envs import Dice

class Gated(Dice):
    def __init__(self):
        super().__init__(n=int(Path("length.txt").read_text()))
        if index := os.environ.get("SLURM_ARRAY_TASK_ID"):
            Path(f"task{{index}}.pid").write_text(str(os.getppid()))

    def pay(self, action):
        if Path("slow").exists():
            time.sleep(0.05)
        if Path("broken").exists():
            raise ValueError("the pole fell off")
        return float(self.np_random.random() * action)

gymnasium.register("Gated-v0", Gated)
"""
GATED = [
    "env.id=gated:Gated-v0",
    *("num_envs=2", "steps_per_update=4", "total_steps=4000", "eval.points=2", "eval.episodes=2"),
    *("algo.epochs=1", "checkpoint_every_s=0.2", "wandb.mode=disabled"),
]


class Result(NamedTuple):
    status: int
    text: str


def rlexp(*arguments):
    output = io.StringIO()
    argv = mock.patch("sys.argv", ["rlexp", *map(str, arguments)])
    with argv, mock.patch.dict(os.environ), redirect_stdout(output), redirect_stderr(output):
        try:
            status = main()
        except SystemExit as ending:
            status = ending.code
    return Result(status, output.getvalue())


def states(folder):
    """Each run's state, as `rlexp status` shows it."""
    return dict(line.split()[:2] for line in rlexp("status", folder).text.splitlines()[:-1])


def write_gated_env():
    Path("gated.py").write_text(GATED_SOURCE)
    Path("length.txt").write_text("5")


def has_checkpoint(folder):
    return any(Path(folder).glob("checkpoint/*.safetensors"))


def outcome(folder):
    return summary(folder)["status"], summary(folder)["weights_sha256"], untimed(folder)


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}
