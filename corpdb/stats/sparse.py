"""Counts of many features in many texts, with the zeros left out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from corpdb.arrays import Bools, Ints, cuts, offsets, ranges, run_starts

N = TypeVar("N", bound=np.number[Any])

BATCH_CELLS = 200_000
"""Small enough for a batch's arrays to stay in the processor's cache."""


@dataclass(frozen=True)
class Sparse:
    """A row per feature and a column per text. Row i is `bounds[i]` to `bounds[i + 1]`."""

    bounds: Ints
    columns: Ints
    hits: Ints
    width: int

    @classmethod
    def from_cells(cls, rows: Ints, columns: Ints, hits: Ints, shape: tuple[int, int]) -> "Sparse":
        """Gather cells in any order, adding up those at the same place."""
        keys = rows.astype(np.int64) << 32 | columns
        order = np.argsort(keys, kind="stable")
        keys = keys[order]
        first = run_starts(keys)
        sums = np.add.reduceat(hits[order], first, dtype=np.int64)
        keys = keys[first]
        bounds = np.searchsorted(keys, np.arange(shape[0] + 1) << 32)
        return cls(bounds, keys.astype(np.int32), sums, shape[1])

    @classmethod
    def from_dense(cls, table: Ints) -> "Sparse":
        """Take the non-zero cells of a table of features by texts."""
        rows, columns = np.nonzero(table)
        bounds = np.searchsorted(rows, np.arange(len(table) + 1))
        return cls(bounds, columns, table[rows, columns], table.shape[1])

    @classmethod
    def stack(cls, parts: Sequence["Sparse"], width: int) -> "Sparse":
        """Put the rows of several tables below each other."""
        none = np.zeros(0, np.int32)
        return cls(
            offsets(np.concatenate([none, *(part.lengths for part in parts)])),
            np.concatenate([none, *(part.columns for part in parts)]),
            np.concatenate([none, *(part.hits for part in parts)]),
            width,
        )

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @property
    def nbytes(self) -> int:
        """The memory that it holds."""
        return self.bounds.nbytes + self.columns.nbytes + self.hits.nbytes

    @cached_property
    def lengths(self) -> Ints:
        """How many texts have each feature."""
        return np.diff(self.bounds)

    @cached_property
    def totals(self) -> Ints:
        """Each feature's hits."""
        return self.row_sums(self.hits).astype(np.int64)

    def rows(self) -> Ints:
        """The row of each cell."""
        return self.spread(np.arange(len(self)))

    def spread(self, values: NDArray[N]) -> NDArray[N]:
        """Give each cell the value of its row."""
        return np.repeat(values, self.lengths)

    def row_sums(self, values: NDArray[Any]) -> NDArray[Any]:
        """Add up a value per cell within each row."""
        sums = np.zeros(len(self), np.result_type(values, np.int64))
        filled = self.lengths > 0
        sums[filled] = np.add.reduceat(values, self.bounds[:-1][filled], dtype=sums.dtype)
        return sums

    def take(self, rows: Ints) -> "Sparse":
        """These rows, in this order."""
        if len(rows) and (np.diff(rows) == 1).all():
            return self._between(rows[0], rows[-1] + 1)
        lengths = self.lengths[rows]
        cells = ranges(self.bounds[rows], lengths)
        return Sparse(offsets(lengths), self.columns[cells], self.hits[cells], self.width)

    def batches(self) -> Iterator[tuple[slice, "Sparse"]]:
        """Runs of rows with about `BATCH_CELLS` cells, each after its place in this table."""
        for first, last in cuts(self.bounds, BATCH_CELLS):
            yield slice(first, last), self._between(first, last)

    def _between(self, first: int, last: int) -> "Sparse":
        if last - first == len(self):
            return self
        bounds = self.bounds[first : last + 1]
        cells = slice(bounds[0], bounds[-1])
        return Sparse(bounds - bounds[0], self.columns[cells], self.hits[cells], self.width)

    def keep(self, cells: Bools) -> "Sparse":
        """Only these cells."""
        kept = np.flatnonzero(cells)
        bounds = np.searchsorted(kept, self.bounds)
        return Sparse(bounds, self.columns.take(kept), self.hits.take(kept), self.width)

    def summed(self) -> "Sparse":
        """With each row's cells in order, and those of one column added up."""
        return Sparse.from_cells(self.rows(), self.columns, self.hits, (len(self), self.width))

    def split(self, groups: Ints) -> tuple[Ints, Ints, "Sparse"]:
        """Cut each row into one per group of columns in which it has hits.

        Returns each new row's old row and group, and the new rows.
        """
        if not groups.any():
            return np.arange(len(self)), np.zeros(len(self), np.int64), self
        keys = self.spread(np.arange(len(self)) << 32) | groups.take(self.columns)
        order = np.argsort(keys, kind="stable")
        keys = keys.take(order)
        first = run_starts(keys)
        bounds = np.append(first, len(keys))
        cut = Sparse(bounds, self.columns.take(order), self.hits.take(order), self.width)
        return keys[first] >> 32, keys[first] & 0xFFFFFFFF, cut

    def dense(self) -> Ints:
        """The whole table, zeros included."""
        table = np.zeros((len(self), self.width), np.int64)
        table[self.rows(), self.columns] = self.hits
        return table


class Merge:
    """Sends each column to a new one, or to -1 to drop it. Counts that meet are added."""

    def __init__(self, targets: Ints, width: int | None = None) -> None:
        self.targets = targets.astype(np.int32)
        self.width = int(targets.max(initial=-1)) + 1 if width is None else width
        self._kept = targets >= 0
        self._drops = not self._kept.all()
        self.adds = np.bincount(targets[self._kept]).max(initial=0) > 1
        self.changes_nothing = np.array_equal(targets, np.arange(self.width))

    @classmethod
    def picking(cls, columns: Bools) -> "Merge":
        """Keep these columns, renumbered in order."""
        return cls(np.where(columns, np.cumsum(columns) - 1, -1))

    def __call__(self, counts: Sparse) -> Sparse:
        if self.changes_nothing:
            return counts
        if self._drops:
            counts = counts.keep(self._kept.take(counts.columns))
        moved = Sparse(counts.bounds, self.targets.take(counts.columns), counts.hits, self.width)
        return moved.summed() if self.adds else moved

    def sums(self, values: Ints) -> Ints:
        """The same for one dense row, such as the sizes."""
        sums = np.zeros(self.width, np.int64)
        np.add.at(sums, self.targets[self._kept], values[self._kept])
        return sums
