"""DPPO: every member learns from its own share, and all step along the average gradient."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any

import numpy as np
import torch
import torch.distributed

from rlexp.arrays import Array, State, nest, within
from rlexp.collect.rollout import Rollout
from rlexp.config.schema import Config
from rlexp.engines.network import Network
from rlexp.learn.normalizer import Normalizer
from rlexp.learn.objective import Batch, Coefficients
from rlexp.training.checkpoint import COLLECTORS
from rlexp.training.tally import TOTALS
from rlexp.training.teams.team import LostMember, Restore, Team

# Hung envs are the supervisor's business, and an evaluation may take any time.
_PATIENCE = timedelta(days=7)


class AveragedTeam(Team):
    def __init__(
        self, config: Config, place: tuple[int, int], version: int, meet: Callable[[], str]
    ) -> None:
        """`meet` waits until the others are ready, and gives torch's URL of the meeting place."""
        super().__init__(config, place, version)
        self._meet = meet
        self._snapshot: Callable[[], State] = dict

    @contextmanager
    def connected(self) -> Iterator[None]:
        try:
            yield
        finally:
            if torch.distributed.is_initialized():
                torch.distributed.destroy_process_group()

    def assemble(self, state: State, restore: Restore) -> None:
        self._connect()
        with self._in_touch():
            shared = {name: a for name, a in state.items() if not name.startswith(COLLECTORS)}
            parts = [
                (self.version, shared if rank else {}, within(f"{COLLECTORS}/{rank}", state))
                for rank in range(self.size)
            ]
            own: list[Any] = [None]
            torch.distributed.scatter_object_list(own, None if self.rank else parts, src=0)
        self.version, learner, collector = own[0]
        if self.version:
            restore(learner, collector)
        if self.rank:
            self.tally.fill(0.0)
        self.add_up(np.zeros(1))

    def gather(self, snapshot: Callable[[], State]) -> State:
        self._snapshot = snapshot
        return self._roll_call(ask=True)

    def stand_by(self, snapshot: Callable[[], State]) -> None:
        self._snapshot = snapshot

    def leave(self) -> None:
        self._roll_call()  # For the last checkpoint.

    def _roll_call(self, ask: bool = False) -> State:
        """Wait for all. If rank 0 asks, it gets everyone's snapshot, and the others their own."""
        self.add_up(asked := np.array([float(ask)]))
        if not asked:
            return {}
        own = nest(str(self.rank), self._snapshot())
        everyones: list[Any] = [{}] * self.size
        with self._in_touch():
            torch.distributed.gather_object(own, None if self.rank else everyones, dst=0)
        return own | {name: array for each in everyones for name, array in each.items()}

    @contextmanager
    def _in_touch(self) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:
            raise LostMember(f"rank {self.rank} lost touch with the others\n{error}") from None

    def _connect(self) -> None:
        url = self._meet()
        environment = dict(os.environ)
        if url.startswith("file:"):
            os.environ["GLOO_SOCKET_IFNAME"] = "lo"  # On one machine, listen on loopback only.
        try:
            with _starting_patient_threads():
                torch.distributed.init_process_group(
                    "gloo", url, timeout=_PATIENCE, world_size=self.size, rank=self.rank
                )
        finally:
            os.environ.pop("GLOO_SOCKET_IFNAME", None)
            os.environ.update(environment)

    def add_up(self, array: Array) -> None:
        """Replace the array with its sum over the team."""
        with self._in_touch():
            torch.distributed.all_reduce(torch.from_numpy(array))

    def differentiator(self, network: Network) -> Network:
        return _Averaging(network, self)  # type: ignore[return-value]

    def begin_update(self) -> bool:
        while self._roll_call():  # No one collects while rank 0 evaluates or saves.
            pass
        return super().begin_update()

    def update_statistics(self, normalizer: Normalizer, rows: Array) -> None:
        normalizer.observe(rows)
        self.add_up(normalizer.sums)
        normalizer.absorb()

    def end_update(self, rollout: Rollout, dropped_steps: int) -> None:
        super().end_update(rollout, dropped_steps)
        self.add_up(self.tally[TOTALS:])
        if self.rank:
            self.tally.fill(0.0)


@contextmanager
def _starting_patient_threads() -> Iterator[None]:
    """Threads started within this do not preempt others when they wake.

    With no core to spare, Gloo's would stall the thread that they wait for, for a time slice.
    """
    before = os.sched_getscheduler(0), os.sched_getparam(0)
    with suppress(OSError):  # Sandboxes may forbid it.
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    try:
        yield
    finally:
        with suppress(OSError):
            os.sched_setscheduler(0, *before)


class _Averaging:
    """The part of a `Network` that gradient steps use."""

    def __init__(self, network: Network, team: AveragedTeam) -> None:
        self._network, self._team = network, team
        self.weights = network.weights
        self._message = np.zeros(len(network.weights) + TOTALS, np.float32)

    def differentiate(
        self, batch: Batch, rows: Array, coefficients: Coefficients, measures: Array
    ) -> None:
        gradient, message = self._network.gradient, self._message
        self._network.differentiate(batch, rows, coefficients, measures)
        # The measures travel too, so that all stop early or adapt the penalty together.
        message[:-TOTALS], message[-TOTALS:] = gradient, measures
        self._team.add_up(message)
        gradient[:], measures[:] = message[:-TOTALS] / self._team.size, message[-TOTALS:]
