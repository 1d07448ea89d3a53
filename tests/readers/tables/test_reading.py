import csv
import gzip
import io
import json
from datetime import date

import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from corpdb.errors import CorpdbError, DataError, UsageError
from corpdb.readers.tables import delimited, iter_table, read_table, sources
from corpdb.readers.tables.delimited import read_delimited
from corpdb.readers.tables.table import concatenated

CLEAN = "id,genre,words\n007,café x,1200\nNA,null,15\nTRUE,nan,0\n"
ROWS = [("007", "café x", "1200"), ("NA", "null", "15"), ("TRUE", "nan", "0")]


@pytest.fixture
def read(tmp_path):
    def reading(content, name="it's [a] tablé.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, **options)

    return reading


SAVED_AS = {
    "clean": CLEAN,
    "utf-8 mark": "\ufeff" + CLEAN,
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16be": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.strip(),
    "decomposed": CLEAN.replace("é", "e\u0301"),
    "no-break spaces": CLEAN.replace(" ", "\xa0").replace(",", "\xa0,"),
    "semicolons": CLEAN.replace(",", ";"),
    "bars": CLEAN.replace(",", "|"),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "spaces": CLEAN.replace(",", " , "),
    "quoted": '"' + CLEAN.strip().replace(",", '","').replace("\n", '"\n"') + '"',
    "title": "My counts\n\n" + CLEAN,
    "padded title": "My counts,,\n,,\n" + CLEAN,
    "title with commas": "Counts, by text, 2024\n\n" + CLEAN,
    "details": "Exported:,2024-01-01\nBy:,me\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,\n \n"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "totals": CLEAN + "Total,,1215\n",
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("content", SAVED_AS.values(), ids=SAVED_AS)
def test_files_as_people_save_them(read, content):
    table = read(content)
    assert (table.frame.columns, table.frame.rows()) == (["id", "genre", "words"], ROWS)


def test_columns_are_found_in_any_case_and_spacing(read):
    table = read(" Text ID ,The,the\na,1,2\n")
    assert [table.column(c) for c in ("text_id", "The", "the")] == ["Text ID", "The", "the"]
    with pytest.raises(UsageError, match="Did you mean 'Text ID'"):
        table.column("Text IF")


@pytest.mark.parametrize("header", [',"n"', '"n"'], ids=["write.csv", "write.table"])
def test_unnamed_first_column(read, header):
    frame = read(f'{header}\n"a",1\n"b",2\n').frame
    assert frame.to_dict(as_series=False) == {"column_1": ["a", "b"], "n": ["1", "2"]}


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("place", [0, 1, 2])
def test_a_lone_quote_is_a_word(read, separator, place):
    rows = [
        [*["a", str(i)][:place], word, *["a", str(i)][place:]] for i, word in enumerate('"x"y"')
    ]
    table = read("\n".join(map(separator.join, [["p", "q", "r"], *rows])))
    assert table.frame.rows() == list(map(tuple, rows))


def test_quotes_in_unquoted_tsv_stay(read):
    table = read('id\ttext\na\t"Hi," she said\nb\t"Open\nc\tshut"\n', "t.tsv")
    assert table.frame["text"].to_list() == ['"Hi," she said', '"Open', 'shut"']


def test_lines_count_blank_lines_and_breaks_in_cells(read):
    table = read('Title\n\nid,text\na,"one\ntwo, ""three"""\n\nb,four\n')
    assert table.frame["text"].to_list() == ['one\ntwo, "three"', "four"]
    assert table.lines.tolist() == [4, 7]
    assert "'Title'" in table.notes[0]


def test_a_cell_may_be_a_book(read):
    book = 'He said, "no".\n' * 50_000
    assert read(pl.DataFrame({"id": "a", "text": book}).write_csv()).frame[0, 1] == book.strip()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b,c\n1,2,3\n1,2,3,4\n1,2,3\n", "line 3: This row has 4 cells"),
        ("a,b,c\n1,2,3\n1,3\n1,2,3\n", "line 3: This row has only 2"),
        ('a,b\n1,2\n1,"open\n1,2\n', "line 3: A quote"),
        ("a,b,a\n1,2,3\n", "line 1: The header has 'a' 2 times"),
        (b"a,b\n1,caf\xe9\n", "line 2: .*--encoding"),
        (b"PK\x03\x04broken", "workbook cannot be read"),
        (b"PAR1\x15broken", "damaged"),
        (gzip.compress(CLEAN.encode())[:-9], "cannot be read"),
        ('{"a": 1}\n{"a": \n', "line 2: This is not JSON"),
        ('{"a": 1}\n3\n', "line 2: A row must be an object"),
        ('{"a": "\\ud83d"}\n', "surrogate"),
        ('{"a": ' + "[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: str(value)[:25],
)
def test_faults_are_named(read, content, message):
    with pytest.raises(DataError, match=message):
        read(content)


def test_wrong_sources(tmp_path):
    with pytest.raises(DataError, match="No such file"):
        read_table(tmp_path / "none.csv")
    with pytest.raises(DataError, match="directory"):
        read_table(tmp_path)
    with pytest.raises(UsageError, match="not int"):
        read_table(3)


CELLS = st.text('ab1 ,;\t"\né', max_size=6).map(str.strip)


@given(
    st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=12),
    st.sampled_from(",;"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.integers(1, 5),
)
def test_what_the_csv_module_writes_is_read_in_blocks_of_any_size(cells, separator, quoting, size):
    rows = [(f"t{i}", *pair) for i, pair in enumerate([("x", "y")] * 2 + cells)]
    file = io.StringIO()
    writer = csv.writer(file, delimiter=separator, quoting=quoting, lineterminator="\n")
    writer.writerows([("id", "a", "b"), *rows])
    lines = file.getvalue().splitlines(keepends=True)
    blocks = [lines[:3], *(lines[i : i + size] for i in range(3, len(lines), size))]
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(delimited, "BATCH_LINES", 1)
        table = concatenated(read_delimited(map("".join, blocks), "f", spaces=False))
    assert table.frame.fill_null("").rows() == rows


@pytest.mark.parametrize("lines", [1, 1000])
def test_short_rows_are_counted_over_all_batches(monkeypatch, lines):
    monkeypatch.setattr(delimited, "BATCH_LINES", lines)
    blocks = ["id,a,b\nt,1,2\n", "u,1,2\n", "v,1\n", "w,1,2\n", "x,1,2\n"]
    with pytest.raises(DataError, match="line 4: This row has only 2 of the header's 3 cells"):
        list(read_delimited(iter(blocks), "f", spaces=False))
    table = concatenated(read_delimited(iter([*blocks, "y,1\n"]), "f", spaces=False))
    assert table.frame["b"].to_list() == ["2", "2", None, "2", "2", None]


@given(st.text('a1,;\t" \n#`', max_size=40), st.booleans())
def test_any_text_gives_a_table_or_a_message(text, spaces):
    try:
        table = concatenated(read_delimited(iter([text]), "f", spaces))
    except CorpdbError as error:
        assert str(error).startswith("f")
    else:
        assert len(table.lines) == len(table.frame)


@pytest.mark.parametrize("write", ["write_csv", "write_ndjson", "write_parquet"])
def test_big_files_come_in_batches(tmp_path, monkeypatch, write):
    monkeypatch.setattr(sources, "BLOCK_BYTES", 200)
    monkeypatch.setattr(delimited, "BATCH_BYTES", 1000)
    monkeypatch.setattr("corpdb.readers.tables.frames.BATCH_BYTES", 1000)
    frame = pl.DataFrame({"id": [f"t{i}" for i in range(500)], "text": "one, two\nthree"})
    getattr(frame, write)(tmp_path / "big")
    batches = list(iter_table(tmp_path / "big"))
    assert max(map(len, batches)) < 250
    assert concatenated(batches).frame.equals(frame)


TYPED = pl.DataFrame(
    {"id": ["007", "NA"], "n": [3_000_000_000, None], "x": [1.234, 2.5], "on": date(2020, 1, 2)}
)


@pytest.mark.parametrize(
    "source",
    [TYPED, TYPED.lazy(), TYPED.to_arrow(), TYPED.to_dicts(), TYPED.to_dict(as_series=False)],
    ids=lambda source: type(source).__name__,
)
def test_frames_keep_their_types(source):
    assert read_table(source).frame.equals(TYPED)


@pytest.mark.parametrize("write", ["write_excel", "write_parquet", "write_ipc"])
def test_typed_files_keep_their_types(tmp_path, write):
    getattr(TYPED, write)(tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx").frame.equals(TYPED)


def test_pandas_index_categories_and_mixed_columns():
    frame = pd.DataFrame({"g": pd.Categorical(["x", None]), 5: [1, "a"]}, index=["p", "q"])
    assert read_table(frame).frame.rows() == [("p", "x", "1"), ("q", None, "a")]
    assert read_table(frame.reset_index(drop=True)[1:]).frame.columns == ["g", "5"]


def test_pandas_periods_and_bins_are_labels():
    frame = pd.DataFrame({"p": pd.period_range("2020", periods=1, freq="M")})
    frame["age"] = pd.cut([5], [0, 10])
    assert read_table(frame).frame.rows() == [("2020-01", "(0, 10]")]


def test_json_lists_and_nested_objects(read):
    records = [{"id": "007", "meta": {"year": 1990}}, {"id": 8, "tags": ["a"]}]
    for content in (json.dumps(records, indent=1), "\n".join(map(json.dumps, records))):
        assert read(content, "t.json").frame.to_dicts() == [
            {"id": "007", "meta_year": 1990, "tags": None},
            {"id": "8", "meta_year": None, "tags": '["a"]'},
        ]


def test_workbook_with_notes_a_title_and_merged_cells(tmp_path):
    path = tmp_path / "book.xlsx"
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("Notes").write_column("A1", ["About", "this book"])
        sheet = book.add_worksheet("Data")
        sheet.write("B1", "Counts")
        for line, row in {3: ["id", "genre", "n"], 4: [1, "", 5], 5: ["b", "", 6]}.items():
            sheet.write_row(f"B{line}", row)
        sheet.merge_range("C4:C5", "news")
        book.add_worksheet("More").write_column("A1", ["id", "z"])
    table = read_table(path)
    assert table.frame.rows() == [("1", "news", 5), ("b", "news", 6)]
    assert table.lines.tolist() == [4, 5]
    assert read_table(f"{path}#more").frame.rows() == [("z",)]
    with pytest.raises(UsageError, match="Did you mean 'More'"):
        read_table(f"{path}#Mores")


def test_a_sheet_past_the_limit_is_refused(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "id")
        sheet.write("XFD1048576", "x")
    with pytest.raises(DataError, match="50,000,000 cells"):
        read_table(tmp_path / "far.xlsx")
