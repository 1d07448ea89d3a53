"""The row of totals that people put under a table."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from corpdb.readers.tables.numerals import read_numbers
from corpdb.readers.tables.table import Table, as_text

LABEL = re.compile(r"(?i)((grand )?totals?|totale|totaal|sums?|summe|gesamt|all|overall):?")
COLUMNS_TRIED = 50


def without_totals(table: Table) -> Table:
    """Drop a last row that is labelled as a total and has a column's sum."""
    if len(table) < 2:
        return table
    words = [
        cell
        for cell in table.frame.row(-1)
        if isinstance(cell, str) and any(map(str.isalpha, cell)) and cell != "NA"
    ]
    if len(words) != 1 or not LABEL.fullmatch(words[0]):
        return table
    for column in table.frame[:, :COLUMNS_TRIED]:
        mark = table.likely_decimal
        values = read_numbers(as_text(column), mark if column.dtype == pl.String else ".")
        if values[-1] and np.isclose(values[-1], float(values.head(-1).sum()), rtol=1e-12):
            note = f"{table.name}, {table.place(-1)}: Left out {words[0]!r}, the sum of the rest."
            return replace(table.take(np.arange(len(table) - 1)), notes=[*table.notes, note])
    return table
