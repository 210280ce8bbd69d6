"""The gradient steps of one update."""

from rlexp.arrays import Array
from rlexp.compiled import jit
from rlexp.engines.network import Network
from rlexp.engines.optimizer import Optimizer
from rlexp.learn.objective import Batch, Coefficients
from rlexp.noise import fold, uniform


@jit
def descend(
    network: Network,
    optimizer: Optimizer,
    batch: Batch,
    coefficients: Coefficients,
    schedule: tuple[int, int, float, int],
    order: Array,
    measures: Array,
) -> float:
    """Returns the sum of the gradients' norms. Minibatches differ in size by one at most."""
    epochs, minibatches, lr, key = schedule
    norms, size = 0.0, len(order)
    for epoch in range(epochs):
        if minibatches > 1:
            shuffle(order, key, epoch)
        for part in range(minibatches):
            rows = order[size * part // minibatches : size * (part + 1) // minibatches]
            network.differentiate(batch, rows, coefficients, measures)
            norms += optimizer.step(lr)
    return norms


@jit
def shuffle(order: Array, key: int, epoch: int) -> None:
    """Fill with a uniformly random permutation, whatever was there (inside-out Fisher-Yates)."""
    key = fold(key, epoch)
    for i in range(len(order)):
        j = int(uniform(key, i) * (i + 1))
        order[i] = order[j]
        order[j] = i
