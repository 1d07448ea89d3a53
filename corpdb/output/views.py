"""What a reader sees of a result: the columns that matter, rounded, with their units."""

from dataclasses import dataclass, field
from typing import Any

import polars as pl

from corpdb.output.formats import flat
from corpdb.output.numbers import cells
from corpdb.result import Result


@dataclass
class Column:
    """A column for display."""

    header: str
    cells: list[str]
    align: str = ">"
    values: list[Any] | None = None
    """The unrounded values, to sort by."""
    spare: int = 0
    """Above 0, the column is left out where room is short, the highest first."""
    overflow: str = "wrap"
    """For text that is too wide: `wrap`, or cut at its `start` or `end`; `never` for numbers."""


@dataclass
class View:
    """A table for display, with lines above and below it."""

    columns: list[Column]
    caption: str = ""
    footnotes: list[str] = field(default_factory=list)


def plain_view(table: pl.DataFrame) -> View:
    """Every column under its own name."""
    return View(
        [
            Column(c.name, cells(c), ">", c.to_list(), overflow="never")
            if c.dtype.is_numeric()
            else Column(c.name, cells(c), "<")
            for c in flat(table)
        ]
    )


def views(result: Result) -> list[View]:
    """The tables that show a result."""
    return [plain_view(result.table)]
