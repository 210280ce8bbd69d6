"""A batch of compiled twins."""

from typing import NamedTuple

import gymnasium as gym
import numpy as np

from rlexp.arrays import Array, State, load_into
from rlexp.compiled import inner, jit
from rlexp.config.schema import Env
from rlexp.envs.make import time_limit
from rlexp.envs.twins import TWINS, advance, observe
from rlexp.noise import fold, uniform


class TwinBatch(NamedTuple):
    """An `EnvBatch` that kernels can step."""

    twin: int
    time_limit: int
    key: int
    first_copy: int
    start_box: Array  # [2, S]: lowest and highest first state
    state: Array  # [N, S]
    age: Array  # [N]: steps taken in the current episode
    episodes: Array  # [N]: episodes begun

    @jit
    def reset(self, obs: Array, start: int) -> None:
        for i in range(len(obs)):
            self.episodes[i] = start << 24
            _begin_episode(self, i)
            observe(self.twin, self.state[i], obs[i])

    @jit
    def step(
        self,
        action: Array,
        obs: Array,
        reward: Array,
        terminated: Array,
        truncated: Array,
        final_obs: Array,
        notes: Array,
    ) -> None:
        for i in range(len(obs)):
            reward[i], terminated[i] = advance(self.twin, self.state[i], float(action[i, 0]))
            self.age[i] += 1
            truncated[i] = self.age[i] >= self.time_limit and not terminated[i]
            if truncated[i]:
                observe(self.twin, self.state[i], final_obs[i])
            if truncated[i] or terminated[i]:
                _begin_episode(self, i)
            observe(self.twin, self.state[i], obs[i])

    def snapshot(self) -> State:
        return {"state": self.state, "age": self.age, "episodes": self.episodes}

    def restore(self, snapshot: State) -> None:
        load_into(self.snapshot(), snapshot)


@inner
def _begin_episode(batch: TwinBatch, i: int) -> None:
    key = fold(fold(batch.key, batch.first_copy + i), batch.episodes[i])
    for axis in range(batch.state.shape[1]):
        low, high = batch.start_box[0, axis], batch.start_box[1, axis]
        batch.state[i, axis] = low + (high - low) * uniform(key, axis)
    batch.age[i] = 0
    batch.episodes[i] += 1


def twin_batch(config: Env, key: int, numbers: range) -> TwinBatch:
    twin, low, high = TWINS[config.id]
    batch = TwinBatch(
        twin,
        time_limit(config, gym.spec(config.id)) or 2**62,
        key,
        numbers.start,
        np.array([low, high]),
        state=np.zeros((len(numbers), len(low))),
        age=np.zeros(len(numbers), np.int64),
        episodes=np.zeros(len(numbers), np.int64),
    )
    # Step no copies, so that the kernel is compiled before any clock starts.
    rows, flags = np.zeros((0, 1), np.float32), np.zeros(0, np.bool_)
    batch.step(rows, rows, np.zeros(0), flags, flags, rows, np.zeros((0, 0)))
    return batch
