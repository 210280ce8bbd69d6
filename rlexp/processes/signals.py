"""Signals to stop, raised as `Interrupted` at a moment when it is safe."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager

from rlexp.errors import Interrupted

# An env may swallow the exception, so a signal raises it again unless it has only just been raised.
_REPEAT_SECONDS = 1.0
PATIENCE_SECONDS = 4.0  # After this long a signal is overdue.
_STOP_SIGNALS = signal.SIGINT, signal.SIGTERM, signal.SIGUSR2
_NEVER, _WHEN_OVERDUE, _AT_ONCE = range(3)


def on_main_thread() -> bool:
    """Python delivers signals to no other."""
    return threading.current_thread() is threading.main_thread()


@contextmanager
def handling(
    numbers: Iterable[int], handler: Callable[..., None] | signal.Handlers
) -> Iterator[None]:
    with ExitStack() as restore:
        for number in numbers if on_main_thread() else ():
            restore.callback(signal.signal, number, signal.signal(number, handler))
        yield


class Interrupts:
    """A signal is raised at once, except within `with interrupts:`, which raises it at its end.

    Within that, `when_overdue` and `at_once` let it through again.
    """

    def __init__(self) -> None:
        self._number = 0
        self._due_at = 0.0
        self._holds = 0
        self._through = _NEVER
        self._deaf_until = 0.0
        self._reminder: threading.Timer | None = None
        self.when_overdue = _Opening(self, _WHEN_OVERDUE)
        self.at_once = _Opening(self, _AT_ONCE)

    def __enter__(self) -> None:
        self._holds += 1

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self._holds -= 1
        if error_type is None and not self._holds:
            self.raise_pending()

    def raise_pending(self) -> None:
        if self._number:
            self._deaf_until = time.monotonic() + _REPEAT_SECONDS
            raise Interrupted(self._number)

    @contextmanager
    def unmasked(self) -> Iterator[None]:
        """A library that is interrupted, as Numba is in loading, may raise an error of its own."""
        try:
            yield
        except Exception:
            self.raise_pending()
            raise

    def renew_patience(self) -> None:
        """Give the work of winding up as long as the work before it had."""
        self._deaf_until = 0.0
        if self._number and self._due_at < math.inf:
            self._start_waiting()

    def ignore(self) -> None:
        """From now on the work is being wound up, which a signal could only spoil."""
        self._deaf_until, self._number = math.inf, 0

    @contextmanager
    def installed(self) -> Iterator[None]:
        under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
        numbers = [*_STOP_SIGNALS] if under_nohup else [*_STOP_SIGNALS, signal.SIGHUP]
        with handling(numbers, self._handle):
            try:
                yield
            finally:
                self._stop_waiting()

    def _handle(self, number: int, frame: object) -> None:
        now = time.monotonic()
        if now <= self._deaf_until:
            return
        if not self._number:
            self._due_at = math.inf
        self._number = number
        # A scheduler's warning comes long before the end, and so it can wait for any update.
        if self._due_at == math.inf and number != signal.SIGUSR2:
            self._start_waiting()
        self._raise_if_let_through()

    def _start_waiting(self) -> None:
        """The signal is sent again once it is overdue, to break into whatever is running."""
        self._stop_waiting()
        self._due_at = time.monotonic() + PATIENCE_SECONDS
        again = threading.main_thread().ident, self._number
        self._reminder = threading.Timer(PATIENCE_SECONDS + 0.01, signal.pthread_kill, again)
        self._reminder.start()

    def _stop_waiting(self) -> None:
        if self._reminder:
            self._reminder.cancel()
            self._reminder.join()

    def _raise_if_let_through(self) -> None:
        overdue = self._through == _WHEN_OVERDUE and time.monotonic() > self._due_at
        if overdue or self._through == _AT_ONCE or not self._holds:
            self.raise_pending()


class _Opening:
    def __init__(self, interrupts: Interrupts, through: int) -> None:
        self._interrupts, self._through = interrupts, through

    def __enter__(self) -> None:
        self._interrupts._through = self._through
        if self._interrupts._number:
            self._interrupts._raise_if_let_through()

    def __exit__(self, *_: object) -> None:
        self._interrupts._through = _NEVER
