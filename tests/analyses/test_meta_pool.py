import shutil

import numpy as np
import polars as pl
import pytest
from pytest import approx

from corpdb import DataError, UsageError
from corpdb.analyses.meta_pool import meta_pool
from corpdb.stats.pooling import pool, pool_counts

CLEAN = "study,hits,size\n007,1240,10000\nNA,0,50\nMüller,300,2000\n"
EXPECTED = pool_counts([1240, 0, 300], [10000, 50, 2000])


def interval(result):
    return result.table.select("estimate", "conf_low", "conf_high", "studies").row(0)


def expected(fit):
    return approx((*fit[:3], fit.studies))


def written(tmp_path, text, encoding="utf-8"):
    (tmp_path / "studies.csv").write_bytes(text.encode(encoding))
    return tmp_path / "studies.csv"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8"),
        (CLEAN.replace(",", "\t").replace("\n", "\r\n"), "utf-16"),
        (
            "Table 1\n\nStudy; HITS ;Size\n007;1.240;10.000\n;;\nNA;0;50\nMu\u0308ller;300;2.000",
            "utf-8-sig",
        ),
        (CLEAN + "Total,1540,12050\n", "utf-8"),
        (CLEAN + "NA,0,50\n", "utf-8"),
    ],
)
def test_tables_as_people_save_them(tmp_path, text, encoding):
    result = meta_pool(written(tmp_path, text, encoding))
    assert interval(result) == expected(EXPECTED)
    assert result.details["studies"]["study"].to_list() == ["007", "NA", "Müller"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("hits,size\n1,2\n,5", "line 3: .*empty"),
        ("hits,size\n1,2\n6,5", "line 3: The hits, 6, exceed the size, 5"),
        ("hits,size\n0,0", "line 2: The size is 0"),
        ("estimate,se\n1,0.1\n2,0", "line 3: The standard error 0 is not positive"),
        ("estimate,se\n1e30,0.1", "line 2: .*Use other units"),
        ("hits,size\n", "no studies|no rows"),
    ],
)
def test_faults_have_their_line(tmp_path, text, message):
    with pytest.raises(DataError, match=message):
        meta_pool(written(tmp_path, text))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hits": "hit"}, "Did you mean 'hits'"),
        ({"estimate": "hits"}, "Name its columns"),
        ({"hits": "hits", "se": "size"}, "not both"),
        ({"where": "size > 9"}, "--where can be used only with corpus"),
    ],
)
def test_wrong_calls(tmp_path, options, message):
    with pytest.raises(UsageError, match=message):
        meta_pool(written(tmp_path, CLEAN), **options)


def test_estimates_subgroups_and_leave_one_out():
    y, se = np.array([0.1, 0.3, -0.2, 1.1, 0.9, 1.6]), np.array([0.1, 0.2, 0.1, 0.3, 0.1, 0.2])
    frame = pl.DataFrame({"d": y, "error": se, "kind": ["a"] * 3 + [None] * 3})
    result = meta_pool(frame, estimate="d", se="error", subgroup="kind", level=0.9)
    assert (interval(result), result.info["scale"]) == (expected(pool(y, se, 0.9)), "identity")
    assert result["subgroup"].to_list() == ["all", "a", "(missing)"]
    a, b = pool(y[:3], se[:3]), pool(y[3:], se[3:])
    assert result.info["subgroup_q"] == approx((a.estimate - b.estimate) ** 2 / (a.se**2 + b.se**2))
    without = meta_pool(frame, estimate="d", se="error", show="leave-one-out")
    assert (len(without), interval(without)) == (6, expected(pool(y[1:], se[1:])))
    assert meta_pool(frame, estimate="d", se="error", show="studies")["weight"].sum() == approx(1)
    with pytest.raises(UsageError, match="only proportions"):
        meta_pool(frame, estimate="d", se="error", method="penaloza")


def test_the_papers_method_pools_as_one_sample():
    frame = pl.DataFrame({"estimate": [0.24, 0.28], "se": [0.084 / 1.96, 0.12 / 1.96]})
    estimate, _, high, _ = interval(meta_pool(frame, method="penaloza"))
    assert (estimate, high - estimate) == approx((0.25405, 0.06896), abs=5e-6)


@pytest.fixture(scope="module")
def counts(data):
    return pl.read_csv(data / "corpora-sigil/PassiveBrownFam.csv")


@pytest.fixture(scope="module")
def database_of(new_corpus):
    def make(name, frame):
        corpus = new_corpus(name)
        corpus.import_counts(frame, text="id", size="verbs", features="pass,act")
        return corpus

    return make


@pytest.fixture(scope="module")
def five(counts, database_of):
    """A database for each corpus, with ids such as A01 that all of them use."""
    alike = counts.with_columns(pl.col("id").str.tail(3))
    return [
        database_of(name, frame) for (name,), frame in alike.group_by("corpus", maintain_order=True)
    ]


def by_the_jackknife(counts):
    hits, sizes = [], []
    for _, frame in counts.group_by("corpus"):
        f, n = frame["pass"].to_numpy(), frame["verbs"].to_numpy()
        p = f.sum() / n.sum()
        variance = (len(f) - 1) / len(f) * (((f.sum() - f) / (n.sum() - n) - p) ** 2).sum()
        sizes.append(p * (1 - p) / variance)
        hits.append(p * sizes[-1])
    return expected(pool_counts(hits, sizes))


def test_corpora_enter_with_their_effective_sizes(passives, five, counts):
    truth = by_the_jackknife(counts)
    assert interval(meta_pool(passives, query="pass", by="corpus")) == truth
    assert interval(meta_pool(passives.path, query="pass")) == truth
    assert interval(meta_pool([db.path for db in five], query="pass")) == truth


def test_parents_never_count_beside_their_children(passives, counts, tmp_path):
    rates = passives.rate("pass", by="corpus", per=100)
    rates.write(tmp_path / "rates.csv")
    truth = by_the_jackknife(counts)
    for table in (rates, rates.table.reverse().drop("depth"), tmp_path / "rates.csv"):
        assert interval(meta_pool(table, hits="hits", size="size")) == truth
    deep = meta_pool(passives, query="pass", by="section", subgroup="corpus")
    assert deep["studies"].to_list() == [75, *[15] * 5]
    assert interval(meta_pool(passives.rate("pass"))) == approx(interval(deep))


def test_results_on_the_same_texts_are_refused(passives):
    with pytest.raises(DataError, match="one query at a time"):
        meta_pool(passives.rate(["pass", "act"], by="corpus"))
    with pytest.raises(DataError, match="one query at a time"):
        meta_pool(passives.counts(["pass", "act"]))
    with pytest.raises(DataError, match="in several of them"):
        meta_pool(passives.rate("pass", by="corpus", unit="section"))
    with pytest.raises(DataError, match="Several of these contrasts"):
        meta_pool(passives.compare("pass", by="corpus"))
    with pytest.raises(DataError, match="The same section is in several groups"):
        meta_pool(passives, query="pass", by="corpus", unit="section")


def test_one_database_given_twice_counts_once(five):
    twice = meta_pool([five[0], five[1], str(five[0].path)], query="pass")
    assert interval(twice) == interval(meta_pool(five[:2], query="pass"))
    assert "given twice" in twice.notes[0]


def test_texts_shared_between_databases_are_refused(counts, five, database_of, tmp_path):
    one, other = database_of("one", counts[:600]), database_of("other", counts[590:900])
    with pytest.raises(DataError, match="10 of its texts are also in"):
        meta_pool([one, other], query="pass")
    shared = ", ".join(f"'{name}'" for name in counts["id"][590:600])
    assert meta_pool([one, other], query="pass", where=f"text not in ({shared})")["studies"][0] == 2
    copy = shutil.copy(five[0].path, tmp_path / "copy.duckdb")
    with pytest.raises(DataError, match="500 of its texts"):
        meta_pool([five[0], copy], query="pass")


def test_a_text_is_known_by_its_words_under_any_name(new_corpus, tmp_path):
    rng, corpora = np.random.default_rng(1), []
    texts = [" ".join(rng.choice(list("abcdefgh"), 80)) for _ in range(9)]
    for number, chosen in enumerate([texts[:3], texts[3:6], [*texts[6:], texts[0]]]):
        folder = tmp_path / str(number)
        folder.mkdir()
        for name, text in enumerate(chosen):
            (folder / f"t{name}.txt").write_text(text)
        corpora.append(new_corpus("words"))
        corpora[-1].import_texts(folder)
    assert meta_pool(corpora[:2], query="a")["studies"][0] == 2
    with pytest.raises(DataError, match=r"1 of its texts are also in .*: t3\."):
        meta_pool(corpora, query="a")


def test_a_contrast_is_pooled_in_one_direction(passives, five):
    rows = [
        db.compare("pass", by="section", where="section in ('A', 'J')").rows()[0] for db in five
    ]
    truth = pool([-row["log_ratio"] for row in rows], [row["log_ratio_se"] for row in rows])
    options = {"query": "pass", "compare": "section", "groups": "J,A"}
    result = meta_pool(five, **options)
    assert (interval(result), result.info["scale"]) == (expected(truth), "log2")
    assert truth.conf_low > 0
    assert interval(meta_pool(passives, by="corpus", **options)) == expected(truth)
    with pytest.raises(UsageError, match="Choose two with --groups"):
        meta_pool(five, query="pass", compare="section")


def test_studies_without_an_interval_are_left_out_and_named(passives):
    where = "corpus != 'LOB' or text = 'lob_A01'"
    for options in ({}, {"compare": "section", "groups": "A,J"}):
        result = meta_pool(passives, query="pass", by="corpus", where=where, **options)
        assert result["studies"][0] == 4
        assert result.notes[0].startswith("Left out") and result.notes[0].endswith(": LOB.")
