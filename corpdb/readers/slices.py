"""Stretches of a buffer of text, numbered by their content without making a string of each."""

from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from corpdb.arrays import Ints, offsets

_HEAP = pa.system_memory_pool()
"""NumPy's heap. Arrow's own would hold 70 MB more."""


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

    def _array(self, cuts: Ints, present: bytes | None = None) -> Any:
        """The text between each cut and the next. Bits can say which of those are not null."""
        mask = None if present is None else pa.py_buffer(present)
        buffers = [mask, pa.py_buffer(cuts.astype(np.int64, copy=False)), self._data]
        return pa.Array.from_buffers(pa.large_string(), len(cuts) - 1, buffers)

    def _stretches(self, starts: Ints, stops: Ints) -> Any:
        """Each stretch, and after it a null for the gap up to the next."""
        cuts = np.empty(2 * len(starts) + 1, np.int64)
        cuts[:-1:2], cuts[1::2], cuts[-1] = starts, stops, self.bounds[-1]
        return self._array(cuts, bytes([0b01010101]) * (len(starts) // 4 + 1))

    def strings(self, starts: Ints, stops: Ints) -> pl.Series:
        """The text of each stretch. They are in order and do not overlap."""
        return pl.Series(pc.drop_null(self._stretches(starts, stops), memory_pool=_HEAP))

    def distinct(self, starts: Ints, stops: Ints | None = None) -> tuple[pl.Series, Ints]:
        """The distinct texts of the stretches, and each one's place among them.

        Without `stops`, each stretch runs up to the next start, and the last start only ends one.
        """
        if stops is None:
            return _encoded(self._array(starts))
        values, codes = _encoded(self._stretches(starts, stops))
        return values, codes[::2]


def distinct_strings(strings: pl.Series) -> tuple[pl.Series, Ints]:
    """The distinct strings of a series without nulls, and each item's place among them."""
    return _encoded(strings.rechunk().to_arrow(compat_level=pl.CompatLevel.oldest()))


def distinct_numbers(numbers: Ints) -> tuple[Ints, Ints]:
    """The distinct numbers in order of appearance, and each one's place among them."""
    values, codes = _encoded(_wrapped(numbers))
    return values.to_numpy(), codes


def expand(items: Ints, sizes: Ints, codes: Ints) -> tuple[Ints, Ints]:
    """Replace each code by its items, where code i has the next `sizes[i]` of `items`.

    Returns the result, and for each of `codes` (and the end) the place at which it starts there.
    """
    bounds = _wrapped(offsets(sizes).astype(np.int32))
    lists = pa.ListArray.from_arrays(bounds, _wrapped(items.astype(np.int32, copy=False)))
    lists = pc.take(lists, _wrapped(codes), memory_pool=_HEAP)
    return _unwrapped(lists.values), _unwrapped(lists.offsets)


def _wrapped(numbers: Ints) -> Any:
    """`pa.array` would import pandas."""
    data = pa.py_buffer(np.ascontiguousarray(numbers))
    return pa.Array.from_buffers(pa.from_numpy_dtype(numbers.dtype), len(numbers), [None, data])


def _unwrapped(array: Any) -> Ints:
    """An int32 array's numbers, with anything in the place of a null."""
    return np.frombuffer(array.buffers()[1] or b"", np.int32, len(array), 4 * array.offset)


def _encoded(array: Any) -> tuple[pl.Series, Ints]:
    found = pc.dictionary_encode(array, memory_pool=_HEAP)
    return pl.Series(found.dictionary), _unwrapped(found.indices)
