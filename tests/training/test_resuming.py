import signal
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from support import (
    TASKS,
    configure,
    do_without,
    eventually,
    rows,
    shape,
    started,
    summary,
    toy,
    untimed,
)

import rlexp
from rlexp.config.convert import recorded
from rlexp.errors import Interrupted
from rlexp.record.writing import create_run
from rlexp.training import monitor
from rlexp.training.evaluation import Evaluator
from rlexp.training.learner import Learner
from rlexp.training.run import run

SMALL = *shape(4, 9, updates=8), "eval.points=4", "eval.episodes=1", "eval.max_episode_steps=20"
WALK = *toy("Walk"), "env.normalize_obs=true", "env.normalize_reward=true"


class Quiet:
    def say(self, text):
        pass

    progress = say


def begin(name, *overrides):
    config = configure(*overrides)
    return config, create_run(name, recorded(config))


def carry_on(config, folder):
    run(config, folder, Quiet(), shared_cores=False)


def stop_after(update, config, folder, number=signal.SIGUSR2):
    record = monitor.Monitor.record

    def signalling(self):
        if self._team.updates >= update:
            signal.raise_signal(number)
        record(self)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(Interrupted):
        patch.setattr(monitor.Monitor, "record", signalling)
        carry_on(config, folder)
    assert summary(folder)["status"] == "interrupted"


def assert_same(first, second):
    assert untimed(first) == untimed(second)
    for key in ("status", "weights_sha256", "env_steps", "gradient_steps", "eval_return"):
        assert summary(first)[key] == summary(second)[key]


@pytest.mark.parametrize(
    "overrides",
    [
        ["env=pendulum", "algo.old_policy=ewma", "algo.advantage_span=4", "diagnostics.every=3"],
        ["env=cartpole", "env.compiled=false", "algo.objective=kl_penalty", "env.stagger=9"],
        [*WALK, "backend=async", "num_workers=2"],
        [*WALK, "backend=runners", "backend.lag=2"],
        [*WALK, "algo=dppo"],
        [*WALK, "network=lstm", "network.memory=8", "env.jitter_ms=0.01"],
        [*WALK, "algo=acktr", "algo.kfac_refresh_every=2"],
        [*toy("Lives"), "env.life_loss_ends_episode=true", "env.info_keys=[lives]"],
        [f"env.id='{TASKS}:Answer'", "env.kwargs.obs=image_and_more", "algo=a2c"],
        ["env=hopper"],
        ["env=breakout", "env.id=ALE/Breakout-v5", "algo=a2c", *shape(1, 19, updates=8)],
    ],
    ids=lambda overrides: " ".join(each for each in overrides if each not in WALK)[-40:],
)
def test_a_resumed_run_equals_the_unbroken_one(overrides):
    carry_on(*begin("whole", *SMALL, *overrides))
    broken = begin("broken", *SMALL, *overrides)
    stop_after(3, *broken)
    carry_on(*broken)
    assert_same("whole", "broken")
    assert (summary("broken")["resumes"], summary("broken")["episodes_restarted"]) == (1, None)


def test_gail_resumes_with_its_discriminator():
    np.savez("d.npz", obs=np.ones((5, 2)), actions=np.ones(5), episode_starts=np.ones(5))
    overrides = *SMALL, *toy("Walk"), "algo=gail", "algo.expert=d.npz"
    carry_on(*begin("whole", *overrides))
    stop_after(3, *(broken := begin("broken", *overrides)))
    carry_on(*broken)
    assert_same("whole", "broken")


def test_a_run_stopped_in_its_evaluations_makes_them_on_resuming(monkeypatch):
    carry_on(*begin("whole", *SMALL))
    broken, evaluate = begin("broken", *SMALL), Evaluator.__call__
    for stop_at in (2, 8):

        def stopping(self, update, stop_at=stop_at):
            if update == stop_at:
                signal.raise_signal(signal.SIGTERM)
            return evaluate(self, update)

        with monkeypatch.context() as patch, pytest.raises(Interrupted):
            patch.setattr(Evaluator, "__call__", stopping)
            carry_on(*broken)
        assert len(rows("broken")) == stop_at - 1
    carry_on(*broken)
    assert_same("whole", "broken")


def test_the_schedule_and_the_clock_go_on():
    stopped = begin("run", "algo.lr=1e-3", *shape(1, 4, updates=10))
    stop_after(5, *stopped)
    carry_on(*stopped)
    assert [row["update"] for row in rows("run")] == list(range(1, 11))
    assert rows("run")[5]["optim/lr"] == pytest.approx(5e-4)
    for clock in ("train_seconds", "time/env", "time/learn"):
        assert (times := [row[clock] for row in rows("run")]) == sorted(times)


@pytest.mark.parametrize(
    ("overrides", "reason"),
    [
        (["env=lunarlander"], "cannot be saved"),
        (toy("Locked"), "cannot be saved"),
        (toy("Outside"), "does not go on as the original"),
        ([*toy("Locked"), "backend=async"], "cannot be saved"),
        ([*toy("Locked"), "backend=runners", "backend.lag=2"], "cannot be saved"),
        (["env.id=ALE/Pong-v5", "env.kwargs.obs_type=ram", *shape(1, 36)], "sticky"),
        (["algo=a3c"], "A3C"),
        (["backend=runners", "backend.lag=free", "backend.take=first"], None),
        (["backend=runners", "backend.lag=free", "env.realtime_hz=500"], "real-time"),
    ],
)
def test_a_run_that_cannot_be_repeated_keeps_its_counts_and_says_what_it_lost(overrides, reason):
    if "env=lunarlander" in overrides and not find_spec("Box2D"):
        do_without("Box2D is not installed")
    config, folder = begin("run", *SMALL, *overrides, "total_steps=1440")
    stop_after(3, config, folder, signal.SIGTERM)
    before = rows(folder)
    carry_on(config, folder)
    said, after = summary(folder)["episodes_restarted"], rows(folder)
    assert reason in said if reason else said is None
    assert after[: len(before)] == before
    for rising in ("env_steps", "gradient_steps"):
        assert (counts := [row[rising] for row in after]) == sorted(set(counts))
    assert (rates := [row["optim/lr"] for row in after]) == sorted(rates, reverse=True)
    assert 1440 - 36 < summary(folder)["env_steps"] <= 1440 or config.env.realtime_hz
    assert min(row["policy/lag_mean"] for row in after) >= 0


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: data[:-1] + b"\x07"])
def test_a_damaged_checkpoint_falls_back_to_the_one_before(damage):
    carry_on(*begin("whole", *SMALL))
    config, folder = begin("broken", *SMALL, "checkpoint_every_s=1e-9")
    stop_after(5, config, folder)
    older, newest = sorted(folder.glob("checkpoint/*"))
    newest.write_bytes(damage(newest.read_bytes()))
    intact, record = older.read_bytes(), untimed(folder)
    older.write_bytes(damage(intact))
    with pytest.raises(rlexp.Refusal, match="damaged"):
        carry_on(config, folder)
    assert untimed(folder) == record
    older.write_bytes(intact)
    carry_on(config, folder)
    assert_same("whole", "broken")


def test_a_rollout_too_slow_to_wait_for_is_given_up():
    overrides = *toy("Counter", sleep=1), *shape(1, 999), "output_dir=run"
    with started("train", *overrides) as trainer:
        eventually(lambda: Path("run/metrics.jsonl").exists())
        time.sleep(0.2)
        trainer.send_signal(signal.SIGTERM)
        assert trainer.wait(60) == 128 + signal.SIGTERM
    assert rlexp.load_policy("run").act([0]) in (0, 1)


def test_a_secret_that_the_env_holds_stays_out_of_the_folder(monkeypatch):
    monkeypatch.setenv("GATE", "open-sesame-1234")
    Path("own.py").write_text(
        "from toy_envs import Walk\nclass Own(Walk):\n"
        "    def __init__(self, word):\n        super().__init__()\n"
        "        self.held = word, f'Bearer {word}'.encode()\n"
        "    def step(self, action):\n"
        "        assert self.held == ('open-sesame-1234', b'Bearer open-sesame-1234')\n"
        "        return super().step(action)\n"
    )
    stopped = begin("run", "env.id=own.py:Own", "env.kwargs.word=${oc.env:GATE}", *SMALL)
    stop_after(3, *stopped)
    carry_on(*stopped)
    assert summary("run")["episodes_restarted"] is None
    assert not [path for path in Path("run").rglob("*.*") if b"sesame" in path.read_bytes()]


def test_an_update_that_outlasts_a_signals_patience_is_saved_whole(monkeypatch):
    monkeypatch.setattr("rlexp.processes.signals.PATIENCE_SECONDS", 0.5)
    update = Learner.update

    def slow(self, *arguments):
        if self._team.plan.updates == 8:  # Not the rehearsal.
            signal.raise_signal(signal.SIGTERM)
            time.sleep(0.7)
        update(self, *arguments)

    monkeypatch.setattr(Learner, "update", slow)
    with pytest.raises(Interrupted):
        carry_on(*begin("run", *SMALL))
    assert [path.name for path in Path("run/checkpoint").iterdir()] == ["000000000001.safetensors"]


def test_a_refused_resume_changes_nothing():
    Path("params.py").write_text("AT = 20")
    Path("own.py").write_text(
        "import params\nfrom toy_envs import Faulty\ndef own(): return Faulty('raise', params.AT)"
    )
    failing = begin("run", "env.id=own.py:own", *SMALL, "eval.points=0")
    with pytest.raises(rlexp.RunFailure):
        carry_on(*failing)
    before = {path: path.read_bytes() for path in Path("run").rglob("*.*")}
    Path("params.py").write_text("AT = 2000")
    with pytest.raises(rlexp.Refusal, match="has changed"):
        carry_on(*failing)
    assert rows("run") and {path: path.read_bytes() for path in Path("run").rglob("*.*")} == before
