"""DPPO: every member learns from its own share, and all step along the average gradient."""

from collections.abc import Callable

import numpy as np

from rlexp.arrays import Array, State, nest, within
from rlexp.collect.rollout import Rollout
from rlexp.compiled import settled
from rlexp.config.schema import Config
from rlexp.engines.network import Network
from rlexp.learn.normalizer import Normalizer
from rlexp.learn.objective import Batch, Coefficients
from rlexp.training.checkpoint import COLLECTORS
from rlexp.training.tally import TOTALS
from rlexp.training.teams.links import Link
from rlexp.training.teams.team import Restore, Team


class AveragedTeam(Team):
    def __init__(self, config: Config, place: tuple[int, int], version: int, link: Link) -> None:
        super().__init__(config, place, version)
        self._link = link
        self._snapshot: Callable[[], State] = dict

    def assemble(self, state: State, restore: Restore) -> None:
        self._roll_call()
        shared = {name: a for name, a in state.items() if not name.startswith(COLLECTORS)}
        parts = [
            (self.version, shared if rank else {}, within(f"{COLLECTORS}/{rank}", state))
            for rank in range(self.size)
        ]
        self.version, learner, collector = self._link.scatter(parts)
        if self.version:
            restore(learner, collector)
        if self.rank:
            self.tally.fill(0.0)
        self._roll_call()

    def gather(self, snapshot: Callable[[], State]) -> State:
        self._snapshot = snapshot
        return self._roll_call(ask=True)

    def stand_by(self, snapshot: Callable[[], State]) -> None:
        self._snapshot = snapshot

    def leave(self) -> None:
        self._roll_call()  # For the last checkpoint.

    def _roll_call(self, ask: bool = False) -> State:
        """Wait for all. If rank 0 asks, it gets everyone's snapshot, and the others their own."""
        self._link.add_up(asked := np.array([float(ask)]))
        if not asked:
            return {}
        snapshots = self._link.gather(nest(str(self.rank), self._snapshot()))
        return {name: array for each in snapshots for name, array in each.items()}

    def differentiator(self, network: Network) -> Network:
        return _Averaging(network, self._link, self.size)  # type: ignore[return-value]

    def begin_update(self) -> bool:
        while self._roll_call():  # No one collects while rank 0 evaluates or saves.
            pass
        return super().begin_update()

    def update_statistics(self, normalizer: Normalizer, rows: Array) -> None:
        normalizer.observe(rows)
        self._link.add_up(normalizer.sums)
        normalizer.absorb()

    def end_update(self, rollout: Rollout, dropped_steps: int) -> None:
        super().end_update(rollout, dropped_steps)
        self._link.add_up(self.tally[TOTALS:])
        if self.rank:
            self.tally.fill(0.0)


class _Averaging:
    """The part of a `Network` that gradient steps use."""

    def __init__(self, network: Network, link: Link, size: int) -> None:
        self.weights, self._gradient = network.weights, network.gradient
        self._differentiate, self._link, self._size = settled(network.differentiate), link, size
        self._message = np.zeros(len(network.weights) + TOTALS, np.float32)

    def differentiate(
        self, batch: Batch, rows: Array, coefficients: Coefficients, measures: Array
    ) -> None:
        gradient, message = self._gradient, self._message
        self._differentiate(batch, rows, coefficients, measures)
        # The measures travel too, so that all stop early or adapt the penalty together.
        message[:-TOTALS], message[-TOTALS:] = gradient, measures
        self._link.add_up(message)
        gradient[:], measures[:] = message[:-TOTALS] / self._size, message[-TOTALS:]
