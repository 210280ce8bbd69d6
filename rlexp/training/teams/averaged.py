"""DPPO: every member learns from its own share, and all step along the average gradient."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

import numpy as np
import torch
import torch.distributed

from rlexp.arrays import Array
from rlexp.collect.rollout import Rollout
from rlexp.config.plan import BatchPlan
from rlexp.engines.network import Network
from rlexp.learn.normalizer import Normalizer
from rlexp.learn.objective import Batch, Coefficients
from rlexp.training.tally import EPISODES, LENGTHS, SIZE
from rlexp.training.teams.team import LostMember, Team

# Hung envs are the supervisor's business, and an evaluation may take any time.
_PATIENCE = timedelta(days=7)


class AveragedTeam(Team):
    def __init__(self, plan: BatchPlan, rank: int, size: int, meet: Callable[[], str]) -> None:
        """`meet` waits until the others are ready, and gives torch's URL of the meeting place."""
        super().__init__(plan, rank, size)
        self._meet = meet
        self._nothing = np.zeros(1)

    @contextmanager
    def connected(self) -> Iterator[None]:
        try:
            yield
        finally:
            if torch.distributed.is_initialized():
                torch.distributed.destroy_process_group()

    def assemble(self) -> None:
        url = self._meet()
        environment = dict(os.environ)
        if url.startswith("file:"):
            os.environ["GLOO_SOCKET_IFNAME"] = "lo"  # On one machine, listen on loopback only.
        try:
            torch.distributed.init_process_group(
                "gloo", url, timeout=_PATIENCE, world_size=self.size, rank=self.rank
            )
        finally:
            os.environ.pop("GLOO_SOCKET_IFNAME", None)
            os.environ.update(environment)

    def add_up(self, array: Array) -> None:
        """Replace the array with its sum over the team."""
        try:
            torch.distributed.all_reduce(torch.from_numpy(array))
        except RuntimeError as error:
            raise LostMember(f"rank {self.rank} lost touch with the others\n{error}") from None

    def differentiator(self, network: Network) -> Network:
        return _Averaging(network, self)  # type: ignore[return-value]

    def begin_update(self) -> bool:
        self.add_up(self._nothing)  # No one collects while rank 0 evaluates.
        return super().begin_update()

    def update_statistics(self, normalizer: Normalizer, rows: Array) -> None:
        normalizer.observe(rows)
        self.add_up(normalizer.sums)
        normalizer.absorb()

    def end_update(self, rollout: Rollout, dropped_steps: int) -> None:
        super().end_update(rollout, dropped_steps)
        self.add_up(self.tally[EPISODES : LENGTHS + 1])
        if self.rank:
            self.tally.fill(0.0)


class _Averaging:
    """The part of a `Network` that gradient steps use."""

    def __init__(self, network: Network, team: AveragedTeam) -> None:
        self._network, self._team = network, team
        self.weights = network.weights
        self._message = np.zeros(len(network.weights) + SIZE, np.float32)

    def differentiate(
        self, batch: Batch, rows: Array, coefficients: Coefficients, measures: Array
    ) -> None:
        gradient, message = self._network.gradient, self._message
        self._network.differentiate(batch, rows, coefficients, measures)
        # The measures travel too, so that all stop early or adapt the penalty together.
        message[:-SIZE], message[-SIZE:] = gradient, measures
        self._team.add_up(message)
        gradient[:], measures[:] = message[:-SIZE] / self._team.size, message[-SIZE:]
