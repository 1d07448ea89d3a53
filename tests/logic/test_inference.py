import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from corpdb import DataError
from corpdb.analyses.meta import meta_ask, meta_check
from corpdb.logic.evidence import Arithmetic
from corpdb.logic.index import Index
from corpdb.logic.inference import MAX_DEPTH, TIERS, Reasoner
from corpdb.logic.model import KnowledgeBase, Partition, Rule, Statement
from corpdb.logic.parser import parse_question
from corpdb.stats.pooling import pool_counts

BOTH = "unbiased,independent"


def ask(base, question, assume=None, **options):
    return meta_ask(base, question, assume=assume, **options).rows()[0]


def interval(row):
    return row["estimate"], row["conf_low"], row["conf_high"]


def pooled(hits, sizes):
    return approx(pool_counts(hits, sizes)[:3])


def findings(base, **options):
    return meta_check(base, **options).table.select("finding", "line").rows()


def test_equivalent_statements_accumulate():
    base = [
        "x -> w",
        "w -> x",
        "y -> v",
        "(y | x): 20/100",
        "(y & v | w): 22/90",
        "(x & y | w): 9/50",
    ]
    row = ask([*base, "(v | x): 70/100"], "y | w & x")
    assert (interval(row), row["studies"]) == (pooled([20, 22, 9], [100, 90, 50]), 3)
    assert "rule y -> v (line 3)" in row["derivation"]


def test_direct_evidence_wins():
    base = ["partition x: a 0.5, b 0.5", "(z | a): 200/1000", "(z | b): 600/1000", "(z | x): 3/9"]
    assert interval(ask([*base, "x -> w", "(z | w): 1/90"], "z | x", BOTH)) == pooled([3], [9])


def test_nothing_is_assumed_where_nothing_need_be():
    base = [
        "partition x: a 0.5, b 0.5",
        "(z | a): 2/10",
        "(z | b): 6/10",
        "x -> w",
        "(z | w): 1/90",
    ]
    row = ask(base, "z | x", BOTH)
    assert (row["estimate"], row["assumed"]) == (approx(0.4), None)


def test_the_nearest_populations_are_used():
    base = ["x -> a", "x -> b", "a -> top", "(z | a): 20/100", "(z | b): 25/100", "(z | top): 9/10"]
    assert interval(ask(base, "z | x", "unbiased")) == pooled([20, 25], [100, 100])


@pytest.mark.parametrize("method", ["robust", "penaloza"])
def test_two_paths_to_one_study_count_it_once(method):
    diamond = ["x -> a", "x -> b", "a -> top", "b -> top", "(z | top): 20/100"]
    row = ask(diamond, "z | x", "unbiased", method=method)
    assert (interval(row), row["studies"]) == (interval(ask(diamond, "z | top", method=method)), 1)


def test_one_source_counts_once():
    base = ["(y | x): 5/20 from Li", "(y | x): 24/100 from li", "(y | x): 14/50"]
    row = ask(base, "y | x")
    assert interval(row) == pooled([24, 14], [100, 50])
    assert "(line 1) is left out" in row["derivation"]
    both = ["x -> a", "x -> b", "(z | a): 20/100 from Li", "(z | b): 20/100 from Li"]
    assert interval(ask(both, "z | x", "unbiased")) == pooled([20], [100])


def test_parts_that_borrow_one_interval_share_its_error():
    parts = ["a -> top", "b -> top", "(z | top): 20/100", "(z | c): 50/100"]
    three = ask(["partition x: a 0.3, b 0.3, c 0.4", *parts], "z | x", "unbiased")
    two = ask(["partition x: a 0.6, c 0.4", parts[0], *parts[2:]], "z | x", "unbiased")
    assert (interval(three), three["studies"]) == (approx(interval(two)), 2)


def test_several_steps_compose():
    base = """
        partition adult: north 0.4, south 0.6
        (voter | north): 500/1000
        (voter | south): 750/1000
        voter -> adult
        (a | voter): 300/1000
        (b | voter): 400/1000
        parent -> adult
    """
    assert ask(base, "voter & a & b | parent")["needs"] == BOTH
    result = meta_ask(base, "voter & a & b | parent", assume=BOTH)
    assert (result["estimate"][0], result["studies"][0]) == (approx(0.65 * 0.3 * 0.4), 4)
    assert set(result.details["derivation"]["kind"]) == {
        "step",
        "statement",
        "partition",
        "rule",
        "assumption",
    }


def test_rules_and_shares_are_exact():
    base = ["partition x: a 0.4, b 0.6", "partition a: c 0.5, d 0.5", "(z | a): 20/100"]
    for question, value in {
        "x | c": 1,
        "a | x": 0.4,
        "c | x": 0.2,
        "a & b | x": 0,
        "b | c": 0,
    }.items():
        assert interval(ask(base, question, BOTH)) == approx((value,) * 3)
    assert interval(ask(base, "a & z | x")) == approx(
        [0.4 * p for p in pool_counts([20], [100])[:3]]
    )


def test_impossible_assumptions_are_not_made():
    assert ask(["y -> x", "x -> w", "(y | w): 1/10"], "y | x", BOTH)["estimate"] is None
    assert (
        ask(["(a & b | x): 1/10", "(b & c | x): 2/10"], "a & b & c | x", BOTH)["estimate"] is None
    )


def test_a_conjunction_finds_factors_that_fit():
    base = [
        "(a & b | x): 1/10",
        "(b & c | x): 2/10",
        "(a | x): 5/10",
        "w -> a & b & c",
        "a & b & c -> w",
    ]
    assert ask(base, "w | x", "independent")["estimate"] == approx(0.1)


def test_a_discordant_factor_keeps_its_width():
    row = ask(["y -> x", "(y | x): 10/100", "(y | x): 60/100", "(z | y): 500/1000"], "y & z | x")
    assert row["conf_low"] < 0.001 and 0.49 < row["conf_high"] < 0.54
    assert 0.15 < row["common_low"] < row["common_high"] < 0.27


def test_long_chains_are_followed_up_to_the_limit():
    base = [
        line for i in range(150) for line in (f"p{i + 1} -> p{i}", f"(p{i + 1} | p{i}): 99/100")
    ]
    assert ask(base, "p90 | p0")["estimate"] == approx(0.99**90)
    with pytest.raises(DataError, match=f"limit of {MAX_DEPTH} nested steps"):
        ask(base, "p150 | p0")


DESIGNS = {
    "mixture": ("z | x", 0.44, ["partition x: a 0.4, b 0.6"], {"z|a": 0.2, "z|b": 0.6}),
    "chain": ("y & z | x", 0.03, ["y -> x"], {"y|x": 0.3, "z|y": 0.1}),
    "conjunction": ("a & b & c | x", 0.36, [], {"a|x": 0.9, "b|x": 0.5, "c|x": 0.8}),
    "parts share a source": (
        "z | x", 0.33, ["partition x: a 0.5, b 0.4, c 0.1", "a -> w", "b -> w"], {"z|w": 0.3, "z|c": 0.6},
    ),
    "routes share a source": (
        "z | x", 0.4, ["partition x: a 0.5, b 0.5", "partition x: a 0.5, c 0.25, d 0.25"],
        {"z|a": 0.2, "z|b": 0.6, "z|c": 0.5, "z|d": 0.7},
    ),
    "separate routes": (
        "z | x", 0.4, ["partition x: a 0.5, b 0.5", "partition x: c 0.5, d 0.5"],
        {"z|a": 0.2, "z|b": 0.6, "z|c": 0.1, "z|d": 0.7},
    ),
}  # fmt: skip


@pytest.mark.parametrize("design", DESIGNS)
def test_derived_intervals_cover(design):
    question, truth, background, rates = DESIGNS[design]
    rng, covered, items = np.random.default_rng(1), [], KnowledgeBase(background).items()
    for _ in range(1200):
        statements = [
            Statement(*parse_question(asked), hits=rng.binomial(size, rate), size=size)
            for (asked, rate), size in zip(rates.items(), rng.integers(40, 400, 4), strict=False)
        ]
        reasoner = Reasoner(Index(KnowledgeBase([*items, *statements])), Arithmetic(False, 0.95))
        found = reasoner.ask(*parse_question(question), TIERS[-1]).interval
        covered.append(found.low <= truth <= found.high)
    assert np.mean(covered) >= 0.93


NAMES = "abcde"
sides = st.frozensets(st.sampled_from(NAMES), min_size=1, max_size=2)


@settings(max_examples=150)
@given(
    st.lists(st.builds(Rule, sides, sides), max_size=3),
    st.lists(st.tuples(sides, sides), max_size=12),
    sides,
)
def test_what_is_derived_without_assumptions_is_true_of_a_population(rules, stated, whole):
    """The statements are a census, so each answer must be the population's own proportion."""
    rng = np.random.default_rng(1)
    people = [set(np.array([*NAMES])[rng.random(5) < 0.6]) for _ in range(300)]
    people = [p if "e" in p else p | {"other"} for p in people]
    people = [p for p in people if all(r.head <= p for r in rules if r.body <= p)]

    def count(properties):
        return sum(properties <= person for person in people)

    parts = [whole | {"e"}, whole | {"other"}]
    divided = all(map(count, parts))
    stated = [*stated, *((head, part) for head, _ in stated[:3] for part in parts)]
    base = [*rules]
    base += [Partition(whole, [(p, count(p) / count(whole)) for p in parts])] if divided else []
    base += [Statement(h, b, hits=count(h | b), size=count(b)) for h, b in stated if count(b)]
    reasoner = Reasoner(Index(KnowledgeBase(base)), Arithmetic(True, 0.95))
    for body in {whole, *(b for _, b in stated)}:
        for head in {h | other for h, _ in stated[:4] for other, _ in stated[:4]}:
            if count(body) and (found := reasoner.ask(head, body)):
                assert found.interval.estimate == approx(count(head | body) / count(body))


def test_a_clash_names_its_statement_and_rules():
    base = [
        "a -> b",
        "b -> c",
        "x -> y",
        "(c | a): 9/10",
        "(c | b): 10/10",
        "(z | x): 1/2",
        "(b | a): [0.9, 1]",
    ]
    [row] = meta_check(base).rows()
    assert (row["finding"], row["subject"], row["p_value"]) == ("inconsistent", "(c | a): 9/10", 0)
    assert row["against"] == "a -> b (line 1), b -> c (line 2)"
    with pytest.raises(DataError, match=r"inconsistent.*line 4"):
        ask(base, "c | a")
    assert "inconsistent" in meta_ask(base, "z | x").notes[-1]


@pytest.mark.parametrize(
    ("line", "clashing"),
    [
        ("a -> b", 1),
        ("x -> a", 1),
        ("(a & b | x): 1/9", 2),
        ("partition x: a 0.5, c 0.5", 2),
        ("partition w: a 0.5, b 0.5", 2),
    ],
)
def test_partitions_can_clash(line, clashing):
    assert findings(["partition x: a 0.4, b 0.6", line]) == [("inconsistent", clashing)]


def test_an_outlier_is_refuted_and_the_rest_are_not():
    base = [f"(y | x): {hits}/1000" for hits in (240, 255, 246, 231)]
    assert findings([*base, "(y | x): 4000/10000"]) == [("refuted", 5)]
    assert findings([*base * 300, "(y | x): 400/1000"]) == [("refuted", 1201)]


def test_a_statement_is_tested_against_what_follows_from_others():
    base = ["partition x: a 0.5, b 0.5", "(z | a): 200/1000", "(z | b): 600/1000"]
    assert ("refuted", 4) in findings([*base, "(z | x): 500/1000"])
    assert ("refuted", 4) not in findings([*base, "(z | x): 410/1000"])
    assert ("refuted", 4) in findings([*base, "(a | x): 60/200"])


def test_audits_of_sound_studies_seldom_find_anything():
    rng, alarms = np.random.default_rng(1), 0
    for _ in range(150):
        rows = zip(
            ["x", "x", "x", "sub", "sub"] * 3,
            "aaaaabbbbbccccc",
            rng.integers(20, 2000, 15),
            strict=True,
        )
        base = [f"({y} | {x}): {rng.binomial(n, 0.1)}/{n}" for x, y, n in rows]
        alarms += len(meta_check(["sub -> x", *base])) > 0
    assert alarms / 150 <= 0.07
