"""Saving and restoring Gymnasium envs. This is the only pickle in a run's folder.

An env's own way of pickling is not trusted, since Gymnasium's keeps only the constructor's
arguments. Every attribute is saved, or else the snapshot says that the state was lost.
"""

import io
import os
import pickle
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import cloudpickle
import gymnasium as gym
import numpy as np

from rlexp.arrays import State
from rlexp.errors import Refusal, as_failure
from rlexp.seeds import global_state, set_global_state

_PICKLE, _LOST = "pickle", "lost"


def take_snapshot(envs: Sequence[gym.Env], secrets: Mapping[str, str]) -> State:
    """Each secret's value is left out, and is looked up again under its name on restoring."""
    file = io.BytesIO()
    try:
        _Pickler(file, envs, secrets).dump((list(envs), global_state()))
    except Exception as error:  # Whatever an attribute's own pickling raises.
        return lost(f"the env's state cannot be saved ({as_failure(error).cause:.120})")
    return {_PICKLE: np.frombuffer(file.getbuffer(), np.uint8)}


def restore_snapshot(snapshot: State, fresh: Sequence[gym.Env]) -> list[gym.Env]:
    """The envs to use in place of these."""
    envs, generators = _Unpickler(io.BytesIO(snapshot[_PICKLE].tobytes()), fresh).load()
    set_global_state(generators)
    return envs


def lost(reason: str) -> State:
    """What stands in for a snapshot that cannot be taken."""
    return {_LOST: np.frombuffer(reason.encode(), np.uint8)}


def why_lost(state: State) -> str | None:
    """The reason, if any snapshot nested in this state was lost."""
    reasons = (array for name, array in state.items() if name.rpartition("/")[2] == _LOST)
    return next((reason.tobytes().decode() for reason in reasons), None)


class _Pickler(cloudpickle.Pickler):
    def __init__(
        self, file: io.BytesIO, envs: Sequence[gym.Env], secrets: Mapping[str, str]
    ) -> None:
        super().__init__(file)
        self._secrets = secrets
        # An Atari emulator cannot be pickled, but its state can be moved into a new one.
        ale = sys.modules.get("ale_py")
        self._emulators = {
            id(env.unwrapped.ale): index
            for index, env in enumerate(envs)
            if ale and isinstance(env.unwrapped, ale.AtariEnv)
        }
        if self._emulators or secrets:
            self.persistent_id = self._stand_in

    def _stand_in(self, obj: Any) -> Any:
        if (index := self._emulators.get(id(obj))) is not None:
            if obj.getFloat("repeat_action_probability"):
                raise ValueError("ALE does not save its sticky action; env=atari does")
            return index, pickle.dumps(obj.cloneState(include_rng=True))
        for name, value in self._secrets.items() if type(obj) in (str, bytes) else ():
            if (secret := value if type(obj) is str else os.fsencode(value)) in obj:
                return name, obj.split(secret)
        return None

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, gym.Env):
            reduced = object.__getstate__(obj)
            return object.__new__, (type(obj),), reduced, None, None, _set_attributes
        return super().reducer_override(obj)


def _set_attributes(env: gym.Env, state: Any) -> None:
    attributes, slots = state if isinstance(state, tuple) else (state, {})
    vars(env).update(attributes or {})
    for name, value in slots.items():
        setattr(env, name, value)


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, fresh: Sequence[gym.Env]) -> None:
        super().__init__(file)
        self._fresh = fresh

    def persistent_load(self, saved: Any) -> Any:
        key, content = saved
        if isinstance(key, int):
            emulator = self._fresh[key].unwrapped.ale  # type: ignore[attr-defined]
            emulator.restoreState(pickle.loads(content))
            return emulator
        if (secret := os.environ.get(key)) is None:
            raise Refusal(f"The env held the environment variable {key}, which is not set now.")
        return (secret if type(content[0]) is str else os.fsencode(secret)).join(content)
