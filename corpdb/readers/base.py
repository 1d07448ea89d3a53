"""What all readers of texts share: their options, their limits and the parts that they yield."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from corpdb.arrays import Ints
from corpdb.batch import Batch
from corpdb.errors import DataError, UsageError
from corpdb.resources import Resources

MAX_TOKEN_LENGTH = 10_000
MAX_DEPTH = 250
MAX_NAMES = 1_000
"""Distinct metadata columns, or attributes of one token line."""

ORIGIN = pl.Schema({"text": pl.String(), "@file": pl.String(), "@line": pl.Int64()})
"""A text's id and where it begins. Columns that start with @ are not stored."""

BREAK = ""
"""The element of a span that is not stored, and only ends sentences at its edges."""


@dataclass
class Part(Batch):
    """A stretch of the input, in which the first and the last text may be incomplete.

    If the first text `continues` from the part before, a span may start at a negative position.
    """

    continues: bool = False
    complete: bool = False
    """Whether the last text is known to end here."""


@dataclass
class Options:
    """How to read, and what the readers have to tell the user."""

    language: str | None = None
    encodings: Sequence[str] = ()
    separator: str | None = None
    columns: Sequence[str] = ()
    text_element: str | None = None
    text_id: str | None = None
    id_pattern: re.Pattern[str] | None = None
    text_column: str | None = None
    query: str | None = None
    block: int = 8_000_000
    """A longer file is cut into passages of about this many characters."""
    compose: bool = True
    """Whether to bring files to NFC. A reader that keeps little of them does that afterwards."""
    resources: Resources = field(default_factory=lambda: Resources.parse(threads=1))
    advance: Callable[[float], None] | None = None
    """Told how many more bytes, or rows of a table, have been read."""
    notes: list[str] = field(default_factory=list)
    unmarked: list[str] = field(default_factory=list)
    """Files that could mark their documents and do not."""
    people: dict[str, dict[str, str]] = field(default_factory=dict)
    """What TEI person lists say about each speaker."""

    def at_once(self, most_blocks: int = 1) -> int:
        """How many characters of short files to parse together."""
        return min(most_blocks * self.block, 1_000_000 + self.resources.spare // 100)

    def note(self, message: str) -> None:
        """Tell the user something, once."""
        if message not in self.notes:
            self.notes.append(message)

    def name(self, value: str, source: object, line: int | None) -> str:
        """The part of an id that names its text."""
        if self.id_pattern is None:
            return value
        found = self.id_pattern.search(value)
        name = found and found[1 if self.id_pattern.groups else 0]
        if not name:
            pattern = self.id_pattern.pattern
            raise DataError(f"The id {value!r} does not fit --id-pattern {pattern}", source, line)
        return name


def attribute_names(columns: Sequence[str]) -> list[str]:
    """Check the names of token columns. `_` stands for a column to leave out."""
    names = [name.strip().lower() for name in columns]
    for usual, others in (("word", ("form", "token")), ("pos", ("tag", "xpos"))):
        other = next((name for name in names if name in others), None)
        if other and usual not in names:
            names[names.index(other)] = usual
    kept = [name for name in names if name != "_"]
    if names and ("word" not in kept or len(set(kept)) < len(kept)):
        raise UsageError(
            f"--columns must name `word` and no column twice, such as word,pos,lemma, "
            f"not {','.join(columns)}."
        )
    for name in kept:
        if not name.isidentifier():
            raise UsageError(f"A column's name needs letters, digits and _ only, not {name!r}.")
    return names


def composed(strings: pl.Series) -> pl.Series:
    """Strings in NFC."""
    wide = (strings.str.len_bytes() > strings.str.len_chars()).fill_null(False)
    if not wide.any():
        return strings
    return strings.set(~wide, None).str.normalize("NFC").zip_with(wide, strings)


def flat(lists: pl.Series) -> tuple[pl.Series, Ints]:
    """The items of a series of lists, and the length of each list."""
    lengths = lists.list.len().fill_null(0).to_numpy().astype(np.int64)
    return lists.explode(empty_as_null=False, keep_nulls=False), lengths


def distinct_rows(frame: pl.DataFrame) -> tuple[pl.DataFrame, Ints]:
    """The distinct rows of a frame, and each row's place among them."""
    groups = frame.with_row_index("@row").group_by(frame.columns, maintain_order=True).agg("@row")
    rows, sizes = flat(groups["@row"])
    codes = np.empty(len(frame), np.int32)
    codes[rows.to_numpy()] = np.repeat(np.arange(len(groups), dtype=np.int32), sizes)
    return groups.drop("@row"), codes


def where(mask: pl.Series) -> Ints:
    """The places at which a Boolean series is true."""
    return mask.arg_true().to_numpy().astype(np.int64)


def spans_of(element: str, starts: Ints, stops: Ints) -> pl.DataFrame:
    """Spans of one element, without the empty ones."""
    full = stops > starts
    edges = {"start": starts[full].astype(np.int64), "stop": stops[full].astype(np.int64)}
    return pl.DataFrame(edges).select(pl.lit(element).alias("element"), "start", "stop")


def spans_between(element: str, *edges: Ints) -> pl.DataFrame:
    """Spans from each of these positions to the next."""
    points = np.sort(np.concatenate(edges), kind="stable")
    return spans_of(element, points[:-1], points[1:])
