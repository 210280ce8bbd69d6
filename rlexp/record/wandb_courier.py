"""The process that all W&B calls are made in, so that any of them can be given up on."""

import os
from collections.abc import Callable
from contextlib import suppress
from enum import IntEnum
from time import monotonic
from typing import Any

from rlexp.processes.channel import Channel
from rlexp.processes.worker import Worker

GRACE_SECONDS = 5  # What the process gets to finish in after its parent has died.
LOADING_SECONDS = 30.0

# Each would make the client ignore the run's id, or share a process that it does not own.
_FOREIGN_SETTINGS = ("SWEEP_ID", "LAUNCH", "RESUME", "RESUME_FROM", "FORK_FROM", "SERVICE", "MODE")


class Stage(IntEnum):
    SENT = 0
    LOADED = 1  # The client is running. Nothing up to here needs the network.
    CONNECTED = 2
    DONE = 3


class Courier:
    """Does one errand at a time. One that raises ends the process, and `reaches` raises it."""

    def __init__(self) -> None:
        self._worker = Worker("its process", _serve, grace=GRACE_SECONDS)
        self.stage = Stage.DONE
        self.url: str | None = None

    def send(self, errand: Callable[..., str | None], *args: Any) -> None:
        """Start `errand(channel, *args)`, which returns the address of what it made."""
        self.stage, self.url = Stage.SENT, None
        self._worker.send((errand, args))

    def ring(self) -> None:
        self._worker.ring()

    def reaches(self, stage: Stage, seconds: float) -> bool:
        deadline = monotonic() + seconds
        while self.stage < stage and self._worker.channel.ready(max(deadline - monotonic(), 0)):
            self.stage, self.url = self._worker.receive()
        return self.stage >= stage

    def is_alive(self) -> bool:
        return self._worker.process.poll() is None

    def close(self) -> None:
        self._worker.kill()  # The client's own background process follows by itself.


def announce(channel: Channel, stage: Stage, url: str | None = None) -> None:
    with suppress(ConnectionError):  # A run whose trainer has died is still to be finished.
        channel.send((stage, url))


def _serve(channel: Channel) -> None:
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    os.environ["WANDB_SILENT"] = "true"
    for name in _FOREIGN_SETTINGS:
        os.environ.pop(f"WANDB_{name}", None)
    errand, args = channel.receive()

    import wandb

    wandb.setup()
    while True:
        announce(channel, Stage.LOADED)
        announce(channel, Stage.DONE, errand(channel, *args))
        errand, args = channel.receive()
