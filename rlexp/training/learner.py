"""Everything that is learned, and one update of it."""

import numpy as np

from rlexp.arrays import Array, allocate
from rlexp.collect.policy import Policy, normalizes_obs
from rlexp.collect.rollout import Rollout, rollout_fields
from rlexp.compiled import interpreted
from rlexp.config.plan import BatchPlan
from rlexp.config.schema import Config
from rlexp.engines.mlp import initial_weights
from rlexp.engines.network import is_compiled
from rlexp.engines.optimizer import Optimizer
from rlexp.envs.spaces import Spaces
from rlexp.learn.objective import MEASURES, Batch, Coefficients
from rlexp.seeds import derive
from rlexp.training.epochs import descend
from rlexp.training.targets import Targets, explained_variance


class Learner:
    def __init__(self, config: Config, plan: BatchPlan, spaces: Spaces) -> None:
        self._config, self._plan = config, plan
        self.policy = Policy.blank(config, spaces)
        network = self.policy.network
        first = initial_weights(config.network, spaces, derive(config.seed, "weights"))
        for name, view in network.named(network.weights).items():
            view[...] = first[name]
        self.optimizer = Optimizer.of(config.algo, network.weights, network.gradient)
        self.targets = Targets(config, plan, spaces, self.policy)
        self.updates = 0
        self.mid_update = False  # Stays set if an update fails part of the way through.
        self._normalizes_obs = normalizes_obs(config, spaces)
        self._coefficients = Coefficients.of(config.algo)
        self._descend = descend if is_compiled(network) else interpreted(descend)
        self._order = np.arange(plan.samples_per_update)
        self._lr = config.algo.lr
        self._measures = np.zeros(len(MEASURES))
        self._norms = 0.0
        self._reported_steps = 0

    @property
    def gradient_steps(self) -> int:
        return int(self.optimizer.steps[0])

    def update(self, batch: Batch, rollout: Rollout) -> None:
        config, plan = self._config, self._plan
        self.mid_update = True
        if config.algo.lr_schedule == "linear":
            self._lr = config.algo.lr * (1.0 - self.updates / plan.updates)
        key = derive(config.seed, "minibatches", self.updates)
        schedule = plan.epochs, plan.num_minibatches, self._lr, key
        network, normalizer = self.policy
        self._norms += self._descend(
            network,
            self.optimizer,
            batch,
            self._coefficients,
            schedule,
            self._order,
            self._measures,
        )
        # Only now, so that the update saw observations just as the policy that acted did.
        if self._normalizes_obs:
            normalizer.observe(rollout.obs[:-1].reshape(plan.samples_per_update, -1))
            normalizer.absorb()
        self.updates += 1
        self.mid_update = False

    def take_metrics(self) -> dict[str, float]:
        """Means over the gradient steps since the last call."""
        steps = self.gradient_steps - self._reported_steps
        samples = steps * self._plan.samples_per_update / self._plan.num_minibatches
        metrics = dict(zip(MEASURES, (self._measures / samples).tolist(), strict=True))
        if self._config.algo.objective != "clip":
            del metrics["policy/clip_fraction"]
        metrics["value/explained_variance"] = explained_variance(
            self.targets.value, self.targets.target
        )
        metrics["optim/lr"] = self._lr
        metrics["optim/grad_norm"] = self._norms / steps
        self._measures.fill(0.0)
        self._norms, self._reported_steps = 0.0, self.gradient_steps
        return metrics

    def state(self) -> dict[str, Array]:
        """Live views of all that learning changes, under names that both engines share."""
        optimizer, named = self.optimizer, self.policy.network.named
        state = policy_state(self.policy)
        for group, flat in (("mean", optimizer.mean), ("mean_square", optimizer.mean_square)):
            state |= {f"optimizer/{group}/{name}": view for name, view in named(flat).items()}
        state["optimizer/steps"] = optimizer.steps
        state["reward_normalizer/moments"] = self.targets.reward_normalizer.moments
        return state


def policy_state(policy: Policy) -> dict[str, Array]:
    network, normalizer = policy
    weights = {f"weights/{name}": view for name, view in network.named(network.weights).items()}
    return weights | {
        "obs_normalizer/moments": normalizer.moments,
        "obs_normalizer/affine": normalizer.affine,
    }


def rehearse(config: Config, spaces: Spaces) -> None:
    """Run a throwaway update, so that nothing is compiled or loaded once the clock runs."""
    plan = BatchPlan(num_envs=1, steps_per_update=2, num_minibatches=2, epochs=1, updates=1)
    learner = Learner(config, plan, spaces)
    rollout = Rollout(**allocate(rollout_fields(spaces, 2, 1)))
    learner.update(learner.targets(rollout), rollout)
    learner.take_metrics()
