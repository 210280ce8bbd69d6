"""The central topology, a team of one. The others differ from it where they override it."""

from typing import Any

from rlexp.arrays import Array
from rlexp.collect.policy import Policy
from rlexp.collect.rollout import Rollout
from rlexp.config.plan import BatchPlan
from rlexp.engines.network import Network
from rlexp.errors import RunFailure
from rlexp.learn.normalizer import Normalizer
from rlexp.training.tally import blank_tally, count_rollout


class LostMember(RunFailure):
    """The symptom of another member's failure."""


class Team:
    """One member's view of it. Rank 0 is the process that keeps the record."""

    def __init__(self, plan: BatchPlan, rank: int = 0, size: int = 1) -> None:
        self.plan, self.rank, self.size = plan, rank, size
        self.share = plan.share(size)
        self.tally = blank_tally()  # Rank 0's covers the whole team.
        self.version = 0  # Of this member's weights.
        self.dropped_steps = 0
        self._samples, self._budget = plan.samples_per_update, plan.env_steps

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

    def assemble(self) -> None:
        """Returns when every member is ready. Training starts at once."""

    def begin_update(self) -> bool:
        """Whether the budget has room for another."""
        return self.env_steps + self._samples <= self._budget

    def update_statistics(self, normalizer: Normalizer, rows: Array) -> None:
        normalizer.observe(rows)
        normalizer.absorb()

    def end_update(self, rollout: Rollout, dropped_steps: int) -> None:
        count_rollout(self.tally, rollout, self.version)
        self.version += 1
        self.dropped_steps = dropped_steps
