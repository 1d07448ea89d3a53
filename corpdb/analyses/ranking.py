"""The last step of every list: put the rows in order and keep the top."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from corpdb.arrays import Ints


def _ranks(values: NDArray[Any]) -> Ints:
    """Each value's place among the distinct ones. NaN comes last."""
    return np.unique(values, return_inverse=True)[1]


def ranked(columns: Mapping[str, Any], keys: Sequence[NDArray[Any]], top: int) -> pl.DataFrame:
    """A table of arrays and series in order of one or two ascending keys, with ties by `word` and then as
    they stand, cut to `top` rows unless that is 0. A column `alphabetical`, if there is one, gives
    the order of the words, and is dropped.
    """
    columns = dict(columns)
    rows, rank = len(keys[0]), _ranks(keys[0])
    spelling, most = columns.pop("alphabetical", None), rows
    for key in keys[1:]:
        rank, most = rank * rows + _ranks(key), most * rows
    if spelling is None or most * (int(np.asarray(spelling).max(initial=0)) + 1) >= 2**63:
        rank = _ranks(rank) if len(keys) > 1 else rank
        tied, spelling = np.flatnonzero(np.bincount(rank).take(rank) > 1), np.zeros(rows, np.int64)
        spelling[tied[columns["word"].gather(tied).arg_sort().to_numpy()]] = np.arange(len(tied))
    places = np.asarray(spelling)
    order = np.argsort(rank * (places.max(initial=0) + 1) + places)[: top or None]
    index = pl.Series(order.astype(np.uint32))
    return pl.DataFrame(
        [
            values.gather(index).alias(name)
            if isinstance(values, pl.Series)
            else pl.Series(name, values.take(order))
            for name, values in columns.items()
        ]
    )
