import json
from datetime import date

import polars as pl
import pytest

import corpdb
from corpdb.analyses import export
from corpdb.errors import UsageError

TABLES = ["csv", "tsv", "json", "parquet", "xlsx"]
AWKWARD = ['"', "NA", "007", "<s>", "&amp;", "#", "=1+1", "-", "a,b", "New York", "_", '"', "語"]
ABOUT = {
    "text": ["007", "a/b", "empty", "z"],
    "title": ['Say "x" & <y>', "=SUM(A1)", None, "NA"],
    "day": [date(2020, 1, 2), None, None, date(1790, 3, 4)],
    "year": [1990, None, None, 1991],
}


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(export, "BATCH_ROWS", 10)


@pytest.fixture(scope="module")
def awkward(new_corpus):
    corpus = new_corpus("awkward")
    texts = {"007": AWKWARD, "a/b": ["One", ".", "Two", "."], "empty": [], "z": AWKWARD[::-1]}
    corpus.import_texts(texts, meta=ABOUT)
    return corpus


def view(corpus, name, where="true"):
    return corpus.store.read(f"from {name} where {where} order by all")


def assert_same(a, b, name, where="true"):
    before, after = view(a, name, where), view(b, name, where)
    assert len(before) and before.equals(after.select(before.columns))


@pytest.mark.parametrize("suffix", ["conllu", "vrt", *TABLES])
def test_tokens_and_metadata_come_back(awkward, corpus, tmp_path, suffix):
    path, meta = tmp_path / f"tokens.{suffix}", None
    result = awkward.export(output=path)
    if suffix in TABLES:
        awkward.export(what="metadata", output=(meta := tmp_path / f"meta.{suffix}"))
    corpus.import_texts(path, meta=meta, reader="table" if meta else None)
    assert_same(awkward, corpus, "token_view")
    assert_same(awkward, corpus, "span_view", "element = 's'")
    assert_same(awkward, corpus, "texts", "text != 'empty'" if meta else "true")
    assert any("Empty texts" in note for note in result.notes) == (suffix != "vrt")


@pytest.mark.parametrize("suffix", ["conllu", "parquet"])
def test_gum_comes_back(gum, corpus, tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(export, "BATCH_ROWS", 100_000)
    gum.export(output=tmp_path / f"gum.{suffix}")
    corpus.import_texts(tmp_path / f"gum.{suffix}")
    assert_same(gum, corpus, "token_view")
    if suffix == "conllu":
        assert_same(gum, corpus, "span_view")
        assert_same(gum, corpus, "texts")


@pytest.mark.parametrize("source", ["gum/xml", "parlamint/ES-GA", "vertical/germaparl"])
def test_spans_come_back_from_vertical(data, new_corpus, corpus, tmp_path, monkeypatch, source):
    monkeypatch.setattr(export, "BATCH_ROWS", 3000)
    original = new_corpus("spans")
    original.import_texts(data / source)
    original.export(output=tmp_path / "out.vrt")
    corpus.import_texts(tmp_path / "out.vrt")
    assert_same(original, corpus, "token_view")
    assert_same(original, corpus, "span_view", "element != 'text'")


def test_conllu_as_written(corpus, tmp_path):
    text = (
        "# newdoc id = d\n# meta::folder = x\n# speaker = A\n"
        "1\tDogs\tdog\tNOUN\tNNS\tNumber=Plur\t2\tnsubj\t_\t_\n"
        "2\tbark\tbark\tVERB\tVBP\t_\t0\troot\t_\t_\n\n"
    )
    (tmp_path / "in.conllu").write_text(text)
    corpus.import_texts(tmp_path / "in.conllu")
    corpus.export(output=tmp_path / "out.conllu")
    assert (tmp_path / "out.conllu").read_text() == text


@pytest.mark.parametrize("suffix", TABLES)
def test_counts_come_back_with_their_zeros(new_corpus, corpus, tmp_path, suffix):
    original = new_corpus("counts")
    table = {"id": [f"{i:03}" for i in range(12)], "words": [9] * 12, "s": range(12)}
    table |= {"never": [0] * 12, "NA": [0, 3] * 6, "q": [0] * 11 + [2]}
    original.import_counts(table, size="words", features="never,NA,q=s")
    original.export(output=tmp_path / f"counts.{suffix}")
    corpus.import_counts(tmp_path / f"counts.{suffix}")
    assert_same(original, corpus, "text_counts")
    assert len(view(corpus, "text_counts")) == 36


def test_word_counts_come_back(awkward, corpus):
    corpus.import_counts(awkward.export(what="counts"))
    words = "feature in (select feature from features where baseline = 'words')"
    assert_same(awkward, corpus, "text_counts", words)


def test_where_and_standard_output(awkward, capsys):
    assert awkward.export(where="year = 1991")["word"].to_list() == AWKWARD[::-1]
    awkward.export(what="counts", format="json", where="text = 'a/b'")
    rows = pl.DataFrame(json.loads(capsys.readouterr().out)).drop("baseline").sort("feature")
    assert rows.rows() == [("a/b", "one", 1, 2), ("a/b", "two", 1, 2)]


def test_refusals(awkward, passives, tmp_path):
    with pytest.raises(UsageError, match="input"):
        awkward.export(output=awkward.path, format="csv")
    with pytest.raises(UsageError, match="Give --format"):
        awkward.export(output=tmp_path / "x.doc")
    with pytest.raises(UsageError, match="holds tokens"):
        awkward.export(what="counts", output=tmp_path / "x.conllu")
    with pytest.raises(UsageError, match="needs tokens"):
        passives.export(output=tmp_path / "x.conllu")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", ["conllu", "vrt", "csv", "tsv", "json"])
def test_batches_and_threads_change_no_byte(corpus, tmp_path, monkeypatch, suffix):
    corpus.import_texts({f"t{i}": ["=a", f"w{i}", "."] * (i % 3) for i in range(40)})
    written = []
    for rows, threads in ((1000, 1), (10, 3)):
        monkeypatch.setattr(export, "BATCH_ROWS", rows)
        path = tmp_path / f"{rows}.{suffix}"
        corpdb.open(corpus.path, threads=threads).export(output=path, where="text != 't4'")
        written.append(path.read_text())
    assert written[0] == written[1]
    assert "w38" in written[0]


@pytest.mark.parametrize("suffix", ["conllu", "vrt", "csv"])
@pytest.mark.parametrize(("source", "rows"), [("ud/UD_German-PUD", 20), ("gum/xml", 400)])
def test_slices_of_long_texts_change_no_byte(
    corpus, data, tmp_path, monkeypatch, source, rows, suffix
):
    corpus.import_texts(data / source)
    where = f"text in {tuple(corpus.metadata()['text'][:4:2])}"
    corpus.export(output=tmp_path / f"whole.{suffix}", where=where)
    monkeypatch.setattr(export, "BATCH_ROWS", rows)
    corpus.export(output=tmp_path / f"sliced.{suffix}", where=where)
    whole = (tmp_path / f"whole.{suffix}").read_text()
    assert whole.count("\n") > 60
    assert (tmp_path / f"sliced.{suffix}").read_text() == whole
