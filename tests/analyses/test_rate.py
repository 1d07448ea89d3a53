import numpy as np
import polars as pl
import pytest

from corpdb import DataError, QueryError, UsageError
from tests import oracles

ROBUST = ("texts", "estimate", "conf_low", "conf_high", "n_eff", "df")


def row(result, subcorpus="all"):
    return result.table.row(by_predicate=pl.col("subcorpus") == subcorpus, named=True)


@pytest.mark.parametrize(
    ("subcorpus", "se", "robust", "wallis"),
    [
        (
            "Brown",
            0.003745099,
            (500, 0.126101, 0.118918, 0.133653, 7856.957, 336.379),
            (0.027584, 0.115124, 0.137962),
        ),
        (
            "Brown/A",
            0.008443665,
            (44, 0.139367, 0.123202, 0.157272, 1682.346, 42.556),
            (0.899629, 0.131570, 0.147547),
        ),
        (
            "LOB/M",
            0.010434577,
            (6, 0.057759, 0.036196, 0.090956, 499.843, 4.933),
            (12.81293, 0.054475, 0.061229),
        ),
    ],
)
def test_reference_values_for_passives(passives, subcorpus, se, robust, wallis):
    found = row(passives.rate("pass"), subcorpus)
    assert [round(found[name], 3 if name in ("n_eff", "df") else 6) for name in ROBUST] == list(
        robust
    )
    p = found["estimate"]
    assert (p * (1 - p) / found["size"] / found["f_ss"]) ** 0.5 == pytest.approx(se, abs=5e-10)
    found = row(passives.rate("pass", method="wallis"), subcorpus)
    assert (found["f_ss"], found["conf_low"], found["conf_high"]) == pytest.approx(
        wallis, rel=4e-7, abs=5e-7
    )


def test_the_jackknife_equals_survey(passives, rscript):
    code = """library(survey)
    do.call(rbind, lapply(split(d, d$section), function(part) {
      design <- as.svrepdesign(svydesign(~1, weights = ~1, data = part), "JK1", mse = TRUE)
      data.frame(section = part$section[1], variance = c(svyratio(~hits, ~size, design)$var))
    }))"""
    counts = passives.counts("pass", where="corpus = 'LOB'").table.select("section", "hits", "size")
    wanted = oracles.ask_r(rscript, code, counts)
    found = passives.rate("pass", by="section", where="corpus = 'LOB'").table[1:]
    variance = pl.col("estimate") * (1 - pl.col("estimate")) / pl.col("size") / pl.col("f_ss")
    assert len(wanted) == 15
    assert found.select(variance).to_series().to_list() == pytest.approx(
        wanted["variance"].to_list(), rel=1e-10
    )


def test_ice_gb_has_a_row_for_every_node_in_tree_order(ice_gb):
    table = ice_gb.rate("the").table
    assert table.group_by("depth").len().sort("depth")["len"].to_list() == [1, 2, 4, 12, 32]
    assert table.group_by("depth").agg(pl.sum("size"))["size"].unique().to_list() == [1_072_393]
    paths = [label.split("/") for label in table["subcorpus"][1:]]
    assert paths == sorted(paths)
    assert table["genre"].is_null().to_list() == (table["depth"] < 4).to_list()


def test_gum_by_genre(gum):
    questions = gum.rate('<s s_type="q"/>', of="<s/>")
    assert (len(questions), row(questions)["texts"], row(questions)["size"]) == (24, 263, 14_597)
    assert row(gum.rate("[]", of="[]"))["size"] == 251_725


@pytest.fixture
def small(corpus):
    hits = [[1, 5, 0, 9, 2, 0], [2, 4, 6, 2, 2, 0], [0] * 6]
    genre, author = ["a", "a", "a", "b", None, "b"], ["x", "x", "y", "y", None, "z"]
    return oracles.import_table(corpus, hits, [10, 20, 30, 10, 10, 0], genre=genre, author=author)


def test_edge_cases_have_notes_and_never_a_made_up_interval(small):
    result = small.rate("f0", by="genre")
    assert result["subcorpus"].to_list() == ["all", "a", "b", "(missing)"]
    assert result["texts"].to_list() == [5, 3, 1, 1]
    assert (row(result, "b")["conf_low"], row(result, "b")["note"]) == (
        None,
        "one text: no interval",
    )
    for method in ("robust", "wallis", "wallis-unweighted", "wallis-fit"):
        for feature, note in (("f1", "the same rate in every text"), ("f2", "no hits")):
            found = row(small.rate(feature, method=method))
            assert (found["f_ss"], found["n_eff"], found["note"]) == (None, 80, note)


def test_units_are_summed_first_and_a_missing_one_is_its_text(small):
    result = small.rate("f0", unit="author")
    assert (row(result)["texts"], result.info["unit"]) == (3, "author")
    wanted = oracles.robust_interval([6, 9, 2], [30, 40, 10])
    assert [row(result)["conf_low"], row(result)["conf_high"]] == pytest.approx(wanted)


def test_the_unweighted_method_uses_the_mean_of_the_rates(small):
    rates = np.array([0.1, 0.25, 0, 0.9, 0.2])
    f_ss = rates.mean() * (1 - rates.mean()) / 5 / rates.var(ddof=1)
    found = row(small.rate("f0", method="wallis-unweighted"))
    assert (found["f_ss"], found["n_eff"]) == pytest.approx((f_ss, 75 * f_ss + 5))


def test_corrections_and_scales(small):
    plain = row(small.rate("f0"))
    inverted = row(small.rate("f0", invert=True))
    assert (inverted["estimate"], inverted["conf_low"]) == pytest.approx(
        (80 / 17, 1 / plain["conf_high"])
    )
    assert row(small.rate("f0", per=1000))["conf_low"] == pytest.approx(1000 * plain["conf_low"])
    assert row(small.rate("f0", continuity=True))["conf_low"] < plain["conf_low"]
    everywhere = (
        small.rate("f0", by="genre", population=9)["n_eff"][:2]
        / small.rate("f0", by="genre")["n_eff"][:2]
    )
    assert everywhere.to_list() == pytest.approx([2, 2])
    assert row(small.rate("f0", method="binomial", population=159))["n_eff"] == pytest.approx(160)
    census = row(small.rate("f0", population=5))
    assert census["conf_low"] == census["estimate"] == census["conf_high"]
    with pytest.raises(UsageError, match="5 texts are selected"):
        small.rate("f0", population=4)


def test_features_add_up_and_serve_as_baselines(passives):
    assert passives.rate("pass", of="pass|act")["estimate"].equals(
        passives.rate("PASS")["estimate"]
    )
    assert row(passives.rate("pass|act|pass"))["estimate"] == 1


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        ({"queries": "f00"}, QueryError, "Did you mean 'f0'"),
        ({"queries": '[pos="N"]'}, UsageError, "needs tokens"),
        ({"queries": "f0", "of": "f1"}, DataError, r"--of 'f0\|f1'"),
        ({"queries": "f0", "by": "gnre"}, UsageError, "Did you mean 'genre'"),
        ({"queries": "f0", "where": "genre = a"}, UsageError, "single quotes"),
        ({"queries": "f0", "where": "genre = 'A'"}, DataError, "genre is one of: a, b"),
        ({"queries": "f0", "method": "walis"}, UsageError, "Did you mean 'wallis'"),
        ({"queries": "f0", "level": 95}, UsageError, "level must be"),
    ],
)
def test_wrong_calls_name_the_fix(small, call, error, message):
    with pytest.raises(error, match=message):
        small.rate(**call)


def test_baselines_on_tokens(corpus):
    corpus.import_texts({"a": 'We shall go. "Will you?" I will, I will.', "b": "Shall we? No."})

    def counted(query, **options):
        found = row(corpus.rate(query, **options))
        return found["hits"], found["size"]

    assert counted("will") == counted('"will"%c') == (3, 12)
    assert counted("shall", of="shall|will") == (2, 5)
    assert counted("will", of="<s/>") == (2, 5)
    assert counted("<s/>") == (5, 12)
    assert counted("?") == (2, 20)
    assert counted("unseen", of="<s/>") == (0, 5)
    with pytest.raises(UsageError, match=r"--of 'shall\|will'"):
        corpus.rate("shall", of="will")


def test_speakers_as_groups_and_units(corpus, tmp_path):
    turns = {
        "t1": [("A", "um yes"), ("B", "no no no"), ("A", "um")],
        "t2": [("C", "um so"), ("A", "so"), ("D", "um")],
    }
    lines = [
        line
        for text, said in turns.items()
        for line in (
            f'<text id="{text}">',
            *(f'<u who="{who}">\n' + words.replace(" ", "\n") + "\n</u>" for who, words in said),
            "</text>",
        )
    ]
    (tmp_path / "talk.vrt").write_text("\n".join(lines))
    corpus.import_texts(tmp_path / "talk.vrt")
    corpus.annotate(
        pl.DataFrame({"who": list("ABCD"), "sex": list("fmfm"), "age": [9, 30, 41, 100]})
    )
    table = corpus.rate("um", by="sex", unit="who").table
    assert table.select("sex", "texts", "hits", "size").rows() == [
        (None, 4, 4, 10),
        ("f", 2, 3, 6),
        ("m", 2, 1, 4),
    ]
    assert row(corpus.rate("um", where="age > 35"))["size"] == 3
    listed = corpus.freq(by="sex", min_freq=1).table.select("sex", "word", "hits").rows()
    assert listed == [
        ("f", "um", 3),
        ("f", "so", 2),
        ("f", "yes", 1),
        ("m", "no", 3),
        ("m", "um", 1),
    ]
    assert corpus.kwic("um", columns="who", where="sex = 'f'")["who"].to_list() == ["A", "A", "C"]
