"""How DPPO's members reach each other, and the link between those that share a machine."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from rlexp.arrays import Array
from rlexp.envs.crew import STOP
from rlexp.errors import RunFailure
from rlexp.processes.channel import Channel
from rlexp.processes.shared import SharedArrays
from rlexp.processes.worker import Worker, wait_for_all

_SLOT_BYTES = 2**20  # A larger array is added up piece by piece.


class Link(Protocol):
    """Every member makes the same calls in the same order."""

    def add_up(self, array: Array) -> None:
        """Replace a contiguous array with its sum over the team, to the same bits everywhere."""

    def scatter(self, parts: Sequence[Any]) -> Any:
        """This member's part of those that rank 0 gave."""

    def gather(self, own: Any) -> list[Any]:
        """Rank 0 gets what everyone gave, and each of the others its own."""


def link_memory(size: int) -> SharedArrays:
    """A slot for each member's term. Rank 0's holds the sum instead."""
    return SharedArrays({"slots": ((size, _SLOT_BYTES), np.uint8)})


def _pieces(array: Array, memory: SharedArrays) -> Iterator[tuple[Array, Array]]:
    """Each with slots of its length and type."""
    flat, slots = array.reshape(-1, copy=False), memory["slots"].view(array.dtype)
    for first in range(0, len(flat), slots.shape[1]):
        piece = flat[first : first + slots.shape[1]]
        yield piece, slots[:, : len(piece)]


class LeadersLink(NamedTuple):
    """Rank 0's, to the workers that it started. A worker's failure is raised here."""

    memory: SharedArrays
    workers: Sequence[Worker]

    def add_up(self, array: Array) -> None:
        for piece, slots in _pieces(array, self.memory):
            wait_for_all(self.workers)
            for rank in range(1, len(slots)):
                piece += slots[rank]
            slots[0] = piece
            for worker in self.workers:
                worker.ring()

    def scatter(self, parts: Sequence[Any]) -> Any:
        for worker, part in zip(self.workers, parts[1:], strict=True):
            worker.send(part)
        return parts[0]

    def gather(self, own: Any) -> list[Any]:
        return [own, *(worker.receive() for worker in self.workers)]


class FollowersLink(NamedTuple):
    memory: SharedArrays
    rank: int
    channel: Channel

    def add_up(self, array: Array) -> None:
        for piece, slots in _pieces(array, self.memory):
            slots[self.rank] = piece
            self.channel.ring()
            self._receive()
            piece[:] = slots[0]

    def scatter(self, parts: Sequence[Any]) -> Any:
        return self._receive()

    def gather(self, own: Any) -> list[Any]:
        self.channel.send(own)
        return [own]

    def _receive(self) -> Any:
        self.channel.ready(None)  # It polls before it sleeps.
        if (message := self.channel.receive()) == STOP:
            raise RunFailure("rank 0 has stopped")
        return message
