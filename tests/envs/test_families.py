import sys

import ale_py
import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers import AtariPreprocessing, FrameStackObservation
from support import BACKENDS, cli, configure, parts, shape, train

import rlexp
from rlexp.envs.make import EnvMaker
from rlexp.envs.snapshot import restore_snapshot, take_snapshot
from rlexp.seeds import derive

gym.register_envs(ale_py)


def test_pong_is_stored_as_gymnasiums_own_wrappers_give_it():
    with parts("env=pong", *shape(1, 150)) as run:
        rollout = run.collect()
    env = FrameStackObservation(AtariPreprocessing(gym.make("PongNoFrameskip-v4")), 4)
    env.reset(seed=derive(derive(0, "train"), "reset", 0) % 2**32)
    env.step(1)  # FIRE
    frames, rewards, *_ = zip(*(env.step(int(a)) for a in rollout.action.ravel()), strict=True)
    stored = rollout.obs.view(np.uint8).reshape(-1, 4, 84, 84)
    np.testing.assert_array_equal(stored[3:], frames[2:])  # Before that, stacks hold padding.
    assert rollout.reward.ravel().tolist() == list(rewards) and any(rewards)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.thorough("runners")
def test_pong_trains(backend):
    overrides = "env=pong", f"backend={backend}", *["num_workers=1"] * (backend != "sync")
    run = train(*overrides, "eval.points=0", "algo.epochs=1", *shape(2, 4, updates=2))
    assert (run.summary["gradient_steps"], run.summary["engine"]) == (2, "torch")


def test_mujoco_moves_the_same_without_its_timers_and_gets_them_back():
    def play():
        env = gym.make("Hopper-v5")
        env.reset(seed=0)
        path = [env.step(np.full(3, 0.3, np.float32))[0] for _ in range(20)]
        return np.array(path), env.unwrapped.data.timer[0].duration

    before = play()
    with parts("env=hopper", *shape(1, 2)):
        during = play()
    assert (before[0] == during[0]).all()
    assert [timed > 0 for _, timed in (before, during, play())] == [True, False, True]


def test_the_emulator_has_nothing_to_say_as_a_command_ends():
    settings = "env.id=ALE/Pong-v5", "env.kwargs.obs_type=ram", "eval.points=0", *shape(1, 2)
    ended = cli("train", *settings)
    assert ended.returncode == 0 and "leak" not in ended.stderr


def test_breakout_logs_whole_games():
    with parts("env=breakout", *shape(1, 300)) as run:
        rollout = run.collect()
    games = rollout.totals[0, 0]
    assert games >= 1 and rollout.terminated.sum() // 5 == games


@pytest.mark.parametrize(
    ("preset", "modules", "extra"),
    [
        ("lunarlander", ("Box2D", "gymnasium.envs.box2d"), "box2d"),
        ("hopper", ("mujoco", "gymnasium.envs.mujoco"), "mujoco"),
        ("pong", ("cv2",), "atari"),
    ],
)
def test_a_missing_extra_gets_its_install_command(preset, modules, extra, monkeypatch):
    for name in [name for name in sys.modules if name.startswith(modules)]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, modules[0], None)
    with pytest.raises(rlexp.Refusal, match=rf"pip install '\.\[{extra}\]'"):
        configure(f"env={preset}")


def test_sticky_actions_are_kept_and_survive_every_snapshot():
    def frames(restoring, *more):
        config = configure("env=pong", "env.id=ALE/Pong-v5", *more).env
        envs, seen = [EnvMaker(config)() for _ in range(1 + restoring)], []
        for env in envs:
            env.reset(seed=0)
        for action in np.random.default_rng(0).integers(2, 4, size=60).tolist():
            seen.append(envs[0].step(action)[0])
            if restoring:  # Into the emulator that was not used last.
                envs = [*restore_snapshot(take_snapshot(envs[:1], {}), envs[1:]), envs[0]]
        return np.array(seen)

    assert (frames(False) == frames(True)).all()
    assert (frames(False) != frames(False, "env.kwargs.repeat_action_probability=0")).any()
