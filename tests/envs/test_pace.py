import numpy as np
import pytest
from scipy import stats
from support import BACKENDS, configure, parts, rows, shape, toy, train
from toy_envs import Counter, Echo

from rlexp.envs import pace
from rlexp.envs.supervisor import ACTIVITY_SIZE, FROZEN_NS, MISSED_TICKS, TICKS


class Clock:
    """Stands in for the time module; it moves only by sleeping."""

    def __init__(self):
        self.now, self.sleeps = 0.0, []

    def monotonic_ns(self):
        return round(self.now * 1e9)

    def sleep(self, seconds):
        self.now += seconds
        self.sleeps.append(seconds)


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(pace, "time", Clock())
    return pace.time


def test_a_step_takes_the_latency_and_an_exponential_jitter(clock):
    env = pace.Slow(Counter(), latency_ms=2, jitter_ms=5, seed=0)
    for _ in range(2000):
        env.step(0)
    assert stats.kstest(clock.sleeps, stats.expon(0.002, 0.005).cdf).pvalue > 1e-3


def test_the_world_ticks_on_with_the_last_action_unless_it_is_frozen(clock):
    activity = np.zeros(ACTIVITY_SIZE, np.int64)
    metronome = pace.Metronome(hz=1, activity=activity, copies=1)
    env = pace.Unwaiting(Echo(n=99), metronome)

    def answer(action, after):
        clock.sleep(after)
        metronome.await_tick()
        obs, reward, *_ = env.step(action)
        return obs.item(), reward, clock.now

    assert answer(1, after=0) == (1, 1, 0)
    assert answer(2, after=0.5) == (2, 2, 1)
    assert answer(7, after=2.5) == (5, 2 + 2 + 7, 4)
    activity[FROZEN_NS] = 10e9
    assert answer(3, after=10.5) == (6, 3, 15)
    assert (activity[TICKS], activity[MISSED_TICKS]) == (6, 2)


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_busy_trainer_makes_waiting_envs_miss_ticks(backend):
    overrides = *toy("Counter", n=10**6), "env.realtime_hz=5000", "algo.epochs=2000"
    run = train(*overrides, f"backend={backend}", *shape(2, 4, updates=5), "eval.points=0")
    last = rows(run.dir)[-1]
    assert last["env/missed_ticks"] > 0
    assert last["env/ticks"] - last["env/missed_ticks"] == last["env_steps"] == 40


def test_latency_changes_only_the_speed():
    common = "env=cartpole", "env.compiled=false", *shape(2, 16, updates=2)
    runs = train(*common), train(*common, "env.latency_ms=0.1", "env.jitter_ms=0.1")
    assert runs[0].summary["weights_sha256"] == runs[1].summary["weights_sha256"]


@pytest.mark.parametrize("backend", BACKENDS)
def test_staggered_copies_are_spread_over_the_episode_and_log_only_whole_ones(backend):
    with parts(*toy("Counter", n=8), "env.stagger=8", f"backend={backend}", *shape(4, 16)) as run:
        rollout = run.collect()
    assert rollout.obs[0, :, 0].tolist() == [6, 4, 2, 0]
    assert rollout.totals.T.tolist() == [[1, 8, 8]] * 4


def test_staggering_spans_the_time_limit_alike_on_every_backend():
    overrides = "env=pendulum", "env.stagger=true", *shape(4, 200)
    assert configure(*overrides).env.stagger == 200
    with parts(*overrides) as sync, parts(*overrides, "backend=async") as pool:
        rollout = sync.collect()
        assert (rollout.obs == pool.collect().obs).all()
    assert rollout.truncated.argmax(axis=0).tolist() == [49, 99, 149, 199]
