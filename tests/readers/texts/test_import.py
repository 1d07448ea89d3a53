import sys
from collections import Counter

import pytest

from corpdb import DataError, UsageError

BIG5 = ["197[0-4]-Nixon.txt=big5", "2005-Bush.txt=big5"]


def counts(corpus):
    return corpus.store.read("from text_counts where hits > 0 order by all").rows()


@pytest.mark.parametrize(
    ("path", "options", "texts", "tokens"),
    [
        ("gum/gum-dep.tar.gz", {}, 263, 251_725),
        ("gum/xml", {"columns": "word,tag,lemma,claws,upos,deprel,_"}, 8, 8_151),
        ("brown/brown.tar.gz", {}, 500, 1_161_192),
        ("brown_tei", {}, 6, 12_036 + 46 + 1_735),
        ("vertical/susanne", {"columns": "word,lemma,tag,status"}, 64, 150_426),
        ("vertical/germaparl", {}, 1, 8_402),
        ("eltec-eng/level2.tar.gz", {}, 3, 63_545 + 13_050),
        ("parlamint/ES-CT/ParlaMint-ES-CT-en_2015-10-26-0101.ana.xml", {}, 1, 4_647 + 579),
        ("ud/UD_German-PUD", {}, 397, 21_332),
        ("ud/UD_French-PUD", {}, 397, 24_726),
        ("ud/UD_Turkish-PUD", {}, 397, 16_881),
        ("ud/UD_Chinese-PUD", {}, 397, 21_415),
        ("ud/UD_Czech-PUD", {}, 397, 18_609),
        ("ud/UD_Finnish-TDT", {}, 1, 21_070),
    ],
)
def test_tokenised_corpora_have_their_published_sizes(corpus, data, path, options, texts, tokens):
    result = corpus.import_texts(data / path, **options)
    assert (result["texts"][0], result["tokens"][0]) == (texts, tokens)


@pytest.mark.parametrize(
    ("path", "encoding", "texts", "spaced_words"),
    [
        ("inaugural/inaugural.tar.gz", BIG5, 59, 138_096),
        ("state_union/state_union.tar.gz", [BIG5[0], "1954-*=latin-1"], 65, 349_711),
        ("eltec-eng/level1.tar.gz", None, 10, 268_189),
        ("parlamint/ES-GA", None, 5, 63_115),
    ],
)
def test_running_text_is_near_its_count_of_spaced_words(
    corpus, data, path, encoding, texts, spaced_words
):
    result = corpus.import_texts(data / path, encoding=encoding)
    assert result["texts"][0] == texts
    assert result["words"][0] == pytest.approx(spaced_words, rel=0.03)


def test_counts_agree_with_tokens_over_slices_and_later_imports(corpus, monkeypatch):
    monkeypatch.setattr("corpdb.store.writer.SLICE", 3)
    monkeypatch.setattr("corpdb.store.vocabulary.TYPES_AT_ONCE", 2)
    corpus.import_texts({"a": "The the, cat ʼ ' the cat the", "b": "", "c": "cat dog"})
    corpus.import_texts({"d": [("cat", "N"), ("Dog", "N"), "cat"]})
    tokens = corpus.store.read("select text, lower from token_view").rows()
    assert {
        (text, word): hits
        for word, text, hits in corpus.store.read(
            "select feature, text, hits from text_counts where hits > 0"
        ).rows()
    } == Counter(tokens)
    assert corpus.sizes("words").tolist() == [6, 0, 2, 3]
    assert len(corpus.store.read("from corpdb_types where word = 'cat'")) == 2


def test_metadata_from_folders_and_names(corpus, write):
    write("spoken/talk/1965-Li-1.txt", "a")
    folder = write("written/news/2001-Doe.txt", "b").parents[2]
    with pytest.raises(DataError, match=r"do not fit .*: written/news/2001-Doe"):
        corpus.import_texts(folder, name_pattern="{year}-{author}-{n}")
    with pytest.raises(UsageError, match="--name-pattern"):
        corpus.import_texts(folder, name_pattern="{a b}")
    corpus.import_texts(folder, name_pattern="{genre}/{year}-{author}", levels="folder_1,genre")
    assert corpus.metadata().select("folder", "folder_1", "genre", "year", "author").rows() == [
        ("spoken/talk", "spoken", "talk", 1965, "Li-1"),
        ("written/news", "written", "news", 2001, "Doe"),
    ]


def test_ids_must_be_new_unless_replaced(corpus, write):
    one, two = write("x/a.txt", "old"), write("y/a.txt", "new")
    with pytest.raises(DataError, match=r"x/a.txt and .*y/a.txt"):
        corpus.import_texts([one.parent, two.parent])
    corpus.import_texts(one)
    with pytest.raises(DataError, match="--replace"):
        corpus.import_texts(two)
    assert corpus.import_texts(two, replace=True)["replaced"][0] == 1
    assert counts(corpus) == [("a", "new", 1, 1)]


def test_a_later_import_keeps_the_language(corpus):
    corpus.import_texts({"a": "IRMAK"}, language="Turkish")
    corpus.import_texts({"b": "Irmak"})
    assert {row[1] for row in counts(corpus)} == {"ırmak"}


def test_nothing_to_read(corpus, write, tmp_path):
    with pytest.raises(DataError, match="no such file"):
        corpus.import_texts(tmp_path / "absent")
    with pytest.raises(DataError, match=r"not in a format .*a.docx"):
        corpus.import_texts(write("a.docx", "PK"))


def test_spark_counts_as_the_embedded_import_does(corpus, new_corpus, write):
    pyspark = pytest.importorskip("pyspark")
    for i in range(12):
        folder = write(
            f"g{i % 2}/{i}.txt", "L'eau, la mer. " * i + f"Mot{i % 5}" * (i > 0)
        ).parents[1]
    master, counted = "local-cluster[2,1,1024]", new_corpus("spark")
    embedded = corpus.import_texts(folder, language="fr", levels="folder")
    result = counted.import_texts(folder, language="fr", levels="folder", spark=master)
    assert pyspark.SparkContext._active_spark_context is None
    assert result.rows() == embedded.rows() and result.notes == embedded.notes
    assert counts(counted) == counts(corpus) and counted.metadata().equals(corpus.metadata())
    assert not counted.has_tokens
    assert counted.rate("mer")["conf_low"].equals(corpus.rate("mer")["conf_low"])


def test_a_wrong_spark_master_is_refused_before_java_starts(corpus, write):
    with pytest.raises(UsageError, match="takes a master such as"):
        corpus.import_texts(write("a.txt", "a"), spark="nonsense")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems need valid names")
def test_a_file_name_that_is_not_utf8(corpus, write):
    corpus.import_texts(write("caf\udce9.txt", "a").parent)
    assert corpus.metadata()["text"].to_list() == ["caf\\xe9"]


def test_ids_stay_right_when_hashes_collide_and_count_keys_are_long(corpus, monkeypatch):
    monkeypatch.setattr("corpdb.store.vocabulary._Index.SLOTS", 4)
    # 2**15 texts and more than 2**15 words do not fit into one 31-bit key.
    texts = {f"t{n}": f"w{n} W{n // 2} , w{n} x{n % 7}" for n in range(2**15)}
    corpus.import_texts({"first": "x3 W9 other"})
    corpus.import_texts(texts)
    texts["first"] = "x3 W9 other"
    stored = corpus.store.read(
        "select text, feature, hits from corpdb_counts "
        "join corpdb_features using (feature_id) join corpdb_texts using (text_id)"
    )
    expected = Counter((name, w) for name, text in texts.items() for w in text.lower().split())
    assert sorted(stored.rows()) == sorted((*key, hits) for key, hits in expected.items())
    assert corpus.sizes("words").tolist() == [3] + [4] * 2**15
    words = corpus.store.read("select word from corpdb_types")["word"]
    assert sorted(words) == sorted({word for text in texts.values() for word in text.split()})
