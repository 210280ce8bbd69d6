"""The three ways in which a command ends badly, each with its exit status."""

import difflib
import signal
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


class Refusal(Exception):
    """The input was refused. The message names the key or file. Exit status 2."""


class RunFailure(Exception):
    """A run failed. The first line is the cause; a traceback may follow. Exit status 1."""

    @property
    def cause(self) -> str:
        return str(self).partition("\n")[0]


class Interrupted(KeyboardInterrupt):
    """A signal stopped the work. Exit status 128 + the signal's number."""

    def __init__(self, number: int) -> None:
        super().__init__(f"interrupted by {signal.Signals(number).name}")
        self.number = number


def as_failure(error: BaseException, where: str = "") -> RunFailure:
    """Any error as text that can cross processes: where, the cause, then its own traceback."""
    if isinstance(error, RunFailure):
        return error
    cause = f"{type(error).__name__}: {error}".splitlines()[0].removesuffix(": ")
    details = "".join(traceback.format_exception(error)).rstrip()
    return RunFailure(f"{where}{': ' if where else ''}{cause}\n{details}")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """A full disk, or the like, fails the run in one line."""
    try:
        yield
    except OSError as error:
        raise RunFailure(f"cannot write {path}: {error.strerror}") from None


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that names the nearest choice, or nothing if none is near."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    nearest = difflib.get_close_matches(word.lower(), by_lower_case, n=1)
    return f" Did you mean {by_lower_case[nearest[0]]}?" if nearest else ""
