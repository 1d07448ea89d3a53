"""What a DuckDB client with no corpdb sees."""

import polars as pl
import pytest

import corpdb
from tests import oracles


def test_genre_variances_equal_pythons_and_the_definitions(client, ice_gb):
    found = client(
        ice_gb, "select * exclude (feature) from genre_variances where feature = 'actually'"
    )
    robust, wallis = (
        ice_gb.rate("actually", method=method).rows() for method in ("robust", "wallis")
    )
    assert len(found) == len(robust) == 51
    by_node = {row[0]: row[1:] for row in found}
    for r, w in zip(robust, wallis, strict=True):
        predicted = r["estimate"] * (1 - r["estimate"])
        variances = (
            [predicted / r["texts"] / w["f_ss"], predicted / r["size"] / r["f_ss"]]
            if r["hits"]
            else [0, 0]
        )
        assert by_node[r["subcorpus"]] == pytest.approx(
            [r["depth"], r["texts"], r["hits"], r["size"], *variances], rel=1e-12
        )
    rows = client(ice_gb, "select hits, size from text_counts where feature = 'actually'")
    hits, size = map(sum, zip(*rows, strict=True))
    equation_7 = 500 / 499 * sum(n / size * (f / n - hits / size) ** 2 for f, n in rows)
    assert (len(rows), by_node["all"][4]) == (500, pytest.approx(equation_7))


def test_views_follow_every_kind_of_change(client, corpus):
    meta = pl.DataFrame({"text": list("abc"), "it's": ["x", "y", None]})
    corpus.import_texts(
        {"a": "Yes, yes. No?", "b": "No.", "c": "Maybe yes"}, meta=meta, levels="it's"
    )
    corpus.save_feature("yes_share", "yes", of="yes|no")
    corpus.import_texts({"b": "Yes. No no.", "d": "no"}, replace=True)
    corpus.annotate(pl.DataFrame({"text": list("abd"), "it's": list("xxy")}))
    corpus.remove(where="text = 'c'")
    sums = "select subcorpus, texts, hits, size from {} where feature = '{}' order by 1"
    assert client(corpus, sums.format("genre_sums", "yes_share")) == [
        ["all", 3, 3, 7],
        ["x", 2, 3, 6],
        ["y", 1, 0, 1],
    ]
    assert client(corpus, sums.format("sums_by('text', of_baseline := 'tokens')", "yes"))[:2] == [
        ["a", 1, 2, 6],
        ["all", 3, 3, 12],
    ]
    tokens = (
        "select position, word, lower, is_word from token_view where text = 'a' order by 1 limit 2"
    )
    assert client(corpus, tokens) == [[1, "Yes", "yes", True], [2, ",", ",", False]]
    bounds = client(
        corpus,
        "select wilson_low(3 / 7, 7, 1.96), wilson_high(3 / 7, 7, 1.96), wilson_low(0, 9, 2)",
    )
    assert bounds[0] == pytest.approx([*oracles.wilson(3 / 7, 7, 1.96), 0])
    assert corpus.rate("yes_share").table.select("hits", "size").row(0) == (3, 7)


def test_saved_features_need_a_free_name_and_can_be_removed(corpus):
    corpus.import_texts({"a": "one two", "b": "two"})
    with pytest.raises(corpdb.UsageError, match="is a word in this corpus"):
        corpus.save_feature("One", "two")
    corpus.save_feature("any", "one")
    assert corpus.save_feature("any", "one|two").rows() == [
        {"feature": "any", "texts": 2, "hits": 3, "size": 3}
    ]
    assert corpus.freq(min_freq=1)["word"].to_list() == ["two", "one"]
    corpus.remove(feature="any")
    assert len(corpus.sql("from text_counts where feature = 'any'")) == 0
