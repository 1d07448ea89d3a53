"""Cells as what they mean: counts, numbers, and metadata of the right type."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import polars as pl

from corpdb.arrays import Floats, Ints
from corpdb.readers.tables.numerals import date_readings, is_missing, read_numbers, readings
from corpdb.readers.tables.table import Table, as_text

MAX_COUNT = 10**15
CODE = r"^(0[0-9]|\+[0-9]{7}|-?[0-9]{19})"
"""Digits that are a label: a leading zero, a telephone number, or too many for a number."""


def _as_numbers(cells: pl.Series, mark: str | None) -> tuple[pl.Series | None, str | None]:
    if cells.str.contains(CODE).any():
        return None, None
    whole = cells.cast(pl.Int64, strict=False)
    if whole.count() == cells.count():
        return whole, None
    values, other = readings(cells, mark)
    if values.count() < cells.count():
        odd = cells.filter(values.is_null()).drop_nulls()
        mostly = len(odd) * 3 <= cells.count()
        return None, f"{odd[0]!r} is not a number" if mostly else None
    if other is not None:
        return None, _two_ways(cells, values, other, (values != other).arg_true()[0])
    exact = ((values == values.round()) & (values.abs() < 2**53)).all()
    return values.cast(pl.Int64) if exact else values, None


def _two_ways(cells: pl.Series, a: pl.Series, b: pl.Series, row: int) -> str:
    low, high = sorted((a[row], b[row]))
    return (
        f"{cells[row]!r} could be {low:g} or {high:g}. Write numbers with no thousands "
        "separator, or save the table as xlsx"
    )


def _as_dates(cells: pl.Series) -> tuple[pl.Series | None, str | None]:
    given = cells.drop_nulls().unique(maintain_order=True)
    found = date_readings(given)
    if len(found) == 1:
        return cells.replace_strict(given, found[0], default=None), None
    fix = "Write dates as 2024-01-31"
    if found:
        return None, f"{given.filter(found[0] != found[1])[0]!r} could be day or month first. {fix}"
    if given.str.contains(r"^\d{1,4}[-/.]\d\d?[-/.]\d{2,4}$").all():
        return None, f"its dates lack a century, mix orders or do not exist. {fix}"
    return None, None


def typed_column(
    column: pl.Series, decimal: str | None = ".", digits: bool = True
) -> tuple[pl.Series, str | None]:
    """A column of strings as numbers (if `digits`) or dates, if it all is; else perhaps why not."""
    if column.dtype != pl.String or not column.str.contains(r"\d").any():
        return column, None
    cells = column.str.strip_chars()
    cells = cells.set(is_missing(cells) | (cells == ""), None)
    if not cells.count():
        return column, None
    digits = digits and numeric_share(cells.drop_nulls()) > 0.5
    values, doubt = _as_numbers(cells, decimal) if digits else (None, None)
    if values is None and doubt is None:
        values, doubt = _as_dates(cells)
    return column if values is None else values.alias(column.name), doubt


def typed(frame: pl.DataFrame) -> pl.DataFrame:
    """Metadata with their types: whole numbers, decimals and dates. `text` stays as it is."""
    return frame.with_columns(typed_column(c)[0] for c in frame if c.name != "text")


def numeric_share(column: pl.Series) -> float:
    """The share of numbers among the first values of a column."""
    if column.dtype != pl.String:
        return float(column.dtype.is_numeric())
    cells = column.head(1000)
    cells = cells.filter(~is_missing(cells))
    # Prose is slow to read as numbers.
    likely = cells.filter(~cells.str.contains("[a-df-z]"))
    return readings(likely, ".")[0].count() / len(cells) if len(likely) else 0.0


def end_to_end(table: Table, columns: Sequence[str]) -> pl.Series:
    """Columns as one: whole numbers if they all are, and otherwise strings."""
    parts = [table.frame[name] for name in columns]
    if all(part.dtype.is_integer() for part in parts):
        with suppress(pl.exceptions.InvalidOperationError):
            return pl.concat([part.cast(pl.Int64) for part in parts], rechunk=True)
    return pl.concat([as_text(part) for part in parts], rechunk=True)


def count_matrix(table: Table, columns: Sequence[str], advice: str = "") -> Ints:
    """Whole numbers from 0 up, with a row for each of `columns`. `advice` ends any error."""
    cells = end_to_end(table, columns)
    values = cells.cast(pl.Int64, strict=False)

    def refuse(cell: int, problem: str) -> Exception:
        column, row = columns[cell // len(table)], cell % len(table)
        where = repr(column)
        if table.column_lines is not None:
            where += f" of {table.frame[row, 0]!r}"
        return table.error(f"In {where}, {problem}.{advice}", row, column)

    if values.has_nulls():
        places = values.is_null().arg_true()
        odd = cells.gather(places).cast(pl.String)
        read, other = readings(odd, None)
        if other is not None and any(table.frame[c].dtype == pl.String for c in columns):
            # Counts are whole, so 1,234 is in thousands where the file's habits allow it.
            mark = table.likely_decimal
            first = (read != other).arg_true()[0]
            if mark in odd[first]:
                raise refuse(places[first], _two_ways(odd, read, other, first))
            read = read_numbers(odd, mark)
        for i in (read.is_null() | (read != read.round()) | (read.abs() > MAX_COUNT)).arg_true():
            if is_missing(odd[i : i + 1])[0]:
                found = "the cell is empty" if odd[i] is None else f"{odd[i]!r} is no count"
                raise refuse(places[i], f"{found}. Write 0 if there is none, or delete the text")
            raise refuse(places[i], f"{odd[i][:40]!r} is not a whole number up to 10^15")
        values = values.scatter(places, read.cast(pl.Int64))
    found_counts = values.to_numpy()
    for i in np.flatnonzero((found_counts < 0) | (found_counts > MAX_COUNT))[:1].tolist():
        raise refuse(i, f"{values[i]} is {'negative' if values[i] < 0 else 'more than 10^15'}")
    return found_counts.reshape(len(columns), len(table))


def counts(table: Table, column: str) -> Ints:
    """A column of whole numbers from 0 up. An empty cell is an error."""
    column_counts: Ints = count_matrix(table, [table.column(column)])[0]
    return column_counts


def numbers(table: Table, column: str) -> Floats:
    """A column of finite numbers. An empty cell is an error."""
    column = table.column(column)
    cells = table.frame[column]
    if cells.dtype.is_numeric():
        values = cells.cast(pl.Float64)
    else:
        cells = as_text(cells)
        values, other = readings(cells, table.decimal)
        if other is not None and not values.has_nulls():
            row = (values != other).arg_true()[0]
            raise table.error(f"In {column!r}, {_two_ways(cells, values, other, row)}.", row)
    for row in (~values.is_finite()).fill_null(True).arg_true():
        found = "the cell is empty" if cells[row] is None else f"{cells[row]!r} is not a number"
        raise table.error(f"In {column!r}, {found}.", row, column)
    return values.to_numpy()
