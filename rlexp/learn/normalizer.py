"""Running means and variances. They change only when told to, once per update."""

import math
from typing import NamedTuple

import numpy as np

from rlexp.arrays import Array
from rlexp.compiled import inlined, jit


@inlined
def normalize_row(affine: Array, limit: float, row: Array, out: Array) -> None:
    most = np.float32(limit)
    for j in range(affine.shape[1]):
        scaled = (row[j] - affine[0, j]) * affine[1, j]
        out[j] = most if scaled > most else -most if scaled < -most else scaled


class Normalizer(NamedTuple):
    """Of the first D columns of rows. It neither reads nor writes the rest."""

    moments: Array  # [3, D] float64: count, mean and variance of all that was absorbed
    affine: Array  # [2, D] float32: the shift and scale that follow from them
    sums: Array  # [3, D] float64: count, Σ(x - mean) and Σ(x - mean)² not yet absorbed
    limit: float
    epsilon: float  # Added to the variance.

    @classmethod
    def fresh(cls, size: int, limit: float = math.inf, epsilon: float = 1e-8) -> Normalizer:
        """One that changes nothing within the limit, until it first absorbs."""
        affine = np.stack([np.zeros(size, np.float32), np.ones(size, np.float32)])
        return cls(np.zeros((3, size)), affine, np.zeros((3, size)), limit, epsilon)

    @jit
    def normalize(self, rows: Array, out: Array) -> None:
        for i in range(rows.shape[0]):
            normalize_row(self.affine, self.limit, rows[i], out[i])

    @jit
    def observe(self, rows: Array) -> None:
        for i in range(rows.shape[0]):
            for j in range(self.moments.shape[1]):
                deviation = rows[i, j] - self.moments[1, j]
                self.sums[0, j] += 1.0
                self.sums[1, j] += deviation
                self.sums[2, j] += deviation * deviation

    @jit
    def absorb(self) -> None:
        """Merge what was observed into the moments, and start to normalise by them."""
        for j in range(self.moments.shape[1]):
            count = self.moments[0, j] + self.sums[0, j]
            shift = self.sums[1, j] / count
            squares = self.moments[0, j] * self.moments[2, j] + self.sums[2, j]
            self.moments[0, j] = count
            self.moments[1, j] += shift
            self.moments[2, j] = max(squares / count - shift * shift, 0.0)
            self.affine[0, j] = self.moments[1, j]
            self.affine[1, j] = 1.0 / math.sqrt(self.moments[2, j] + self.epsilon)
            self.sums[0, j] = self.sums[1, j] = self.sums[2, j] = 0.0
