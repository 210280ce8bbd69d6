"""A batch of Gymnasium envs, stepped one after another in this process."""

import copy
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from typing import Any, Self

import gymnasium as gym
import numpy as np

from rlexp.arrays import Array, State
from rlexp.config.schema import Env
from rlexp.envs.actions import action_decoder
from rlexp.envs.batch import Copies
from rlexp.envs.make import EnvMaker
from rlexp.envs.notes import NoteTaker, notes_size
from rlexp.envs.observations import describe_column, find_mask, mask_writer, obs_writer
from rlexp.envs.snapshot import restore_snapshot, take_snapshot
from rlexp.envs.spaces import FLOAT_IMAGE, Spaces
from rlexp.envs.supervisor import CALL, HOLD, Activity, Hang, hold_still
from rlexp.errors import Refusal, RunFailure, as_failure
from rlexp.seeds import derive

_ENV_FAULTS = (Exception, SystemExit, Hang)


class GymBatch:
    """An `EnvBatch`. Whatever goes wrong in an env is reported with the copy and its step."""

    def __init__(self, maker: EnvMaker, config: Env, copies: Copies, activity: Activity) -> None:
        self._make, self._activity = maker, activity
        self._key, self._numbers, _, self._label = copies
        self.envs: list[gym.Env] = []
        self.steps = 0
        self._running = list(range(len(self._numbers)))
        self._notes = NoteTaker(config, len(self._numbers)) if notes_size(config) else None
        self.one_episode = False  # If set, a copy rests once its episode has ended.

    def __enter__(self) -> Self:
        try:
            for index in range(len(self._numbers)):
                with self._calling(index, "its constructor"):
                    self.envs.append(self._make())
        except BaseException as error:
            self.__exit__(type(error))
            raise
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        # A failure to close must not hide the failure that came first.
        with suppress(RunFailure) if error_type else nullcontext():
            for index, env in enumerate(self.envs):
                with self._calling(index, "close"):
                    env.close()

    def find_spaces(self) -> Spaces:
        """Only a reset shows whether there are action masks."""
        spaces = Spaces.of(self.envs[0])
        with self._calling(0, "reset"):
            mask = find_mask(self.envs[0], self._seeded_reset(0, 0)[1])
        return replace(spaces, masked=mask is not None and spaces.logits > 0)

    def use(self, spaces: Spaces) -> None:
        self._spaces, self._numbers_in_row = spaces, spaces.columns_through(FLOAT_IMAGE)
        self._write, self._decode = obs_writer(spaces), action_decoder(spaces)
        self._write_mask = mask_writer(spaces) if spaces.masked else None

    def reset(self, obs: Array, start: int) -> None:
        """`start` names the episodes: 0 for a run's first."""
        for index in range(len(self.envs)):
            with self._calling(index, "reset"):
                self._begin_episode(obs, index, *self._seeded_reset(index, start))
        self._check_finite(obs)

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
        envs, write, activity, note_taker = self.envs, self._write, self._activity, self._notes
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
                next_obs, pay, has_terminated, was_truncated, info = result
                if not isinstance(pay, float):
                    pay = _as_number(pay)
                if not math.isfinite(pay):
                    raise RunFailure(f"{self._where(index)}: the reward is {pay}")
                reward[index] = pay
                over = has_terminated or was_truncated
                if note_taker and note_taker.take(index, info, over, notes[index]):
                    terminated[index] = True
                if not over:
                    write(obs, index, next_obs)
                    if self._write_mask or (info and "action_mask" in info):
                        self._mask(obs, index, info)
                    continue
                if has_terminated:
                    terminated[index] = True
                else:
                    truncated[index] = any_truncated = True
                    write(final_obs, index, next_obs)  # Before `reset` can overwrite it.
                if self.one_episode:
                    self._running = [other for other in self._running if other != index]
                else:
                    self._begin_episode(obs, index, *_checked_reset(envs[index].reset()))
        except _ENV_FAULTS as error:
            raise as_failure(error, self._where(index)) from None
        finally:
            activity[CALL] = 0
        self._check_finite(obs)
        if any_truncated:
            self._check_finite(final_obs, "final ")

    def snapshot(self) -> State:
        lives = {"lives": self._notes.lives} if self._notes else {}
        return (
            take_snapshot(self.envs, self._make.secrets()) | lives | {"steps": np.array(self.steps)}
        )

    def restore(self, snapshot: State) -> None:
        for index, env in enumerate(self.envs):
            with self._calling(index, "close"):
                env.close()
        with self._calling(0, "restoring its state"):
            self.envs = restore_snapshot(snapshot, self.envs)
        self.steps = snapshot["steps"].item()
        if self._notes:
            self._notes.lives[:] = snapshot["lives"]

    def _seeded_reset(self, index: int, start: int) -> tuple[Any, Any]:
        env, seed = self.envs[index], derive(self._key + start, "reset", self._numbers[index])
        _seed_spaces(env.unwrapped, seed)
        try:
            # Envs hand this to generators that take no more than 32 bits.
            return _checked_reset(env.reset(seed=seed % 2**32))
        except TypeError as error:
            if re.search("reset.*keyword argument '(seed|options)'", str(error)):
                raise TypeError(_OLD_RESET) from error
            raise

    def _begin_episode(self, obs: Array, index: int, first_obs: Any, info: Any) -> None:
        self._write(obs, index, first_obs)
        if self._write_mask or "action_mask" in info:
            self._mask(obs, index, info)
        if self._notes:
            self._notes.begin(index, info)

    def _mask(self, obs: Array, index: int, info: Any) -> None:
        if self._write_mask:
            self._write_mask(obs, index, find_mask(self.envs[index], info))
        elif self._spaces.logits and info["action_mask"] is not None:
            raise ValueError("info holds an action_mask now, so every reset must give one too")

    def _check_finite(self, rows: Array, adjective: str = "") -> None:
        finite = np.isfinite(rows[:, : self._numbers_in_row])
        if 0 in finite.tobytes():  # Several times quicker than `all` on a few rows.
            index, column = np.argwhere(~finite)[0]
            name, position = describe_column(self._spaces, column)
            raise RunFailure(
                f"{self._where(index)}: the {adjective}{name} is {rows[index, column]} "
                f"at index {position}"
            )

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


_OLD_STEP = (
    "step must return five values: observation, reward, terminated, truncated, info. "
    "In place of `done`, return whether the task ended and whether time ran out"
)
_OLD_RESET = (
    "reset must be `def reset(self, *, seed=None, options=None)`, call "
    "`super().reset(seed=seed)`, and return two values: observation, info"
)


def _as_number(reward: Any) -> float:
    try:
        return float(reward.item() if isinstance(reward, np.ndarray) else reward)
    except TypeError, ValueError:
        raise ValueError(f"the reward is {reward!r:.60}, which is not one number") from None


def _seed_spaces(env: gym.Env, seed: int) -> None:
    """For envs that sample them. Each gets its own copies, since a class may share one."""
    for name in ("observation_space", "action_space"):
        with suppress(AttributeError):  # A property cannot be replaced.
            setattr(env, name, copy.deepcopy(getattr(env, name)))
            getattr(env, name).seed(derive(seed, name))


def _checked_reset(result: Any) -> Any:
    is_pair = isinstance(result, tuple | list) and len(result) == 2
    if not (is_pair and isinstance(result[1], Mapping)):
        raise ValueError(_OLD_RESET)
    return result
