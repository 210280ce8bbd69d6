"""Ends env calls that hang, in this process or in a worker."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from rlexp.arrays import Array

# One int64 that a batch sets to a fresh number for each env call, and to 0 between calls.
# It is a memoryview because writing to one is quicker than writing to an array.
Activity = Any

_ALARM = signal.SIGRTMIN  # No env or test runner is likely to use this one.
_GRACE_SECONDS = 3.0


class Hang(BaseException):
    """Raised inside the hung call, so that its traceback shows where. Envs cannot swallow it."""


@contextmanager
def interruptible(activity: Activity, timeout: float) -> Iterator[None]:
    """Let a watchdog break into this process's env calls."""

    def break_in(*_: object) -> None:
        if activity[0]:
            raise Hang(f"no answer within env.timeout_s={timeout:g}")

    previous = signal.signal(_ALARM, break_in)
    try:
        yield
    finally:
        signal.signal(_ALARM, previous)


@dataclass
class _Watched:
    pid: int
    activity: Array
    call: int = 0
    seconds: float = 0.0


class Watchdog:
    """A thread that looks at each process's activity a few times a second."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._watched: list[_Watched] = []
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._patrol, daemon=True)
        self._own = np.zeros(1, np.int64)
        self.activity: Activity = self._own.data
        self.killed = False  # Whether it had to kill a worker that no signal could reach.

    @contextmanager
    def running(self) -> Iterator[Self]:
        # Python delivers signals to its main thread only.
        on_main = threading.current_thread() is threading.main_thread()
        with interruptible(self.activity, self._timeout) if on_main else nullcontext():
            if on_main:
                self.watch(os.getpid(), self._own)
            self._thread.start()
            try:
                yield self
            finally:
                self._stop.set()
                self._thread.join()

    def watch(self, pid: int, activity: Array) -> None:
        self._watched.append(_Watched(pid, activity))

    def forget(self, pid: int) -> None:
        self._watched = [watched for watched in self._watched if watched.pid != pid]

    def _patrol(self) -> None:
        # Counting ticks, and not reading a clock, leaves out time that the job spent suspended.
        tick = min(self._timeout / 4, 0.5)
        while not self._stop.wait(tick):
            for watched in self._watched:
                call = int(watched.activity[0])
                watched.seconds = watched.seconds + tick if call and call == watched.call else 0.0
                watched.call = call
                if watched.seconds >= self._timeout:
                    self._end_call(watched)

    def _end_call(self, watched: _Watched) -> None:
        if watched.pid == os.getpid():
            signal.pthread_kill(threading.main_thread().ident or 0, _ALARM)
            return
        stuck = watched.seconds >= self._timeout + _GRACE_SECONDS
        self.killed |= stuck
        with suppress(ProcessLookupError):
            os.kill(watched.pid, signal.SIGKILL if stuck else _ALARM)
