"""One writer at a time. The kernel holds the lock, so it never outlives its process."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rlexp.errors import Refusal
from rlexp.record.layout import LOCK


class Busy(Refusal):
    """Another process holds the folder."""


@contextmanager
def holding(folder: Path, patience: float = 1.0) -> Iterator[None]:
    """Some patience is always needed, since `is_held` takes the lock for an instant."""
    from filelock import FileLock, Timeout  # A tenth of a second that `rlexp status` can spare.

    lock = FileLock(folder / LOCK)
    try:
        lock.acquire(timeout=patience)
    except Timeout:
        raise Busy(f"Another process is writing {folder}.") from None
    except OSError as error:
        raise Refusal(f"Cannot lock {folder}: {error.strerror}.") from None
    try:
        yield
    finally:
        lock.release()


def is_held(folder: Path) -> bool:
    """Writes nothing, so that anyone who may read a run can ask."""
    try:
        with (folder / LOCK).open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False
    except OSError:  # Also where there is no flock, and filelock makes the file itself the lock.
        return True
    return False
