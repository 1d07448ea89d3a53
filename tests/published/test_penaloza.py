"""Peñaloza, "Towards a Logic of Meta-Analysis": every worked number, and every precondition."""

import math

import pytest
from pytest import approx

from corpdb.analyses.meta import meta_ask, meta_check, meta_entails
from corpdb.logic.model import Statement

TWO_POLLS = ["(y | x): 0.24 ± 0.084", "(y | x): 0.28 ± 0.12"]
TRUSTED_AND_NEW = ["(y | x): 0.2533 ± 0.07", "(y | x): 0.4 ± 0.06"]
HALVES = ["partition x: a 0.5, b 0.5", "(z | a): 0.2 ± 0.03", "(z | b): 0.6 ± 0.03"]
BOTH = "unbiased,independent"


def ask(base, question, **options):
    return meta_ask(base, question, **options).rows()[0]


def printed(base, question, **options):
    row = ask(base, question, method="penaloza", **options)
    assert row["estimate"] - row["conf_low"] == approx(row["conf_high"] - row["estimate"])
    return row["estimate"], row["conf_high"] - row["estimate"]


def test_section_1_polls_are_neither_contradictory_nor_intersected():
    polls = ["(a | voter): 40% ± 3%", "(a | voter): 42% ± 1%"]
    assert len(meta_check(polls, method="penaloza")) == len(meta_check(polls)) == 0
    n1, n2 = 0.4 * 0.6 / 0.03**2, 0.42 * 0.58 / 0.01**2
    estimate, margin = printed(polls, "a | voter")
    assert estimate == approx((0.4 * n1 + 0.42 * n2) / (n1 + n2))
    assert estimate - margin < 0.41


def test_section_2_a_margin_gives_the_sample_size():
    """The sizes were 100 and 50. The second margin, 0.1245, is printed as 0.12."""
    assert Statement("y", "x", estimate=0.24, margin=0.084).n_eff == approx(99.307, abs=5e-4)
    assert Statement("y", "x", estimate=0.28, margin=0.12).n_eff == approx(53.782, abs=5e-4)
    assert printed(["(y | x): 24/100"], "y | x") == approx((0.24, 0.084), abs=5e-4)
    assert printed(["(y | x): 14/50"], "y | x") == approx((0.28, 0.1245), abs=5e-5)


def test_section_3_only_rules_may_split_their_heads():
    assert meta_entails(["x -> a & b"], "x -> b")["entailed"][0]
    assert meta_entails(["x -> a", "x -> b"], "x -> a & b")["entailed"][0]
    assert ask(["(a & b | x): 0.3 ± 0.05"], "a | x", assume=BOTH)["estimate"] is None


def test_section_3_1_accumulation():
    """Slip: the printed 0.2533 comes from the true sizes, which the method does not have."""
    assert printed(TWO_POLLS, "y | x") == approx((0.25405, 0.06896), abs=5e-6)
    estimate, margin = printed(["(y | x): 24/100", "(y | x): 14/50"], "y | x")
    assert (round(estimate, 4), round(margin, 2)) == (0.2533, 0.07)
    assert 2 * margin < 0.324 - 0.16, "shorter than the intersection"


def test_section_3_1_by_default():
    row = ask(TWO_POLLS, "y | x")
    assert (round(row["conf_low"], 2), round(row["conf_high"], 2), row["tau2"]) == (0.19, 0.33, 0)


@pytest.mark.parametrize(("level", "z", "as_printed"), [(0.99, 2.5758, 2.57), (0.9, 1.6449, 1.65)])
def test_section_3_2_rescaling(level, z, as_printed):
    """Slips: to two places the critical values are 2.58 and 1.64."""
    estimate, margin = printed(TRUSTED_AND_NEW[:1], "y | x", level=level)
    assert (estimate, margin) == approx((0.2533, 0.07 * z / 1.96), abs=5e-6)
    assert margin == approx(0.07 * as_printed / 1.96, abs=3e-4)
    back = printed([f"(y | x): 0.2533 ± {margin} @ {level}"], "y | x")
    assert back == approx((0.2533, 0.07))


def test_section_3_3_subpopulation():
    base = ["x -> y", "(z | y): 0.3 ± 0.05"]
    assert printed(base, "z | x", assume="unbiased") == approx((0.3, 0.05))
    assert printed([*base, "y -> x"], "z | x") == approx((0.3, 0.05))


def test_section_3_3_refutation():
    """Slip: the printed z = 2.83 and α/2 = 0.0023 divide f by the new margin, not the trusted."""
    rows = meta_check(TRUSTED_AND_NEW, method="penaloza").rows()
    [new] = [row for row in rows if row["line"] == 2]
    assert new["finding"] == "refuted"
    assert new["z"] == approx(1.96 * 0.0867 / 0.07) == approx(2.4276, abs=5e-5)
    assert new["p_value"] == approx(0.0152, abs=5e-5), "not below 0.5%, as the paper has it"
    slipped = 1.96 * 0.0867 / 0.06
    assert (round(slipped, 2), round(math.erfc(slipped / 2**0.5) / 2, 4)) == (2.83, 0.0023)


def test_section_3_3_refutation_by_default_uses_both_variances():
    [row] = meta_check(TRUSTED_AND_NEW).rows()
    assert row["z"] == approx(0.1467 * 1.96 / math.hypot(0.07, 0.06)) == approx(3.119, abs=5e-4)


def test_section_3_3_overlapping_intervals_are_not_refuted():
    base = ["(y | x): 0.25 ± 0.07", "(y | x): 0.375 ± 0.06"]
    rows = meta_check(base, method="penaloza", all=True).rows()
    assert [(row["finding"], row["z"]) for row in rows] == [("compatible", None)] * 2
    assert meta_check(base)["finding"].to_list() == ["refuted"]


def test_section_3_3_bias():
    base = ["x -> y", "(z | y): 0.2533 ± 0.07", "(z | x): 0.4 ± 0.06"]
    [row] = meta_check(base, method="penaloza").rows()
    assert (row["finding"], row["subject"], row["against"]) == ("biased", "(z | x)", "(z | y)")
    assert row["z"] == approx(2.4276, abs=5e-5)
    assert len(meta_check(base[1:], method="penaloza")) == 0


@pytest.mark.parametrize(
    ("base", "question", "assume"),
    [
        (["(a | x): 0.3 ± 0.05", "(b | x): 0.6 ± 0.08"], "a & b | x", "independent"),
        (["(y | x): 0.3 ± 0.05", "(z | y): 0.6 ± 0.08", "y -> x"], "y & z | x", None),
    ],
)
def test_section_4_conjunction_and_chaining(base, question, assume):
    margin = 1.96 * math.sqrt(0.3**2 * (0.08 / 1.96) ** 2 + 0.6**2 * (0.05 / 1.96) ** 2)
    assert printed(base, question, assume=assume) == approx((0.18, margin))
    row = ask(base, question, assume=assume)
    assert row["estimate"] == approx(0.18)
    assert (row["conf_high"] - row["conf_low"]) / 2 == approx(margin, rel=0.02)


def test_section_4_the_default_product_stays_in_range():
    base = ["(a | x): 1/12", "(b | x): 2/12"]
    assert ask(base, "a & b | x", assume="independent", method="penaloza")["conf_low"] < 0
    assert ask(base, "a & b | x", assume="independent")["conf_low"] > 0


def test_section_4_mixture():
    """Slip: the printed variance is the mixture's own, which no amount of data would shrink."""
    assert printed(HALVES, "z | x") == approx((0.4, 0.393), abs=5e-4)
    row = ask(HALVES, "z | x")
    assert row["estimate"] == approx(0.4)
    assert (row["conf_high"] - row["conf_low"]) / 2 == approx(0.03 / 2**0.5, abs=5e-5)


@pytest.mark.parametrize("method", ["robust", "penaloza"])
@pytest.mark.parametrize(
    ("base", "question", "assume", "needs"),
    [
        (["x -> y", "(z | y): 3/10"], "z | x", None, "unbiased"),
        (["x -> y", "(z | y): 3/10"], "z | x", "independent", "unbiased"),
        (["(z | y): 3/10"], "z | x", BOTH, None),
        (["x -> y", "(z | x): 3/10"], "z | y", BOTH, None),
        (["(a | x): 3/10", "(b | x): 6/10"], "a & b | x", None, "independent"),
        (["(a | x): 3/10", "(b | x): 6/10"], "a & b | x", "unbiased", "independent"),
        (["(a | x): 3/10", "(b | w): 6/10"], "a & b | x", BOTH, None),
        (["(y | x): 3/10", "(z | y): 6/10"], "y & z | x", None, "unbiased"),
        (["(y | x): 3/10", "(z | y): 6/10", "y -> x"], "z | x", BOTH, None),
        (HALVES[:2], "z | x", BOTH, None),
        (["a -> x", "b -> x", "(a | x): 5/10", "(b | x): 5/10", *HALVES[1:]], "z | x", BOTH, None),
    ],
)
def test_a_step_is_refused_when_its_precondition_fails(base, question, assume, needs, method):
    row = ask(base, question, assume=assume, method=method)
    assert (row["estimate"], row["conf_low"], row["needs"]) == (None, None, needs)
    assert (f"--assume {needs}" if needs else "under any assumption") in row["derivation"]
