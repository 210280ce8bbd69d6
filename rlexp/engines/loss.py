"""From a network's outputs to the loss's slopes in them, on a CPU, for either engine."""

import math
from typing import NamedTuple

from rlexp.arrays import Array, zeros
from rlexp.compiled import expose_methods, jit
from rlexp.engines import vector_maths  # noqa: F401
from rlexp.engines.simd import LANES, as_vectors, total
from rlexp.envs.spaces import Spaces
from rlexp.learn.distribution import chain, row_size, score
from rlexp.learn.objective import Batch, Coefficients, Terms, objective

_ACTION = 5  # The first row of `given` that holds the action.

expose_methods("find_slopes")


class Loss(NamedTuple):
    choices: Array
    lanes: Array  # [2, row size, LANES]: some outputs and their slopes, a sample in each lane.
    given: Array  # [·, LANES]: what the batch says of those samples.

    @classmethod
    def of(cls, spaces: Spaces) -> Loss:
        given = zeros(_ACTION + spaces.action_size, LANES)
        return cls(spaces.choices, zeros(2, row_size(spaces), LANES), given)

    @jit
    def find_slopes(
        self,
        batch: Batch,
        block: Array,
        coefficients: Coefficients,
        share: float,
        outputs: Array,
        slopes: Array,
        measures: Array,
    ) -> None:
        """For these rows of the batch, each of which has this share in the loss.

        A vector of samples at a time. Spare lanes repeat the last, and count for nothing.
        """
        rows, works, given = self.lanes[0], self.lanes[1], self.given
        row, work, sample = as_vectors(rows), as_vectors(works), as_vectors(given)
        for first in range(0, len(block), LANES):
            count = min(LANES, len(block) - first)
            for lane in range(LANES):
                at = block[first + min(lane, count - 1)]
                given[0, lane], given[1, lane] = lane < count, batch.old_log_prob[at]
                given[2, lane], given[3, lane] = batch.weight[at], batch.advantage[at]
                given[4, lane] = batch.target[at]
            for k in range(batch.action.shape[1]):
                for lane in range(LANES):
                    given[_ACTION + k, lane] = batch.action[block[first + min(lane, count - 1)], k]
            for k in range(len(rows)):
                for lane in range(LANES):
                    rows[k, lane] = outputs[first + min(lane, count - 1), k]

            counts, action, fixed = sample[0], sample[_ACTION:], (sample[2], sample[3], sample[4])
            log_prob, entropy = score(self.choices, row, action, work)
            log_ratio = log_prob - sample[1]
            terms = Terms(log_prob, log_ratio, math.exp(log_ratio), entropy, row[0], *fixed)
            by, measured = objective(terms, coefficients)
            shares = counts * share
            chain(self.choices, row, action, work, (shares * by.log_prob, shares * by.entropy))
            work[0] = shares * by.value

            for k in range(len(measured)):
                measures[k] += total(counts * measured[k])
            for k in range(len(works)):
                for lane in range(count):
                    slopes[first + lane, k] = works[k, lane]
