"""Time that is counted only while something goes on."""

import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from time import perf_counter

from rlexp.processes.signals import handling


class Stopwatch:
    """Runs within `with stopwatch:`."""

    def __init__(self, counted: float = 0.0) -> None:
        self._counted = counted
        self._since: float | None = None

    @property
    def seconds(self) -> float:
        return self._counted + (0.0 if self._since is None else perf_counter() - self._since)

    def __enter__(self) -> None:
        self._since = perf_counter()

    def __exit__(self, *_: object) -> None:
        self._counted, self._since = self.seconds, None

    @contextmanager
    def stopped(self) -> Iterator[None]:
        self.__exit__()
        try:
            yield
        finally:
            self.__enter__()

    @contextmanager
    def stopping_on_ctrl_z(self) -> Iterator[None]:
        def suspend(*_: object) -> None:
            with nullcontext() if self._since is None else self.stopped():
                os.kill(os.getpid(), signal.SIGSTOP)

        with handling([signal.SIGTSTP], suspend):
            yield
