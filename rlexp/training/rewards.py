"""Where the reward that is learned from comes from."""

from typing import Protocol

import numpy as np

from rlexp.arrays import Array
from rlexp.collect.policy import NORMALIZED_LIMIT, Policy
from rlexp.collect.rollout import Rollout
from rlexp.compiled import jit
from rlexp.config.schema import Config, Env
from rlexp.envs.spaces import Spaces
from rlexp.learn.normalizer import Normalizer
from rlexp.learn.objective import Batch
from rlexp.training.teams.team import Team


class RewardSource(Protocol):
    def fill(self, reward: Array, rollout: Rollout, batch: Batch) -> None:
        """Learn from the rollout, then write its [T, N] rewards. The batch has obs and actions."""

    def metrics(self) -> dict[str, float]: ...

    def state(self) -> dict[str, Array]: ...


def reward_source(config: Config, spaces: Spaces, policy: Policy, team: Team) -> RewardSource:
    if config.algo.reward == "discriminator":
        from rlexp.training.discriminator import Discriminator  # It imports torch.

        return Discriminator(config, spaces, policy.normalizer)
    return EnvReward(config.env, team)


class EnvReward:
    """The env's own, or its sign, or divided by the standard deviation of the discounted return."""

    def __init__(self, config: Env, team: Team) -> None:
        self._normalize, self._clip, self._team = config.normalize_reward, config.clip_reward, team
        self._returns = team.common("reward", Normalizer.fresh(1))

    def fill(self, reward: Array, rollout: Rollout, batch: Batch) -> None:
        if self._normalize:
            self._team.update_statistics(self._returns, rollout.discounted_return.reshape(-1, 1))
            _scale(rollout.reward, self._returns.affine, reward)
        else:
            reward[:] = np.sign(rollout.reward) if self._clip else rollout.reward

    def metrics(self) -> dict[str, float]:
        return {}

    def state(self) -> dict[str, Array]:
        return {"moments": self._returns.moments, "affine": self._returns.affine}


@jit
def _scale(reward: Array, affine: Array, out: Array) -> None:
    for t in range(reward.shape[0]):
        for n in range(reward.shape[1]):
            out[t, n] = min(max(reward[t, n] * affine[1, 0], -NORMALIZED_LIMIT), NORMALIZED_LIMIT)
