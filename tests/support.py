"""Shorthands for running rlexp in tests."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

import rlexp
from rlexp.collect.collector import open_collector
from rlexp.collect.rollout import Rollout
from rlexp.config.compose import compose
from rlexp.config.overrides import respell
from rlexp.envs.make import EnvMaker
from rlexp.envs.opening import probe_spaces
from rlexp.envs.supervisor import Supervisor
from rlexp.training.checkpoint import load_checkpoint
from rlexp.training.learner import Learner
from rlexp.training.prepare import prepare
from rlexp.training.teams.peers import copies_of
from rlexp.training.teams.team import Team

TOYS = Path(__file__).with_name("toy_envs.py")
TASKS = Path(__file__).with_name("toy_tasks.py")
BACKENDS = ["sync", "async", "runners"]
ENGINES = ["fused", "torch"]
RLEXP = [sys.executable, "-m", "rlexp"]


def toy(name, file=TOYS, **kwargs):
    """Overrides for a toy env, with γ = 0.9 and no normalisation."""
    return [
        f"env.id='{file}:{name}'",
        *(f"env.kwargs.{key}={value}" for key, value in kwargs.items()),
        "env.normalize_obs=false",
        "env.normalize_reward=false",
        "algo.gamma=0.9",
        "algo.normalize_advantages=false",
    ]


def shape(num_envs, steps, updates=1):
    total = num_envs * steps * updates
    return [f"num_envs={num_envs}", f"steps_per_update={steps}", f"total_steps={total}"]


def configure(*overrides):
    return prepare(compose(respell(overrides)))


def train(*overrides):
    return rlexp.train("eval.points=1", "eval.episodes=2", *overrides)


def rows(folder):
    return [json.loads(line) for line in (Path(folder) / "metrics.jsonl").read_text().splitlines()]


def untimed(folder):
    return [
        {key: value for key, value in row.items() if not key.startswith(("time/", "train_sec"))}
        for row in rows(folder)
    ]


def summary(folder):
    return json.loads((Path(folder) / "summary.json").read_text())


def cli(*arguments, **options):
    return subprocess.run(
        [*RLEXP, *arguments], capture_output=True, text=True, timeout=300, check=False, **options
    )


@contextmanager
def parts(*overrides):
    """A real learner and collector, to be driven by hand."""
    config = configure(*overrides)
    team, maker = Team(config), EnvMaker(config.env)
    with Supervisor(config.env.timeout_s).running() as supervisor:
        spaces = probe_spaces(maker, supervisor.activity)
        learner = Learner(config, spaces, team)
        around = copies_of(config, 0, 1), spaces, learner.policy, supervisor, maker
        with open_collector(config, *around, meanwhile=lambda: None) as collector:

            def learn(rollout):
                learner.update(batch := learner.targets(rollout), rollout)
                team.end_update(rollout, 0)
                collector.publish(team.version)
                return batch

            yield SimpleNamespace(
                config=config,
                supervisor=supervisor,
                learn=learn,
                spaces=spaces,
                learner=learner,
                collector=collector,
                weights=learner.policy.network.named(learner.policy.network.weights),
                collect=lambda: Rollout(*(array.copy() for array in collector.collect())),
            )


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)


def has_rows(folder):
    path = Path(folder) / "metrics.jsonl"
    return path.exists() and path.stat().st_size > 0


def alive(processes):
    living = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                living.append(process)
    return living


@contextmanager
def started(*arguments):
    process = psutil.Popen([*RLEXP, *arguments], stderr=subprocess.PIPE, text=True)
    try:
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            process.kill()
        process.wait()
        process.stderr.close()


def learned(folder):
    """The arrays of the newest checkpoint, without the envs'."""
    state = load_checkpoint(Path(folder)).state
    return {name: array for name, array in state.items() if not name.startswith("collectors/")}


def do_without(reason):
    """Skip for want of a program, except in CI, which installs them all."""
    (pytest.fail if os.environ.get("RLEXP_CI") == "1" else pytest.skip)(reason)
