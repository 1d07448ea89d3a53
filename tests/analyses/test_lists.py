"""freq, ngrams, kwic and dispersion, against plain Python on a random corpus."""

import random
from collections import Counter
from itertools import combinations, groupby, pairwise

import numpy as np
import polars as pl
import pytest

import corpdb
from corpdb.counting import stored, tallies
from corpdb.stats import sparse
from corpdb.store import blocks
from tests import oracles

RNG = random.Random(1)
TEXTS = {
    f"t{i:02d}": [
        RNG.choices(
            ["a", "b", "B", "c", "d", ",", f"rare{i % 5}"],
            [9, 4, 2, i % 4, 1, 2, 0.4],
            k=RNG.randint(1, 12),
        )
        for _ in range(RNG.randint(1, 9))
    ]
    for i in range(24)
}
GENRE = {text: "xyz"[i % 3] for i, text in enumerate(TEXTS)}
WORDS = {
    text: [w.lower() for s in sentences for w in s if w != ","] for text, sentences in TEXTS.items()
}


@pytest.fixture(scope="module")
def made(new_corpus):
    corpus = new_corpus("lists")
    corpus.import_texts(
        TEXTS, meta=pl.DataFrame({"text": list(GENRE), "genre": list(GENRE.values())})
    )
    return corpus


@pytest.fixture(params=["whole", "in pieces"])
def db(request, made, monkeypatch):
    """The corpus as it is, and again with tiny blocks, pages and batches, and spooling to disk."""
    if request.param == "in pieces":
        monkeypatch.setattr(blocks, "BLOCK_TOKENS", 100)
        monkeypatch.setattr(stored, "LEAST_PAGE_CELLS", 30)
        monkeypatch.setattr(sparse, "BATCH_CELLS", 20)
        monkeypatch.setattr(tallies, "BYTES_PER_CELL", 2 * 10**7)
    made.store.cache.clear()
    return made


def grams(text, n):
    runs = [
        list(run) for s in TEXTS[text] for comma, run in groupby(s, lambda w: w == ",") if not comma
    ]
    return Counter(
        " ".join(run[i : i + n]).lower() for run in runs for i in range(len(run) - n + 1)
    )


@pytest.mark.parametrize("n", [1, 2, 3])
def test_lists_by_genre(db, n):
    wanted = []
    for genre in "xy":
        texts = [text for text in TEXTS if GENRE[text] == genre]
        counts, sizes = [grams(text, n) for text in texts], [len(WORDS[text]) for text in texts]
        for word, total in sorted(
            sum(counts, Counter()).items(), key=lambda item: (-item[1], item[0])
        ):
            hits = [count[word] for count in counts]
            if total >= 2:
                wanted.append(
                    (
                        genre,
                        word,
                        total,
                        sum(sizes),
                        np.count_nonzero(hits),
                        *oracles.robust_interval(hits, sizes),
                    )
                )
    table = db.ngrams(n=n, by="genre", where="genre != 'z'", min_freq=2).table
    assert table.select("genre", "word", "hits", "size", "texts_with").rows() == [
        row[:5] for row in wanted
    ]
    assert table.select("conf_low", "conf_high").to_numpy() == pytest.approx(
        np.array([row[5:] for row in wanted])
    )


@pytest.mark.parametrize(
    "options", [{}, {"where": "genre = 'x'"}, {"attribute": "word"}, {"unit": "genre"}]
)
def test_the_top_is_the_head_of_the_whole_list(db, options):
    whole, top = db.freq(min_freq=1, **options), db.freq(min_freq=1, top=3, **options)
    assert top.table.equals(whole.table.head(3))
    assert top.info["rows"] == len(whole)


def test_freq_and_rate_agree(db):
    listed = db.freq().table
    rated = db.rate(listed["word"].to_list()).table
    columns = ["hits", "size", "conf_low", "conf_high"]
    assert listed.select(columns).to_numpy() == pytest.approx(
        rated.select(columns).to_numpy(), rel=1e-12
    )


def test_concordance_lines_stay_in_their_text_and_sort_outwards(db):
    wanted = []
    for text, sentences in TEXTS.items():
        tokens = [token for sentence in sentences for token in sentence]
        wanted += [
            (text, i + 1, tokens[max(0, i - 2) : i], tokens[i + 1 : i + 4])
            for i, t in enumerate(tokens)
            if t == "d"
        ]

    def lines(rows):
        return [(text, i, " ".join(left), "d", " ".join(right)) for text, i, left, right in rows]

    assert db.kwic("d", left=2, right=3).table.rows() == lines(wanted)
    wanted.sort(
        key=lambda row: ([w.lower() for w in row[3][:1]], [w.lower() for w in row[2][::-1]])
    )
    assert db.kwic("d", left=2, right=3, sort="R1,left", top=20).table.rows() == lines(wanted[:20])
    sample = db.kwic("d", left=2, right=3, sample=7).table
    assert len(set(sample.rows()) & set(lines(wanted))) == 7
    assert sample.equals(db.kwic("d", left=2, right=3, sample=7).table)
    assert not sample.equals(db.kwic("d", left=2, right=3, sample=7, seed=2).table)


def plain_dispersion(hits, sizes):
    f, n = np.array(hits)[np.array(sizes) > 0], np.array([size for size in sizes if size])
    w, s, r = n / n.sum(), f / f.sum(), f / n
    k = sum(a * np.log2(a / b) for a, b in zip(s, w, strict=True) if a)
    return {
        "range": np.mean(f > 0),
        "dp": np.abs(s - w).sum() / 2,
        "dp_norm": np.abs(s - w).sum() / 2 / (1 - w.min()),
        "juilland_d": 1 - r.std() / r.mean() / np.sqrt(len(r) - 1),
        "d_a": 1 - np.mean([abs(a - b) for a, b in combinations(r, 2)]) / (2 * r.mean()),
        "d_kl": k / (1 + k),
    }


@pytest.mark.parametrize("by", [None, "genre"])
def test_dispersion_equals_its_definitions(db, by):
    parts = (
        [[w for text in WORDS if GENRE[text] == g for w in WORDS[text]] for g in "xyz"]
        if by
        else list(WORDS.values())
    )
    running = [word for text in WORDS.values() for word in text]
    rows = db.dispersion(measures="all", by=by, min_freq=1).rows()
    assert len(rows) == len(set(running))
    for row in rows:
        wanted = plain_dispersion(
            [part.count(row["word"]) for part in parts], list(map(len, parts))
        )
        places = [i for i, word in enumerate(running) if word == row["word"]]
        v = len(running) / len(places)
        wanted["arf"] = (
            sum(min(b - a, v) for a, b in pairwise([places[-1] - len(running), *places])) / v
        )
        assert {name: row[name] for name in wanted} == pytest.approx(wanted, abs=1e-9)


def test_dispersion_intervals_equal_a_plain_bootstrap(made):
    hits, sizes = np.array([(text.count("c"), len(text)) for text in WORDS.values() if text]).T
    draws = np.random.default_rng(5).integers(len(hits), size=(1000, len(hits)))
    wanted = np.percentile([plain_dispersion(hits[d], sizes[d])["dp"] for d in draws], [10, 90])
    found = made.dispersion(measures="dp", resamples=1000, level=0.8).table.filter(word="c")
    assert found.select("dp_low", "dp_high").row(0) == pytest.approx(wanted, abs=0.015)
    grouped = made.dispersion(measures="dp", by="genre", resamples=50).table
    assert (grouped["dp_low"] < grouped["dp_high"]).any()


def test_work_on_tokens_is_refused_on_counts(corpus):
    oracles.import_table(corpus, [[5, 6]], [10, 10])
    assert (
        corpus.freq()["word"].to_list()
        == corpus.dispersion(measures="all")["word"].to_list()
        == ["f0"]
    )
    for call in (
        corpus.ngrams,
        lambda: corpus.kwic("f0"),
        lambda: corpus.collocates("f0"),
        lambda: corpus.dispersion(measures="arf"),
    ):
        with pytest.raises(corpdb.UsageError, match="needs tokens"):
            call()
