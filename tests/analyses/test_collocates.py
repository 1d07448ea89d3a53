import random

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import corpdb
from corpdb.analyses import collocates
from corpdb.resources import Resources
from corpdb.stats import sparse
from corpdb.stats.resampling import STREAM, Resampler
from corpdb.store import blocks
from tests import oracles

CELLS = [lambda t: t.o11, lambda t: t.o12, lambda t: t.o21, lambda t: t.o22]
NAMES = [f"measure_{i}" for i in (1, 2, 3, 4)]
RNG = random.Random(2)
TEXTS = [
    [
        " ".join(
            RNG.choices(
                ["x", "x a", "a", "b", "c", "d", ","],
                [i % 3, 1, 2, 4, 1 + i % 5, 5, 2],
                k=RNG.randint(1, 14),
            )
        ).split()
        for _ in range(4)
    ]
    for i in range(14)
]


@pytest.fixture(scope="module")
def db(new_corpus):
    corpus = new_corpus("collocates")
    corpus.import_texts({f"t{i:02d}": text for i, text in enumerate(TEXTS)})
    return corpus


def plain_cells(texts, node, word, left, right, sentences=False):
    """The four cells, from sets of positions."""
    cells = np.zeros(4, int)
    for text in texts:
        tokens = [(token, s) for s, sentence in enumerate(text) for token in sentence]
        starts = [
            i for i in range(len(tokens)) if [t for t, _ in tokens[i : i + len(node)]] == node
        ]
        window, own = set(), {i + k for i in starts for k in range(len(node))}
        places = [i for i, (token, _) in enumerate(tokens) if token != ","]
        for first in starts:
            last = first + len(node) - 1
            before = [i for i in places if i < first][::-1][:left]
            after = [i for i in places if i > last][:right]
            window |= {i for i in before if not sentences or tokens[i][1] == tokens[first][1]}
            window |= {i for i in after if not sentences or tokens[i][1] == tokens[last][1]}
        for i in set(places) - own:
            cells[2 * (i not in window) + (tokens[i][0] != word)] += 1
    return cells.tolist()


def test_the_window_is_a_union_without_the_node(corpus):
    corpus.import_texts({"one": "a X b X c d e f"})
    table = corpus.collocates("x", left=2, right=2, min_freq=1, resamples=0, measures=CELLS).table
    assert table.filter(word="b").select(NAMES).row(0) == (1, 3, 0, 2)
    assert sorted(table["word"]) == ["a", "b", "c", "d"]


@given(
    st.sampled_from(["x", "x a", "d d", ",", "b , d"]),
    st.integers(0, 4),
    st.integers(1, 4),
    st.booleans(),
    st.booleans(),
)
def test_cells_equal_brute_force_and_are_never_negative(db, node, left, right, separate, sentences):
    options = {"sides": "separate" if separate else "joint", "within": "s" if sentences else None}
    rows = db.collocates(
        node, left=left, right=right, resamples=0, min_freq=2, measures=CELLS, **options
    ).rows()
    candidates = {
        w for w in "xabcd" if plain_cells(TEXTS, node.split(), w, left, right, sentences)[0] >= 2
    }
    assert {row["word"] for row in rows} == candidates
    for row in rows:
        span = (left * (row["side"] != "right"), right * (row["side"] != "left"))
        cells = [row[name] for name in NAMES]
        assert cells == plain_cells(TEXTS, node.split(), row["word"], *span, sentences)
        assert min(cells) >= 0


def test_p2_equals_a_bootstrap_that_concatenates_the_texts(db):
    resampler = Resampler(len(TEXTS), 100, 7, db.resources)
    draws = np.vstack([resampler.draws(first) for first in range(0, 100, STREAM)])
    assert (draws.sum(axis=1) == len(TEXTS)).all()
    corpora = [
        [text for text, times in zip(TEXTS, drawn, strict=True) for _ in range(times)]
        for drawn in draws
    ]
    rows = db.collocates(
        "x", left=1, right=1, resamples=100, seed=7, level=0.9, intervals="g2"
    ).rows()
    assert [row["direction"] for row in rows].count("attracted") == 1
    for row in rows:
        g2 = np.array(
            [oracles.g2(*plain_cells(texts, ["x"], row["word"], 1, 1)) for texts in corpora]
        )
        p = np.where(g2 * row["g2"] > 0, stats.chi2.sf(np.abs(g2), 1), 1)
        assert row["p2"] == pytest.approx(oracles.p_squared(p))
        assert [row["g2_low"], row["g2_high"]] == pytest.approx(np.sort(g2)[[4, -5]])


@pytest.mark.parametrize("test", ["g2", "chi2", "fisher", "t_score", "z_score"])
def test_threads_and_batches_change_nothing(db, monkeypatch, test):
    options = {"sides": "separate", "resamples": 130, "test": test, "intervals": "all"}
    whole = db.collocates("x", **options).table
    monkeypatch.setattr(blocks, "BLOCK_TOKENS", 50)
    monkeypatch.setattr(sparse, "BATCH_CELLS", 1)
    monkeypatch.setattr(collocates, "STEP_VALUES", 1)
    monkeypatch.setattr("corpdb.resources.LEAST_PER_THREAD", 1)
    for threads in (1, 3):
        monkeypatch.setattr(db.store, "resources", Resources(4000, threads))
        assert db.collocates("x", **options).table.equals(whole)
    assert not db.collocates("x", **options, seed=2).table.equals(whole)


def test_weights_that_do_not_fit_are_drawn_once(db, monkeypatch):
    whole, drawn, draws = db.collocates("x", resamples=100).table, [], Resampler.draws

    def counted(resampler, first):
        drawn.append(first)
        return draws(resampler, first)

    monkeypatch.setattr(Resampler, "draws", counted)
    monkeypatch.setattr(db.store, "resources", Resources(4000, 1))
    assert db.collocates("x", resamples=100).table.equals(whole)
    assert drawn == list(range(0, 100, STREAM))


def test_a_pair_in_one_text_only_is_not_significant(corpus):
    filler = "one two three four five six seven eight nine ten " * 20
    corpus.import_texts(
        {
            f"t{i}": f"{filler} node steady {filler}" + " node burst" * 50 * (i == 0)
            for i in range(40)
        }
    )
    table = corpus.collocates("node", left=0, right=1).table
    assert table["word"].to_list() == ["steady", "burst"]
    assert table["p_binomial"].max() < 1e-50
    assert table["p2"].to_list() == [0.001, pytest.approx(0.36, abs=0.04)]


def test_shuffled_brown_has_almost_no_collocates(brown, corpus):
    tokens = brown.sql(
        "select text, lower from token_view where is_word order by text, position"
    ).table
    rng = random.Random(0)
    texts = {
        text: [rng.sample(found, len(found))]
        for text, found in tokens.group_by("text", maintain_order=True).agg("lower").rows()
    }
    corpus.import_texts(texts)
    nodes = corpus.freq(top=400)["word"][100::12]
    table = pl.concat([corpus.collocates(node).table for node in nodes])
    attracted = table.filter(direction="attracted")
    assert len(nodes) >= 20
    assert (attracted["p2"] <= 0.01).sum() <= 0.005 * len(table)
    assert (attracted["p_binomial"] <= 0.01).sum() > 0.03 * len(table)


def test_no_node_and_too_few_texts_are_said_plainly(db):
    absent = db.collocates("nowhere")
    assert (len(absent), absent.table.schema) == (0, db.collocates("x").table.schema)
    assert "No hits" in absent.notes[0]
    few = db.collocates("x", where="text < 't05'")
    assert len(few) == few["p2"].null_count() == few["conf_low"].null_count() > 0
    assert "there are 5" in few.notes[0]
    with pytest.raises(corpdb.UsageError, match="no span 'p'"):
        db.collocates("x", within="p")


def test_the_concordance_of_a_node_with_one_collocate(corpus):
    corpus.import_texts({"a": "cold , , war one two war three cold", "b": "war four five cold"})
    lines = corpus.kwic("war", collocate="cold", left=1, right=2).table
    assert lines.select("position", "left", "right").rows() == [
        (4, "cold , ,", "one two"),
        (7, "two", "three cold"),
    ]
