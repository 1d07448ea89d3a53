"""Counts of every word, lemma, tag or n-gram in each row of a selection, in bounded batches."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial, reduce
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from corpdb.arrays import Bools, Ints, cuts
from corpdb.counting.selection import Selection
from corpdb.counting.stored import pages, summary
from corpdb.errors import UsageError, listing
from corpdb.progress import progress
from corpdb.stats.sparse import Sparse
from corpdb.store.blocks import Block
from corpdb.store.database import Database, kept

BATCH_CELLS = 200_000
"""Small enough for a batch's arrays to stay in the processor's cache."""
BYTES_PER_SPOOLED_TOKEN = 400


Columns = dict[str, NDArray[Any]]


def joined(parts: list[Columns]) -> Columns:
    """Tables with the same columns, one below the other. It empties them."""
    return {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}


class Batch(NamedTuple):
    """Items, as a row of lexicon codes each, and their counts in the selection's rows."""

    codes: Ints
    counts: Sparse


@kept
def _listed(db: Database, attribute: str) -> Bools:
    """Which codes of an attribute's lexicon can be items."""
    lower = attribute == "lower"
    listed: Bools = (
        db.features()["listed"] if lower else db.lexicon(attribute).values.is_not_null()
    ).to_numpy()
    return listed


class Words:
    """The items of one attribute in a selection. Punctuation is not among them."""

    def __init__(self, selection: Selection, attribute: str = "lower", n: int = 1) -> None:
        db = self.db = selection.db
        self.selection, self.n = selection, n
        if n > 1 or attribute.lower() not in ("lower", "lc"):
            db.need_tokens("Counting n-grams" if n > 1 else f"Counting {attribute}")
        self.attribute = db.attribute(attribute)
        self.stored = self.attribute == "lower" and selection.parts is None
        lower = self.attribute == "lower"
        self.values = db.features()["feature"] if lower else db.lexicon(self.attribute).values
        self.listed = _listed(db, self.attribute)
        self.baseline = "words"
        if not db.has_tokens and len(db.named_features()):
            self.baseline = self._common_baseline()
            own = db.named_features().filter(pl.col("baseline") == self.baseline)["feature_id"]
            self.listed = np.isin(np.arange(len(self.listed)), own)

    def _common_baseline(self) -> str:
        stored = self.db.named_features()["baseline"].unique().sort()
        used = [baseline for baseline in stored if self.selection.sizes(baseline).any()]
        if len(used) > 1:
            raise UsageError(
                f"These texts were imported with different sizes ({listing(used)}), so their "
                "features make no one list. Choose among them with --where."
            )
        return str((used or stored)[0])

    def sizes(self) -> Ints:
        """The cases in each row."""
        return self.selection.sizes(self.baseline)

    def labels(self, codes: Ints) -> pl.Series:
        """The items as text."""
        words = [self.values.gather(column) for column in codes.T]
        return reduce(lambda a, b: a + " " + b, words).alias("word")

    def alphabetical(self, codes: Ints) -> Ints:
        """The place of each code's value in the sorted lexicon, which is kept."""
        key = (Words, self.attribute)
        places = self.db.store.cache.get(
            key, lambda: self.values.rank("ordinal").fill_null(0).cast(pl.Int64).to_numpy()
        )
        return places.take(codes)

    def codes_of(self, block: Block, ranks: Ints) -> Ints:
        """The codes of some of a block's words."""
        if self.db.indexed:
            return block.word_codes(self.attribute).take(ranks)
        return self.db.lexicon(self.attribute).codes.take(block.types.take(block.words.take(ranks)))

    def selected_codes(self, block: Block) -> Ints:
        """The codes of a block's selected words, in order."""
        return self.codes_of(block, np.flatnonzero(self.selection.rows_at(block, block.words) >= 0))

    def totals(self) -> Ints:
        """For each code of the lexicon, its hits in the selection."""
        selection, resources = self.selection, self.db.resources
        if self.stored and selection.picked.changes_nothing:
            key = (summary, self.baseline)
            return self.db.store.cache.get(key, lambda: summary(self.db).totals * self.listed)
        totals = np.zeros(len(self.values), np.int64)
        if self.stored:
            selected = selection.picked.targets >= 0
            for page, ids in pages(self.db, np.flatnonzero(self.listed), whole_list=True):
                totals[ids] = page.row_sums(page.hits * selected.take(page.columns))
            return totals * self.listed

        for counts in resources.map(
            lambda block: np.bincount(self.selected_codes(block)), selection.blocks()
        ):
            totals[: len(counts)] += counts
        return totals * self.listed

    def batches(
        self, min_freq: int = 1, wanted: Ints | None = None
    ) -> Iterator[Callable[[], Batch]]:
        """Every item with `min_freq` hits, or just the `wanted` codes, in no fixed order.

        Each batch comes as a function, so that a worker thread can do the cutting.
        """
        everything = wanted is None
        if wanted is None:
            bound = summary(self.db).totals if self.attribute == "lower" else self.totals()
            wanted = np.flatnonzero((bound >= min_freq) & self.listed)
        if self.stored and self.n == 1:
            for page, ids in pages(self.db, wanted, everything):
                for rows in cuts(page.bounds, BATCH_CELLS):
                    yield partial(self._from_page, page, ids, np.arange(*rows), min_freq)
            return
        for cells in self._spooled(wanted):
            codes, counts = self._gathered(cells, min_freq)
            for start, stop in cuts(counts.bounds, BATCH_CELLS):
                yield partial(Batch, codes[start:stop], counts.take(np.arange(start, stop)))

    def map(
        self, function: Callable[[Sparse], Columns], min_freq: int = 1, wanted: Ints | None = None
    ) -> pl.DataFrame:
        """Run a function on all batches, and put the item of each row that it gives in `word`.

        `item` can say which row of the batch each is about, where that is not simply its own.
        An indexed corpus adds the column `alphabetical`, which makes ranking quicker.
        """

        def run(load: Callable[[], Batch]) -> Columns:
            codes, counts = load()
            found = function(counts)
            return {"word": codes[found.pop("item")] if "item" in found else codes, **found}

        nothing = Batch(np.zeros((0, self.n), np.int64), Sparse.stack([], len(self.selection)))
        parts = []
        with progress("Counting", None) as advance:
            for part in self.db.resources.map(run, self.batches(min_freq, wanted)):
                parts.append(part)
                advance(1)
        columns = joined(parts or [run(lambda: nothing)])
        codes = columns.pop("word")
        order = (
            {"alphabetical": self.alphabetical(codes[:, 0])}
            if self.n == 1 and self.db.indexed
            else {}
        )
        return pl.DataFrame({"word": self.labels(codes), **columns, **order})

    def most_frequent(
        self, function: Callable[[Sparse], Columns], min_freq: int, top: int
    ) -> tuple[pl.DataFrame, int]:
        """`map`, skipping items that cannot be among the `top` most frequent; and how many items
        have `min_freq` hits.
        """
        if not top or self.n > 1:
            table = self.map(function, min_freq)
            return table, len(table)
        totals = self.totals()
        wanted = np.flatnonzero(totals >= min_freq)
        least = np.partition(totals[wanted], -top)[-top] if len(wanted) > top else min_freq
        return self.map(function, min_freq, wanted[totals[wanted] >= least]), len(wanted)

    def _from_page(self, page: Sparse, ids: Ints, rows: Ints, min_freq: int) -> Batch:
        counts, ids = page.take(rows), ids[rows, None]
        if self.selection.picked.changes_nothing:
            return Batch(ids, counts)
        counts = self.selection.picked(counts)
        enough = np.flatnonzero(counts.totals >= min_freq)
        return Batch(ids[enough], counts.take(enough))

    def _cells(self, wanted: Bools, block: Block) -> pl.DataFrame:
        """The codes, row and hits of each item in a block. No n-gram crosses punctuation, the
        end of a sentence or text, or a change of part.
        """
        words = block.words
        codes, rows = (
            self.codes_of(block, np.arange(len(words))),
            self.selection.rows_at(block, words),
        )
        usable = wanted.take(codes) & (rows >= 0)
        starts = np.flatnonzero(usable)
        if self.n > 1:
            fresh = np.zeros(block.bounds[-1] + 1, np.bool_)
            fresh[block.breaks("s")] = fresh[self.selection.runs(block)[0]] = True
            goes_on = usable & ~fresh.take(words) & (np.diff(words, prepend=-2) == 1)
            goes_on = np.append(goes_on, False)
            for step in range(1, self.n):
                starts = starts[goes_on.take(starts + step)]
        items = {str(step): codes.take(starts + step) for step in range(self.n)}
        cells = pl.DataFrame({**items, "row": rows.take(starts)})
        return cells.group_by(cells.columns).len("hits")

    def _spooled(self, wanted: Ints) -> Iterator[pl.DataFrame]:
        """All cells, in shares that each hold the whole of their items and fit in memory."""
        blocks, resources = self.selection.blocks(), self.db.resources
        mask = np.zeros(len(self.values), np.bool_)
        mask[wanted] = True
        found = resources.map(partial(self._cells, mask), blocks)
        tokens = sum(int(block.bounds[-1]) for block in blocks)
        shares = (
            tokens * BYTES_PER_SPOOLED_TOKEN // resources.memory // (3 if self.n == 1 else 1) + 1
        )
        if shares == 1:
            yield pl.concat(found)
            return
        share = pl.struct(map(str, range(self.n))).hash() % shares
        with tempfile.TemporaryDirectory(prefix="corpdb-") as folder:
            files: dict[int, list[Path]] = {}
            for number, cells in enumerate(found):
                for (key,), part in cells.group_by(share.alias("share")):
                    files.setdefault(key, []).append(Path(folder) / f"{key}-{number}")
                    part.drop("share", strict=False).write_ipc(files[key][-1], compression="lz4")
            for key in sorted(files):
                yield pl.concat(pl.read_ipc(file.read_bytes()) for file in files[key])

    def _gathered(self, cells: pl.DataFrame, min_freq: int) -> Batch:
        keys = [str(step) for step in range(self.n)]
        cells = cells.filter(pl.col("hits").sum().over(keys) >= min_freq).sort(*keys, "row")
        codes = cells.select(keys).to_numpy()
        first = np.ones(len(cells), np.bool_)
        first[1:] = (codes[1:] != codes[:-1]).any(axis=1)
        bounds = np.append(np.flatnonzero(first), len(cells))
        hits = cells["hits"].cast(pl.Int32).to_numpy()
        return Batch(
            codes[first], Sparse(bounds, cells["row"].to_numpy(), hits, len(self.selection))
        )
