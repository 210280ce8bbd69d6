import time

import numpy as np
import pytest
from support import eventually, parts, rows, shape, toy, train

from rlexp.envs.supervisor import CALL
from rlexp.seeds import derive


@pytest.mark.parametrize("lag", [0, 1, 3, 50])
def test_an_exact_lag_is_exact(lag):
    run = train(*toy("Counter"), "backend=runners", f"backend.lag={lag}", *shape(3, 4, updates=8))
    expected = [min(update, lag) for update in range(8)]
    assert [row["policy/lag_mean"] for row in rows(run.dir)] == expected
    assert [row["policy/lag_max"] for row in rows(run.dir)] == expected


@pytest.mark.parametrize("lag", [2, "free"])
def test_runners_act_with_the_whole_of_the_version_that_they_name(lag):
    """Every weight of version v is v, so a mixture of two would show in the actions."""
    overrides = *toy("Narrow", n=1), "network.hidden=[256,256]", "network.activation=relu"
    overrides += "backend=runners", f"backend.lag={lag}"
    with parts(*overrides, *shape(2, 1, updates=300)) as run:
        versions = []
        for update in range(300):
            rollout = run.collect()
            run.weights["actor.1.bias"][...] = run.weights["actor.2.bias"][...] = update + 1
            run.weights["actor.2.weight"][...] = 1 / 256
            run.weights["log_std"][...] = -10
            run.collector.publish(update + 1)
            for version, action in zip(rollout.version[0], rollout.action[0], strict=True):
                assert version == 0 or action == pytest.approx([2 * version] * 2, abs=0.01)
            versions.append(rollout.version[0])
    lags = np.arange(300)[:, None] - versions
    assert lags.min() == 0 and lags.max() == 2


def test_free_runners_stop_when_their_queue_is_full_and_while_frozen():
    overrides = *toy("Counter", sleep=0.01), "backend=runners", "backend.lag=free"
    with parts(*overrides, "backend.queue_size=3", *shape(1, 10, updates=99)) as run:
        counts = next(iter(run.collector._runners.values())).queue.shared["counts"]
        run.collect()
        with run.supervisor.frozen():
            time.sleep(0.05)
            before = counts[0]
            time.sleep(0.5)
            assert counts[0] == before
        eventually(lambda: counts[0] == 4)
        time.sleep(0.3)
        assert counts.tolist() == [4, 1, 0]


def test_stale_data_is_weighted_by_the_capped_ratio_once():
    for algo, corrected in (("a2c", True), ("ppo", False)):
        with parts(*toy("Counter", n=1), f"algo={algo}", "backend=runners", *shape(1, 40)) as run:
            rollout = run.collect()  # Both actions have probability 1/2.
            run.weights["actor.2.bias"][...] = np.log([0.25, 0.75])
            batch = run.learner.targets(rollout)
        ratio = np.where(batch.action[:, 0] == 0, 0.5, 1)
        assert batch.target == pytest.approx(ratio)
        assert batch.advantage == pytest.approx(1)
        assert batch.weight == pytest.approx(ratio if corrected else 1)


def test_freezing_waits_for_env_calls_under_way():
    """Or a sleeping call would go on while the clock is stopped."""
    with parts(*toy("Counter", sleep=0.3), "backend=runners", *shape(1, 2, updates=9)) as run:
        run.collect()
        activity = run.supervisor._watched[1].activity
        eventually(lambda: activity[CALL])
        with run.supervisor.frozen():
            assert not activity[CALL]


def test_first_come_takes_more_from_the_quicker_runner(tmp_path):
    slow = derive(derive(0, "train"), "reset", 0) % 2**32
    (tmp_path / "pair.py").write_text(
        "from toy_envs import Counter\nclass Pair(Counter):\n"
        "    def reset(self, *, seed=None):\n"
        f"        self.sleep = self.sleep or 0.05 * (seed == {slow})\n"
        "        return super().reset()\n"
        "    def pay(self, action):\n        return self.sleep > 0\n"
    )
    shares = {}
    for take in ("each", "first"):
        overrides = "env.id=pair.py:Pair", "backend=runners", "backend.lag=free"
        with parts(*overrides, f"backend.take={take}", *shape(2, 2, updates=10)) as run:
            shares[take] = np.mean([run.collect().reward for _ in range(10)])
    assert shares["first"] < shares["each"] == 0.5


def test_real_time_runners_drop_their_oldest_rollout_and_never_wait():
    overrides = *toy("Counter", n=10**6), "env.realtime_hz=200", "backend=runners"
    with parts(*overrides, "backend.lag=free", *shape(1, 4, updates=99)) as run:
        first = run.collect()
        queue = next(iter(run.collector._runners.values())).queue
        eventually(lambda: queue.dropped >= 5)
        later = run.collect()
        assert run.collector.dropped_steps == 4 * run.collector.metrics()["runners/dropped"] >= 20
    assert later.obs[0, 0, 0] >= first.obs[-1, 0, 0] + 20


def test_dropped_rollouts_count_against_the_budget():
    overrides = *toy("Counter"), "env.realtime_hz=5000", "backend=runners", "backend.lag=free"
    slow_learner = "algo.epochs=2000", "backend.queue_size=1"
    run = train(*overrides, *slow_learner, *shape(1, 8, updates=100))
    last = rows(run.dir)[-1]
    assert last["runners/dropped"] > 0 and "eval/return" in last
    assert last["env_steps"] == 8 * (last["update"] + last["runners/dropped"]) >= 800
    assert last["env/ticks"] - last["env/missed_ticks"] >= last["env_steps"]
