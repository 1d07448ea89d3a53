import csv
import datetime
import io
import json
import re
import zipfile
from decimal import Decimal
from typing import get_args

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from python_calamine import CalamineWorkbook

from corpdb import Result, UsageError
from corpdb.output.formats import SHEET_ROWS, Format, write_frame

SHEET = "xl/worksheets/sheet1.xml"
FORMULAS = ["=1+1", "+a", "-b", "@c", " =d", "\t=e"]
WORDS = [*FORMULAS, "NA", "007", '"', "a,b\n", "漢", "http://x.example", "{=1}"]
FRAME = pl.DataFrame({"=word": WORDS, "hits": -(2**40), "rate": 1 / 3})


def written(frame, format):
    file = io.BytesIO()
    write_frame(frame, file, format)
    return file.getvalue()


def parsed(frame, format):
    text = io.StringIO(written(frame, format).decode(), newline="")
    return list(csv.reader(text, delimiter="," if format == "csv" else "\t"))


def test_csv_keeps_formulas_as_text_and_numbers_whole():
    header, *rows = parsed(FRAME, "csv")
    assert header == ["'=word", "hits", "rate"]
    assert [row[0] for row in rows] == [f"'{w}" if w in FORMULAS else w for w in WORDS]
    assert (int(rows[0][1]), float(rows[0][2])) == (-(2**40), 1 / 3)


@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0")), min_size=1))
def test_tsv_json_and_parquet_are_verbatim(words):
    frame = pl.DataFrame({"word": words, "n": 1})
    assert [row[0] for row in parsed(frame, "tsv")[1:]] == words
    assert json.loads(written(frame, "json")) == frame.to_dicts()
    assert pl.read_parquet(written(frame, "parquet")).equals(frame)


def test_json_has_null_and_never_nan():
    frame = pl.DataFrame({"x": [float("nan"), float("inf"), None], "sum": [Decimal(2**40)] * 3})
    rows = json.loads(written(frame, "json"), parse_constant=pytest.fail)
    assert rows == [{"x": None, "sum": 2**40}] * 3
    assert json.loads(written(frame.clear(), "json")) == []


def test_xlsx_holds_text_as_text():
    dates = {"new": datetime.date(2020, 2, 1), "old": datetime.date(1790, 1, 8)}
    book = written(FRAME.with_columns(**dates), "xlsx")
    sheets = CalamineWorkbook.from_filelike(io.BytesIO(book))
    header, *rows = sheets.get_sheet_by_index(0, load_merged_cells=False).to_python()
    assert header[0] == "=word"
    assert [row[0] for row in rows] == WORDS
    assert rows[0][1:] == [-(2**40), 1 / 3, dates["new"], "1790-01-08"]
    assert not re.search(b"<f[ >]|hyperlink", zipfile.ZipFile(io.BytesIO(book)).read(SHEET))


@pytest.mark.parametrize("values", [range(SHEET_ROWS + 1), ["x" * 40_000]])
def test_xlsx_refuses_what_it_would_cut(values):
    with pytest.raises(UsageError, match="CSV or Parquet"):
        written(pl.DataFrame({"a": values}), "xlsx")


@given(st.text("ab_*`$&|<>[]()\\~#!;@^", min_size=1))
def test_markdown_shows_text_literally(word):
    table = written(pl.DataFrame({"conf_low": [word]}), "markdown").decode()
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(table)
    cells = [[(c.type, c.content) for c in t.children] for t in tokens if t.type == "inline"]
    assert cells == [[("text", "conf_low")], [("text", word)]]
    assert not re.search(r"(?<!\\)\$", table)


def test_latex_shows_text_literally():
    frame = pl.DataFrame({"a_b": ["$x$ & 5% #{~^}", r"[\input]<|>--"], "p": [0.12345, 0.5]})
    assert written(frame, "latex").decode().splitlines() == [
        r"\begin{tabular}{lr}",
        r"\hline",
        r"a\_b & p \\",
        r"\hline",
        r"\$x\$ \& 5\% \#\{\textasciitilde{}\textasciicircum{}\} & 0.1235 \\",
        r"{[}\textbackslash{}input{]}\textless{}\textbar{}\textgreater{}-{}- & 0.5000 \\",
        r"\hline",
        r"\end{tabular}",
    ]


@pytest.mark.parametrize("format", get_args(Format))
def test_every_type_that_sql_gives_can_be_written(corpus, tmp_path, format):
    result = corpus.sql(
        "select [1, 2] as list, {'a': 'marker'} as struct, 1.5 as fraction, 2::hugeint as huge,"
        " null as nothing, 'a'::blob as blob, true as truth, time '01:02' as clock, uuid() as id,"
        " timestamp '2020-01-01' as moment, 'inf'::double as endless"
    )
    result.write(tmp_path / "full", format)
    Result(result.table.clear()).write(tmp_path / "empty", format)
    assert (tmp_path / "full").stat().st_size > (tmp_path / "empty").stat().st_size > 0
