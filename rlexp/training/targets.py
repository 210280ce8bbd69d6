"""From a rollout to a batch to learn from, by the learner's own critic and normalisers."""

import math

import numpy as np

from rlexp.arrays import Array, zeros
from rlexp.collect.policy import Policy
from rlexp.collect.rollout import Rollout
from rlexp.compiled import jit
from rlexp.config.schema import Config
from rlexp.engines.network import POLICY, VALUE
from rlexp.envs.spaces import Spaces
from rlexp.learn.distribution import row_size, score
from rlexp.learn.normalizer import Normalizer
from rlexp.learn.objective import Batch
from rlexp.learn.returns import Trajectories, estimate_returns
from rlexp.training.anchor import Anchor, rebase
from rlexp.training.rewards import RewardSource
from rlexp.training.teams.team import Team


class Targets:
    """Owns the batch's arrays, which each call overwrites."""

    def __init__(
        self, config: Config, spaces: Spaces, policy: Policy, rewards: RewardSource, team: Team
    ) -> None:
        plan, algo = team.share, config.algo
        self._algo, self._policy, self._rewards, self._team = algo, policy, rewards, team
        self._anchor = Anchor.of(algo, spaces, minibatch_size=0)
        self.advantage_normalizer = Normalizer.fresh(1, epsilon=1e-16)
        # Rows for every step, for the state after the last, and for each final observation.
        samples = plan.samples_per_update
        self._inputs = zeros(2 * samples + plan.num_envs, spaces.obs_size)
        self._outputs = zeros(len(self._inputs), row_size(spaces))
        self._reward, self.value, self._next_value, self._ratio, self._advantage, self.target = (
            zeros(plan.steps_per_update, plan.num_envs) for _ in range(6)
        )
        self._ratio.fill(1.0)
        self._rows, self._old_log_prob = np.arange(samples), zeros(samples)
        # PPO's own ratio already weighs each sample, so nothing is corrected twice.
        weighs_by_ratio = algo.objective == "policy_gradient"
        self._weight = self._ratio.reshape(-1) if weighs_by_ratio else np.ones(samples, np.float32)

    def __call__(self, rollout: Rollout) -> Batch:
        algo, samples = self._algo, len(self._rows)
        corrected, rebased = algo.correction == "vtrace", algo.old_policy not in (None, "behaviour")
        behaviour = rollout.log_prob.reshape(samples)
        batch = Batch(
            self._inputs[:samples],
            rollout.action.reshape(samples, -1),
            behaviour,
            self._old_log_prob if rebased else behaviour,
            self._weight,
            self._advantage.reshape(samples),
            self.target.reshape(samples),
        )

        rows = _gather_obs(rollout.obs, rollout.final_obs, rollout.truncated, self._inputs)
        inputs, outputs = self._inputs[:rows], self._outputs[:rows]
        self._policy.normalizer.normalize(inputs, inputs)
        self._policy.network.predict(inputs, outputs, VALUE + POLICY * (corrected or rebased))
        _scatter_values(outputs, rollout.truncated, self.value, self._next_value)
        if corrected:
            _capped_ratios(self._anchor, outputs, batch, self._ratio.reshape(samples))
        if rebased:
            rebase(self._anchor, outputs, batch, self._rows)

        self._rewards.fill(self._reward, rollout, batch)
        ends = rollout.terminated, rollout.truncated
        steps = Trajectories(self._reward, self.value, self._next_value, *ends, self._ratio)
        estimate_returns(steps, algo.gamma, algo.gae_lambda, self._advantage, self.target)
        if algo.advantage_span:
            self._normalize_advantages(algo.advantage_span)
        return batch

    def _normalize_advantages(self, span: float) -> None:
        """By a moving average over about `span` updates; a span of 1 is this batch alone."""
        normalizer, column = self.advantage_normalizer, self._advantage.reshape(-1, 1)
        normalizer.moments[0, 0] *= 1 - 2 / (span + 1)
        self._team.update_statistics(normalizer, column)
        if normalizer.moments[0, 0] > 1:
            normalizer.normalize(column, column)


@jit
def _gather_obs(obs: Array, final_obs: Array, truncated: Array, rows: Array) -> int:
    """List every observation and then each truncated step's final one. Returns how many."""
    steps, copies, size = final_obs.shape
    count = (steps + 1) * copies
    for t in range(steps + 1):
        for n in range(copies):
            for j in range(size):
                rows[t * copies + n, j] = obs[t, n, j]
            if t < steps and truncated[t, n]:
                for j in range(size):
                    rows[count, j] = final_obs[t, n, j]
                count += 1
    return count


@jit
def _scatter_values(outputs: Array, truncated: Array, value: Array, next_value: Array) -> None:
    """The way back from `_gather_obs`."""
    steps, copies = truncated.shape
    final = (steps + 1) * copies
    for t in range(steps):
        for n in range(copies):
            value[t, n] = outputs[t * copies + n, 0]
            next_value[t, n] = outputs[final if truncated[t, n] else (t + 1) * copies + n, 0]
            final += truncated[t, n]


@jit
def _capped_ratios(anchor: Anchor, outputs: Array, batch: Batch, ratio: Array) -> None:
    for i in range(len(ratio)):
        log_prob = np.float32(score(anchor.choices, outputs[i], batch.action[i], anchor.work)[0])
        ratio[i] = math.exp(min(log_prob - batch.behaviour_log_prob[i], 0.0))


@jit
def explained_variance(value: Array, target: Array) -> float:
    """1 - Var(target - value) / Var(target); not finite if the targets are all the same."""
    errors = squared_errors = targets = squared_targets = 0.0
    for t in range(value.shape[0]):
        for n in range(value.shape[1]):
            error, shifted = float(target[t, n]) - value[t, n], float(target[t, n]) - target[0, 0]
            errors += error
            squared_errors += error * error
            targets += shifted
            squared_targets += shifted * shifted
    unexplained = squared_errors - errors * errors / value.size
    return 1.0 - unexplained / (squared_targets - targets * targets / value.size)
