"""The per-text counts that are kept in the database, read a page of features at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from corpdb.arrays import Ints, cuts, offsets
from corpdb.stats.sparse import Sparse
from corpdb.store.database import Database, kept

LEAST_PAGE_CELLS = 1_000_000
MOST_PAGE_CELLS = 6_000_000


class Summary(NamedTuple):
    """For each feature id, its hits and its number of texts in the whole corpus."""

    totals: Ints
    texts: Ints


@kept
def summary(db: Database) -> Summary:
    """Totals for every feature."""
    found = db.store.read(
        "select feature_id, sum(hits)::bigint, count(*) from corpdb_counts group by feature_id"
    )
    ids, hits, cells = (column.to_numpy() for column in found)
    totals, texts = np.zeros((2, len(db.features())), np.int64)
    totals[ids], texts[ids] = hits, cells
    return Summary(totals, texts)


def _read(db: Database, first: int, last: int, condition: str = "true") -> tuple[Ints, Ints, Ints]:
    """Feature ids in order, with text numbers and hits."""
    found = db.store.read(
        "select feature_id, text_id, hits from corpdb_counts "
        f"where feature_id between {first:d} and {last:d} and {condition}"
    )
    features, texts, hits = (column.to_numpy() for column in found)
    narrow = (features - first).astype(np.uint16 if last - first < 2**16 else np.int32)
    order = np.argsort(narrow, kind="stable")
    hits = hits.astype(np.int32) if hits.max(initial=0) < 2**31 else hits
    return features.take(order), db.text_numbers().take(texts.take(order)), hits.take(order)


def feature_rows(db: Database, ids: Ints) -> Sparse:
    """The counts of a few features in every text. Ids may repeat."""
    wanted, index = np.unique(ids, return_inverse=True)
    width = len(db.text_index())
    if not len(wanted):
        return Sparse.stack([], width)
    listed = f"feature_id in ({', '.join(map(str, wanted.tolist()))})"
    features, texts, hits = _read(db, wanted[0], wanted[-1], listed)
    bounds = np.append(np.searchsorted(features, wanted), len(features))
    return Sparse(bounds, texts, hits, width).take(index)


@kept
def _page_ranges(db: Database) -> list[tuple[int, int]]:
    bounds = offsets(summary(db).texts)
    return cuts(bounds, int(np.clip(bounds[-1] // 24, LEAST_PAGE_CELLS, MOST_PAGE_CELLS)))


@kept
def _page(db: Database, first: int, last: int) -> Sparse:
    _, texts, hits = _read(db, first, last - 1)
    return Sparse(offsets(summary(db).texts[first:last]), texts, hits, len(db.text_index()))


def pages(db: Database, ids: Ints) -> Iterator[tuple[Sparse, int, Ints]]:
    """For ascending feature ids: each page that holds some, its first id, and those ids."""

    def load(page: tuple[int, int]) -> tuple[Sparse, int, Ints]:
        start, stop = np.searchsorted(ids, page)
        return _page(db, *page), page[0], ids[start:stop]

    needed = [page for page in _page_ranges(db) if np.ptp(np.searchsorted(ids, page))]
    return db.resources.map(load, needed)
