"""How an error becomes a short message and an exit status."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from rlexp.errors import Refusal, RunFailure


@contextmanager
def exiting_on_error() -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        _exit(refusal, "", 2)
    except RunFailure as failure:
        _exit(failure, "failed: ", 1)
    except KeyboardInterrupt as interruption:
        _exit(interruption, "", 128 + getattr(interruption, "number", signal.SIGINT))


def _exit(error: BaseException, prefix: str, status: int) -> NoReturn:
    notes = getattr(error, "__notes__", [])
    print(f"rlexp: {prefix}{str(error) or 'interrupted'}", *notes, sep="\n", file=sys.stderr)
    sys.exit(status)
