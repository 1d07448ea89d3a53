"""A count table's cells, kept in a temporary file and put in order a batch at a time."""

from collections.abc import Iterable, Iterator

import numpy as np

from corpdb.arrays import Ints, cuts, offsets
from corpdb.spool import Spool, Stored

BATCH_ROWS = 1_000_000
HELD_BYTES = 8_000_000
"""A table of up to this size needs no file."""

Rows = dict[str, Ints]
"""Columns of whole numbers from 0 up."""


class Cells:
    """Rows with a `feature`, a `text` and any other columns."""

    def __init__(self, parts: Iterable[Rows]) -> None:
        self._spool = Spool(HELD_BYTES)
        self._batches: list[dict[str, Stored]] = []
        held: list[Rows] = []
        waiting = 0
        for part in parts:
            held.append({name: _narrow(column) for name, column in part.items()})
            waiting += len(part["text"])
            if waiting >= BATCH_ROWS:
                self._write(held)
                held, waiting = [], 0
        if waiting:
            self._write(held)

    def _write(self, parts: list[Rows]) -> None:
        columns = ((name, np.concatenate([part[name] for part in parts])) for name in parts[0])
        self._batches.append({name: self._spool.put(column) for name, column in columns})

    def read(self, *names: str) -> Iterator[Rows]:
        """Batches of these columns, or else of all, with the rows in the order in which they came."""
        for batch in self._batches:
            yield {name: batch[name][:].astype(np.int64) for name in names or batch}

    def by_feature(self, numbers: Ints, *names: str) -> Iterator[Rows]:
        """Batches that each hold all the rows of some features, which `numbers` renumbers.

        The batches are in the order of those numbers. In each, the rows keep their order.
        """
        totals = np.zeros(len(numbers), np.int64)
        for rows in self.read("feature"):
            totals += np.bincount(rows["feature"], minlength=len(totals))
        order = np.argsort(numbers)
        shares = cuts(offsets(totals[order]), BATCH_ROWS)
        share_of = np.zeros(len(numbers), np.min_scalar_type(len(shares)))
        for share, (first, last) in enumerate(shares):
            share_of[order[first:last]] = share
        # The copy has the same batches, each in the order of the shares: a share is a slice of each.
        bounds: list[list[int]] = []

        def grouped(batch: dict[str, Stored]) -> Rows:
            feature = batch["feature"][:]
            share = share_of.take(feature)
            rows = np.argsort(share, kind="stable")
            bounds.append(offsets(np.bincount(share, minlength=len(shares))).tolist())
            columns = {"feature": numbers.take(feature), **{n: batch[n][:] for n in names}}
            return {name: column.take(rows) for name, column in columns.items()}

        copy = list(zip(Cells(map(grouped, self._batches))._batches, bounds, strict=True))
        for share in range(len(shares) if copy else 0):
            yield {
                name: np.concatenate(
                    [batch[name][at[share] : at[share + 1]] for batch, at in copy], dtype=np.int64
                )
                for name in ("feature", *names)
            }


def _narrow(column: Ints) -> Ints:
    """A column in the smallest type that holds it."""
    return column.astype(np.min_scalar_type(-1 - int(column.max(initial=0))))
