import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pandas as pd
import polars as pl
import pytest

from corpdb import DataError, UsageError

ROWS = pl.DataFrame(
    {"doc_id": ["007", "NA", "c"], "Text": ['He said "no".\nNA', "null", None], "year": [1, 2, 3]}
)
WORDS = {"007": ["He", "said", '"', "no", '"', ".", "NA"], "NA": ["null"], "c": []}


@pytest.mark.parametrize("kind", ["csv", "ndjson", "parquet", "excel", "pandas", "polars"])
def test_a_text_in_each_row(read, tmp_path, kind):
    source = {"pandas": ROWS.to_pandas(), "polars": ROWS}.get(kind)
    if source is None:
        source = tmp_path / f"t.{kind.replace('excel', 'xlsx')}"
        getattr(ROWS, f"write_{kind}")(source)
    found = read(source)
    assert found.words == WORDS
    assert str(found.meta["NA"]["year"]) == "2"


def test_rows_from_a_database(corpus, tmp_path):
    with closing(sqlite3.connect(tmp_path / "t.db")) as connection:
        ROWS.to_pandas().to_sql("posts", connection, index=False)
    query = "select doc_id as post, text as said, year from posts"
    corpus.import_texts(
        f"sqlite:///{tmp_path}/t.db", query=query, text_id="post", text_column="said"
    )
    assert corpus.metadata().rows() == [("007", 1), ("NA", 2), ("c", 3)]
    assert corpus.sizes("tokens").tolist() == [7, 1, 0]


def test_faults_in_tables(corpus, write):
    with pytest.raises(DataError, match=r"'a' is repeated: .*line 2 and .*line 4"):
        corpus.import_texts(write("t.csv", "id,text\na,x\nb,y\na,z\n"))
    with pytest.raises(DataError, match="line 3: The id is empty"):
        corpus.import_texts(write("t.csv", "id,text\na,x\n,y\n"))
    with pytest.raises(UsageError, match="--text-column"):
        corpus.import_texts(write("t.csv", "id,essay\na,x\n"))
    assert not len(corpus.metadata())


def test_a_token_in_each_row_as_spacyr_gives(read):
    frame = pd.DataFrame(
        {
            "doc_id": ["a"] * 4 + ["b"],
            "sentence_id": [1, 1, 1, 2, 1],
            "token_id": [1, 2, 3, 1, 1],
            "token": ["We", "\n", "go", "NA", "Yes"],
            "pos": ["PRON", "SPACE", "VERB", "X", "INTJ"],
            "tag": ["PRP", "_SP", "VBP", "XX", "UH"],
            "head_token_id": [3, 1, 3, 1, 1],
            "genre": ["talk"] * 4 + ["news"],
        }
    )
    found = read(frame)
    assert found.tokens["a"][0] == {"word": "We", "upos": "PRON", "pos": "PRP"}
    assert found.heads == {"a": [1, 0, 0], "b": [0]}
    assert found.spans["s"] == ["We go", "NA", "Yes"]
    assert found.meta == {"a": {"genre": "talk"}, "b": {"genre": "news"}}


def test_a_mapping_of_every_shape(read):
    found = read(
        {
            "string": "One.\n\nTwo",
            "tokens": ["New\tYork", " ", "e\u0301"],
            "sentences": [["a", "b"], [], ["c"]],
            "tagged": [[("Go", "VB")]],
            7: [[{"text": "I", "head": 2}, {"form": "go", "lemma": "go", "head": 0}]],
        }
    )
    assert found.spans["s"] == ["One .", "Two", "New York é", "a b", "c", "Go", "I go"]
    assert found.spans["p"] == ["One .", "Two"]
    assert found.tokens["tagged"] == [{"word": "Go", "pos": "VB"}]
    assert found.heads["7"] == [1, 0]
    with pytest.raises(DataError, match="The text 'a' is not a string"):
        read({"a": 3})


def test_documents_shaped_like_spacys_and_stanzas(read):
    fields = {"lemma_": "l", "pos_": "U", "tag_": "T", "morph": "", "dep_": "d"}
    tokens = [
        SimpleNamespace(text=w, i=i, head=SimpleNamespace(i=2), **fields)
        for i, w in enumerate("a\nb")
    ]
    spacy = SimpleNamespace(sents=[tokens], has_annotation=lambda name: True)
    words = [
        SimpleNamespace(id=i, text=w, lemma="l", upos="U", xpos="T", head=2 * (i == 1), deprel="d")
        for i, w in enumerate("ab", 1)
    ]
    stanza = SimpleNamespace(sentences=[SimpleNamespace(words=words)])
    found = read(document for document in (spacy, stanza))
    assert found.tokens["1"] == found.tokens["2"]
    assert found.tokens["1"][1] == {
        "word": "b",
        "lemma": "l",
        "upos": "U",
        "pos": "T",
        "deprel": "d",
    }
    assert found.heads == {"1": [1, 0], "2": [1, 0]}
