"""Counts that are made block by block, set aside, and then read item by item."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from corpdb.arrays import Ints, cuts, offsets, ranges, run_starts, tally
from corpdb.resources import Resources
from corpdb.spool import Spool, Stored
from corpdb.stats.sparse import Sparse

BYTES_PER_CELL = 300
"""A thread's budget for each cell that it reads back, of which sorting takes up to a third."""
MIXER = np.uint32(0x9E3779B1)


def spool_for(resources: Resources) -> Spool:
    """Where one analysis sets its counts aside."""
    return Spool(resources.spare // 12)


class Piece(NamedTuple):
    """One block's hits, as cells of a code and a row."""

    codes: Stored
    """In order, each once."""
    totals: Stored
    bounds: Stored
    """Where each code's cells begin, and the last one's end."""
    rows: Stored
    hits: Stored

    @classmethod
    def of(cls, codes: Ints, rows: Ints, sizes: Ints, spool: Spool) -> "Piece":
        """Count codes that come in runs of `sizes`, each in one of `rows`, or in -1 to be left out."""
        # Rows are numbered within the block, so that a key mostly fits 32 bits and sorts faster.
        high = int(rows.max(initial=0))
        low = int(rows[rows >= 0].min(initial=high))
        bits = (high - low).bit_length()
        kind: type[np.signedinteger[Any]] = (
            np.int32 if int(codes.max(initial=0)) + 1 << bits < 2**31 else np.int64
        )
        keys = codes.astype(kind, copy=False) << bits
        keys |= np.repeat((rows - low).astype(kind), sizes)
        keys, hits = tally(keys[np.repeat(rows >= 0, sizes)] if rows.min(initial=0) < 0 else keys)
        codes = keys >> bits
        first = run_starts(codes)
        arrays = (
            codes.take(first),
            np.add.reduceat(hits, first),
            np.append(first, len(keys)),
            (keys & (1 << bits) - 1) + low,
            hits,
        )
        return cls(*(spool.put(array.astype(np.int32, copy=False)) for array in arrays))


def totals(pieces: Sequence[Piece], codes: int) -> Ints:
    """The hits of each code below `codes`."""
    found = np.zeros(codes, np.int64)
    for piece in pieces:
        np.add.at(found, piece.codes[:], piece.totals[:].astype(np.int64))
    return found


class Items(NamedTuple):
    """Some codes in order, and for every code its place among them, or their number if it has none."""

    codes: Ints
    places: Ints

    @classmethod
    def among(cls, codes: Ints, lexicon: int) -> "Items":
        """Number some of the codes below `lexicon`."""
        places = np.full(lexicon, len(codes), np.int32)
        places[codes] = np.arange(len(codes))
        return cls(codes, places)


class Tallies:
    """The counts of some items in `width` rows. If a text is `sliced`, pieces can share a row."""

    def __init__(self, pieces: Sequence[Piece], items: Items, width: int, sliced: bool) -> None:
        self._pieces, self._items, self._width, self.sliced = pieces, items, width, sliced
        hits, cells = np.zeros((2, len(items.codes) + 1), np.int64)
        for piece in pieces:
            index, bounds = items.places.take(piece.codes[:]), piece.bounds[:]
            np.add.at(hits, index, piece.totals[:].astype(np.int64))
            np.add.at(cells, index, (bounds[1:] - bounds[:-1]).astype(np.int64))
        self.totals, self.cells = hits[:-1], cells[:-1]

    def between(self, first: int, last: int) -> Sparse:
        """The counts of the items from `first` to `last - 1`."""
        bounds = offsets(self.cells[first:last])
        columns, hits = np.empty((2, bounds[-1]), np.int32)
        filled = bounds[:-1].copy()
        for piece in self._pieces if bounds[-1] else ():
            codes, ends = piece.codes[:], self._items.codes[[first, last - 1]] + [0, 1]
            a, b = np.searchsorted(codes, ends.astype(np.int32))
            index, edges = self._items.places.take(codes[a:b]) - first, piece.bounds[a : b + 1]
            wanted, cells = np.flatnonzero(index < len(filled)), slice(edges[0], edges[-1])
            index, starts, lengths = index[wanted], edges[wanted] - edges[0], np.diff(edges)[wanted]
            source = ranges(starts, lengths)
            target = source + np.repeat(filled[index] - starts, lengths)
            columns[target] = piece.rows[cells].take(source)
            hits[target] = piece.hits[cells].take(source)
            filled[index] += lengths
        found = Sparse(bounds, columns, hits, self._width)
        return found.summed() if self.sliced else found

    def pages(self, resources: Resources) -> Iterator[tuple[Ints, Sparse]]:
        """All the items' codes and counts, in order."""
        for first, last in cuts(offsets(self.cells), resources.portion(BYTES_PER_CELL)):
            yield self._items.codes[first:last], self.between(first, last)


def _distinct(columns: Sequence[Ints]) -> tuple[list[Ints], Ints]:
    """The distinct rows of a table in order, and how often each occurs.

    A row is packed into one number, which sorts many times faster. Where the next column would not
    fit, the numbers so far give way to their ranks.
    """
    keys, used = np.zeros(len(columns[0]), np.int64), 0
    steps = []
    for column in columns:
        high, ranked = int(column.max(initial=0)), None
        low = int(column.min(initial=high))
        bits = (high - low).bit_length()
        if used + bits > 63:
            ranked, keys = np.unique(keys, return_inverse=True)
            used = len(ranked).bit_length()
        keys <<= bits
        keys |= column - low
        used += bits
        steps.append((low, bits, ranked))
    keys, counts = tally(keys)
    found: list[Ints] = []
    for low, bits, ranked in reversed(steps):
        found.insert(0, (keys & (1 << bits) - 1).astype(np.int32) + low)
        keys >>= bits
        keys = keys if ranked is None else ranked.take(keys)
    return found, counts


class Sequences:
    """The counts of n-grams, dealt into shares that each hold the whole of their n-grams."""

    def __init__(self, n: int, tokens: int, resources: Resources) -> None:
        self._resources, self._spool = resources, spool_for(resources)
        self._cells = resources.portion(BYTES_PER_CELL * (n + 4) // 6)
        self._shares = max(tokens // self._cells, min(tokens // 500_000, resources.threads)) + 1

    def count(self, codes: Sequence[Ints], rows: Ints) -> tuple[Ints, Stored]:
        """Set one block's n-grams aside: the bounds of its shares, and their codes, row and hits."""
        mixed = np.zeros(len(rows), np.uint32)
        for column in codes:
            mixed += column.astype(np.uint32)
            mixed *= MIXER
            mixed ^= mixed >> 15
        mixed %= self._shares
        (share, *cells), hits = _distinct([mixed.view(np.int32), *codes, rows])
        bounds = np.searchsorted(share, np.arange(self._shares + 1, dtype=np.int32))
        return bounds, self._spool.put(np.stack([*cells, hits], axis=1, dtype=np.int32))

    def pages(
        self, pieces: Sequence[tuple[Ints, Stored]], width: int, min_freq: int
    ) -> Iterator[tuple[Ints, Sparse]]:
        """The codes and counts of the n-grams that have `min_freq` hits, a share at a time."""

        def gather(share: int) -> tuple[Ints, Sparse]:
            cells = np.concatenate([part[at[share] : at[share + 1]] for at, part in pieces])
            (*codes, rows, hits), times = _distinct(list(cells.T))
            del cells
            fresh = np.ones(len(rows), np.bool_)
            fresh[1:] = np.any([column[1:] != column[:-1] for column in codes], axis=0)
            first = np.flatnonzero(fresh)
            times *= hits
            counts = Sparse(np.append(first, len(rows)), rows, times, width)
            enough = np.flatnonzero(counts.totals >= min_freq)
            first, counts = first.take(enough), counts.take(enough)
            return np.stack([column.take(first) for column in codes], axis=1), counts.summed()

        return self._resources.map(gather, range(self._shares))
