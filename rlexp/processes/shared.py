"""Arrays in memory that workers share."""

import ctypes
import fcntl
import mmap
import os
import weakref
from typing import Any

from rlexp.arrays import Array, Fields, carve, size_of

_MFD_CLOEXEC = 1


def _nameless_file() -> int:
    """Through libc, because portable builds of Python lack `os.memfd_create`."""
    fd = ctypes.CDLL(None, use_errno=True).memfd_create(b"rlexp", _MFD_CLOEXEC)
    if fd < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return fd


class SharedArrays:
    """Named arrays in a nameless file, which the kernel frees however its users end.

    A worker that inherits `fd` and unpickles this object sees the same memory.
    `with shared:` keeps other processes out; the kernel releases the lock of one that dies.
    """

    def __init__(self, fields: Fields, fd: int | None = None) -> None:
        self.fields = fields
        size = size_of(fields)
        if fd is None:
            fd = _nameless_file()
            os.ftruncate(fd, size)
        self.fd = fd
        self.arrays = carve(mmap.mmap(fd, size), fields)
        weakref.finalize(self, os.close, fd)

    def __reduce__(self) -> tuple[Any, ...]:
        return SharedArrays, (self.fields, self.fd)

    def __getitem__(self, name: str) -> Array:
        return self.arrays[name]

    def __enter__(self) -> None:
        fcntl.lockf(self.fd, fcntl.LOCK_EX)

    def __exit__(self, *_: object) -> None:
        fcntl.lockf(self.fd, fcntl.LOCK_UN)
