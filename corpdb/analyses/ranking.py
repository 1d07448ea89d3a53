"""The last step of every list: put the rows in order and keep the top."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from corpdb.arrays import Ints, tally
from corpdb.resources import trim_heaps

SORTED_ROWS = 200_000
SAMPLED = 20
"""Words sampled for each part of `SORTED_ROWS`."""


def _ranks(values: NDArray[Any]) -> Ints:
    """Each value's place among the distinct ones. NaN comes last."""
    if values.dtype.kind == "i":
        return np.searchsorted(tally(values.copy())[0], values)  # In a third of the memory.
    return np.unique(values, return_inverse=True)[1]


def _by_spelling(words: pl.Series, rows: Ints) -> Ints:
    """Some rows in the order of their words. Sorting text takes 100 bytes a row, so many rows are
    first parted at sampled words.
    """
    parts = [rows]
    if len(rows) > SORTED_ROWS:
        sample = words.gather(rows[:: SORTED_ROWS // SAMPLED]).sort()
        edges = sample.gather_every(SAMPLED)
        part = edges.search_sorted(words).to_numpy().take(rows)
        parts = [rows[part == number] for number in range(len(edges) + 1)]
    return np.concatenate([some[words.gather(some).arg_sort().to_numpy()] for some in parts])


def _order(words: pl.Series, spelling: Any, keys: Sequence[NDArray[Any]]) -> Ints:
    rows, rank = len(words), _ranks(keys[0])
    for key in keys[1:]:
        rank *= rows
        rank += _ranks(key)
    if (
        spelling is None
        or rows ** len(keys) * (int(np.asarray(spelling).max(initial=0)) + 1) >= 2**63
    ):
        rank = _ranks(rank) if len(keys) > 1 else rank
        tied = _by_spelling(words, np.flatnonzero((np.bincount(rank) > 1).take(rank)))
        spelling = np.zeros(rows, np.int32)
        spelling[tied] = np.arange(len(tied), dtype=np.int32)
        del tied
    places = np.asarray(spelling)
    rank *= int(places.max(initial=0)) + 1
    rank += places
    return np.argsort(rank)


def ranked(columns: dict[str, Any], keys: Sequence[NDArray[Any]], top: int) -> pl.DataFrame:
    """A table of arrays and series in order of one or two ascending keys, with ties by `word` and then as
    they stand, cut to `top` rows unless that is 0. A column `alphabetical`, if there is one, gives
    the order of the words, and is dropped. It empties `columns`, so that they are not held twice.
    """
    order = _order(columns["word"], columns.pop("alphabetical", None), keys)[: top or None]
    if len(order) > SORTED_ROWS:
        trim_heaps()
    index = pl.Series(order.astype(np.uint32))

    def ordered(name: str) -> pl.Series:
        values = columns.pop(name)
        if isinstance(values, pl.Series):
            return values.gather(index).alias(name)
        return pl.Series(name, values.take(order))

    return pl.DataFrame(list(map(ordered, list(columns))))
