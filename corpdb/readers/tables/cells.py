"""A count table's cells, kept in a temporary file and put in order a batch at a time."""

import tempfile
import weakref
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import IO, Any

import numpy as np

from corpdb.arrays import Ints, cuts, offsets
from corpdb.errors import DataError

BATCH_ROWS = 1_000_000
HELD_BYTES = 8_000_000
"""A table of up to this size needs no file."""

Rows = dict[str, Ints]
"""Columns of whole numbers from 0 up."""


class Cells:
    """Rows with a `feature`, a `text` and any other columns. The file has no name to leave."""

    def __init__(self, parts: Iterable[Rows]) -> None:
        self._file = tempfile.SpooledTemporaryFile(HELD_BYTES)  # noqa: SIM115
        weakref.finalize(self, _discard, self._file)
        self._batches: list[tuple[int, dict[str, tuple[int, np.dtype[Any]]]]] = []
        """For each batch, its length, and the place and type of each column."""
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
        places = {}
        try:
            for name in parts[0]:
                column = np.concatenate([part[name] for part in parts])
                places[name] = self._file.tell(), column.dtype
                self._file.write(column.data)
            self._file.flush()
        except OSError as error:
            raise DataError(
                f"The counts cannot be sorted here: {error.strerror}. Set TMPDIR to a folder "
                "with room for them.",
                tempfile.gettempdir(),
            ) from None
        self._batches.append((len(column), places))

    def _read(self, batch: int, name: str, start: int = 0, stop: int | None = None) -> Ints:
        length, places = self._batches[batch]
        place, kind = places[name]
        self._file.seek(place + start * kind.itemsize)
        rows = (length if stop is None else stop) - start
        return np.frombuffer(self._file.read(rows * kind.itemsize), kind)

    def read(self, *names: str) -> Iterator[Rows]:
        """Batches of these columns, with the rows in the order in which they came."""
        for batch in range(len(self._batches)):
            yield {name: self._read(batch, name).astype(np.int64) for name in names}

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

        def grouped(batch: int) -> Rows:
            feature = self._read(batch, "feature")
            share = share_of.take(feature)
            rows = np.argsort(share, kind="stable")
            bounds.append(offsets(np.bincount(share, minlength=len(shares))).tolist())
            columns = {name: self._read(batch, name) for name in names}
            return {
                n: c.take(rows) for n, c in {"feature": numbers.take(feature), **columns}.items()
            }

        copy = Cells(map(grouped, range(len(self._batches))))
        for share in range(len(shares) if bounds else 0):
            yield {
                name: np.concatenate(
                    [
                        copy._read(i, name, *ends[share : share + 2])
                        for i, ends in enumerate(bounds)
                    ],
                    dtype=np.int64,
                )
                for name in ("feature", *names)
            }


def _narrow(column: Ints) -> Ints:
    """A column in the smallest type that holds it."""
    return column.astype(np.min_scalar_type(-1 - int(column.max(initial=0))))


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # Closing tries again to write what a full disk refused.
        file.close()
