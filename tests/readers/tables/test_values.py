from datetime import date, datetime

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpdb.errors import DataError
from corpdb.readers.tables.delimited import read_delimited
from corpdb.readers.tables.table import concatenated
from corpdb.readers.tables.values import counts, numbers, typed

DAYS = [date(2024, 1, 31), date(2023, 9, 2)]


def table(cells, separator=","):
    rows = "".join(f't{i}{separator}"{cell}"\n' for i, cell in enumerate(cells))
    return concatenated(read_delimited(iter([f"id{separator}n\n{rows}"]), "f.csv", False))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "NA", "-3", None], [1, None, -3, None]),
        (["1960.0", "2e3"], [1960, 2000]),
        (["1e-300"], [1e-300]),
        (["1,5", "1.234,25"], [1.5, 1234.25]),
        (["1.234", "#N/A"], [1.234, None]),
        (["1,234,567", "1 000"], [1234567, 1000]),
        (["2024-01-31", "2023-09-02"], DAYS),
        (["31/01/2024", "02/09/2023"], DAYS),
        (["1/31/2024", "9/2/2023"], DAYS),
        (["31.01.2024", "2.9.2023"], DAYS),
        (["2024/01/31", "2023-09-02 00:00:00"], DAYS),
        (["31 Jan 2024", "2nd September 2023"], DAYS),
        (["January 31, 2024", "Sept 2, 2023"], DAYS),
        (["2024-01-31", "NA", "2024-01-31"], [DAYS[0], None, DAYS[0]]),
        (["2024-01-31T10:30:00+01:00"], [datetime(2024, 1, 31, 9, 30)]),
    ],
)
def test_metadata_get_their_types(cells, expected):
    found = typed(pl.DataFrame({"x": cells}))["x"].to_list()
    assert (found, list(map(type, found))) == (expected, list(map(type, expected)))


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "8"],
        ["NA", "EU"],
        ["NA", "null"],
        ["TRUE", "FALSE"],
        ["1", "2", "unknown"],
        ["01/02/2024", "03/04/2024"],
        ["2024-02-30"],
        ["1985-1993"],
        ["12345678901234567890"],
        ["12E345", "1"],
    ],
)
def test_what_is_not_surely_a_number_or_date_stays_as_written(cells):
    assert typed(pl.DataFrame({"x": cells}))["x"].to_list() == cells


def test_ids_are_never_converted():
    assert typed(pl.DataFrame({"text": ["1"], "n": ["1"]})).row(0) == ("1", 1)


@given(
    st.lists(st.integers(0, 10**12), min_size=1, max_size=6),
    st.sampled_from([",,", ",\t", ".;", " ;", "\xa0;", "\u202f,", "';"]),
)
def test_counts_with_thousands_separators(values, style):
    cells = [f"{value:,}".replace(",", style[0]) for value in values]
    assert counts(table(cells, style[1]), "n").tolist() == values


@pytest.mark.parametrize(
    ("cell", "separator", "message"),
    [
        ("-1", ",", "-1 is negative"),
        ("1.5", ",", "not a whole number"),
        ("1,5", ";", "not a whole number"),
        ("", ",", "is empty"),
        ("NA", ",", "'NA' is no count"),
        ("few", ",", "'few' is not a whole"),
        ("1e30", ",", "up to 10"),
        ("1.234", ",", "could be 1.234 or 1234"),
        ("2.000", "\t", "could be 2 or 2000"),
        ("1,234", ";", "could be 1.234 or 1234"),
    ],
)
def test_bad_counts(cell, separator, message):
    with pytest.raises(DataError, match=f"f.csv, line 3: In 'n', .*{message}"):
        counts(table(["12", cell, "7"], separator), "n")


def test_counts_in_exponent_notation():
    assert counts(table(["1.200E+03", "1e+05"]), "n").tolist() == [1200, 100_000]


def test_numbers():
    assert numbers(table(["0,25", "1.234"], ";"), "n").tolist() == [0.25, 1234]
    assert numbers(table(["1.234", "−2"]), "n").tolist() == [1.234, -2]
    with pytest.raises(DataError, match=r"line 2: .*could be"):
        numbers(table(["1.234", "2"], ";"), "n")
    with pytest.raises(DataError, match=r"line 3: .*'inf' is not a number"):
        numbers(table(["1", "inf"]), "n")
