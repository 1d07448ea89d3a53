"""The one loop that NumPy cannot do fast, compiled on first use."""

from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from corpdb.arrays import Ints


def _weighted_sums(
    bounds: Ints, columns: Ints, hits: Ints, weights: NDArray[np.uint8], out: NDArray[Any]
) -> None:
    """Add a sparse table times a table of weights (texts by resamples) to `out`."""
    for row in range(len(bounds) - 1):
        sums, cell, stop = out[row], bounds[row], bounds[row + 1]
        # Four cells at a time, so that the sums are loaded and stored a quarter as often.
        while cell + 4 <= stop:
            a, b, c, d = hits[cell], hits[cell + 1], hits[cell + 2], hits[cell + 3]
            w, x = weights[columns[cell]], weights[columns[cell + 1]]
            y, z = weights[columns[cell + 2]], weights[columns[cell + 3]]
            for i in range(len(sums)):
                sums[i] += a * w[i] + b * x[i] + c * y[i] + d * z[i]
            cell += 4
        for rest in range(cell, stop):
            a, w = hits[rest], weights[columns[rest]]
            for i in range(len(sums)):
                sums[i] += a * w[i]


weighted_sums = numba.njit(nogil=True, cache=True)(_weighted_sums)
