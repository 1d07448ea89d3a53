import datetime

import numpy as np
import polars as pl
import pytest
import xlsxwriter

import corpdb
from corpdb import DataError, meta_pool
from corpdb.store.writer import writing
from tests import oracles


def test_a_replaced_text_keeps_the_metadata_that_it_is_not_given_anew(corpus):
    meta = pl.DataFrame({"text": ["a", "b"], "party": ["x", "y"], "year": [1901, 1902]})
    corpus.import_texts({"a": "one", "b": "two"}, meta=meta, levels="party")
    given = pl.DataFrame({"text": ["a"], "Year": [1999]})
    result = corpus.import_texts({"a": "one more", "c": "new"}, meta=given, replace=True)
    assert corpus.texts().table.select("text", "words", "party", "year").rows() == [
        ("b", 1, "y", 1902),
        ("a", 2, "x", 1999),
        ("c", 1, None, None),
    ]
    assert any("1 of these texts have no party" in note for note in result.notes)
    assert (
        "includes 1 texts with no value"
        in corpus.keywords(target="party = 'x'", method="binomial").notes[0]
    )


def test_replacing_says_when_speakers_lose_their_attributes(corpus, tmp_path):
    (tmp_path / "a.vrt").write_text('<text id="a">\n<u who="A">\nyes\n</u>\n</text>\n')
    corpus.import_texts(tmp_path / "a.vrt")
    corpus.annotate(pl.DataFrame({"who": ["A"], "sex": ["f"]}))
    assert any(
        "had sex" in note for note in corpus.import_texts(tmp_path / "a.vrt", replace=True).notes
    )


def test_a_date_that_a_workbook_cannot_hold_is_refused(corpus, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "meta.xlsx", {"default_date_format": "yyyy-mm-dd"}) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["text", "a", "b"])
        sheet.write_column(0, 1, ["day", datetime.date(1901, 3, 4), datetime.date(1881, 3, 4)])
    with pytest.raises(DataError, match="line 3: 'day' has a date before 1900"):
        corpus.import_texts({"a": "one", "b": "two"}, meta=tmp_path / "meta.xlsx")


def test_texts_with_no_value_are_not_a_study(corpus):
    oracles.import_table(corpus, [3, 5, 4, 9, 1, 2], [50] * 6, g=["a", "a", "b", "b", None, None])
    result = meta_pool(corpus, query="f0", by="g")
    assert (result["studies"][0], "Texts with no g are left out." in result.notes) == (2, True)


@pytest.mark.parametrize("threads", [1, 2])
def test_rows_that_fail_behind_the_writer_undo_the_transaction(tmp_path, threads):
    with corpdb.open(tmp_path / "c.duckdb", create=True, threads=threads) as corpus:
        corpus.import_texts({"a": "one two"})
        with pytest.raises(DataError, match="Nothing was written"), writing(corpus) as writer:
            writer.add_texts(pl.Series(["b"]))
            writer.store.insert("corpdb_sizes", pl.DataFrame({"size": [1]}))
        assert corpus.store.read("select text from corpdb_texts").rows() == [("a",)]
        corpus.import_texts({"b": "three"})
        assert corpus.sizes("words").tolist() == [2, 1]


def test_written_blocks_do_not_pile_up_in_memory(tmp_path):
    hits = np.random.default_rng(1).integers(1, 2**62, 8_000_000)
    with corpdb.open(tmp_path / "c.duckdb", create=True, memory="500MB") as db:
        with writing(db) as writer:
            for feature, some in enumerate(np.split(hits, 16)):
                texts = np.arange(len(some), dtype=np.int32)
                writer.add_counts(np.full_like(texts, feature), texts, some)
            held = db.store.read("select sum(memory_usage_bytes)::bigint from duckdb_memory()")
        assert held.item() < hits.nbytes / 2
        assert (db.store.read("select hits from corpdb_counts")["hits"].to_numpy() == hits).all()
