"""The central topology, a team of one. The others differ from it where they override it."""

from collections.abc import Callable
from typing import Any

from rlexp.arrays import Array, State, nest, within
from rlexp.collect.policy import Policy
from rlexp.collect.rollout import Rollout, totals_size
from rlexp.config.plan import BatchPlan, plan_batch
from rlexp.config.schema import Config
from rlexp.engines.network import Network
from rlexp.learn.normalizer import Normalizer
from rlexp.training.checkpoint import COLLECTORS
from rlexp.training.tally import blank_tally, count_rollout

Restore = Callable[[State, State], None]  # Takes the learner's state, if any, and the collector's.


class Team:
    """One member's view of it. Rank 0 is the process that keeps the record."""

    def __init__(
        self,
        config: Config,
        place: tuple[int, int] = (0, 1),
        version: int = 0,
        plan: BatchPlan | None = None,
    ) -> None:
        self.plan, (self.rank, self.size) = plan or plan_batch(config), place
        self.share = self.plan.share(self.size)
        self.tally = blank_tally(totals_size(config))  # Rank 0's covers the whole team.
        self.version = version  # Of this member's weights.
        self.dropped_steps = self._dropped_before = 0
        self._samples, self._budget = self.plan.samples_per_update, self.plan.env_steps

    @property
    def updates(self) -> int:
        return self.version

    @property
    def env_steps(self) -> int:
        return self.version * self._samples + self.dropped_steps

    @property
    def gradient_steps(self) -> int:
        return self._optimizer.steps.item()

    @property
    def spent(self) -> float:
        """The share of the budget that came before this update."""
        return self.env_steps / self._budget

    def adopt(self, policy: Policy, optimizer: Any) -> tuple[Policy, Any]:
        """The policy and optimiser to use in place of these."""
        self._optimizer = optimizer
        return policy, optimizer

    def common(self, name: str, normalizer: Normalizer) -> Normalizer:
        """The normaliser to use in place of this one, so that it covers everyone's data."""
        return normalizer

    def differentiator(self, network: Network) -> Network:
        """What gives the gradients to step along."""
        return network

    def resume_count(self, dropped_steps: int) -> None:
        self.dropped_steps = self._dropped_before = dropped_steps

    def assemble(self, state: State, restore: Restore) -> None:
        """Returns when every member is ready, and has restored its part of rank 0's `state`.

        That is empty unless the run resumes. Training starts at once.
        """
        if state:
            restore({}, within(f"{COLLECTORS}/0", state))

    def gather(self, snapshot: Callable[[], State]) -> State:
        """Rank 0 asks, between updates, for each member's snapshot under its rank."""
        return nest("0", snapshot())

    def stand_by(self, snapshot: Callable[[], State]) -> None:
        """The other ranks say how they would answer."""

    def leave(self) -> None:
        """The other ranks wait until rank 0 needs no more of them."""

    def begin_update(self) -> bool:
        """Whether the budget has room for another."""
        return self.env_steps + self._samples <= self._budget

    def update_statistics(self, normalizer: Normalizer, rows: Array) -> None:
        normalizer.observe(rows)
        normalizer.absorb()

    def end_update(self, rollout: Rollout, dropped_steps: int) -> None:
        count_rollout(self.tally, rollout, self.version)
        self.version += 1
        self.dropped_steps = self._dropped_before + dropped_steps
