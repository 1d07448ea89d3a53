"""Parts into batches of whole texts, with the checks and sentences that every format gets."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from corpdb.arrays import offsets
from corpdb.batch import Batch
from corpdb.errors import DataError, listing
from corpdb.readers.base import BREAK, MAX_NAMES, MAX_TOKEN_LENGTH, Options, Part
from corpdb.readers.sentences import having, missing_sentences
from corpdb.resources import trim_heaps

STRAY_SHARE = 0.005
HUGE = 10_000_000
"""From this many tokens in a batch, the memory of its parts is worth giving back."""


def _moved(spans: pl.DataFrame, by: int) -> pl.DataFrame:
    return spans.with_columns(pl.col("start", "stop") + by) if by else spans


def stacked(frames: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """Frames one below the other, with names matched in any letter case."""
    names: dict[str, str] = {}
    renamed = [
        frame.rename({name: names.setdefault(name.lower(), name) for name in frame.columns})
        for frame in frames
    ]
    if len(names) > MAX_NAMES:
        raise DataError(f"The texts have more than {MAX_NAMES:,} kinds of metadata or attributes.")
    return pl.concat(renamed, how="diagonal_relaxed")


def _joined(parts: list[Part]) -> Batch:
    """One batch from consecutive parts, which it empties. A continued text keeps its latest metadata."""
    if len(parts) == 1:
        return parts[0]
    positions = offsets(np.array([len(part.tokens) for part in parts])).tolist()
    first_types = offsets(np.array([len(part.types) for part in parts])).tolist()
    rows = offsets(np.array([len(part.texts) for part in parts]))
    last = np.ones(rows[-1], np.bool_)
    last[[row - 1 for row, part in zip(rows, parts, strict=False) if part.continues]] = False
    ends = np.cumsum(np.concatenate([part.lengths for part in parts]))[last]
    tokens = np.empty(positions[-1], np.int32)
    parsed = any(part.heads is not None for part in parts)
    heads = np.zeros(positions[-1], np.int32) if parsed else None
    for part, at, first in zip(parts, positions, first_types, strict=False):
        tokens[at : at + len(part.tokens)] = part.tokens + first
        if heads is not None and part.heads is not None:
            heads[at : at + len(part.tokens)] = part.heads
        part.tokens, part.heads = tokens[:0], None  # So that a huge text is not held twice.
        if len(tokens) > HUGE:
            trim_heaps()
    types = stacked(part.types for part in parts)
    placed = list(zip(parts, positions, strict=False))
    return Batch(
        stacked(part.texts for part in parts).filter(last),
        np.diff(ends, prepend=0),
        types,
        tokens,
        heads,
        pl.concat(_moved(part.spans, at) for part, at in placed),
        pl.concat(_moved(part.span_values, at) for part, at in placed),
    )


def _last_apart(part: Part) -> tuple[Part, Part]:
    """A part without its last text, and that text."""
    cut = len(part.tokens) - int(part.lengths[-1])
    early = pl.col("start") < cut
    used, tokens = np.unique(part.tokens[cut:], return_inverse=True)
    heads = (None, None) if part.heads is None else (part.heads[:cut], part.heads[cut:])
    before = replace(
        part,
        texts=part.texts[:-1],
        lengths=part.lengths[:-1],
        tokens=part.tokens[:cut],
        heads=heads[0],
        spans=part.spans.filter(early),
        span_values=part.span_values.filter(early),
    )
    spans, values = (_moved(s.filter(~early), -cut) for s in (part.spans, part.span_values))
    return before, Part(
        part.texts[-1:], part.lengths[-1:], part.types[used], tokens, heads[1], spans, values
    )


def place(texts: pl.DataFrame, row: int) -> tuple[str, int | None]:
    """The file in which a text begins, and the line."""
    return texts["@file"][row], texts["@line"][row]


def _refuse_long_tokens(batch: Batch) -> None:
    sizes = batch.types.select(pl.col(pl.String).str.len_bytes().max().fill_null(0))
    if max(sizes.row(0)) <= MAX_TOKEN_LENGTH:
        return
    long = pl.col(pl.String).str.len_chars() > MAX_TOKEN_LENGTH
    found = batch.types.select(pl.any_horizontal(long).fill_null(False)).to_series()
    if found.any() and len(uses := having(found.to_numpy(), batch.tokens)):
        row = int(np.searchsorted(offsets(batch.lengths), uses[0], "right")) - 1
        word = batch.types["word"][int(batch.tokens[uses[0]])]
        raise DataError(
            f"The token that starts {word[:20]!r} in the text {batch.texts['text'][row]!r} is "
            f"longer than the limit of {MAX_TOKEN_LENGTH:,} characters. Is this really text?",
            *place(batch.texts, row),
        )


def _refuse_unsegmented(batch: Batch, options: Options) -> None:
    """Refuse texts that are mostly long runs of a script which is written without spaces.

    A stray one among hundreds of others, as in a collection of posts, is kept and noted.
    """
    if "@unspaced" not in batch.types.columns:
        return
    weights = batch.types["@unspaced"].fill_null(0).to_numpy()
    if not (weights > 4).any():
        return
    places = having(weights > 0, batch.tokens)
    edges = np.searchsorted(places, offsets(batch.lengths))
    length, runs = np.diff(offsets(weights[batch.tokens[places]])[edges]), np.diff(edges)
    rows = np.flatnonzero((length > 4 * runs) & (length >= 8) & (4 * runs >= batch.lengths))
    if 0 < len(rows) <= len(batch.lengths) * STRAY_SHARE:
        options.note(
            "A few texts are in a script with no spaces between words, such as Chinese or Thai. "
            "Their long runs are split into characters."
        )
    elif len(rows):
        raise DataError(
            "Chinese, Japanese, Thai and similar scripts need spaces between words, and these "
            f"texts have none: {listing(batch.texts['text'][rows])}. Segment them first (with "
            "jieba, fugashi, PyThaiNLP or Stanza, say) and import the words with spaces between "
            "them, as CoNLL-U, or as lists from Python.",
            *place(batch.texts, int(rows[0])),
        )


def _finished(batch: Batch, options: Options) -> Batch:
    _refuse_long_tokens(batch)
    _refuse_unsegmented(batch, options)
    given = batch.spans.filter(pl.col("element") != BREAK)
    return Batch(
        batch.texts,
        batch.lengths,
        batch.types.select(pl.exclude("^@.*$")),
        batch.tokens,
        batch.heads,
        pl.concat([given, missing_sentences(batch, options.language)]),
        batch.span_values,
    )


def batches(parts: Iterable[Part], options: Options) -> Iterator[Batch]:
    """Gather parts into batches. Their `texts` still say where each text comes from."""
    held: list[Part] = []
    size, enough = 0, options.at_once() // 10

    def whole() -> Batch:
        joined = _joined(held)
        held.clear()
        return _finished(joined, options)

    for part in parts:
        if not len(part.texts):
            continue
        if size >= enough and not part.continues:
            yield whole()
            size = 0
        elif size >= enough and (
            len(held[-1].texts) > 1 or (len(held) > 1 and not held[-1].continues)
        ):
            last = held.pop()
            if len(last.texts) > 1:
                before, last = _last_apart(last)
                held.append(before)
            yield whole()
            held.append(last)
            size = len(last.tokens)
        held.append(part)
        # A span's attribute takes about as much memory as two tokens.
        size += len(part.tokens) + len(part.texts) + 2 * len(part.span_values)
        if size >= enough and part.complete:
            yield whole()
            size = 0
    if held:
        yield whole()
