"""Stretches of a buffer of text, numbered by their content without making a string of each."""

from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from corpdb.arrays import Ints, offsets


class Buffer:
    """Strings end to end as UTF-8. Cut it only beside ASCII characters."""

    def __init__(self, strings: pl.Series | list[str]) -> None:
        if isinstance(strings, list):
            encoded = [string.encode() for string in strings]
            bounds = offsets(np.array(list(map(len, encoded)), np.int64))
            self._data = pa.py_buffer(b"".join(encoded))
        else:
            array = strings.fill_null("").rechunk().to_arrow(compat_level=pl.CompatLevel.oldest())
            bounds = np.frombuffer(array.buffers()[1], np.int64, len(array) + 1)
            self._data = array.buffers()[2]
        self.bounds: Ints = bounds
        """Where each string starts, and the last one ends."""
        self.bytes: NDArray[np.uint8] = np.frombuffer(self._data, np.uint8, bounds[-1])

    def _array(self, starts: Ints, stops: Ints | None) -> Any:
        cuts = (
            starts
            if stops is None
            else np.append(np.column_stack([starts, stops]), self.bounds[-1])
        )
        buffers = [None, pa.py_buffer(cuts.astype(np.int64, copy=False)), self._data]
        array = pa.Array.from_buffers(pa.large_string(), len(cuts) - 1, buffers)
        return array if stops is None else array.take(_wrapped(np.arange(0, len(array), 2)))

    def strings(self, starts: Ints, stops: Ints) -> pl.Series:
        """The text of each stretch. They are in order and do not overlap."""
        return pl.Series(self._array(starts, stops))

    def distinct(self, starts: Ints, stops: Ints | None = None) -> tuple[pl.Series, Ints]:
        """The distinct texts of the stretches, and each one's place among them.

        Without `stops`, each stretch runs up to the next start, and the last start only ends one.
        """
        return _encoded(self._array(starts, stops))


def distinct_numbers(numbers: Ints) -> tuple[Ints, Ints]:
    """The distinct numbers in order of appearance, and each one's place among them."""
    values, codes = _encoded(_wrapped(numbers))
    return values.to_numpy(), codes


def _wrapped(numbers: Ints) -> Any:
    """`pa.array` would import pandas."""
    data = pa.py_buffer(np.ascontiguousarray(numbers, np.int64))
    return pa.Array.from_buffers(pa.int64(), len(numbers), [None, data])


def _encoded(array: Any) -> tuple[pl.Series, Ints]:
    found = array.dictionary_encode()
    return pl.Series(found.dictionary), pl.Series(found.indices).to_numpy()
