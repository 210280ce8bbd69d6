"""Making any env slow, uneven or real-time."""

import time
from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np

from rlexp.arrays import Array, State
from rlexp.config.schema import Env
from rlexp.envs.gym_batch import GymBatch
from rlexp.envs.snapshot import lost
from rlexp.envs.supervisor import FROZEN_NS, MISSED_TICKS, TICKS, Activity
from rlexp.seeds import derive

Step = tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]


class Slow(gym.Wrapper):
    """Each step sleeps for the latency, plus an exponential time whose mean is the jitter."""

    def __init__(self, env: gym.Env, latency_ms: float, jitter_ms: float, seed: int) -> None:
        super().__init__(env)
        self._latency_ms, self._jitter_ms = latency_ms, jitter_ms
        self._generator = np.random.default_rng(seed)

    def step(self, action: Any) -> Step:
        time.sleep((self._latency_ms + self._generator.exponential(self._jitter_ms)) / 1000)
        return self.env.step(action)


class Metronome:
    """The ticks of a batch's world. It starts with the first step."""

    def __init__(self, hz: float, activity: Activity, copies: int) -> None:
        self._period, self._activity, self._copies = 1 / hz, activity, copies
        self._next_tick: float | None = None
        self.missed = 0  # Between the last two answers.

    def now(self) -> float:
        # In this order, a freeze between the two readings cannot make a tick look missed.
        return (time.monotonic_ns() - self._activity[FROZEN_NS]) / 1e9

    def await_tick(self) -> None:
        """The agent has answered: count the ticks that it was late for, and wait for the next."""
        now = self.now()
        tick = now if self._next_tick is None else self._next_tick
        self.missed = max(0, int(-((tick - now) // self._period)))
        tick += self.missed * self._period
        while (early := tick - self.now()) > 0:
            time.sleep(min(early, self._period))
        self._next_tick = tick + self._period
        self._activity[TICKS] += (1 + self.missed) * self._copies
        self._activity[MISSED_TICKS] += self.missed * self._copies

    def excuse(self, seconds: float) -> None:
        """Catching up took this long, which a world that really ran alongside would not have."""
        assert self._next_tick is not None
        self._next_tick += seconds


class Unwaiting(gym.Wrapper):
    """Plays the missed ticks with the previous action, before the tick with the new one."""

    def __init__(self, env: gym.Env, metronome: Metronome) -> None:
        super().__init__(env)
        self._metronome = metronome
        self._previous: Any = None

    def step(self, action: Any) -> Step:
        held = [] if self._previous is None else [self._previous] * self._metronome.missed
        self._previous, total = action, 0.0
        for each in (*held, action):
            obs, reward, terminated, truncated, info = self.env.step(each)
            total += np.asarray(reward).item()
            if terminated or truncated:
                break
        return obs, total, terminated, truncated, info


class PacedBatch(GymBatch):
    """Steps as fast as it can until its pace is set."""

    _metronome: Metronome | None = None

    def set_pace(self, config: Env) -> None:
        if config.realtime_hz:
            self._metronome = Metronome(config.realtime_hz, self._activity, len(self.envs))
            self.envs = [Unwaiting(env, self._metronome) for env in self.envs]
        else:
            self.envs = [
                Slow(env, config.latency_ms, config.jitter_ms, derive(self._key, "jitter", number))
                for env, number in zip(self.envs, self._numbers, strict=True)
            ]

    def snapshot(self) -> State:
        return (
            lost("a real-time world does not stand still")
            if self._metronome
            else super().snapshot()
        )

    def step(self, *arrays: Array) -> None:
        if self._metronome is None:
            return super().step(*arrays)
        self._metronome.await_tick()
        start = self._metronome.now()
        super().step(*arrays)
        if self._metronome.missed:
            self._metronome.excuse(self._metronome.now() - start)
