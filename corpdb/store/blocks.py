"""Tokens and spans in blocks of whole texts, so that memory does not grow with the corpus."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, TypeVar, cast

import numpy as np
import polars as pl

from corpdb.arrays import Bools, Ints, cuts, offsets
from corpdb.store.database import INDEXED_BYTES_PER_TOKEN, Database, kept

T = TypeVar("T")

BLOCK_TOKENS = 3_000_000


class Block:
    """The texts numbered `first` to `last - 1`. Positions count from the block's first token."""

    def __init__(self, db: Database, first: int, last: int) -> None:
        self.db, self.first, self.last = db, first, last
        bounds = db.text_bounds()[first : last + 1]
        self.offset = int(bounds[0])
        """The position of its first token in the corpus."""
        self.bounds: Ints = bounds - self.offset
        """Where each text starts, and where the last one ends."""
        self._held: dict[Hashable, Any] = {}

    def _get(self, key: Hashable, make: Callable[[], T]) -> T:
        """Make something once. It outlives the block only if all blocks' would fit in memory."""
        if key not in self._held:
            cache, tokens = self.db.store.cache, self.db.text_bounds()[-1]
            reused = key == "types" and self.db.store.analyses > 1
            keep = tokens * (4 if reused else INDEXED_BYTES_PER_TOKEN) <= cache.budget
            self._held[key] = cache.get((key, self.first, self.last), make) if keep else make()
        return cast(T, self._held[key])

    def _read(self, source: str, values: Sequence[str] = ()) -> pl.DataFrame:
        ids = self.db.text_index()["text_id"]
        own = f"text_id between {ids[self.first]:d} and {ids[self.last - 1]:d}"
        return self.db.store.read(f"select {source} {own}", values)

    def _column(self, column: str) -> Ints:
        runs = self._read(f"{column} from corpdb_tokens where").to_series()
        return runs.explode(empty_as_null=False, keep_nulls=False).to_numpy()

    @property
    def types(self) -> Ints:
        """Each token's type."""
        return self._get("types", lambda: self._column("type_ids"))

    @property
    def heads(self) -> Ints:
        """The distance from each token to its head; 0 for none."""
        return self._get(
            "heads", lambda: self._column("coalesce(heads, list_resize([0], len(type_ids), 0))")
        )

    @property
    def words(self) -> Ints:
        """The positions of the tokens that are words."""
        return self._get(
            "words", lambda: np.flatnonzero(self.db.word_types().take(self.types)).astype(np.int32)
        )

    def word_codes(self, attribute: str) -> Ints:
        """For each of `words`, the code of its value in an attribute's lexicon."""
        codes = self.db.lexicon(attribute).codes
        return self._get(("codes", attribute), lambda: codes.take(self.types.take(self.words)))

    def rank(self, positions: Ints) -> Ints:
        """How many words come before each position."""
        if not self.db.indexed:
            return np.searchsorted(self.words, positions.astype(np.int32))

        def ranks() -> Ints:
            found = np.zeros(len(self.types) + 1, np.int32)
            found[1:] = self.db.word_types().take(self.types)
            return np.cumsum(found, out=found)

        return self._get("ranks", ranks).take(positions).astype(np.int64)

    def positions(self, type_ids: Ints) -> Ints:
        """In order, the positions of the tokens of a few types, from an index."""

        def index() -> tuple[Ints, Ints]:
            keys = self.types.astype(np.int64)
            keys <<= 32
            keys |= np.arange(len(keys), dtype=np.int32)
            keys.sort()
            return keys.astype(np.int32), offsets(np.bincount(self.types)).astype(np.int32)

        order, bounds = self._get("index", index)
        found = [order[bounds[i] : bounds[i + 1]] for i in type_ids.tolist() if i + 1 < len(bounds)]
        return np.sort(np.concatenate([self.bounds[:0], *found]), kind="stable")

    def spans(self, element: str, attribute: str | None = None) -> pl.DataFrame:
        """`start` and `stop` of each span in order, or of those with an attribute and its `value`."""

        def read() -> pl.DataFrame:
            names = [element] if attribute is None else [element, attribute]
            source = "from corpdb_spans where"
            if attribute is not None:
                source = ", value from corpdb_span_values where attribute = $2 and"
            found = self._read(f"text_id, start, length {source} element = $1 and", names)
            texts = self.db.text_numbers()[found["text_id"]] - self.first
            start = pl.col("start") + pl.Series(self.bounds[texts])
            placed = found.with_columns(start=start, stop=start + pl.col("length"))
            return placed.drop("text_id", "length").sort("start", "stop")

        return self._get(("spans", element, attribute), read)

    def text_of(self, positions: Ints) -> Ints:
        """The index in `bounds` of the text that holds each position."""
        return np.searchsorted(self.bounds, positions, "right") - 1

    def breaks(self, element: str | None) -> Ints:
        """In order, every position at which a text or a span of this kind starts or ends."""
        if element is None:
            return self.bounds

        def mark() -> Ints:
            spans, marked = self.spans(element), np.zeros(self.bounds[-1] + 1, np.bool_)
            marked[np.concatenate([self.bounds, spans["start"], spans["stop"]])] = True
            return np.flatnonzero(marked)

        return self._get(("breaks", element), mark)


class Blocks:
    """The corpus's blocks, or those with one of the `wanted` texts.

    Each is made afresh, because a block holds its tokens for as long as it lives.
    """

    def __init__(self, db: Database, wanted: Bools | None = None) -> None:
        found = _ranges(db, BLOCK_TOKENS)
        self.db, self._ranges = db, [r for r in found if wanted is None or wanted[slice(*r)].any()]

    def __len__(self) -> int:
        return len(self._ranges)

    def __iter__(self) -> Iterator[Block]:
        return (Block(self.db, first, last) for first, last in self._ranges)


@kept
def has_heads(db: Database) -> bool:
    """Whether any token has a syntactic head."""
    return len(db.store.read("select 1 from corpdb_tokens where heads is not null limit 1")) > 0


@kept
def _ranges(db: Database, tokens: int) -> list[tuple[int, int]]:
    """Blocks of equal size, so that threads finish together."""
    total = int(db.text_bounds()[-1])
    return cuts(db.text_bounds(), total // (total // tokens + 1) + 1)
