"""The row of totals that people put under a table."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from corpdb.readers.tables.numerals import read_numbers
from corpdb.readers.tables.table import Table, as_text

LABEL = re.compile(r"(?i)((grand )?totals?|totale|totaal|sums?|summe|gesamt|all|overall):?")
PLAIN_LABEL = re.compile(r"(?i)(grand )?totals?:?")
"""What the last of several texts is hardly ever called."""
COLUMNS_TRIED = 50


def without_totals(table: Table, earlier: Mapping[str, int] | None = None) -> Table:
    """Drop a last row that is labelled as a total and has a column's sum.

    For a batch of a table, `earlier` gives the columns to try and their sums up to the batch.
    """
    if len(table) < 2 and not earlier:
        return table
    words = [
        cell
        for cell in table.frame.row(-1)
        if isinstance(cell, str) and any(map(str.isalpha, cell)) and cell != "NA"
    ]
    if not words or not all(map(LABEL.fullmatch, words)):
        return table
    for name, before in (earlier or dict.fromkeys(table.frame.columns[:COLUMNS_TRIED], 0)).items():
        column = table.frame[name]
        mark = table.likely_decimal
        values = read_numbers(as_text(column), mark if column.dtype == pl.String else ".")
        if values[-1] and np.isclose(values[-1], before + float(values.head(-1).sum()), rtol=1e-12):
            note = f"{table.name}, {table.place(-1)}: {left_out(words[0])}"
            return replace(table.take(np.arange(len(table) - 1)), notes=[*table.notes, note])
    return table


def left_out(label: str) -> str:
    """Say that a total was dropped."""
    return f"Left out {label!r}, the sum of the rest."


def false_total(ids: pl.Series) -> str | None:
    """What is wrong if the last of these texts is called a total, though it is not their sum."""
    if len(ids) > 2 and PLAIN_LABEL.fullmatch(ids[-1]):
        return f"{ids[-1]!r} is no text, nor the sum of the others. Delete or rename it."
    return None
