"""Everything that is learned, and one update of it."""

from typing import Any

import numpy as np

from rlexp.arrays import Array, State, allocate, load_into, nest, within
from rlexp.collect.policy import Policy
from rlexp.collect.rollout import Rollout, rollout_fields
from rlexp.compiled import interpreted, settled
from rlexp.config.plan import BatchPlan
from rlexp.config.resolve import with_values
from rlexp.config.schema import Algo, Config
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
        if team.version == 0:
            policy.network.initialize(config, spaces)
        self.policy, self.optimizer = team.adopt(policy, _optimizer(algo, policy.network))
        network = self.policy.network
        self._rewards = reward_source(config, spaces, self.policy, team)
        self.targets = Targets(config, spaces, self.policy, self._rewards, team)

        self._anchor, self._old = Anchor.of(algo, spaces, plan.minibatch_size), network
        if self._anchor.previous_step or self._anchor.ewma:
            self._old = build_network(config, spaces, policy.normalizer)
            self._old.weights[:] = network.weights
        self._coefficients = Coefficients.of(algo)
        self._epochs = Epochs.of(algo, plan, team.tally)
        self._network = team.differentiator(network)
        self._descend = settled(descend) if is_compiled(self._network) else interpreted(descend)

        self._noise = GradientNoise(plan.steps_per_update, plan.num_envs)
        self._noise_period = _noise_period(config, plan) if team.rank == 0 else 0
        self._own_updates, self._lr = team.updates, algo.lr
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
            self.optimizer.observe_policy(batch, key)
        if algo.lr_schedule == "linear":
            self._lr = algo.lr * (1.0 - team.spent)

        networks = self._network, self.optimizer, self._old, self._anchor
        kl = self._descend(*networks, self._epochs, batch, self._coefficients, self._lr, key)

        if algo.kl_penalty_target:
            self._adapt_penalty(kl / algo.kl_penalty_target)
        # Only now, so that the update saw observations just as the policy that acted did.
        if self.policy.normalizer.affine.size:
            team.update_statistics(self.policy.normalizer, batch.inputs.obs[: len(batch.action)])
        self.mid_update = False

    def take_metrics(self) -> dict[str, float]:
        """Of the updates since the last call."""
        metrics = take_means(self._team.tally, self._config.env.info_keys) | self._news
        self._news = {}
        if self._config.algo.objective != "clip":
            del metrics["policy/clip_fraction"]
        fit = explained_variance(self.targets.value, self.targets.target)
        metrics |= {"value/explained_variance": fit, "optim/lr": self._lr}
        return metrics | self._rewards.metrics()

    def state(self) -> State:
        """All that learning changes, under names that both engines share."""
        news = {name: np.array(value) for name, value in self._news.items()}
        kl_coef = {"learner/kl_coef": np.array(self._coefficients.kl)}
        return self._arrays() | kl_coef | nest("news", news)

    def restore(self, state: State) -> None:
        load_into(self._arrays(), state)
        self._own_updates = self._team.updates
        self._coefficients = self._coefficients._replace(kl=state["learner/kl_coef"].item())
        self._news = {name: array.item() for name, array in within("news", state).items()}

    def _arrays(self) -> State:
        named = self.policy.network.named
        old = {} if self._old is self.policy.network else named(self._old.weights)
        own = {
            "advantage_moments": self.targets.advantage_normalizer.moments,
            "gradient_noise": self._noise.smoothed,
            "tally": self._team.tally,
        }
        return (
            policy_state(self.policy)
            | nest("optimizer", self.optimizer.state(named))
            | nest("rewards", self._rewards.state())
            | nest("old_policy", old)
            | nest("learner", own)
        )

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


def policy_state(policy: Policy) -> State:
    network, normalizer = policy
    return nest("weights", network.named(network.weights)) | {
        "obs_normalizer/moments": normalizer.moments,
        "obs_normalizer/affine": normalizer.affine,
    }


def rehearse(config: Config, spaces: Spaces) -> None:
    """Run a throwaway update, so that nothing is compiled or loaded once the clock runs."""
    plan = BatchPlan(num_envs=1, steps_per_update=2, num_minibatches=2, epochs=1, updates=2)
    team = Team(config, version=1, plan=plan)  # Past the first version, weights are not drawn.
    # The discriminator has no kernels of its own, and its demonstrations are slow to read.
    config = with_values(config, {"algo.reward": "env", "diagnostics.every": 1})
    learner = Learner(config, spaces, team)
    rollout = Rollout(**allocate(rollout_fields(config, spaces, 2, 1)))
    learner.update(learner.targets(rollout), rollout)
    team.end_update(rollout, dropped_steps=0)
    learner.take_metrics()
    move_tally(blank_tally(), blank_tally())
