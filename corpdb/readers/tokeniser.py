"""Text into tokens. The rules never look across white space, so each distinct chunk between
spaces is split only once."""

import unicodedata
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl

from corpdb.arrays import Ints, offsets
from corpdb.readers.base import flat
from corpdb.readers.languages import ELISIONS
from corpdb.readers.sentences import QUOTE

PARAGRAPH = "\u2029"

# Colour codes, soft hyphens, direction marks, word joiners, byte-order marks and control codes.
_INVISIBLE = (
    r"\x1b\[[0-9;]*m|[\u00ad\u061c\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff[\p{Cc}--\s]]"
)
_PICTURE = r"\p{Extended_Pictographic}[\p{Emoji_Modifier}\p{M}\U000E0020-\U000E007F]*"
_CJK = r"\p{Han}\p{Hiragana}"
_SOUTHEAST = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_CLAUSE = rf"[{_CJK}](?:[\p{{Katakana}}ー]*[{_CJK}]){{8}}|[{_SOUTHEAST}]{{36}}"
_ADDRESS = "|".join(
    [
        r"(?i:https?://|www\.)[!#-&(-;=?-~\p{L}\p{N}]*[\p{L}\p{N}/=#*]",
        r"[A-Za-z0-9][A-Za-z0-9._%+-]{0,63}@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+",
        r"(?:[A-Za-z0-9-]{1,63}\.){1,3}(?:com|org|net|edu|gov)(?-u:\b)",
    ]
)
_MAY_BE_ADDRESS = r"(?i:://|www\.|.@|\.(?:com|org|net|edu|gov))"
_UNUSUAL = f"{_INVISIBLE}|{_MAY_BE_ADDRESS}|{QUOTE}|[{_CJK}{_SOUTHEAST}]"
"""Chunks that need more than `_pattern`."""


class Tokens(NamedTuple):
    """The tokens of several strings, end to end."""

    types: pl.DataFrame
    """`word`; `@closes`, whether spacing ties a quote to the token before it; `@unspaced`."""
    tokens: Ints
    lengths: Ints
    paragraphs: Ints
    """The positions that follow a blank line."""


@cache
def _pattern(language: str | None, wildcards: bool) -> str:
    """The first alternative that fits wins."""
    star = "*" if wildcards else ""
    letter = rf"[\p{{L}}\p{{N}}{star}]"
    run = rf"{letter}[\p{{L}}\p{{N}}\p{{M}}{star}]*"
    number = r"\d+(?:[.,:٫٬]\d+)+[\p{L}\p{N}]*"
    rest = rf"(?:(?:[-‐‑'’·׳״\u200c\u200d]|_+)(?:{number}|{run}))*"
    elided = [f"(?i:{ELISIONS[language]})['’ʼ]"] if language in ELISIONS else []
    return "|".join(
        [
            rf"(?:[\p{{Lu}}\p{{Ll}}]\.){{2,}}{rest}",
            *elided,
            r"[0-9#*]\ufe0f?\u20e3",
            rf"(?:{number}|[#@]?{run}){rest}",
            r"\p{Regional_Indicator}{2}",
            rf"{_PICTURE}(?:\u200d{_PICTURE})*",
            r"\.{2,}|-{2,}|``|''",
            r"[^\s\p{Cf}\p{M}]\p{M}*",
        ]
    )


def _split(chunks: pl.Series, language: str | None, wildcards: bool) -> tuple[pl.Series, Ints]:
    """The tokens of all strings, and how many each has."""
    visible = chunks.str.replace_all(_INVISIBLE, "")
    pattern = _pattern(language, wildcards)
    found = visible.str.extract_all(pattern)
    # Looking for addresses everywhere would triple the time.
    if (likely := visible.str.contains(_MAY_BE_ADDRESS)).any():
        addresses = visible.set(~likely, None).str.extract_all(f"{_ADDRESS}|{pattern}")
        found = addresses.zip_with(likely, found)
    return flat(found)


def _without_clauses(words: pl.Series) -> tuple[pl.Series, Ints]:
    """Cut clause-long runs of a script that has no spaces into characters."""
    word = pl.col("word")
    if not words.str.contains(_CLAUSE).any():
        return words, np.ones(len(words), np.int64)
    pieces = pl.when(word.str.contains(_CLAUSE)).then(word.str.extract_all(r"\P{M}\p{M}*"))
    return flat(words.to_frame("word").select(pieces.otherwise(pl.concat_list(word))).to_series())


def split_words(text: str, language: str | None, *, wildcards: bool = False) -> list[str]:
    """Split one string as texts are split. With `wildcards`, `*` counts as a letter."""
    chunks = unicodedata.normalize("NFC", text).split()
    if all(chunk.isascii() and chunk.isalnum() for chunk in chunks):
        return chunks
    words, _ = _split(pl.Series(chunks), language, wildcards)
    short = text.isascii() or max(map(len, chunks)) < 9
    return (words if short else _without_clauses(words)[0]).to_list()


def chunked(strings: pl.Series | list[str]) -> tuple[pl.Series, Ints, Ints]:
    """Cut after spaces, tabs and line ends: the distinct chunks, their sequence, and its bounds.

    A chunk keeps the white space that follows it.
    """
    from corpdb.readers.slices import Buffer

    text = Buffer(strings)
    # Two arrays serve every step, since fresh memory costs more than these comparisons.
    space, opens = text.bytes == ord(" "), np.empty(len(text.bytes) + 1, np.bool_)
    for other in b"\t\n":
        space |= np.equal(text.bytes, other, out=opens[1:])
    np.greater(space[:-1], space[1:], out=opens[1:-1])
    opens[text.bounds] = True
    cuts = np.flatnonzero(opens)
    return *text.distinct(cuts), np.searchsorted(cuts, text.bounds)


def _unspaced(words: pl.Series, chunks: pl.Series, sizes: Ints) -> Ints:
    """How long each word is if its script has no spaces, in units of about one Chinese character.

    A run that touches the script's own punctuation has not been through a segmenter.
    """
    cjk = words.str.count_matches(f"[{_CJK}]").to_numpy().astype(np.int32)
    southeast = words.str.count_matches(f"[{_SOUTHEAST}]").to_numpy().astype(np.int32)
    touches = np.repeat(chunks.str.contains(f"[{_CJK}][。，、！？]").to_numpy(), sizes)
    lengths: Ints = np.where(touches & (cjk > 3), cjk + 8, cjk) + (southeast + 2) // 3
    return lengths


def _unusual_types(chunks: pl.Series, language: str | None) -> tuple[pl.DataFrame, Ints]:
    """The tokens of any chunks, and how many each has."""
    chunks = chunks.str.strip_chars_end()
    words, sizes = _split(chunks, language, False)
    # U+00A0 and other rare spaces stay inside chunks, and say nothing about quotation marks.
    alone = (sizes == 1) | chunks.str.contains(r"\s").to_numpy()
    closes = np.ones(len(words), np.bool_)
    closes[offsets(sizes)[:-1][sizes > 0]] = False
    types = pl.DataFrame({"word": words, "@closes": closes, "alone": np.repeat(alone, sizes)})
    types = types.select("word", pl.when(~pl.col("alone")).then("@closes"))
    if words.str.contains(f"[{_CJK}{_SOUTHEAST}]").any():
        types = types.with_columns(pl.Series("@unspaced", _unspaced(words, chunks, sizes)))
        words, pieces = _without_clauses(words)
        if len(words) > len(types):
            types = types[np.repeat(np.arange(len(types)), pieces)].with_columns(words)
            sizes = np.diff(offsets(pieces)[offsets(sizes)])
    return types, sizes


def _types(chunks: pl.Series, language: str | None) -> tuple[pl.DataFrame, Ints, Ints]:
    """The types of some chunks, their tokens end to end, and how many each has."""
    from corpdb.readers.slices import distinct_strings, expand

    unusual = chunks.str.contains(_UNUSUAL)
    words, sizes = flat(chunks.filter(~unusual).str.extract_all(_pattern(language, False)))
    words, tokens = distinct_strings(words)
    others, more = _unusual_types(chunks.filter(unusual), language)
    tokens = np.append(tokens, np.arange(len(words), len(words) + len(others), dtype=np.int32))
    places = np.empty(len(chunks), np.int32)
    places[np.argsort(unusual.to_numpy(), kind="stable")] = np.arange(len(chunks))
    tokens, starts = expand(tokens, np.append(sizes, more), places)
    return pl.concat([words.to_frame("word"), others], how="diagonal"), tokens, np.diff(starts)


def tokenise(strings: pl.Series | list[str], language: str | None) -> Tokens:
    """Split NFC strings with LF line ends."""
    from corpdb.readers.slices import expand

    chunks, codes, bounds = chunked(strings)
    types, items, sizes = _types(chunks, language)
    tokens, starts = expand(items, sizes, codes)
    # A paragraph starts where two line ends come before one token.
    line_ends = chunks.str.count_matches("\n", literal=True).to_numpy().astype(np.int32)
    line_ends += 2 * chunks.str.contains(PARAGRAPH, literal=True).to_numpy()
    ending = np.flatnonzero((line_ends > 0).take(codes))
    after = np.repeat(starts[ending + 1], np.minimum(line_ends, 2).take(codes[ending]))
    paragraphs = after[1:][after[1:] == after[:-1]]
    return Tokens(types, tokens, np.diff(starts[bounds]).astype(np.int64), paragraphs)
