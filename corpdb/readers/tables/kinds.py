"""Which columns of a wide table hold counts, which hold metadata, and which could be either."""

import re
from typing import Literal

import numpy as np
import polars as pl

from corpdb.arrays import Bools, Floats, Ints
from corpdb.readers.tables.counts import is_size_name
from corpdb.readers.tables.numerals import is_missing, read_numbers, readings
from corpdb.readers.tables.table import ID_NAMES, Table, as_text, plain
from corpdb.readers.tables.values import CODE, end_to_end

Kind = Literal["counts", "metadata", "either"]

MANY_COLUMNS = 50
"""More columns of numbers than this are a list of words, which may have `year` and `age` in it."""
EDGE = 10
"""Metadata that were joined to such a list are among this many columns at either end."""
LEAST_SERIAL = 5
TIME_NAME = re.compile(
    r"(?i)year|date|period|decade|born|birth|publish|publicat|written|jahr|année|año|jaar"
    r"|(?<![^\W_])(yr|anno|ano|år|rok|год)(?![^\W\d_])"
)
OWNERS = frozenset(
    "author writer speaker participant subject informant learner student child user "  # noqa: SIM905
    "text doc document file session genre register corpus subcorpus".split()
)
MEASURES = frozenset(
    "year yr month day date decade century period born birthyear age sex gender grade level "  # noqa: SIM905
    "score rating rank class group cohort wave volume issue chapter page edition "
    "id code category years yrs months".split()
)
COUNT_MARKS = frozenset(("n", "num", "count", "freq", "f", "hits"))


def column_kinds(table: Table, columns: list[str], sizes: Ints | None) -> dict[str, Kind]:
    """The kinds of the columns that could be counts. Without `sizes`, row sums stand in."""
    columns, numbers = _whole_numbers(table, columns, None if table.column_lines else sizes)
    sums = numbers.sum(0, where=numbers > 0)
    kinds: dict[str, Kind] = dict.fromkeys(columns, "counts")
    many = len(columns) > MANY_COLUMNS
    for i, name in enumerate(columns):
        if not many or min(i, len(columns) - 1 - i) < EDGE:
            kinds[name] = _kind(name, numbers[i], sums - numbers[i], sizes, many)
    if len(columns) == 1 and kinds[columns[0]] == "either":
        kinds[columns[0]] = "counts"
    return kinds


def _kind(name: str, values: Floats, rest: Floats, sizes: Ints | None, many: bool) -> Kind:
    """One column's kind, from its name, its values and the sums of the other columns."""
    *others, last = re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()) or [""]
    numbered = last in ("no", "nr", "number")
    if others and set(others) <= OWNERS and (last in MEASURES or numbered) and not many:
        return "metadata"
    if len(values) >= LEAST_SERIAL and values[0] <= 1 and (np.diff(values) == 1).all():
        return "either"
    is_size = sizes is None and is_size_name(name)
    if is_size and rest.any() and (values >= rest).all():
        return "metadata"
    known = np.isfinite(values)
    if _are_years(values[known]).all() and (sizes is None or not (values > sizes).any()):
        # Counts as high as these keep in step with the size, and years do not.
        size = (rest if sizes is None else sizes)[known].clip(1)
        if np.log(values[known] / size).std() >= np.log(values[known]).std() * (1 - 1e-9):
            return "either"
    named = not MEASURES.isdisjoint([*others, last]) or (last in OWNERS and not others and not many)
    if plain(name) in ID_NAMES:
        named = len(np.unique(values)) == len(values) >= LEAST_SERIAL
    # In a list of words, some text lacks any word that has such a name.
    marks = others if last == "num" else [*others, last]
    if named and COUNT_MARKS.isdisjoint(marks) and not (many and (values == 0).any()):
        return "either"
    return "counts"


def _are_years(numbers: Floats) -> Bools:
    return (numbers >= 1000) & (numbers <= 2100)


def _whole_numbers(
    table: Table, columns: list[str], sizes: Ints | None
) -> tuple[list[str], Floats]:
    """The columns that could be counts, and their values. One bad cell rules no column out."""
    frame = table.frame
    columns = [c for c in columns if frame[c].dtype.is_numeric() or frame[c].dtype == pl.String]
    if not columns:
        return [], np.zeros((0, len(table)))
    cells = end_to_end(table, columns)
    values = cells.cast(pl.Int64, strict=False).cast(pl.Float64)
    codes = missing = np.zeros(len(cells), np.bool_)
    if cells.dtype == pl.String:
        codes = cells.str.contains(CODE).fill_null(False).to_numpy()
    if values.has_nulls():
        places = values.is_null().arg_true()
        odd = as_text(cells.gather(places))
        mark = table.likely_decimal
        read = read_numbers(odd, mark).fill_null(read_numbers(odd, "," if mark == "." else "."))
        if table.separator and readings(odd, None)[1] is not None:
            # What might be 1,234 is left for the reader of counts to accept or refuse.
            read = read.set(read.is_not_null(), 0.0)
        values = values.scatter(places, read)
        missing = missing.copy()
        missing[places.filter(is_missing(odd)).to_numpy()] = True
    shape = len(columns), len(table)
    numbers = values.to_numpy().reshape(shape)
    known = np.isfinite(numbers)
    numbers = np.where(known, numbers, 0)
    total = known.sum(1)
    numeric = (total > 0) & (total * 2 >= (~missing).reshape(shape).sum(1))
    numeric &= ~codes.reshape(shape).any(1)
    unfit = (numbers % 1 != 0) | (numbers > (np.inf if sizes is None else sizes))
    measure = (unfit.sum(1) * 2 > total) & (total > 1)
    years = _are_years(numbers)
    # 0, -1 and 9999 are what people write for a year that is not known.
    for i in np.flatnonzero(years.any(1) & (years | (numbers <= 0) | (numbers == 9999)).all(1)):
        numeric[i] &= not TIME_NAME.search(columns[i])
    chosen = np.flatnonzero(numeric & ~measure if (numeric & ~measure).any() else numeric)
    return [columns[i] for i in chosen], np.where(known, numbers, np.nan)[chosen]
