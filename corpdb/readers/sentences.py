"""Sentence breaks from punctuation, for texts that mark none."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from corpdb.arrays import Bools, Ints, offsets
from corpdb.batch import Batch
from corpdb.readers.base import BREAK, spans_between
from corpdb.readers.languages import ORDINAL_STOPS, abbreviations

BLOCKS = frozenset(
    {"ab", "caption", "cell", "closer", "div", "doc", "figure", "head", "item", "lg", "list"}
    | {"opener", "p", "row", "seg", "sp", "speaker", "stage", "text", "trailer", "turn", "u", BREAK}
)
"""Elements at whose edges a sentence ends."""

QUOTE = r"""["'\p{Pi}\p{Pf}]"""

_WINDOW = 500_000
_MOST_CLOSERS = 8


def _kinds(types: pl.DataFrame, language: str | None) -> dict[str, Bools]:
    """For each type, the part that it can play at the end of a sentence."""
    word = pl.col("word")
    spacing = pl.col("@closes") if "@closes" in types.columns else pl.lit(None, pl.Boolean)
    ordinal = r"|^\d{1,2}$" if language in ORDINAL_STOPS else ""
    initial = r"[\p{Lu}--I]" if language in (None, "en") else r"\p{Lu}"
    quote = word.str.contains(f"^(?:{QUOTE}|'')$")
    kinds = types.select(
        ends=word.str.contains(r"^[\p{Sentence_Terminal}…]+$"),
        stop=word == ".",
        short=word.is_in(abbreviations(language)) | word.str.contains(f"^{initial}${ordinal}"),
        closer=word.str.contains(r"^\p{Pe}$")
        | quote & spacing.fill_null(word.str.contains(r"^(?:\p{Pf}|'')$")),
        straight=(word == '"') & spacing.is_null(),
        lower=word.str.contains(r"^\p{Ll}"),
        upper=word.str.contains(r"^\p{Lu}"),
        comma=word.is_in([",", ";", ":"]),
    )
    return {column.name: column.to_numpy() for column in kinds}


def _windows(kind: Bools, tokens: Ints) -> Iterator[Ints]:
    for at in range(0, len(tokens) if kind.any() else 0, _WINDOW):
        yield np.flatnonzero(kind.take(tokens[at : at + _WINDOW])) + at


def having(kind: Bools, tokens: Ints) -> Ints:
    """The positions of tokens of one kind."""
    return np.concatenate([np.zeros(0, np.int64), *_windows(kind, tokens)])


def sentence_ends(batch: Batch, edges: Ints, language: str | None) -> Ints:
    """The positions after sentence-final punctuation. No sentence crosses the sorted `edges`.

    A sentence ends at . ! ? or their kin and takes closing quotes and brackets along, unless the
    stop follows an abbreviation or an initial, or the next word starts in lower case (in a text
    that uses capitals at all).
    """
    kind, tokens = _kinds(batch.types, language), batch.tokens
    marks = having(kind["ends"], tokens)
    marks = marks[~(kind["stop"][tokens[marks]] & kind["short"][tokens[marks - 1]] & (marks > 0))]
    limits = edges[np.searchsorted(edges, marks, "right")]
    # With no spacing to go by, every second straight quote of a paragraph closes.
    quotes = having(kind["straight"], tokens)
    earlier = np.searchsorted(quotes, edges[np.searchsorted(edges, quotes, "right") - 1])
    second = (np.arange(len(quotes)) - earlier) % 2 == 1
    ends, moving = marks + 1, np.arange(len(marks))
    for _ in range(_MOST_CLOSERS):
        moving = moving[ends[moving] < limits[moving]]
        following = tokens[ends[moving]]
        closes, straight = kind["closer"][following], np.flatnonzero(kind["straight"][following])
        closes[straight] |= second[np.searchsorted(quotes, ends[moving[straight]])]
        moving = moving[closes]
        ends[moving] += 1
    ends = ends[ends < limits]
    after = tokens[ends]
    goes_on = kind["lower"][after]
    if goes_on.any():
        bounds = offsets(batch.lengths)
        cased = np.zeros(len(batch.lengths), np.bool_)
        for capitals in _windows(kind["upper"], tokens):
            cased |= np.diff(np.searchsorted(capitals, bounds)) > 0
        goes_on &= cased[np.searchsorted(bounds, ends, "right") - 1]
    return ends[~(goes_on | kind["ends"][after] | kind["comma"][after])]


def missing_sentences(batch: Batch, language: str | None) -> pl.DataFrame:
    """Sentences for those texts of a batch that have none."""
    bounds, element = offsets(batch.lengths), pl.col("element")
    marked = np.zeros(len(batch.lengths), np.bool_)
    given = batch.spans.filter(element == "s")["start"].to_numpy()
    marked[np.searchsorted(bounds, given, "right") - 1] = True
    if (marked | (batch.lengths == 0)).all():
        return batch.spans.clear()
    blocks = batch.spans.filter(element.is_in(list(BLOCKS)))
    edges = np.sort(np.concatenate([bounds, blocks["start"], blocks["stop"]]))
    found = spans_between("s", edges, sentence_ends(batch, edges, language))
    if not marked.any():
        return found
    return found.filter(~marked[np.searchsorted(bounds, found["start"].to_numpy(), "right") - 1])
