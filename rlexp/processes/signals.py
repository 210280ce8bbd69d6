"""SIGINT and SIGTERM, raised as `Interrupted` at a moment when it is safe."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from rlexp.errors import Interrupted


class Interrupts:
    """A signal is raised at once, except within `with interrupts:`, which raises it at its end."""

    def __init__(self) -> None:
        self._number = 0
        self._holding = self._raised = False

    def __enter__(self) -> None:
        self._holding = True

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self._holding = False
        if self._number and error_type is None:
            self._raise()

    def ignore(self) -> None:
        """From now on the work is being wound up, which a signal could only spoil."""
        self._raised, self._number = True, 0

    @contextmanager
    def installed(self) -> Iterator[None]:
        on_main = threading.current_thread() is threading.main_thread()
        numbers = (signal.SIGINT, signal.SIGTERM) if on_main else ()
        previous = [signal.signal(number, self._handle) for number in numbers]
        try:
            yield
        finally:
            for number, handler in zip(numbers, previous, strict=True):
                signal.signal(number, handler)

    def _handle(self, number: int, frame: object) -> None:
        if not self._raised:
            self._number = number
            if not self._holding:
                self._raise()

    def _raise(self) -> None:
        self._raised = True
        raise Interrupted(self._number)
