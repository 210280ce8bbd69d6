"""From a rollout to a batch to learn from, by the learner's own critic and normalisers."""

import math

import numpy as np

from rlexp.arrays import Array, zeros
from rlexp.collect.policy import NORMALIZED_LIMIT, Policy
from rlexp.collect.rollout import Rollout
from rlexp.compiled import jit
from rlexp.config.plan import BatchPlan
from rlexp.config.schema import Config
from rlexp.engines.network import POLICY, VALUE
from rlexp.envs.spaces import Spaces
from rlexp.learn.distribution import row_size, score
from rlexp.learn.normalizer import Normalizer
from rlexp.learn.objective import Batch
from rlexp.learn.returns import Trajectories, estimate_returns


class Targets:
    """Owns the batch's arrays, which each call overwrites."""

    def __init__(self, config: Config, plan: BatchPlan, spaces: Spaces, policy: Policy) -> None:
        self._algo, self._policy, self._choices = config.algo, policy, spaces.action_choices
        self._scales_rewards = config.env.normalize_reward
        self.reward_normalizer = Normalizer.fresh(1)
        # Rows for every step, for the state after the last, and for each final observation.
        most_rows = 2 * plan.samples_per_update + plan.num_envs
        self._inputs = zeros(most_rows, spaces.obs_size)
        self._outputs = zeros(most_rows, row_size(spaces))
        self._work = zeros(row_size(spaces))
        self._reward, self.value, self._next_value, self._ratio, self._advantage, self.target = (
            zeros(plan.steps_per_update, plan.num_envs) for _ in range(6)
        )
        self._ratio.fill(1.0)
        self._ones = np.ones(plan.samples_per_update, np.float32)

    def __call__(self, rollout: Rollout) -> Batch:
        algo, samples = self._algo, len(self._ones)
        corrected = algo.correction == "vtrace"
        action, log_prob = rollout.action.reshape(samples, -1), rollout.log_prob.reshape(samples)
        ratio, advantage = self._ratio.reshape(samples), self._advantage.reshape(samples)

        rows = _gather_obs(rollout.obs, rollout.final_obs, rollout.truncated, self._inputs)
        inputs = self._inputs[:rows]
        self._policy.normalizer.normalize(inputs, inputs)
        self._policy.network.predict(inputs, self._outputs[:rows], VALUE + POLICY * corrected)
        _scatter_values(self._outputs, rollout.truncated, self.value, self._next_value)
        if corrected:
            _capped_ratios(self._choices, self._outputs, action, log_prob, self._work, ratio)

        self._scale_rewards(rollout)
        ends = rollout.terminated, rollout.truncated
        steps = Trajectories(self._reward, self.value, self._next_value, *ends, self._ratio)
        estimate_returns(steps, algo.gamma, algo.gae_lambda, self._advantage, self.target)
        if algo.normalize_advantages and samples > 1:
            _standardize(advantage)
        # PPO's own ratio already weighs each sample, so nothing is corrected twice.
        weight = ratio if algo.objective == "policy_gradient" else self._ones
        target = self.target.reshape(samples)
        return Batch(inputs[:samples], action, log_prob, weight, advantage, target)

    def _scale_rewards(self, rollout: Rollout) -> None:
        if not self._scales_rewards:
            self._reward[:] = rollout.reward
            return
        self.reward_normalizer.observe(rollout.discounted_return.reshape(-1, 1))
        self.reward_normalizer.absorb()
        _scale(rollout.reward, float(self.reward_normalizer.affine[1, 0]), self._reward)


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
def _capped_ratios(
    choices: int, outputs: Array, action: Array, behaviour: Array, work: Array, ratio: Array
) -> None:
    for i in range(len(ratio)):
        log_prob = np.float32(score(choices, outputs[i], action[i], work)[0])
        ratio[i] = math.exp(min(log_prob - behaviour[i], 0.0))


@jit
def _scale(reward: Array, scale: float, out: Array) -> None:
    for t in range(reward.shape[0]):
        for n in range(reward.shape[1]):
            out[t, n] = min(max(reward[t, n] * scale, -NORMALIZED_LIMIT), NORMALIZED_LIMIT)


@jit
def _standardize(values: Array) -> None:
    mean = variance = 0.0
    for value in values:
        mean += value / len(values)
    for value in values:
        variance += (value - mean) ** 2 / len(values)
    for i in range(len(values)):
        values[i] = (values[i] - mean) / (math.sqrt(variance) + 1e-8)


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
