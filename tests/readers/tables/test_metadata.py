import polars as pl
import pytest

from corpdb.errors import DataError
from corpdb.readers.tables import read_table
from corpdb.readers.tables.metadata import join_metadata


def join(ids, columns, files=None):
    files = files and pl.Series(files)
    return join_metadata(pl.DataFrame({"text": ids}), read_table(columns), files)


@pytest.mark.parametrize(
    "key", ["news/a.1", "news/a.1.txt", "a.1", "a.1.txt", "news\\a.1.txt", "C:\\c\\news\\a.1.txt"]
)
def test_a_row_names_a_text_with_or_without_suffix_and_folder(key):
    columns = {"year": [1990, 1991], "which": [key, "other"]}
    frame, notes = join(["news/a.1", "news/a.2"], columns, ["news/a.1.txt", "news/a.2.txt"])
    assert frame.rows() == [("news/a.1", 1990), ("news/a.2", None)]
    assert notes == [
        "the data frame: 1 row matches no text: other.",
        "the data frame: 1 text has no row: news/a.2.",
    ]


def test_a_file_name_joins_a_text_with_an_id_of_its_own():
    assert join(["X1"], {"file": ["one"], "n": [1]}, ["d/one.xml"])[0].rows() == [("X1", 1)]


def test_one_folder_is_not_another():
    frame, _ = join(["a/x", "a/y"], {"id": ["b/x", "a/y"], "n": [1, 2]})
    assert frame["n"].to_list() == [None, 2]


def test_numbered_ids_are_not_taken_from_a_column_of_other_numbers():
    frame, _ = join(["1", "2", "3"], {"grade": [3, 2, 1], "ID": [1.0, 2.0, 9.0]})
    assert frame.rows() == [("1", 3), ("2", 2), ("3", None)]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (["x", "z"], "row 1: 'x' fits several texts: a/x, b/x"),
        (["a/x", "a/x"], r"row 2: The id 'a/x' is repeated \(first on row 1\)"),
        (["p", "q"], "The texts are a/x, b/x; the column 'id' has p, q"),
    ],
)
def test_keys_that_do_not_fit(keys, message):
    with pytest.raises(DataError, match=message):
        join(["a/x", "b/x"], {"id": keys, "n": [1, 2]})


def test_the_table_overlays_what_the_files_gave():
    texts = pl.DataFrame({"text": ["a", "b"], "year": ["1990", "1991"]})
    frame, _ = join_metadata(texts, read_table({"id": ["a", "b"], "YEAR": [None, 2000]}))
    assert frame.to_dict(as_series=False) == {"text": ["a", "b"], "year": [1990, 2000]}


def test_doubtful_columns_are_named(tmp_path):
    path = tmp_path / "m.csv"
    path.write_text(
        "id;on;x;genre;date\na;01/02/2024;1.234;News;43845\nb;03/04/2024;5;news;43846\n"
    )
    frame, notes = join_metadata(pl.DataFrame({"text": ["a", "b"]}), read_table(path))
    assert frame.row(0) == ("a", "01/02/2024", "1.234", "News", 43845)
    causes = ["day or month first", "1.234 or 1234", "'News', 'news'", "day numbers"]
    assert all(cause in note for cause, note in zip(causes, notes, strict=True))


@pytest.mark.parametrize("first", ["ca01", "ca02"])
def test_brown_categories_have_no_header(data, first):
    texts = pl.DataFrame({"text": [f"brown/{first}", "brown/cr09"]})
    frame, notes = join_metadata(texts, read_table(data / "brown/cats.txt"))
    assert frame["category"].to_list() == ["news", "humor"]
    assert "498 rows match no text" in notes[1]


def test_eltec(data):
    texts = pl.DataFrame({"text": ["ENG18440_Disraeli"]})
    frame, _ = join_metadata(texts, read_table(data / "eltec-eng/ELTeC-eng_metadata.tsv"))
    assert frame.select("author-gender", "first-edition", "subgenre").row(0) == ("M", 1844, "NA")
