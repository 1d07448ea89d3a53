"""Tokens and spans in blocks, so that memory grows with neither the corpus nor its texts."""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
import polars as pl

from corpdb.arrays import Bools, Ints, cuts, offsets
from corpdb.store.database import INDEXED_BYTES_PER_TOKEN, Database, kept
from corpdb.store.writer import RUN

T = TypeVar("T")

BLOCK_TOKENS = 3_000_000
BYTES_PER_TOKEN = 270
"""A thread's budget for each token of its block, of which the work on it takes up to a third."""
LEAST_MARGIN = 4096
"""Enough for most queries, which can then share their slices."""


class Margin(NamedTuple):
    """How far some work looks from a token: so many tokens, then words, then tokens again."""

    tokens: float = 0
    """Infinite for work that needs each text whole."""
    words: int = 0


class Cut(NamedTuple):
    """A slice of a text: the tokens that it answers for, and with its margins those that it holds."""

    own: range
    held: range


class Block:
    """The texts numbered `first` to `last - 1`, or a `cut` of one long text.

    Positions count from the block's first token. A slice looks like a whole text, so what is found
    in its margins may be wrong, and is left to the slices that own them.
    """

    def __init__(self, db: Database, first: int, last: int, cut: Cut | None = None) -> None:
        self.db, self.first, self.last, self.cut = db, first, last, cut
        bounds = db.text_bounds()[first : last + 1]
        if cut:
            bounds = bounds[0] + np.array([cut.held.start, cut.held.stop])
        self.offset = int(bounds[0])
        """The position of its first token in the corpus."""
        self.bounds: Ints = bounds - self.offset
        """Where each text starts, and where the last one ends."""
        self.own = (0, int(self.bounds[-1]))
        """Where the tokens that it answers for start and stop."""
        if cut:
            self.own = (cut.own.start - cut.held.start, cut.own.stop - cut.held.start)
        self._held: dict[Hashable, Any] = {}

    def owned(self, positions: Ints) -> slice:
        """Those of some ascending positions that are not in a margin."""
        if not self.cut:
            return slice(0, len(positions))
        return slice(*np.searchsorted(positions, np.array(self.own, positions.dtype)))

    def _get(self, key: Hashable, make: Callable[[], T]) -> T:
        """Make something once. It outlives the block only if all blocks' would fit in memory."""
        if key not in self._held:
            store, tokens = self.db.store, self.db.text_bounds()[-1]
            reused = key == "types" and store.analyses > 1
            keep = tokens * (4 if reused else INDEXED_BYTES_PER_TOKEN) <= store.cache.budget
            place = (key, self.first, self.last, self.cut)
            self._held[key] = store.cache.get(place, make) if keep else make()
        return cast(T, self._held[key])

    def _read(self, source: str, longest: int, values: Sequence[str] = ()) -> pl.DataFrame:
        """Its rows of a table of stretches, and in a slice those that may reach into it."""
        ids = self.db.text_index()["text_id"]
        own = f"text_id between {ids[self.first]:d} and {ids[self.last - 1]:d}"
        if self.cut:
            held = self.cut.held
            own += f" and start > {held.start - longest:d} and start < {held.stop:d}"
        return self.db.scan(f"select {source} {own}", values)

    def _column(self, column: str) -> Ints:
        columns = f"{column}, start" if self.cut else column
        runs = self._read(f"{columns} from corpdb_tokens where", RUN)
        tokens = runs.to_series().explode(empty_as_null=False, keep_nulls=False).to_numpy()
        skip = self.cut.held.start - runs["start"][0] if self.cut else 0
        return tokens[skip : skip + self.bounds[-1]]

    @property
    def types(self) -> Ints:
        """Each token's type."""
        return self._get("types", lambda: self._column("type_ids"))

    @property
    def distances(self) -> Ints:
        """The distance from each token to its head; 0 for none."""
        return self._get(
            "heads", lambda: self._column("coalesce(heads, list_resize([0], len(type_ids), 0))")
        )

    @property
    def heads(self) -> Ints:
        """The same, with 0 also where the head is outside the block."""

        def inside() -> Ints:
            places = self.distances + np.arange(self.bounds[-1])
            return np.where((places >= 0) & (places < len(places)), self.distances, 0)

        return self._get("heads inside", inside) if self.cut else self.distances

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
        """`start` and `stop` of each span in order, or of those with an attribute and its `value`.

        They can lie beyond the ends of a slice.
        """

        def read() -> pl.DataFrame:
            names = [element] if attribute is None else [element, attribute]
            source = "from corpdb_spans where"
            if attribute is not None:
                source = ", value from corpdb_span_values where attribute = $2 and"
            longest = longest_span(self.db, element) if self.cut else 0
            found = self._read(f"text_id, start, length {source} element = $1 and", longest, names)
            texts = self.db.text_numbers()[found["text_id"]]
            start = pl.col("start") + pl.Series(self.db.text_bounds()[texts] - self.offset)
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
            edges = np.concatenate([self.bounds, spans["start"], spans["stop"]])
            marked[edges.clip(0, self.bounds[-1])] = True
            return np.flatnonzero(marked)

        return self._get(("breaks", element), mark)


class Blocks:
    """The corpus's blocks, or those with one of the `wanted` texts.

    Each is made afresh, because a block holds its tokens for as long as it lives.
    `margin` is asked only if a text is too long for one block.
    """

    def __init__(
        self, db: Database, wanted: Bools | None = None, margin: Callable[[], Margin] = Margin
    ) -> None:
        self.db, size, bounds = db, _block_tokens(db), db.text_bounds()
        margin = cache(margin)
        self._places: list[tuple[int, int, Cut | None]] = []
        for first, last in _ranges(db, size):
            if wanted is None or wanted[first:last].any():
                long = last - first == 1 and bounds[last] - bounds[first] > size
                found = _slices(db, first, size, margin()) if long else ()
                self._places += [(first, last, cut) for cut in found or [None]]
        self.sliced = any(cut for _, _, cut in self._places)
        """Whether some text is in several blocks."""

    def __len__(self) -> int:
        return len(self._places)

    def __iter__(self) -> Iterator[Block]:
        return (Block(self.db, *place) for place in self._places)


@kept
def farthest_head(db: Database) -> int:
    """The longest distance from a token to its head."""
    distances = "select unnest(heads) as distance from corpdb_tokens"
    return db.scan(f"select max(abs(distance)) from ({distances})").item() or 0


@kept
def has_heads(db: Database) -> bool:
    """Whether any token has a syntactic head."""
    return len(db.store.read("select 1 from corpdb_tokens where heads is not null limit 1")) > 0


@kept
def longest_span(db: Database, element: str) -> int:
    """The tokens in the longest span of a kind."""
    return db.scan("select max(length) from corpdb_spans where element = ?", [element]).item() or 0


def _block_tokens(db: Database) -> int:
    """As many as the budget allows, which is any number if all blocks at once would fit."""
    if db.text_bounds()[-1] * BYTES_PER_TOKEN // 3 <= db.budget.spare:
        return BLOCK_TOKENS
    return min(BLOCK_TOKENS, db.budget.portion(BYTES_PER_TOKEN))


@kept
def _ranges(db: Database, tokens: int) -> list[tuple[int, int]]:
    """Blocks of equal size, so that threads finish together. A longer text stands alone."""
    bounds = db.text_bounds()
    total, long = int(bounds[-1]), np.flatnonzero(np.diff(bounds) > tokens)
    even = {edge for pair in cuts(bounds, total // (total // tokens + 1) + 1) for edge in pair}
    return list(pairwise(sorted({*even, *long.tolist(), *(long + 1).tolist()})))


@kept
def _slices(db: Database, text: int, tokens: int, margin: Margin) -> tuple[Cut, ...]:
    """A long text in equal slices, or none if their margins would take in all of it."""
    length = db.text_index()["tokens"][text]
    if 6 * margin.tokens >= length:
        return ()
    reach = int(margin.tokens)

    def beyond(edge: int, direction: int) -> int:
        """Where the margin on one side of an edge ends. Only reading tells how far words reach."""
        width = max(LEAST_MARGIN, 2 * reach + 2 * margin.words)
        while 0 < (end := edge + direction * width) < length:
            between = range(*sorted((edge + direction * reach, end - direction * reach)))
            probe = Block(db, text, text + 1, Cut(between, between))
            if not margin.words or len(probe.words) >= margin.words:
                return end
            width *= 2
        return 0 if direction < 0 else length

    count = math.ceil(length / max(tokens, 2 * reach))
    edges = [length * i // count for i in range(count + 1)]
    return tuple(Cut(range(a, b), range(beyond(a, -1), beyond(b, 1))) for a, b in pairwise(edges))
