"""p-values adjusted for the number of tests."""

from typing import Literal

import numpy as np

from corpdb.arrays import Floats

Adjustment = Literal["bh", "holm", "none"]


def adjusted(p: Floats, method: Adjustment) -> Floats:
    """Benjamini and Hochberg's false discovery rate, or Holm's family-wise rate. NaN is no test."""
    if method == "none":
        return p
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    tests, rank = len(order), np.arange(1, len(order) + 1)
    if method == "bh":
        values = np.minimum.accumulate((p[order] * tests / rank)[::-1])[::-1]
    else:
        values = np.maximum.accumulate(p[order] * (tests + 1 - rank))
    found = np.full(len(p), np.nan)
    found[order] = np.minimum(values, 1)
    return found
