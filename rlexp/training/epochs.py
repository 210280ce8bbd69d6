"""The gradient steps of one update."""

import math
from typing import NamedTuple

import numpy as np
from numba import int64

from rlexp.arrays import Array
from rlexp.compiled import jit
from rlexp.config.plan import BatchPlan
from rlexp.config.schema import Algo
from rlexp.engines.network import POLICY, Network
from rlexp.engines.optimizer import Optimizer
from rlexp.learn.objective import KL, Batch, Coefficients
from rlexp.noise import fold, uniform
from rlexp.training.anchor import Anchor, follow, rebase
from rlexp.training.tally import NORMS, SAMPLES, STEPS, blank_tally, move_tally


class Epochs(NamedTuple):
    passes: int
    minibatches: int  # They differ in size by one at most.
    target_kl: float
    copies: int
    sequence_length: int
    sequences: Array  # What is shuffled. For a length of 1 this is `order` itself.
    order: Array
    measures: Array  # A tally for one minibatch.
    tally: Array

    @classmethod
    def of(cls, algo: Algo, plan: BatchPlan, tally: Array) -> Epochs:
        length, order = algo.sequence_length or 1, np.arange(plan.samples_per_update)
        count = -(-plan.steps_per_update // length) * plan.num_envs
        sequences = plan.num_envs, length, np.arange(count) if length > 1 else order
        limit = algo.target_kl or math.inf
        return cls(
            plan.epochs, plan.num_minibatches, limit, *sequences, order, blank_tally(), tally
        )


@jit
def descend(
    network: Network,
    optimizer: Optimizer,
    old: Network,
    anchor: Anchor,
    epochs: Epochs,
    batch: Batch,
    coefficients: Coefficients,
    lr: float,
    key: int,
) -> float:
    """Returns the mean KL from the old policy during the last epoch."""
    order, measures, parts = epochs.order, epochs.measures, epochs.minibatches
    for epoch in range(epochs.passes):
        if parts > 1:
            shuffle(epochs.sequences, key, epoch)
            if epochs.sequence_length > 1:
                _spell_out(epochs.sequences, epochs.sequence_length, epochs.copies, order)
        epoch_kl = 0.0
        for part in range(parts):
            rows = order[len(order) * part // parts : len(order) * (part + 1) // parts]
            if anchor.previous_step or anchor.ewma:
                old.predict(batch.inputs, rows, anchor.outputs, int64(POLICY))
                rebase(anchor, anchor.outputs, batch, rows)

            measures[SAMPLES] = len(rows)
            network.differentiate(batch, rows, coefficients, measures)
            kl = measures[KL] / measures[SAMPLES]
            epoch_kl += kl / parts
            move_tally(measures, epochs.tally)
            if kl > epochs.target_kl:
                return kl

            if anchor.previous_step:
                follow(old.weights, network.weights, 0.0, int64(1))
            epochs.tally[NORMS] += optimizer.step(lr)
            epochs.tally[STEPS] += 1
            if anchor.ewma:
                follow(old.weights, network.weights, anchor.decay, optimizer.steps[0] + 1)
    return epoch_kl


@jit
def shuffle(order: Array, key: int, epoch: int) -> None:
    """Fill with a uniformly random permutation, whatever was there (inside-out Fisher-Yates)."""
    key = fold(key, epoch)
    for i in range(len(order)):
        j = int(uniform(key, i) * (i + 1))
        order[i] = order[j]
        order[j] = i


@jit
def _spell_out(sequences: Array, length: int, copies: int, order: Array) -> None:
    """List the rows of each sequence in turn. Rows and sequences are both numbered time-major."""
    count = 0
    for sequence in sequences:
        first = sequence // copies * length * copies + sequence % copies
        for row in range(first, min(first + length * copies, len(order)), copies):
            order[count] = row
            count += 1
