"""From a rollout to a batch to learn from, by the learner's own critic and normalisers."""

import math

import numpy as np

from rlexp.arrays import Array, zeros
from rlexp.collect.policy import Policy
from rlexp.collect.rollout import Rollout
from rlexp.compiled import jit, settled
from rlexp.config.schema import Config
from rlexp.engines.network import POLICY, VALUE
from rlexp.envs.spaces import Spaces
from rlexp.learn.distribution import row_size, score
from rlexp.learn.normalizer import Normalizer
from rlexp.learn.objective import Batch, Inputs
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
        self._algo, self._rewards, self._team = algo, rewards, team
        self._predict = settled(policy.network.predict)
        self._anchor = Anchor.of(algo, spaces, minibatch_size=0)
        self.advantage_normalizer = Normalizer.fresh(1, epsilon=1e-16)
        # Rows for every step, and for the state after the last.
        samples, copies = plan.samples_per_update, plan.num_envs
        self._all_rows, self._place = np.arange(samples + copies), np.zeros(0, np.int64)
        self._outputs, self._final_outputs = (
            zeros(rows, row_size(spaces)) for rows in (samples + copies, samples)
        )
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
        behaviour, rows = rollout.log_prob.reshape(samples), len(self._all_rows)
        if algo.sequence_length:
            self._place = _places(rollout, algo.sequence_length)
        obs, memory = rollout.obs, rollout.memory
        batch = Batch(
            Inputs(obs.reshape(rows, -1), memory.reshape(rows, memory.shape[2]), self._place),
            rollout.action.reshape(samples, -1),
            behaviour,
            self._old_log_prob if rebased else behaviour,
            self._weight,
            self._advantage.reshape(samples),
            self.target.reshape(samples),
        )

        outputs, wanted = self._outputs, VALUE + POLICY * (corrected or rebased)
        self._predict(batch.inputs, self._all_rows, outputs, wanted)
        if 1 in rollout.truncated.tobytes():
            self._value_final_obs(rollout)
        _spread_values(
            outputs, self._final_outputs, rollout.truncated, self.value, self._next_value
        )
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

    def _value_final_obs(self, rollout: Rollout) -> None:
        obs, memory = rollout.final_obs[rollout.truncated], rollout.final_memory[rollout.truncated]
        rows = self._rows[: len(obs)]
        self._predict(Inputs(obs, memory, 2 * rows), rows, self._final_outputs, VALUE)

    def _normalize_advantages(self, span: float) -> None:
        """By a moving average over about `span` updates; a span of 1 is this batch alone."""
        normalizer, column = self.advantage_normalizer, self._advantage.reshape(-1, 1)
        normalizer.moments[0, 0] *= 1 - 2 / (span + 1)
        self._team.update_statistics(normalizer, column)
        if normalizer.moments[0, 0] > 1:
            normalizer.normalize(column, column)


def _places(rollout: Rollout, sequence_length: int) -> Array:
    """See `Inputs.place`. A sequence ends with its episode, and at each multiple of its length."""
    begins = np.ones(rollout.obs.shape[:2], bool)
    begins[1:] = rollout.terminated | rollout.truncated
    begins[::sequence_length] = True
    return (1 + begins.T).cumsum().reshape(begins.T.shape).T.ravel()


@jit
def _spread_values(
    outputs: Array, final_outputs: Array, truncated: Array, value: Array, next_value: Array
) -> None:
    steps, copies = truncated.shape
    final = 0
    for t in range(steps):
        for n in range(copies):
            value[t, n] = outputs[t * copies + n, 0]
            next_value[t, n] = outputs[(t + 1) * copies + n, 0]
            if truncated[t, n]:
                next_value[t, n] = final_outputs[final, 0]
                final += 1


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
