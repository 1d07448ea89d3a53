"""keywords, compare and trend."""

import datetime

import numpy as np
import polars as pl
import pytest
from scipy import special, stats

import corpdb
from corpdb import DataError, UsageError
from corpdb.stats.contrast import Contrast, Rates
from tests import oracles

GENERATOR = np.random.default_rng(3)
SIZES = GENERATOR.integers(50, 3000, 40)
GROUP = np.array(["a"] * 8 + ["b"] * 20 + ["c"] * 11 + ["d"])
EFFECT = np.where(GROUP == "a", GENERATOR.choice([0, 0.2, 1, 4], (30, 1)), 1)
HITS = GENERATOR.binomial(SIZES, GENERATOR.beta(0.5, 200, (30, 40)) * EFFECT)
A, B = GROUP == "a", GROUP == "b"


@pytest.fixture(scope="module")
def db(new_corpus):
    dates = [datetime.date(1980 + i, 1, 1) for i in range(40)]
    columns = {
        "g": GROUP,
        "year": np.arange(1980, 2020),
        "day": dates,
        "author": np.arange(40) % 13,
    }
    return oracles.import_table(new_corpus("comparisons"), HITS, SIZES, **columns)


def sides(word):
    hits = HITS[int(word[1:])]
    return (hits[A], SIZES[A]), (hits[B], SIZES[B])


def keywords(db, **options):
    return db.keywords(target="g = 'a'", reference="g = 'b'", **options)


def test_the_default_test_equals_root_finding(db):
    table = keywords(db).table
    assert len(table) == 30
    assert table["p_value"].to_list() == pytest.approx(
        [oracles.two_sample_p(*sides(w)) for w in table["word"]], rel=1e-5
    )
    assert table["p_adjusted"].to_list() == pytest.approx(
        stats.false_discovery_control(table["p_value"])
    )
    excludes_zero = (table["conf_low"] > 0) | (table["conf_high"] < 0)
    apart = np.array([np.prod(oracles.newcombe(*sides(w))) > 0 for w in table["word"]])
    both = table["hits"] > 0
    assert excludes_zero.filter(both).equals(
        ((table["p_value"] <= 0.05) & pl.Series(apart)).filter(both)
    )
    assert (table["conf_low"].clip(0) + table["conf_high"].clip(None, 0)).is_sorted(descending=True)


@pytest.mark.parametrize(
    ("method", "theirs"),
    [
        ("mann-whitney", lambda a, b: stats.mannwhitneyu(a, b, method="asymptotic").pvalue),
        ("welch", lambda a, b: stats.ttest_ind(a, b, equal_var=False).pvalue),
    ],
)
def test_tests_on_rates_equal_scipy(db, method, theirs):
    for row in keywords(db, method=method).rows():
        assert row["p_value"] == pytest.approx(theirs(*(f / n for f, n in sides(row["word"]))))


def test_binomial_and_bootstrap(db):
    for row in keywords(db, method="binomial").rows():
        cells = [v for f, n in sides(row["word"]) for v in (int(f.sum()), int((n - f).sum()))]
        assert row["g2"] == pytest.approx(oracles.g2(*cells))
        assert (
            row["p_value"] == row["p_binomial"] == pytest.approx(stats.chi2.sf(abs(row["g2"]), 1))
        )
    for row in db.keywords(target="g = 'b'", method="bootstrap", resamples=4000).rows():
        hits, rates = HITS[int(row["word"][1:])], []
        for side in (B, ~B):
            drawn = GENERATOR.choice(np.flatnonzero(side), (4000, side.sum()))
            rates.append(hits[drawn].sum(axis=1) / SIZES[drawn].sum(axis=1))
        above = np.mean(rates[0] > rates[1])
        assert row["p_value"] == pytest.approx(2 * min(above, 1 - above), abs=0.07)


def test_another_database_as_the_reference_gives_the_same_table(addresses, tmp_path):
    texts = addresses.sql(
        "select text, list(word order by position) from token_view where text >= '2005' group by 1 order by 1"
    ).table.rows()
    corpora = [
        corpdb.open(tmp_path / f"{name}.duckdb", create=True) for name in ("old", "new", "both")
    ]
    for corpus, part in zip(corpora, (texts[:8], texts[8:], texts), strict=True):
        corpus.import_texts({text: [tokens] for text, tokens in part})
    old, new, both = corpora
    for n in (1, 2):
        apart = new.keywords(reference_db=old.path, n=n).table.sort("word")
        together = both.keywords(target=f"text >= '{texts[8][0]}'", n=n).table.sort("word")
        assert apart["word"].equals(together["word"])
        assert apart.drop("word").to_numpy() == pytest.approx(together.drop("word").to_numpy())
    with pytest.raises(DataError, match="overlap"):
        new.keywords(reference_db=both)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "g = 'z'"}, "target is empty.*\ng is one of: a, b, c, d"),
        ({"target": "true"}, "reference is empty"),
        ({"target": "g = 'a'", "reference": "year < 1990"}, "overlap: both have t0000"),
        ({"target": "g = 'd'"}, "target is one text"),
    ],
)
def test_groups_that_cannot_be_compared(db, options, message):
    with pytest.raises(DataError, match=message):
        db.keywords(**options)


def test_newcombes_published_example():
    """Newcombe (1998), 56/70 against 48/80, method 10."""
    a, b = (Rates(*np.array([[f / n], [n], [n], [n], [np.nan]])) for f, n in ((56, 70), (48, 80)))
    assert np.ravel(Contrast(a, b, np.zeros(1)).difference_interval(0.95)) == pytest.approx(
        [0.0524, 0.3339], abs=5e-5
    )


def test_compare_gives_each_pair_and_leaves_one_text_untested(db):
    result = db.compare("f0", by="g")
    first = result.rows()[0]
    assert result.table.select(pl.col("a") + pl.col("b"))["a"].to_list() == [
        "ab",
        "ac",
        "ad",
        "bc",
        "bd",
        "cd",
    ]
    assert (first["difference_low"], first["difference_high"]) == pytest.approx(
        oracles.newcombe(*sides("f0"))
    )
    assert first["p_value"] == pytest.approx(oracles.two_sample_p(*sides("f0")), rel=1e-5)
    assert result["p_value"].is_null().to_list() == (result["b"] == "d").to_list()
    assert result.rows()[2]["note"] == "d is one text"
    assert result.info["homogeneity"]["df_groups"] == 2
    with pytest.raises(DataError, match="two groups"):
        db.compare("f1", by="g", where="g = 'a'")


def test_homogeneity_is_pearsons_test_where_texts_do_not_differ(corpus):
    oracles.import_table(
        corpus, np.repeat([10, 11, 9], 200), [100] * 600, g=np.repeat(list("abc"), 200)
    )
    found = corpus.compare("f0", by="g").info["homogeneity"]
    pearson = stats.chi2_contingency([[2000, 18000], [2200, 17800], [1800, 18200]]).statistic
    assert 2 * found["statistic"] == pytest.approx(pearson)


def test_units_on_both_sides_keep_the_error_rate_and_gain_power(corpus):
    generator = np.random.default_rng(0)
    speaker, later = np.arange(40) % 20, np.arange(40) >= 20
    habits = generator.normal(-3, 0.8, (600, 20))[:, speaker] + generator.normal(0, 0.15, (600, 40))
    habits[400:] += 0.4 * later
    sizes = generator.integers(500, 2000, 40)
    oracles.import_table(
        corpus,
        generator.binomial(sizes, special.expit(habits)),
        sizes,
        who=speaker,
        later=later.astype(int),
    )

    def significant(**options):
        table = corpus.keywords(target="later = 1", **options).table
        return table.sort(pl.col("word").str.slice(1).cast(int))["p_value"].to_numpy()

    paired, unpaired = significant(unit="who"), significant()
    assert np.mean(paired[:400] <= 0.05) <= 0.055
    assert np.mean(paired[400:] <= 0.05) > np.mean(unpaired[400:] <= 0.05) + 0.3
    for i in (0, 1, 500):
        row = corpus.compare(f"f{i}", by="later", unit="who").rows()[0]
        assert row["p_value"] == pytest.approx(paired[i], rel=1e-5)
    with pytest.raises(UsageError, match="independent"):
        significant(unit="who", method="welch")


@pytest.mark.parametrize("unit", [None, "author"])
def test_trend_equals_glm_with_sandwich(db, rscript, unit):
    code = """model <- glm(cbind(hits, size - hits) ~ year, binomial, d, control = list(epsilon = 1e-14))
    v <- sandwich::vcovCL(model, cluster = d$unit, type = "HC3")
    step <- function(u) coef(suppressWarnings(update(
      model, data = d[d$unit != u, ], start = coef(model), control = list(maxit = 1))))[2]
    data.frame(slope = coef(model)[2], se = sqrt(sum((sapply(unique(d$unit), step) - coef(model)[2])^2)),
               last = fitted(model)[40], sandwich = sqrt(v[2, 2]))"""
    wanted = oracles.ask_r(rscript, code, db.counts("f1", unit=unit).table)
    found = db.trend("f1", over="year", unit=unit).rows()[0]
    assert (found["slope"], found["se"], found["last_estimate"]) == pytest.approx(
        wanted.row(0)[:3], rel=1e-6
    )
    # In clusters of unequally weighted rows, sandwich's HC3 is near the jackknife but not equal to it.
    assert found["se"] == pytest.approx(wanted["sandwich"][0], rel=0.02 if unit else 1e-6)
    assert 2 <= found["df"] <= (11 if unit else 38)
    assert found["p_value"] == pytest.approx(
        2 * stats.t.sf(abs(found["slope"]) / found["se"], found["df"])
    )


def test_trend_over_dates_and_where_none_can_be_fitted(db, corpus):
    assert db.trend("f1", over="day")["slope"][0] == pytest.approx(
        db.trend("f1", over="year")["slope"][0], rel=1e-3
    )
    with pytest.raises(DataError, match="numbers or dates"):
        db.trend("f1", over="g")
    oracles.import_table(corpus, [[0, 0, 0, 5], [0] * 4], [10] * 4, year=[1, 2, 3, 4])
    for feature, note in (("f0", "no finite slope"), ("f1", "no hits")):
        found = corpus.trend(feature, over="year").rows()[0]
        assert (found["slope"], found["p_value"]) == (None, None)
        assert note in found["note"]


def test_a_word_from_one_text_does_not_outrank_a_steady_one(corpus):
    burst, steady = [300] + [0] * 39, [3, 4] * 10 + [1, 2] * 10
    oracles.import_table(corpus, [burst, steady], [2000] * 40, g=["a"] * 20 + ["b"] * 20)
    first, second = corpus.keywords(target="g = 'a'").rows()
    assert (first["word"], first["conf_low"] > 0, first["p_value"] < 0.001) == ("f1", True, True)
    assert (second["g2"] > first["g2"], second["conf_low"] < 0, second["p_value"] > 0.2) == (
        True,
    ) * 3
    assert corpus.compare("f0", by="g")["log_ratio_low"][0] < 0
