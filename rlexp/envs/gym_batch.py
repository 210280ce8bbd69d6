"""A batch of Gymnasium envs, stepped one after another in this process."""

import copy
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any, Self

import gymnasium as gym
import numpy as np

from rlexp.arrays import Array
from rlexp.envs.batch import Copies
from rlexp.envs.spaces import Spaces
from rlexp.envs.supervisor import CALL, HOLD, Activity, Hang, hold_still
from rlexp.errors import Refusal, RunFailure, as_failure
from rlexp.seeds import derive

_ENV_FAULTS = (Exception, SystemExit, Hang)


class GymBatch:
    """An `EnvBatch`. Whatever goes wrong in an env is reported with the copy and its step."""

    def __init__(self, make: Callable[[], gym.Env], copies: Copies, activity: Activity) -> None:
        self._make = make
        self._key, self._numbers, _, self._label = copies
        self._activity = activity
        self._envs: list[gym.Env] = []
        self.steps = 0
        self._running = list(range(len(self._numbers)))
        self.one_episode = False  # If set, a copy rests once its episode has ended.

    def __enter__(self) -> Self:
        try:
            for index in range(len(self._numbers)):
                with self._calling(index, "its constructor"):
                    self._envs.append(self._make())
            self.spaces = Spaces.of(self._envs[0])
        except BaseException as error:
            self.__exit__(type(error))
            raise
        self._write = self.spaces.obs_writer()
        self._decode = self.spaces.action_decoder()
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        # A failure to close must not hide the failure that came first.
        with suppress(RunFailure) if error_type else nullcontext():
            for index, env in enumerate(self._envs):
                with self._calling(index, "close"):
                    env.close()

    def reset(self, obs: Array) -> None:
        for index, env in enumerate(self._envs):
            with self._calling(index, "reset"):
                seed = derive(self._key, "reset", self._numbers[index])
                _seed_spaces(env.unwrapped, seed)
                # Envs hand this to generators that take no more than 32 bits.
                self._write(obs, index, _first_obs(env.reset(seed=seed % 2**32)))
        self._check_finite(obs, "observation")

    def step(
        self,
        action: Array,
        obs: Array,
        reward: Array,
        terminated: Array,
        truncated: Array,
        final_obs: Array,
    ) -> None:
        envs, write, activity = self._envs, self._write, self._activity
        actions = self._decode(action)
        self.steps += 1
        first_call = self.steps * len(envs)
        terminated.fill(False)
        truncated.fill(False)
        any_truncated = False
        try:
            for index in self._running[: len(obs)]:
                if activity[HOLD]:
                    hold_still(activity)
                activity[CALL] = first_call + index
                result = envs[index].step(actions[index])
                if len(result) != 5:
                    raise ValueError(_OLD_STEP)
                next_obs, pay, has_terminated, was_truncated, _ = result
                if type(pay) is not float:
                    pay = float(pay.item() if isinstance(pay, np.ndarray) else pay)
                if not math.isfinite(pay):
                    raise RunFailure(f"{self._where(index)}: the reward is {pay}")
                reward[index] = pay
                if has_terminated or was_truncated:
                    if has_terminated:
                        terminated[index] = True
                    else:
                        truncated[index] = any_truncated = True
                        write(final_obs, index, next_obs)  # Before `reset` can overwrite it.
                    if self.one_episode:
                        self._running = [other for other in self._running if other != index]
                        continue
                    next_obs = _first_obs(envs[index].reset())
                write(obs, index, next_obs)
        except _ENV_FAULTS as error:
            raise as_failure(error, self._where(index)) from None
        finally:
            activity[CALL] = 0
        self._check_finite(obs, "observation")
        if any_truncated:
            self._check_finite(final_obs, "final observation")

    def _check_finite(self, rows: Array, field: str) -> None:
        finite = np.isfinite(rows)
        if 0 in finite.tobytes():  # Several times quicker than `all` on a few rows.
            index, position = np.argwhere(~finite)[0]
            value = rows[index, position]
            raise RunFailure(f"{self._where(index)}: the {field} is {value} at index {position}")

    def _where(self, index: int, moment: str = "") -> str:
        moment = f"in {moment}" if moment else f"at its step {self.steps}"
        return f"env {self._label} {self._numbers[index]}, {moment}"

    @contextmanager
    def _calling(self, index: int, moment: str) -> Iterator[None]:
        self._activity[CALL] = -1 - index
        try:
            yield
        except Refusal:
            raise
        except _ENV_FAULTS as error:
            raise as_failure(error, self._where(index, moment)) from None
        finally:
            self._activity[CALL] = 0


_OLD_STEP = "step must return five values: observation, reward, terminated, truncated, info"


def _seed_spaces(env: gym.Env, seed: int) -> None:
    """For envs that sample them. Each gets its own copies, since a class may share one."""
    for name in ("observation_space", "action_space"):
        with suppress(AttributeError):  # A property cannot be replaced.
            setattr(env, name, copy.deepcopy(getattr(env, name)))
            getattr(env, name).seed(derive(seed, name))


def _first_obs(result: Any) -> Any:
    if not (isinstance(result, tuple | list) and len(result) == 2 and isinstance(result[1], dict)):
        raise ValueError("reset must return two values: observation, info")
    return result[0]
