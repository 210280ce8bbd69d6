"""Watches each process that holds envs: ends calls that hang, and holds the world still."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import psutil

from rlexp.arrays import Array
from rlexp.processes.signals import handling, on_main_thread

# A few int64 for each such process, as a memoryview: writing to one is quicker than to an array.
Activity = Any
CALL = 0  # A fresh number for each env call, and 0 between calls.
FROZEN_NS = 1  # How long the process has been held still.
TICKS, MISSED_TICKS = 2, 3  # Of real-time envs, over all their copies.
HOLD = 4  # Set while the process must start no env call.
ACTIVITY_SIZE = 5

_ALARM = signal.SIGRTMIN  # No env or test runner is likely to use this one.
_GRACE_SECONDS = 3.0


class Hang(BaseException):
    """Raised inside the hung call, so that its traceback shows where. Envs cannot swallow it."""


def hold_still(activity: Activity) -> None:
    activity[CALL] = 0
    while activity[HOLD]:
        time.sleep(0.0002)


def interruptible(activity: Activity, timeout: float) -> AbstractContextManager[None]:
    """Let a supervisor break into this process's env calls."""

    def break_in(*_: object) -> None:
        if activity[CALL]:
            raise Hang(f"no answer within env.timeout_s={timeout:g}")

    return handling([_ALARM], break_in)


@dataclass
class _Watched:
    pid: int
    activity: Array
    call: int = 0
    seconds: float = 0.0


class Supervisor:
    """A thread that looks at each process's activity a few times a second."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._on_main = on_main_thread()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._patrol, daemon=True)
        self._own = np.zeros(ACTIVITY_SIZE, np.int64)
        self.activity: Activity = self._own.data
        self._watched = [_Watched(os.getpid(), self._own)]
        self._frozen = False
        self.killed = False  # Whether it had to kill a worker that no signal could reach.

    @contextmanager
    def running(self) -> Iterator[Self]:
        with interruptible(self.activity, self._timeout):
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

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """No worker gets ahead within this, and no real-time world moves on."""
        start, workers = time.monotonic_ns(), self._watched[1:]
        try:
            # SIGSTOP would not pause a call that sleeps or waits, so calls under way finish first.
            for worker in workers:
                worker.activity[HOLD] = True
            for worker in workers:
                while worker.activity[CALL] and _is_alive(worker.pid):
                    time.sleep(0.0001)
            self._frozen = True
            self._signal_workers(signal.SIGSTOP)
            yield
        finally:
            for watched in self._watched:
                watched.activity[FROZEN_NS] += time.monotonic_ns() - start
                watched.activity[HOLD] = False
            self._signal_workers(signal.SIGCONT)
            self._frozen = False

    def tick_counts(self) -> dict[str, int]:
        ticks, missed = (
            sum(watched.activity.item(field) for watched in self._watched)
            for field in (TICKS, MISSED_TICKS)
        )
        return {"env/ticks": ticks, "env/missed_ticks": missed}

    def _signal_workers(self, number: int) -> None:
        for worker in self._watched[1:]:
            with suppress(ProcessLookupError):
                os.killpg(worker.pid, number)

    def _patrol(self) -> None:
        # Counting ticks, and not reading a clock, leaves out time that the job spent suspended.
        tick = min(self._timeout / 4, 0.5)
        while not self._stop.wait(tick):
            for watched in self._watched[:1] if self._frozen else self._watched:
                call = int(watched.activity[CALL])
                watched.seconds = watched.seconds + tick if call and call == watched.call else 0.0
                watched.call = call
                if watched.seconds >= self._timeout:
                    self._end_call(watched)

    def _end_call(self, watched: _Watched) -> None:
        if watched.pid == os.getpid():
            if self._on_main:
                signal.pthread_kill(threading.main_thread().ident or 0, _ALARM)
            return
        stuck = watched.seconds >= self._timeout + _GRACE_SECONDS
        self.killed |= stuck
        with suppress(ProcessLookupError):
            os.kill(watched.pid, signal.SIGKILL if stuck else _ALARM)


def _is_alive(pid: int) -> bool:
    """Of a child that has not been waited for."""
    return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
