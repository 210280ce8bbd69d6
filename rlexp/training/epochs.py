"""The gradient steps of one update."""

from typing import NamedTuple

from numba import int64

from rlexp.arrays import Array
from rlexp.compiled import jit
from rlexp.engines.network import POLICY, Network
from rlexp.engines.optimizer import Optimizer
from rlexp.learn.objective import KL, Batch, Coefficients
from rlexp.noise import fold, uniform
from rlexp.training.anchor import Anchor, follow, gather, rebase
from rlexp.training.tally import NORMS, SAMPLES, STEPS, move_tally


class Epochs(NamedTuple):
    passes: int
    minibatches: int  # They differ in size by one at most.
    target_kl: float
    order: Array
    measures: Array  # A tally for one minibatch.
    tally: Array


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
            shuffle(order, key, epoch)
        epoch_kl = 0.0
        for part in range(parts):
            rows = order[len(order) * part // parts : len(order) * (part + 1) // parts]
            if anchor.previous_step or anchor.ewma:
                gather(batch.obs, rows, anchor.inputs)
                old.predict(anchor.inputs[: len(rows)], anchor.outputs[: len(rows)], int64(POLICY))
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
