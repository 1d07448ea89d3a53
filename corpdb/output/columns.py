"""The parts of a table for display."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import polars as pl

from corpdb.output import numbers
from corpdb.output.formats import flat

Show = Callable[[float | None], str]


@dataclass
class Column:
    """A column for display."""

    header: str
    cells: list[str]
    align: str = "<"
    overflow: str = "wrap"
    """For text that is too wide: `wrap`, cut at its `start`, `middle` or `end`; or `never`."""
    spare: int = 0
    """Above 0, the column is left out where room is short, the highest first."""
    name: str = ""
    """The column of the result that it shows."""
    values: list[Any] | None = None
    """The unrounded numbers, to sort by."""
    share: float = 1.0
    """How much room it keeps where text must be narrowed, beside a column with 1."""


@dataclass
class View:
    """A table for display, with lines above and below it."""

    columns: list[Column]
    caption: str = ""
    footnotes: list[str] = field(default_factory=list)


def column(
    series: pl.Series, header: str | None = None, show: Show | None = None, spare: int = 0
) -> Column:
    """Text, or numbers rounded by `show` or else by their kind."""
    name, values = series.name, series.to_list()
    cells = list(map(cache(show), values)) if show else numbers.cells(series)
    if series.dtype.is_numeric():
        return Column(header or name, cells, ">", "never", spare, name, values)
    return Column(header or name, cells, spare=spare, name=name)


def counts(series: pl.Series, header: str | None = None, spare: int = 0) -> Column:
    """Whole numbers."""
    return column(series, header, numbers.count, spare)


def decimals(places: int) -> Show:
    """Rounding to so many decimals."""
    return partial(numbers.fixed, decimals=places)


def percentage(places: int) -> Show:
    """A share as a percentage with so many decimals."""
    return lambda share: "" if share is None else f"{share:.{places}%}"


def interval(low: pl.Series, high: pl.Series, header: str, show: Show, spare: int = 0) -> Column:
    """Two bounds in one column, each aligned with those above it."""
    bounds = [list(map(cache(show), series.to_list())) for series in (low, high)]
    first, second = (max(map(len, texts), default=0) for texts in bounds)
    cells = [
        f"[{a:>{first}}, {b:>{second}}]" if a or b else "" for a, b in zip(*bounds, strict=True)
    ]
    return Column(header, cells, ">", "never", spare, low.name, low.to_list())


def noted(view: View, notes: Sequence[str | None] | pl.Series | None) -> View:
    """Mark the rows that have a note, and spell each note out below the table."""
    given = [] if notes is None else list(notes)
    marks = {note: f"({n})" for n, note in enumerate(dict.fromkeys(filter(None, given)), 1)}
    if marks:
        view.columns.append(Column("", [marks.get(note or "", "") for note in given], "<", "never"))
        view.footnotes[:0] = [f"{mark} {note}" for note, mark in marks.items()]
    return view


def plain_view(table: pl.DataFrame) -> View:
    """Every column under its own name."""
    return View([column(series) for series in flat(table)])
