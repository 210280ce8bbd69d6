"""A3C: every member applies its own gradients to weights in shared memory, with no lock.

The optimiser's statistics are shared in the same way. A lock guards only what must add up: the
count of rollouts, the tally and the normalisers.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from rlexp.arrays import Array, State
from rlexp.collect.policy import Policy
from rlexp.collect.rollout import Rollout, totals_size
from rlexp.config.schema import Config
from rlexp.envs.snapshot import lost
from rlexp.envs.spaces import Spaces
from rlexp.learn.normalizer import Normalizer
from rlexp.processes.shared import SharedArrays
from rlexp.training.tally import blank_tally, count_rollout, move_tally
from rlexp.training.teams.team import Restore, Team

_OPTIMIZER_FIELDS = ("weights", "mean", "mean_square", "steps")
_CLAIMED, _APPLIED = range(2)


def common_memory(config: Config, spaces: Spaces) -> SharedArrays:
    policy = Policy.blank(config, spaces)
    flat = policy.network.weights.shape, np.float32
    return SharedArrays(
        {
            "weights": flat,
            "mean": flat,
            "mean_square": flat,
            "steps": ((1,), np.int64),
            "obs": (policy.normalizer.moments.shape, np.float64),
            "reward": ((3, 1), np.float64),
            "tally": (blank_tally(totals_size(config)).shape, np.float64),
            "rollouts": ((2,), np.int64),
        }
    )


class HogwildTeam(Team):
    """A version counts gradient steps here, and `size` of them make an update."""

    def __init__(
        self,
        config: Config,
        place: tuple[int, int],
        version: int,
        memory: SharedArrays,
        meet: Callable[[], Any],
        heed_others: Callable[[bool], None] = lambda until_done: None,
    ) -> None:
        super().__init__(config, place, version)
        live = config.algo.act_with == "shared"
        self._memory, self._live, self._meet, self._heed_others = memory, live, meet, heed_others
        self._rollouts = memory["rollouts"].data
        self._samples = self.share.samples_per_update
        self._claim = version + self.rank  # The number of the rollout that this member is making.
        self._all_claims = self.plan.updates * self.size

    @property
    def updates(self) -> int:
        return self.version // self.size

    @property
    def gradient_steps(self) -> int:
        return self.version  # The optimiser's own count has no lock, and may miss a few.

    def adopt(self, policy: Policy, optimizer: Any) -> tuple[Policy, Any]:
        network, memory = policy.network, self._memory
        if self.rank == 0:
            memory["weights"][:] = network.weights
            self._rollouts[_CLAIMED], self._rollouts[_APPLIED] = (
                self.version + self.size,
                self.version,
            )
        network = network.over(memory["weights"]) if self._live else network
        self._policy = Policy(network, self.common("obs", policy.normalizer))
        return self._policy, optimizer._replace(**{key: memory[key] for key in _OPTIMIZER_FIELDS})

    def common(self, name: str, normalizer: Normalizer) -> Normalizer:
        # Shift and scale stay private, so they hold still for a whole rollout.
        return normalizer._replace(moments=self._memory[name])

    def assemble(self, state: State, restore: Restore) -> None:
        weights = self._policy.network.weights
        if self.version:
            restore({}, {})
        if self.rank == 0:
            self._memory["weights"][:] = weights
        self._meet()
        if self.version:
            with self._memory:
                self._refresh_normalizer()
            self._refresh_weights()

    def gather(self, snapshot: Callable[[], State]) -> State:
        return lost("A3C's workers never stop at the same moment")

    def begin_update(self) -> bool:
        return self._claim < self._all_claims

    def update_statistics(self, normalizer: Normalizer, rows: Array) -> None:
        with self._memory:
            super().update_statistics(normalizer, rows)

    def end_update(self, rollout: Rollout, dropped_steps: int) -> None:
        rollouts = self._rollouts
        with self._memory:
            count_rollout(self.tally, rollout, rollouts[_APPLIED])
            self._claim = rollouts[_CLAIMED]
            rollouts[_CLAIMED] += 1
            rollouts[_APPLIED] += 1
            self._catch_up()
        last = not self.begin_update()
        self._heed_others(last)
        if last:
            with self._memory:
                self._catch_up()
                self._refresh_normalizer()
        self._refresh_weights()

    def _refresh_normalizer(self) -> None:
        """Take in what the others added last."""
        if self._memory["obs"][0].any():
            self._policy.normalizer.absorb()

    def _refresh_weights(self) -> None:
        if not self._live:
            self._policy.network.weights[:] = self._memory["weights"]

    def _catch_up(self) -> None:
        self.version = self._rollouts[_APPLIED]
        if self.rank:
            move_tally(self.tally, self._memory["tally"])
        else:
            move_tally(self._memory["tally"], self.tally)
