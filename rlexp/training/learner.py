"""Everything that is learned, and one update of it."""

import math
from typing import Any

import numpy as np

from rlexp.arrays import Array, allocate
from rlexp.collect.policy import Policy, normalizes_obs
from rlexp.collect.rollout import Rollout, rollout_fields
from rlexp.compiled import interpreted
from rlexp.config.plan import BatchPlan
from rlexp.config.resolve import with_values
from rlexp.config.schema import Algo, Config
from rlexp.engines.mlp import initial_weights
from rlexp.engines.network import build_network, is_compiled
from rlexp.engines.optimizer import Optimizer
from rlexp.envs.spaces import Spaces
from rlexp.learn.gradient_noise import GradientNoise, affordable_period
from rlexp.learn.objective import Batch, Coefficients
from rlexp.seeds import derive
from rlexp.training.anchor import Anchor
from rlexp.training.epochs import Epochs, descend
from rlexp.training.rewards import reward_source
from rlexp.training.tally import blank_tally, move_tally, take_means
from rlexp.training.targets import Targets, explained_variance
from rlexp.training.teams.team import Team

_KL_COEF_RANGE = 1e-4, 1e4


class Learner:
    def __init__(self, config: Config, spaces: Spaces, team: Team) -> None:
        algo, plan = config.algo, team.share
        self._config, self._team = config, team
        policy = Policy.blank(config, spaces)
        first = initial_weights(config.network, spaces, derive(config.seed, "weights"))
        for name, view in policy.network.named(policy.network.weights).items():
            view[...] = first[name]
        self.policy, self.optimizer = team.adopt(policy, _optimizer(algo, policy.network))
        network = self.policy.network
        self._rewards = reward_source(config, spaces, self.policy, team)
        self.targets = Targets(config, spaces, self.policy, self._rewards, team)

        self._anchor, self._old = Anchor.of(algo, spaces, plan.minibatch_size), network
        if self._anchor.previous_step or self._anchor.ewma:
            self._old = build_network(config.engine, config.network, spaces)
            self._old.weights[:] = network.weights
        self._coefficients = Coefficients.of(algo)
        order, limit = np.arange(plan.samples_per_update), algo.target_kl or math.inf
        tallies = blank_tally(), team.tally
        self._epochs = Epochs(plan.epochs, plan.num_minibatches, limit, order, *tallies)
        self._network = team.differentiator(network)
        self._descend = descend if is_compiled(self._network) else interpreted(descend)

        self._noise = GradientNoise(plan.steps_per_update, plan.num_envs)
        self._noise_period = _noise_period(config, plan) if team.rank == 0 else 0
        self._normalizes_obs = normalizes_obs(config, spaces)
        self._own_updates, self._lr = 0, algo.lr
        self._news: dict[str, float] = {}
        self.mid_update = False  # Stays set if an update fails part of the way through.

    def update(self, batch: Batch, rollout: Rollout) -> None:
        algo, team = self._config.algo, self._team
        self.mid_update = True
        key = derive(self._config.seed, "update", team.rank, self._own_updates)
        self._own_updates += 1
        if self._noise_period and self._own_updates % self._noise_period == 0:
            self._measure_noise(batch, key)
        if algo.optimizer == "kfac":
            self.optimizer.observe_policy(batch.obs, key)
        if algo.lr_schedule == "linear":
            self._lr = algo.lr * (1.0 - team.spent)

        networks = self._network, self.optimizer, self._old, self._anchor
        kl = self._descend(*networks, self._epochs, batch, self._coefficients, self._lr, key)

        if algo.kl_penalty_target:
            self._adapt_penalty(kl / algo.kl_penalty_target)
        # Only now, so that the update saw observations just as the policy that acted did.
        if self._normalizes_obs:
            obs = rollout.obs[:-1].reshape(batch.obs.shape)
            team.update_statistics(self.policy.normalizer, obs)
        self.mid_update = False

    def take_metrics(self) -> dict[str, float]:
        """Of the updates since the last call."""
        metrics, self._news = take_means(self._team.tally) | self._news, {}
        if self._config.algo.objective != "clip":
            del metrics["policy/clip_fraction"]
        fit = explained_variance(self.targets.value, self.targets.target)
        metrics |= {"value/explained_variance": fit, "optim/lr": self._lr}
        return metrics | self._rewards.metrics()

    def state(self) -> dict[str, Array]:
        """All that learning changes, under names that both engines share."""
        named = self.policy.network.named
        groups = {
            "optimizer": self.optimizer.state(named),
            "rewards": self._rewards.state(),
            "old_policy": {} if self._old is self.policy.network else named(self._old.weights),
            "learner": {
                "kl_coef": np.array([self._coefficients.kl]),
                "advantage_moments": self.targets.advantage_normalizer.moments,
                "gradient_noise": self._noise.smoothed,
            },
        }
        return policy_state(self.policy) | {
            f"{group}/{name}": array for group, own in groups.items() for name, array in own.items()
        }

    def _adapt_penalty(self, kl_over_target: float) -> None:
        """As in Schulman et al. 2017, within bounds from which it can come back."""
        self._news["policy/kl_coef"] = coefficient = self._coefficients.kl
        coefficient *= 2.0 if kl_over_target > 1.5 else 0.5 if kl_over_target < 1 / 1.5 else 1.0
        coefficient = min(max(coefficient, _KL_COEF_RANGE[0]), _KL_COEF_RANGE[1])
        self._coefficients = self._coefficients._replace(kl=coefficient)

    def _measure_noise(self, batch: Batch, key: int) -> None:
        network, ignored = self.policy.network, blank_tally()

        def mean_gradient(rows: Array) -> Array:
            network.differentiate(batch, rows, self._coefficients, ignored)
            return network.gradient

        self._noise.measure(mean_gradient, key)
        self._news |= self._noise.metrics(self._team.plan.samples_per_update)


def _optimizer(algo: Algo, network: Any) -> Any:
    if algo.optimizer == "kfac":
        from rlexp.engines.torch.kfac import Kfac

        return Kfac(algo, network)
    return Optimizer.of(algo, network.weights, network.gradient)


def _noise_period(config: Config, plan: BatchPlan) -> int:
    every = config.diagnostics.every
    if plan.samples_per_update < 2:
        return 0
    if isinstance(every, int):
        return every
    return min(affordable_period(plan.samples_per_update, plan.epochs), plan.updates)


def policy_state(policy: Policy) -> dict[str, Array]:
    network, normalizer = policy
    weights = {f"weights/{name}": view for name, view in network.named(network.weights).items()}
    return weights | {
        "obs_normalizer/moments": normalizer.moments,
        "obs_normalizer/affine": normalizer.affine,
    }


def rehearse(config: Config, spaces: Spaces) -> None:
    """Run a throwaway update, so that nothing is compiled or loaded once the clock runs."""
    team = Team(BatchPlan(num_envs=1, steps_per_update=2, num_minibatches=2, epochs=1, updates=1))
    # The discriminator has no kernels of its own, and its demonstrations are slow to read.
    config = with_values(config, {"algo.reward": "env", "diagnostics.every": 1})
    learner = Learner(config, spaces, team)
    rollout = Rollout(**allocate(rollout_fields(spaces, 2, 1)))
    learner.update(learner.targets(rollout), rollout)
    team.end_update(rollout, dropped_steps=0)
    learner.take_metrics()
    move_tally(blank_tally(), blank_tally())
