"""Ending a command without freeing every library's objects, which takes a quarter of a second."""

import atexit
import gc


def plan_quick_exit() -> None:
    atexit.register(gc.freeze)


def cancel_quick_exit() -> None:
    """For code that may need its objects freed, such as to flush a file."""
    atexit.unregister(gc.freeze)
