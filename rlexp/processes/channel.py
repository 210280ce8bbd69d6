"""The line between a process and its worker: one-byte rings, and now and then a message."""

import os
import select
import time
from collections.abc import Sequence
from multiprocessing.connection import Connection
from typing import Any

from rlexp.errors import Refusal, RunFailure

_RING, _MESSAGE = b"r", b"m"

# Waking a sleeping process costs about as much as this much polling, and far more than the step
# of a cheap env. Longer waits sleep, and leave the core to others.
_POLL_SECONDS = 30e-6


def readable(fds: Sequence[int], timeout: float | None = None, eager: float = 0.0) -> list[int]:
    """Wait until there is something to read on any of these, and say on which.

    An `eager` wait polls for that many seconds more, giving way to any process that wants the core.
    """
    poll = select.poll()
    for fd in fds:
        poll.register(fd, select.POLLIN)
    events = poll.poll(0)
    if not events and timeout != 0:
        deadline = time.perf_counter() + _POLL_SECONDS + eager
        while not (events := poll.poll(0)) and time.perf_counter() < deadline:
            os.sched_yield()
        events = events or poll.poll(None if timeout is None else timeout * 1000)
    return [fd for fd, _ in events]


class Channel:
    def __init__(self, incoming: int, outgoing: int) -> None:
        self.fd, self._outgoing = incoming, outgoing
        self._reader = Connection(incoming, writable=False)
        self._writer = Connection(outgoing, readable=False)

    def ring(self) -> None:
        """Wake the other side. Nothing is pickled."""
        os.write(self._outgoing, _RING)

    def send(self, message: Any) -> None:
        os.write(self._outgoing, _MESSAGE)
        self._writer.send(message)

    def ready(self, timeout: float | None, eager: float = 0.0) -> bool:
        return bool(readable([self.fd], timeout, eager))

    def receive(self) -> Any:
        """The next message, or None for a ring. An error that was sent is raised."""
        kind = os.read(self.fd, 1)
        if kind == _RING:
            return None
        if not kind:
            raise EOFError
        message = self._reader.recv()
        if isinstance(message, Refusal | RunFailure):
            raise message
        return message

    def close(self) -> None:
        self._reader.close()
        self._writer.close()
