"""MuJoCo's Python package has the simulator time its own stages, for up to a seventh of a step."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager

import gymnasium as gym


@contextmanager
def without_timers(env: gym.Env) -> Iterator[None]:
    """Only for Gymnasium's own MuJoCo envs, none of which reads `data.timer`."""
    if not type(env.unwrapped).__module__.startswith("gymnasium.envs.mujoco."):
        yield
        return
    from mujoco import _functions

    # `set_mjcb_time(None)` would put back the package's own clock, so this sets the C global.
    clock = ctypes.c_void_p.in_dll(ctypes.CDLL(_functions.__file__), "mjcb_time")
    before, clock.value = clock.value, None
    try:
        yield
    finally:
        clock.value = before
