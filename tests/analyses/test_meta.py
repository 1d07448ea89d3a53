import unicodedata

import duckdb
import pandas as pd
import polars as pl
import pytest
from pytest import approx

from corpdb import DataError, UsageError
from corpdb.analyses import meta_bases
from corpdb.analyses.meta import meta_ask, meta_check, meta_entails, meta_store
from corpdb.analyses.meta_bases import load_base
from corpdb.logic.model import KnowledgeBase, Partition, Rule, Statement
from corpdb.stats.pooling import pool_counts

TEXT = """élève & NA -> 007
partition 007: north 0.4, south 0.6
(y | north): 1240/10000 from Müller
(y | north): 0.125 ± 0.02
(y | south): [0.16, 0.32] @ 90%
"""
OBJECTS = [
    Rule("élève & NA", "007"),
    Partition("007", {"north": 0.4, "south": 0.6}),
    Statement("y", "north", "Müller", hits=1240, size=10000),
    Statement("y", "north", estimate=0.125, margin=0.02),
    Statement("y", "south", conf_low=0.16, conf_high=0.32, level=0.9),
]
CSV = """kind,head,body,share,hits,size,estimate,margin,conf_low,conf_high,level,source
rule,007,élève & NA,,,,,,,,,
,north,007,0.4,,,,,,,,
,south,007,0.6,,,,,,,,
,y,north,,1240,10000,,,,,,Müller
,y,north,,,,0.125,0.02,,,,
,y,south,,,,,,0.16,0.32,0.9,
"""
SPREADSHEET = """Studies of y

Kind; Head ;BODY;Share;Hits;Size;Estimate;Margin;Conf low;Conf high;Level;Source
rule;007;élève & NA;;;;;;;;;
;north;007;40%;;;;;;;;
;;;;;;;;;;;
;south;007;60 %;;;;;;;;
;y;north;NA;1.240;10.000;;;;;;Müller
;y;north;;;;12,5%;0,02;;;;
;y;south;;;;;;0,16;0,32;90%;
"""
FILES = {
    "clean.kb": TEXT.encode(),
    "windows.kb": TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
    "notepad.txt": TEXT.encode("utf-16"),
    "old mac [1] 'é'.kb": TEXT.strip().replace("\n", "\r").encode(),
    "decomposed.kb": unicodedata.normalize("NFD", TEXT).encode(),
    "pasted.kb": TEXT.replace(" ", "\xa0").encode(),
    "clean.csv": CSV.encode(),
    "excel.csv": SPREADSHEET.encode("utf-8-sig"),
    "unicode text.txt": CSV.replace(",", "\t").encode("utf-16"),
}


def items(source, encoding=None):
    return load_base(source, encoding, []).items()


@pytest.mark.parametrize("name", FILES)
def test_files_as_people_save_them(tmp_path, name):
    (tmp_path / name).write_bytes(FILES[name])
    assert items(tmp_path / name) == OBJECTS


def test_frames_workbooks_text_and_objects(tmp_path):
    frame = pl.read_csv(CSV.encode(), schema_overrides={"head": pl.String, "body": pl.String})
    frame.write_excel(tmp_path / "base.xlsx")
    given = (frame, frame.to_pandas(), tmp_path / "base.xlsx", TEXT, TEXT.splitlines(), OBJECTS)
    for source in (*given, KnowledgeBase(OBJECTS)):
        assert items(source) == OBJECTS


def test_a_legacy_encoding_is_named_and_not_guessed(tmp_path):
    (tmp_path / "old.kb").write_bytes(TEXT.encode("cp1252"))
    with pytest.raises(DataError, match=r"line 1: .*--encoding"):
        items(tmp_path / "old.kb")
    assert items(tmp_path / "old.kb", "windows-1252") == OBJECTS


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.kb", "a -> b\r\n\r\n(y | x) 1/2", "a.kb, line 3, column 9: Expected ':'"),
        ("a.csv", "head,body,hits,size\ny,x,1,2\ny,x,,2", "line 3: A statement needs hits"),
        ("a.csv", "head,body,hits,size\ny,x,1,2\ny,x,,", "line 3: A statement needs hits"),
        ("a.csv", "head,body,hits,size\ny,x,1.5,2", "line 2: .*not a whole number"),
        ("a.csv", "head,body,hits,size\ny,,1,2", "line 2: The body is empty"),
        ("a.csv", "head,body,hits,size\nmy y,x,1,2", "line 2: 'my y' is not a property"),
        ("a.csv", "head,body,estimate,margin\ny,x,24,3", "line 2: The proportion 24 is outside"),
        ("a.csv", "head,body,share\na,x,0.5\nb,x,0.6", "line 2: The shares of x sum to 1.1"),
        ("a.csv", "head,body,kind\na,x,rul", "line 2: .*Did you mean 'rule'"),
        ("a.csv", "study,hits,size\na,1,2", "needs the columns head and body"),
    ],
)
def test_faults_have_their_line(tmp_path, name, text, message):
    (tmp_path / name).write_bytes(text.encode())
    with pytest.raises(DataError, match=message):
        meta_check(tmp_path / name)


def test_missing_and_oversized_files(tmp_path, monkeypatch):
    for path in (tmp_path / "none.kb", tmp_path):
        with pytest.raises(DataError, match="cannot be read"):
            meta_check(path)
    monkeypatch.setattr(meta_bases, "MAX_BYTES", 10)
    (tmp_path / "big.kb").write_text(TEXT)
    with pytest.raises(DataError, match="at most"):
        meta_check(tmp_path / "big.kb")


def test_a_stored_base_is_plain_tables(corpus):
    with pytest.raises(DataError, match="no knowledge base"):
        meta_check(corpus)
    assert meta_store(corpus, TEXT)["rows"].to_list() == [1, 3, 2]
    assert items(corpus) == items(corpus.path) == OBJECTS
    assert meta_ask(corpus, "y | 007").rows() == meta_ask(TEXT, "y | 007").rows()
    corpus.close()
    with duckdb.connect(corpus.path) as client:
        assert client.sql("select n_eff from kb_statements where source = 'Müller'").fetchall() == [
            (10000,)
        ]
        client.sql("insert into kb_rules (body, head) values ('x', 'north')")
    assert meta_entails(corpus.path, "x -> 007")["entailed"][0]


def test_a_stored_base_is_replaced_only_on_request(corpus):
    meta_store(corpus, TEXT)
    with pytest.raises(DataError, match="--replace"):
        meta_store(corpus, ["a -> b"])
    with pytest.raises(DataError, match="column 3"):
        meta_store(corpus, ["a b"], replace=True)
    assert items(corpus) == OBJECTS
    meta_store(corpus, ["a -> b"], replace=True)
    assert items(corpus) == [Rule("a", "b")]


def test_entailment_gives_its_rules_and_ends_on_cycles():
    base = ["a & b -> c", "c -> d", "d -> a", "e -> d"]
    assert meta_entails(base, "e & b -> c")["derivation"][0].splitlines() == [
        "e -> d (line 4)",
        "d -> a (line 3)",
        "a & b -> c (line 1)",
    ]
    assert meta_entails(base, "d -> c").table.select("entailed", "derivation").row(0) == (
        False,
        None,
    )


def test_wrong_calls():
    with pytest.raises(UsageError, match="Did you mean 'unbiased'"):
        meta_ask(TEXT, "y | north", assume="unbaised")
    with pytest.raises(UsageError, match="both --corpus DB and --query"):
        meta_check(TEXT, query="pass")
    assert "Did you mean 'north'" in meta_ask(TEXT, "y | nort").notes[1]


def test_a_published_figure_against_a_corpus(passives):
    """Brown's rate is 0.126101, with a jackknife standard error of 0.003745."""
    brown = {"corpus": passives, "query": "pass", "where": "corpus = 'Brown'"}
    [near] = meta_check(["(passive | verb): 0.13 ± 0.001"], **brown).rows()
    assert (near["finding"], near["reference"]) == ("compatible", approx(0.126101, abs=1e-6))
    assert near["z"] == approx(0.003899 / (0.003745**2 + (0.001 / 1.96) ** 2) ** 0.5, abs=1e-3)
    base = ["(passive | verb): 0.15 ± 0.01", "(other | verb): 1/2"]
    assert meta_check(base, about="passive | verb", **brown)["finding"].to_list() == ["refuted"]
    with pytest.raises(UsageError, match="--about"):
        meta_check(base, **brown)


def test_a_corpus_is_one_more_study(passives):
    result = meta_ask(
        ["(y | x): 130/1000"], "y | x", corpus=passives.path, query="pass", where="corpus = 'Brown'"
    )
    expected = pool_counts([130, 0.126101 * 7856.957], [1000, 7856.957])
    assert result.table.row(0)[1:4] == approx(expected[:3], abs=1e-6)
    assert result.details["studies"]["study"].to_list() == ["line 1", "passives.duckdb"]


def test_a_rate_table_gives_its_lowest_rows_at_their_effective_size(passives):
    rates = passives.rate("pass", by="corpus").to_pandas()
    stated = items(
        pd.concat([rates, pd.DataFrame({"head": "y", "body": "x"}, rates.index)], axis=1)
    )
    assert [statement.n_eff for statement in stated] == approx(list(rates["n_eff"][1:]))
