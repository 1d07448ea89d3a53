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
        sums = out[row]
        for cell in range(bounds[row], bounds[row + 1]):
            count, drawn = hits[cell], weights[columns[cell]]
            for resample in range(len(sums)):
                sums[resample] += count * drawn[resample]


weighted_sums = numba.njit(nogil=True, cache=True)(_weighted_sums)
