"""Lijffijt and Säily's p²: the smallest p-value that resampling reaches with probability 1 - p."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from corpdb.arrays import Floats, Ints
from corpdb.errors import UsageError


def from_evidence(evidence: Floats, p_value: Callable[[Floats], Floats]) -> Floats:
    """p² for each row of resampled statistics, which it sorts in place.

    With the n p-values in falling order, i is the first place where p(i) < i/n, and
    p² = min(p(i - 1), i/n). A search finds i, so only a few p-values per row are computed.
    """
    evidence.sort(axis=1)
    rows, n = np.arange(len(evidence))[:, None], evidence.shape[1]

    def p_at(i: Ints) -> Floats:
        return np.where(i > 0, p_value(evidence[rows, i - 1]), np.inf)

    # The places that pass come first: count those among every `step`th, then among the next few.
    step = math.isqrt(n) + 1
    passed = np.zeros((len(evidence), 1), np.int64)
    for ahead in (np.arange(step, n + step, step), np.arange(1, step)):
        places = np.minimum(passed + ahead, n)
        passed = np.where(p_at(places) >= places / n, places, passed).max(axis=1, keepdims=True)
    return np.asarray(np.minimum(p_at(passed), (passed + 1) / n)[:, 0])


def p_squared(p_values: ArrayLike) -> float | Floats:
    """p² from the p-values of one test on many resamples, or from a row of them per test.

    It is never below one over the number of resamples.

    >>> p_squared([0.179, 0.155, 0.152, 0.104, 0.096, 0.086, 0.078, 0.075] + [0.001] * 92)
    0.078
    """
    p = np.asarray(p_values, np.float64)
    if p.ndim not in (1, 2) or not p.shape[-1] or not ((p >= 0) & (p <= 1)).all():
        raise UsageError(
            "p_squared takes a list of p-values from 0 to 1, or a row of them per test."
        )
    found = from_evidence(-np.atleast_2d(p), np.negative)
    return float(found[0]) if p.ndim == 1 else found
