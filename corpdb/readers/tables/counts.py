"""What the layouts of a count table have in common: ids, sizes and metadata."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import product

import numpy as np
import polars as pl

from corpdb.arrays import Ints
from corpdb.errors import DataError, UsageError, listing, unknown
from corpdb.readers.tables.cells import Cells
from corpdb.readers.tables.metadata import keyed, match_rows
from corpdb.readers.tables.table import ID_NAMES, Table, plain, unnamed
from corpdb.readers.tables.values import counts, numeric_share

ROW_SUMS = "row-sums"
"""The baseline whose size is the sum of a text's counts."""
SIZE_NAMES = (
    *("size", "words", "n_words", "word_count", "tokens", "n_tokens", "token_count"),
    *("length", "total"),
)
LONGER_SIZE_NAME = re.compile(
    r"(total|text|doc|document|n|num|no|number)?(of)?"
    r"(words|tokens|size|length|(word|token)(count|total))(in(words|tokens)|n|total|count)?"
    r"|(text|doc)len|grandtotal|totals"
)


@dataclass(frozen=True)
class Request:
    """What the user has said about a count table."""

    text: Sequence[str] = ()
    size: str | None = None
    features: Sequence[str] = ()
    feature_column: str | None = None
    count_column: str | None = None
    levels: Sequence[str] = ()
    meta: Table | None = None
    meta_columns: Sequence[str] | None = None
    """None unless the user has said which columns of numbers are metadata."""


@dataclass
class Counts:
    """Counts by text and feature. A pair that is not listed is zero."""

    texts: pl.DataFrame
    """A row per text: its id in `text`, then the metadata that the table gives."""
    features: pl.DataFrame
    """A row per feature: `feature` and `baseline`."""
    sizes: dict[str, Ints]
    """For each baseline, every text's size; -1 where it has none."""
    cells: Cells
    """`feature` and `text`, as rows of the frames above, and `hits`."""
    exhaustive: bool
    """Whether a feature that the table never names is known to have no hits."""
    notes: list[str] = field(default_factory=list)


def id_columns(table: Table, request: Request, taken: Sequence[str | None] = ()) -> list[str]:
    """The columns that identify a text: those asked for, or one that is named as ids are."""
    if request.text:
        whole = table.find(",".join(request.text))
        return [whole] if whole else [table.column(name) for name in request.text]
    first = table.frame.columns[0]
    named = [c for c in table.frame.columns if plain(c) in ID_NAMES and c not in taken]
    named.sort(key=lambda c: (c != first, ID_NAMES.index(plain(c))))
    # In a table of word counts, `text` and `file` are also words, with numbers under them.
    wordy = [c for c in named if numeric_share(table.frame[c]) < 1]
    if first in (unnamed(0), "Unnamed: 0") and not (named and is_row_numbers(table, first)):
        return [first]
    distinct = [c for c in named if table.frame[c].is_unique().all()]
    return ([first] if first in named else wordy or distinct)[:1]


def is_row_numbers(table: Table, column: str) -> bool:
    """Whether a column has no name and only counts the rows, as R and pandas write it."""
    if column not in (unnamed(0), "Unnamed: 0"):
        return False
    return bool(
        (table.strings(column).cast(pl.Int64, strict=False).diff() == 1)[1:].all(ignore_nulls=False)
    )


def labels(table: Table, columns: Sequence[str], kind: str) -> pl.Series:
    """Ids or names, with those made of several columns joined by `_`. None may be empty."""
    for column in columns:
        for row in table.frame[column].is_null().arg_true():
            raise table.error(f"The {kind} in {column!r} is empty.", row)
    parts = [table.strings(column) for column in columns]
    return (
        parts[0] if len(parts) == 1 else pl.select(pl.concat_str(parts, separator="_")).to_series()
    )


def size_name(table: Table, request: Request, name: str) -> str:
    """The name of a size: a column of the table, or else one of the metadata, or `row-sums`."""
    found = table.find(name) or (request.meta.find(name) if request.meta is not None else None)
    if found is None and plain(name) != plain(ROW_SUMS):
        kind = "column" if table.column_lines is None else "row"
        known = [
            *table.frame.columns,
            *([] if request.meta is None else request.meta.frame.columns),
        ]
        raise UsageError(f"{table.name}: {unknown(kind, name, known)}")
    return found or ROW_SUMS


def is_size_name(name: str) -> bool:
    """Whether a name is like `words`, `total_words` or `Tokens (n)`."""
    letters = re.sub(r"\W", "", plain(name))
    return letters in map(plain, SIZE_NAMES) or bool(LONGER_SIZE_NAME.fullmatch(letters))


def likely_sizes(table: Table, request: Request, taken: Sequence[str | None] = ()) -> list[str]:
    """The columns of numbers that are named as sizes are: the table's, or else the metadata's.

    Those with one of the usual names rule out the others.
    """
    places = [table] if request.meta is None else [table, request.meta]
    for usual, place in product((True, False), places):
        named = (
            dict.fromkeys(filter(None, map(place.find, SIZE_NAMES)))
            if usual
            else filter(is_size_name, place.frame.columns)
        )
        free = (name for name in named if place is not table or name not in taken)
        if found := [name for name in free if numeric_share(place.frame[name]) > 0.5]:
            return found
    return []


def sizes_note(name: str) -> str:
    """Say which sizes were taken unasked."""
    return f"The sizes are in {name!r}. --size names others."


def no_size(table: Table, kind: str, names: Iterable[str]) -> UsageError:
    """The error for sizes that cannot be told."""
    return UsageError(
        f"Say with --size which {kind} of {table.name} has each text's size: {listing(names)}. "
        f"If the counts add up to it, use --size {ROW_SUMS}."
    )


def sizes_from(meta: Table, column: str, ids: pl.Series) -> Ints:
    """Each text's size, from a column of its metadata."""
    meta, key = keyed(meta, ids)
    rows = match_rows(ids, None, meta, key)
    for i in np.flatnonzero(rows < 0)[:1].tolist():
        raise DataError(f"There is no row for {ids[i]!r}, so that text has no size.", meta.name)
    return counts(meta.take(rows), column)


def above_size(feature: str, text: str, hits: int, size: int, baseline: str) -> str:
    """Say that a count is impossible."""
    return (
        f"{text!r} has {hits:,} of {feature!r}, more than its size ({size:,} in {baseline!r}). "
        "Check the count and --size."
    )
