"""Counts of every word, lemma, tag or n-gram in each row of a selection, in bounded batches."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from corpdb.arrays import Bools, Ints
from corpdb.counting.selection import Selection
from corpdb.counting.stored import batches, summary
from corpdb.counting.tallies import Items, Piece, Sequences, Tallies, spool_for
from corpdb.errors import UsageError, listing
from corpdb.progress import progress
from corpdb.resources import trim_heaps
from corpdb.stats.sparse import Sparse
from corpdb.store.blocks import Block, Margin
from corpdb.store.database import Database, kept

STEP_ROWS = 100_000
"""The rows of a long list that are worked on at once."""

Columns = dict[str, NDArray[Any]]


def joined(parts: list[Columns]) -> Columns:
    """Tables with the same columns, one below the other. It empties them."""
    return {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}


class Batch(NamedTuple):
    """Items, as a row of lexicon codes each, and their counts in the selection's rows."""

    codes: Ints
    counts: Sparse

    def frequent(self, min_freq: int) -> "Batch":
        """The items with `min_freq` hits."""
        enough = np.flatnonzero(self.counts.totals >= min_freq)
        return Batch(self.codes[enough], self.counts.take(enough))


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
        if self.n == 1:
            return self.values.gather(codes[:, 0]).alias("word")
        pieces = (
            pl.select(
                word=pl.concat_str(map(self.values.gather, part.T), separator=" ")
            ).to_series()
            for part in np.array_split(codes, len(codes) // STEP_ROWS + 1)
        )
        return pl.concat(pieces, rechunk=True)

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
        """The codes of a block's own selected words, in order."""
        own = block.owned(block.words)
        selected = self.selection.rows_at(block, block.words[own]) >= 0
        return self.codes_of(block, np.flatnonzero(selected) + own.start)

    def totals(self) -> Ints:
        """For each code of the lexicon, its hits in the selection."""
        selection, resources = self.selection, self.db.budget
        if self.stored and selection.picked.changes_nothing:
            key = (summary, self.baseline)
            return self.db.store.cache.get(key, lambda: summary(self.db).totals * self.listed)
        totals = np.zeros(len(self.values), np.int64)
        if self.stored:
            selected = selection.picked.targets >= 0
            for part, ids in batches(self.db, np.flatnonzero(self.listed), whole_list=True):
                totals[ids] = part.row_sums(part.hits * selected.take(part.columns))
            return totals * self.listed

        for counts in resources.map(
            lambda block: np.bincount(self.selected_codes(block)), selection.blocks()
        ):
            totals[: len(counts)] += counts
        return totals * self.listed

    def batches(
        self, min_freq: int = 1, wanted: Ints | None = None
    ) -> Iterator[Callable[[], Batch]]:
        """Every item with `min_freq` hits, or just the `wanted` codes. Single words come in the
        order of their codes.

        Each batch comes as a function, so that a worker thread can do the picking.
        """
        everything = wanted is None
        if wanted is None:
            bound = summary(self.db).totals if self.attribute == "lower" else self.totals()
            wanted = np.flatnonzero((bound >= min_freq) & self.listed)
        if self.stored and self.n == 1:
            for counts, ids in batches(self.db, wanted, everything):
                yield partial(self._picked, counts, ids[:, None], min_freq)
            return
        pages = self._words(wanted, min_freq) if self.n == 1 else self._ngrams(wanted, min_freq)
        for codes, page in pages:
            for rows, counts in page.batches():
                yield partial(Batch, codes[rows], counts)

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
            for part in self.db.budget.map(run, self.batches(min_freq, wanted)):
                parts.append(part)
                advance(1)
        columns = joined(parts or [run(lambda: nothing)])
        if not self.db.indexed:
            trim_heaps()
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

    def _picked(self, counts: Sparse, ids: Ints, min_freq: int) -> Batch:
        if self.selection.picked.changes_nothing:
            return Batch(ids, counts)
        return Batch(ids, self.selection.picked(counts)).frequent(min_freq)

    def _words(self, wanted: Ints, min_freq: int) -> Iterator[Batch]:
        """Single items, counted in the tokens."""
        selection, resources = self.selection, self.db.budget
        blocks, spool = selection.blocks(), spool_for(resources)

        def count(block: Block) -> Piece:
            bounds, rows = selection.runs(block)
            limits = block.rank(bounds.clip(*block.own))
            codes = self.codes_of(block, np.arange(limits[0], limits[-1]))
            return Piece.of(codes, rows, np.diff(limits), spool)

        pieces, items = list(resources.map(count, blocks)), Items.among(wanted, len(self.values))
        for codes, counts in Tallies(pieces, items, len(selection), blocks.sliced).pages(resources):
            yield Batch(codes[:, None], counts).frequent(min_freq)

    def _ngrams(self, wanted: Ints, min_freq: int) -> Iterator[tuple[Ints, Sparse]]:
        """Sequences of `wanted` codes. None crosses punctuation, the end of a sentence or text, or
        a change of part.
        """
        selection, resources = self.selection, self.db.budget
        blocks = selection.blocks(lambda: Margin(self.n))
        sequences = Sequences(self.n, sum(b.own[1] - b.own[0] for b in blocks), resources)
        mask = np.zeros(len(self.values), np.bool_)
        mask[wanted] = True

        def find(block: Block) -> tuple[list[Ints], Ints]:
            words = block.words
            codes, rows = (
                self.codes_of(block, np.arange(len(words))),
                selection.rows_at(block, words),
            )
            usable = mask.take(codes) & (rows >= 0)
            fresh = np.zeros(block.bounds[-1] + 1, np.bool_)
            fresh[block.breaks("s")] = fresh[selection.runs(block)[0]] = True
            goes_on = np.append(
                usable & ~fresh.take(words) & (np.diff(words, prepend=-2) == 1), False
            )
            own = block.owned(words)
            starts = np.flatnonzero(usable[own]) + own.start
            for step in range(1, self.n):
                starts = starts[goes_on.take(starts + step)]
            return [codes.take(starts + step) for step in range(self.n)], rows.take(starts)

        pieces = list(resources.map(lambda block: sequences.count(*find(block)), blocks))
        return sequences.pages(pieces, len(selection), min_freq)
