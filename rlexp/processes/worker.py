"""Starting, talking to and stopping worker processes.

A worker is a fresh interpreter. Nothing is forked and the user's main module is not imported
again, so workers start the same way from a notebook or from a script without a main guard.
"""

import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

from rlexp.errors import RunFailure
from rlexp.processes.channel import Channel, readable
from rlexp.processes.cores import ONE_THREAD
from rlexp.processes.shared import SharedArrays


class Worker:
    """Runs `task(channel, *args)` in a process group of its own.

    However this process ends, that group is killed: at once, or after `grace` seconds.
    """

    def __init__(
        self,
        name: str,
        task: Callable[..., None],
        *args: Any,
        shared: Iterable[SharedArrays] = (),
        grace: int = 0,
    ) -> None:
        self.name = name
        (incoming, their_outgoing), (their_incoming, outgoing) = os.pipe(), os.pipe()
        their_lifeline, self._lifeline = os.pipe()
        theirs = [their_incoming, their_outgoing, their_lifeline]
        arguments = map(str, [*theirs, grace])
        self.channel = Channel(incoming, outgoing)
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "rlexp.processes.child", *arguments],
            stdin=subprocess.DEVNULL,
            pass_fds=[*theirs, *(block.fd for block in shared)],
            env=os.environ | ONE_THREAD,
            process_group=0,  # In a session of its own, it could not yield its core to the others.
        )
        for fd in theirs:
            os.close(fd)
        self.send(sys.path)
        self.send((task, args))

    def ring(self) -> None:
        # Whatever ended a dead worker is reported by the next `receive`.
        with suppress(ConnectionError):
            self.channel.ring()

    def send(self, message: Any) -> None:
        with suppress(ConnectionError):
            self.channel.send(message)

    def receive(self) -> Any:
        try:
            return self.channel.receive()
        except EOFError, ConnectionError:
            raise RunFailure(f"{self.name} {self._fate()}") from None

    def signal_group(self, number: int) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def kill(self) -> None:
        """End the worker and whatever it started, and release what was held for it."""
        self.signal_group(signal.SIGKILL)
        self.process.wait()
        self.channel.close()
        os.close(self._lifeline)

    def wait_for_exit(self, timeout: float) -> None:
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(max(timeout, 0))

    def _fate(self) -> str:
        self.wait_for_exit(5)
        code = self.process.returncode
        if code is None:
            return "closed its line"
        if code < 0:
            return f"was killed by {signal.Signals(-code).name}"
        return f"exited with code {code}"


def wait_for_any(workers: Sequence[Worker], timeout: float | None = None) -> list[Worker]:
    """The workers that have something to receive."""
    ready = readable([worker.channel.fd for worker in workers], timeout)
    return [worker for worker in workers if worker.channel.fd in ready]


def wait_for_all(workers: Sequence[Worker]) -> None:
    """Wait for one ring from each. The first to fail is reported at once, whichever it is."""
    waiting = list(workers)
    while waiting:
        for worker in wait_for_any(waiting):
            worker.receive()
            waiting.remove(worker)
