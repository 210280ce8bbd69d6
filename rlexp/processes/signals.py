"""Signals to stop, raised as `Interrupted` at a moment when it is safe."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

from rlexp.errors import Interrupted

# An env may swallow the exception, so a signal raises it again unless it has only just been raised.
_REPEAT_SECONDS = 1.0


def on_main_thread() -> bool:
    """Python delivers signals to no other."""
    return threading.current_thread() is threading.main_thread()


@contextmanager
def handling(numbers: Iterable[int], handler: Callable[..., None]) -> Iterator[None]:
    with ExitStack() as restore:
        for number in numbers if on_main_thread() else ():
            restore.callback(signal.signal, number, signal.signal(number, handler))
        yield


class Interrupts:
    """A signal is raised at once, except within `with interrupts:`, which raises it at its end."""

    def __init__(self) -> None:
        self._number = 0
        self._holding = False
        self._deaf_until = 0.0

    def __enter__(self) -> None:
        self._holding = True

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self._holding = False
        if self._number and error_type is None:
            self._raise()

    def ignore(self) -> None:
        """From now on the work is being wound up, which a signal could only spoil."""
        self._deaf_until, self._number = math.inf, 0

    def installed(self) -> AbstractContextManager[None]:
        under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
        hang_up = [] if under_nohup else [signal.SIGHUP]
        return handling([signal.SIGINT, signal.SIGTERM, signal.SIGUSR2, *hang_up], self._handle)

    def _handle(self, number: int, frame: object) -> None:
        if time.monotonic() > self._deaf_until:
            self._number = number
            if not self._holding:
                self._raise()

    def _raise(self) -> None:
        self._deaf_until = time.monotonic() + _REPEAT_SECONDS
        raise Interrupted(self._number)
