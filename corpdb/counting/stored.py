"""The per-text counts that are kept in the database, read a page of features at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from corpdb.arrays import Ints, cuts, offsets
from corpdb.stats.sparse import Sparse
from corpdb.store.database import Database, kept

FEW_FEATURES = 200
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


def _few(db: Database, ids: Ints) -> Sparse:
    """The counts of ascending ids, straight from the file."""
    listed = f"feature_id in ({', '.join(map(str, ids.tolist()))})"
    features, texts, hits = _read(db, ids[0], ids[-1], listed)
    bounds = np.append(np.searchsorted(features, ids), len(features))
    return Sparse(bounds, texts, hits, len(db.text_index()))


def feature_rows(db: Database, ids: Ints) -> Sparse:
    """The counts of some features in every text. Ids may repeat."""
    wanted, index = np.unique(ids, return_inverse=True)
    return Sparse.stack([page for page, _ in pages(db, wanted)], len(db.text_index())).take(index)


@kept
def _page_ranges(db: Database) -> list[tuple[int, int]]:
    bounds = offsets(summary(db).texts)
    return cuts(bounds, int(np.clip(bounds[-1] // 24, LEAST_PAGE_CELLS, MOST_PAGE_CELLS)))


@kept
def _page(db: Database, first: int, last: int) -> Sparse:
    _, texts, hits = _read(db, first, last - 1)
    return Sparse(offsets(summary(db).texts[first:last]), texts, hits, len(db.text_index()))


def pages(db: Database, ids: Ints, whole_list: bool = False) -> Iterator[tuple[Sparse, Ints]]:
    """The counts of ascending feature ids, a page at a time, each with its ids.

    A `whole_list` is likely to be asked for again, so it is kept as it is.
    """
    if (
        len(ids) <= FEW_FEATURES
        and not db.indexed
        and len(ids) * len(db.text_index()) < 5 * MOST_PAGE_CELLS
    ):
        return iter([(_few(db, some), some) for some in [ids] if len(some)])

    def load(page: tuple[int, int]) -> tuple[Sparse, Ints]:
        some = ids[slice(*np.searchsorted(ids, page))]
        if not whole_list or not db.indexed:
            return _page(db, *page).take(some - page[0]), some
        key = (pages, page, some.tobytes())
        found = db.store.cache.get(key, lambda: _page(db, *page).take(some - page[0]))
        found.totals  # noqa: B018  Worked out once here, and not again for each batch.
        return found, some

    needed = [page for page in _page_ranges(db) if np.ptp(np.searchsorted(ids, page))]
    return db.resources.map(load, needed)
