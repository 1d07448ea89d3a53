"""Tokens and spans in blocks of whole texts, so that memory does not grow with the corpus."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from corpdb.arrays import Bools, Ints, cuts, offsets
from corpdb.store.database import Database, kept

BLOCK_TOKENS = 2_000_000


@dataclass(frozen=True)
class Block:
    """The texts numbered `first` to `last - 1`. Positions count from the block's first token."""

    db: Database
    first: int
    last: int

    @cached_property
    def offset(self) -> int:
        """The position of its first token in the corpus."""
        return int(self.db.text_bounds()[self.first])

    @cached_property
    def bounds(self) -> Ints:
        """Where each text starts, and where the last one ends."""
        return self.db.text_bounds()[self.first : self.last + 1] - self.offset

    @cached_property
    def types(self) -> Ints:
        """Each token's type."""
        return _column(self.db, self.first, self.last, "type_ids")

    @cached_property
    def heads(self) -> Ints:
        """The distance from each token to its head; 0 for none."""
        return _column(
            self.db, self.first, self.last, "coalesce(heads, list_resize([0], len(type_ids), 0))"
        )

    @property
    def words(self) -> Ints:
        """The positions of the tokens that are words."""
        return _words(self.db, self.first, self.last)

    def positions(self, type_ids: Ints) -> Ints:
        """In order, the positions of the tokens of a few types, from an index."""
        order, bounds = _index(self.db, self.first, self.last)
        found = [order[bounds[i] : bounds[i + 1]] for i in type_ids.tolist() if i + 1 < len(bounds)]
        return np.sort(np.concatenate([self.bounds[:0], *found]), kind="stable")

    def word_codes(self, attribute: str) -> Ints:
        """For each of `words`, the code of its value in an attribute's lexicon."""
        return _word_codes(self.db, self.first, self.last, attribute)

    def rank(self, positions: Ints) -> Ints:
        """How many words come before each position."""
        if self.db.indexed:
            return _ranks(self.db, self.first, self.last).take(positions).astype(np.int64)
        return np.searchsorted(self.words, positions.astype(np.int32))

    def spans(self, element: str, attribute: str | None = None) -> pl.DataFrame:
        """`start` and `stop` of each span in order, or of those with an attribute and its `value`."""
        return _spans(self.db, self.first, self.last, element, attribute)

    def text_of(self, positions: Ints) -> Ints:
        """The index in `bounds` of the text that holds each position."""
        return np.searchsorted(self.bounds, positions, "right") - 1

    def breaks(self, element: str | None) -> Ints:
        """In order, every position at which a text or a span of this kind starts or ends."""
        return self.bounds if element is None else _breaks(self.db, self.first, self.last, element)


def blocks(db: Database, wanted: Bools | None = None) -> list[Block]:
    """The corpus's blocks, or those with one of the `wanted` texts."""
    return [
        Block(db, first, last)
        for first, last in _ranges(db, BLOCK_TOKENS)
        if wanted is None or wanted[first:last].any()
    ]


@kept
def has_heads(db: Database) -> bool:
    """Whether any token has a syntactic head."""
    return len(db.store.read("select 1 from corpdb_tokens where heads is not null limit 1")) > 0


@kept
def _ranges(db: Database, tokens: int) -> list[tuple[int, int]]:
    return cuts(db.text_bounds(), tokens)


def _id_range(db: Database, first: int, last: int) -> str:
    ids = db.text_index()["text_id"]
    return f"text_id between {ids[first]:d} and {ids[last - 1]:d}"


@kept
def _column(db: Database, first: int, last: int, column: str) -> Ints:
    sql = f"select {column} from corpdb_tokens where {_id_range(db, first, last)}"
    return db.store.read(sql).to_series().explode(empty_as_null=False, keep_nulls=False).to_numpy()


@kept
def _words(db: Database, first: int, last: int) -> Ints:
    return np.flatnonzero(db.word_types().take(Block(db, first, last).types)).astype(np.int32)


@kept
def _word_codes(db: Database, first: int, last: int, attribute: str) -> Ints:
    block = Block(db, first, last)
    return db.lexicon(attribute).codes.take(block.types.take(block.words))


@kept
def _ranks(db: Database, first: int, last: int) -> Ints:
    ranks = np.zeros(Block(db, first, last).bounds[-1] + 1, np.int32)
    np.cumsum(db.word_types().take(Block(db, first, last).types), out=ranks[1:])
    return ranks


@kept
def _index(db: Database, first: int, last: int) -> tuple[Ints, Ints]:
    """Positions in order of type, and where each type's begin."""
    types = Block(db, first, last).types
    order = np.sort(types.astype(np.int64) << 32 | np.arange(len(types))).astype(np.int32)
    return order, offsets(np.bincount(types)).astype(np.int32)


@kept
def _spans(
    db: Database, first: int, last: int, element: str, attribute: str | None
) -> pl.DataFrame:
    source = (
        "from corpdb_spans where"
        if attribute is None
        else (", value from corpdb_span_values where attribute = $2 and")
    )
    found = db.store.read(
        f"select text_id, start, length {source} element = $1 and {_id_range(db, first, last)}",
        [element] if attribute is None else [element, attribute],
    )
    text_starts = Block(db, first, last).bounds[db.text_numbers()[found["text_id"]] - first]
    start = pl.col("start") + pl.Series(text_starts)
    placed = found.with_columns(start=start, stop=start + pl.col("length"))
    return placed.drop("text_id", "length").sort("start", "stop")


@kept
def _breaks(db: Database, first: int, last: int, element: str) -> Ints:
    block = Block(db, first, last)
    spans = block.spans(element)
    marked = np.zeros(block.bounds[-1] + 1, np.bool_)
    marked[np.concatenate([block.bounds, spans["start"], spans["stop"]])] = True
    return np.flatnonzero(marked)
