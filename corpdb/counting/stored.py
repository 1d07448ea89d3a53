"""The per-text counts that are kept in the database, read a page of features at a time."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from corpdb.arrays import Ints, cuts, offsets
from corpdb.stats.sparse import Sparse
from corpdb.store.database import Database, kept

FEW_FEATURES = 200
LEAST_PAGE_CELLS = 1_000_000
MOST_PAGE_CELLS = 6_000_000
BYTES_PER_CELL = 200
"""A thread's budget for each cell of its page. Reading one takes about a third of that."""
KEPT_BYTES_PER_CELL = 10
SUMMARY_BYTES_PER_CELL = 40

Counts = tuple[Sparse, Ints]
"""Features' counts in every text, and their ids."""


class Summary(NamedTuple):
    """For each feature id, its hits and its number of texts in the whole corpus."""

    totals: Ints
    texts: Ints


@kept
def summary(db: Database) -> Summary:
    """Totals for every feature."""
    totals, texts = np.zeros((2, len(db.features())), np.int64)
    step = db.budget.spare // SUMMARY_BYTES_PER_CELL
    for first in range(0, db.cells(), step):
        # Row numbers can have gaps, so the last piece is open-ended.
        end = f"and rowid < {first + step:d}" if first + step < db.cells() else ""
        found = db.scan(
            "select feature_id, sum(hits)::bigint, count(*) from corpdb_counts "
            f"where rowid >= {first:d} {end} group by feature_id"
        )
        ids, hits, cells = (column.to_numpy() for column in found)
        totals[ids] += hits
        texts[ids] += cells
    return Summary(totals, texts)


def _read(db: Database, first: int, last: int, condition: str = "true") -> tuple[Ints, Ints, Ints]:
    """Feature ids in order, with text numbers and hits."""
    found = db.scan(
        "select feature_id, text_id, hits from corpdb_counts "
        f"where feature_id between {first:d} and {last:d} and {condition}"
    )
    features, texts, hits = (found.drop_in_place(name).to_numpy() for name in found.columns)
    hits = hits.astype(np.int32) if hits.max(initial=0) < 2**31 else hits
    narrow = (features - first).astype(np.uint16 if last - first < 2**16 else np.int32)
    order = np.argsort(narrow, kind="stable")
    return features.take(order), db.text_numbers().take(texts.take(order)), hits.take(order)


def _few(db: Database, ids: Ints) -> Sparse:
    """The counts of ascending ids, straight from the file."""
    listed = f"feature_id in ({', '.join(map(str, ids.tolist()))})"
    features, texts, hits = _read(db, ids[0], ids[-1], listed)
    bounds = np.append(np.searchsorted(features, ids), len(features))
    return Sparse(bounds, texts, hits, len(db.text_index()))


def feature_rows(db: Database, ids: Ints) -> Sparse:
    """The counts of some features in every text. Ids may repeat."""
    wanted, index = np.unique(ids, return_inverse=True)
    return Sparse.stack([part for part, _ in batches(db, wanted)], len(db.text_index())).take(index)


def _most_cells(db: Database) -> int:
    return min(MOST_PAGE_CELLS, db.budget.portion(BYTES_PER_CELL))


@kept
def _page_ranges(db: Database) -> list[tuple[int, int]]:
    size = min(max(db.cells() // 24, LEAST_PAGE_CELLS), _most_cells(db))
    return cuts(offsets(summary(db).texts), size)


def _page(db: Database, first: int, last: int) -> Sparse:
    """The counts of a range of ids. They are kept if all pages fit and may be read again."""

    def read() -> Sparse:
        _, texts, hits = _read(db, first, last - 1)
        return Sparse(offsets(summary(db).texts[first:last]), texts, hits, len(db.text_index()))

    room = db.store.cache.budget // (1 if db.store.analyses > 1 else 8)
    keep = db.cells() * KEPT_BYTES_PER_CELL <= room
    return db.store.cache.get((_page, first, last), read) if keep else read()


def _cut(counts: Sparse, ids: Ints) -> tuple[Counts, ...]:
    return tuple((part, ids[rows]) for rows, part in counts.batches())


def batches(db: Database, ids: Ints, whole_list: bool = False) -> Iterator[Counts]:
    """The counts of ascending feature ids, in order.

    A `whole_list` is likely to be asked for again, so its batches are kept as they are.
    """
    if not len(ids):
        return iter(())
    few = len(ids) <= FEW_FEATURES and len(ids) * len(db.text_index()) < 3 * _most_cells(db)
    if few and not db.indexed:
        return iter(_cut(_few(db, ids), ids))

    def load(page: tuple[int, int]) -> tuple[Counts, ...]:
        some = ids[slice(*np.searchsorted(ids, page))]

        def pick() -> tuple[Counts, ...]:
            return _cut(_page(db, *page).take(some - page[0]), some)

        keep = whole_list and db.indexed
        return db.store.cache.get((batches, page, some.tobytes()), pick) if keep else pick()

    needed = [page for page in _page_ranges(db) if np.ptp(np.searchsorted(ids, page))]
    return chain.from_iterable(db.budget.map(load, needed))
