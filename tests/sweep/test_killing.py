"""SIGKILL at seeded random moments, and in the middle of a checkpoint."""

import json
import random
import time
from pathlib import Path

import psutil
import pytest
from support import eventually, rows, shape, started, summary
from sweep.commands import has_checkpoint, outcome, rlexp, states

RUN = "env.latency_ms=0.5", *shape(2, 16, updates=60), "eval.points=3", "eval.episodes=1"


def logged(folder):
    """The update of the last whole row."""
    lines = Path(folder, "metrics.jsonl").read_bytes().split(b"\n")[:-1]
    return json.loads(lines[-1])["update"] if lines else 0


def freeze_within_a_checkpoint(trainer, folder):
    while True:
        if any(Path(folder).glob("checkpoint/*partial")):
            trainer.suspend()
            eventually(lambda: trainer.status() == psutil.STATUS_STOPPED)
            if any(Path(folder).glob("checkpoint/*partial")):
                return
            trainer.resume()
        assert trainer.poll() is None, "the run ended before it was caught saving"
        time.sleep(0)


@pytest.mark.parametrize(
    ("setting", "reproducible"),
    [
        ("backend=sync", True),
        ("backend=async", True),
        ("backend=runners", True),
        ("backend=runners backend.lag=free", False),
        ("algo=a3c", False),
    ],
)
@pytest.mark.thorough("free", "a3c")
def test_a_run_that_is_killed_resumes(setting, reproducible):
    chance, overrides = random.Random(setting), [*RUN, *setting.split()]
    with started("train", *overrides, "checkpoint_every_s=0.01", "output_dir=run") as trainer:
        moment = chance.randrange(1, 10)
        eventually(lambda: has_checkpoint("run") and logged("run") >= moment)
        freeze_within_a_checkpoint(trainer, "run")
    assert states("run") == {"run": "dead"}
    if reproducible:  # A second time, wherever it happens to be.
        with started("resume", "run"):
            moment = min(60, logged("run") + chance.randrange(1, 20))
            eventually(lambda: logged("run") >= moment)
            time.sleep(chance.uniform(0, 0.01))

    assert rlexp("resume", "run").status == 0
    steps = [row["env_steps"] for row in rows("run")]
    assert (steps, steps[-1]) == (sorted(set(steps)), 1920)
    assert summary("run")["resumes"] >= 1
    if reproducible:
        assert rlexp("train", *overrides, "output_dir=unbroken").status == 0
        assert outcome("run") == outcome("unbroken")
