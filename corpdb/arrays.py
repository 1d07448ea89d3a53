"""Array types, and the few array idioms that several layers need."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.signedinteger[Any]]
Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]


def offsets(lengths: Ints) -> Ints:
    """Boundaries of consecutive runs with these lengths, from 0 to their sum."""
    bounds = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=bounds[1:])
    return bounds


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """Concatenate `arange(start, start + length)` for every pair."""
    bounds = offsets(lengths)
    found = np.repeat(starts - bounds[:-1], lengths)
    found += np.arange(bounds[-1], dtype=np.int32 if bounds[-1] < 2**31 else np.int64)
    return found


def run_starts(values: Ints) -> Ints:
    """Where each run of equal values begins."""
    first = np.ones(len(values), np.bool_)
    np.not_equal(values[1:], values[:-1], out=first[1:])
    return np.flatnonzero(first)


def tally(keys: Ints) -> tuple[Ints, Ints]:
    """The distinct keys in order, and how often each occurs. Sorts `keys` in place."""
    keys.sort()
    first = run_starts(keys)
    counts = np.full(len(first), len(keys))
    counts[:-1] = first[1:]
    counts -= first
    return keys.take(first), counts


def sum_by(groups: Ints, values: Ints, length: int) -> Ints:
    """Sum whole numbers per group. Exact while a sum stays below 2**53."""
    return np.bincount(groups, values, length).astype(np.int64)


def cuts(bounds: Ints, size: int) -> list[tuple[int, int]]:
    """Split the runs between `bounds` into ranges of runs that hold about `size` items each."""
    inner = np.searchsorted(bounds, np.arange(bounds[0] + size, bounds[-1], size))
    edges = sorted({0, *inner.tolist(), len(bounds) - 1})
    return [(edges[i], edges[i + 1]) for i in range(len(edges) - 1)]
