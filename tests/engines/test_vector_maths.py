import math

import numba
import numpy as np

from rlexp.engines import vector_maths  # noqa: F401
from rlexp.engines.simd import LANES, as_vectors


def through(function, numbers):
    @numba.njit
    def apply(matrix):
        vectors = as_vectors(matrix)
        for i in range(len(vectors)):
            vectors[i] = function(vectors[i])

    matrix = np.repeat(np.float32(numbers), LANES).reshape(LANES, -1).T.copy()
    apply(matrix)
    return matrix.T.ravel()[::LANES]


def test_exp_is_right_to_rounding_and_keeps_its_extremes():
    numbers = np.random.default_rng(0).uniform(-87, 88, 20_000).astype(np.float32)
    found = through(math.exp, [*numbers, 0, -1e9, -np.inf, 1e9, np.nan])
    np.testing.assert_allclose(found[:-5], np.exp(np.float64(numbers)), rtol=2e-7)
    np.testing.assert_array_equal(found[-5:], [1, 0, 0, np.inf, np.nan])


def test_log_is_right_to_rounding():
    numbers = np.exp(np.random.default_rng(0).normal(0, 5, 20_000)).astype(np.float32)
    found = through(math.log, [*numbers, 1, np.nan])
    np.testing.assert_allclose(found[:-2], np.log(np.float64(numbers)), rtol=3e-7)
    np.testing.assert_array_equal(found[-2:], [0, np.nan])
