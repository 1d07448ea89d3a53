import association_measures.frequencies as frequencies
import association_measures.measures as theirs
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from corpdb import UsageError
from corpdb.stats.association import MEASURES, TESTS, Contingency, chosen_measures
from tests import oracles


@pytest.fixture(scope="module")
def tables():
    generator = np.random.default_rng(0)
    r1, r2 = generator.integers(100, 5000, 200), generator.integers(10**4, 10**7, 200)
    o11, o21 = generator.integers(1, 100, 200), generator.integers(1, 10**4, 200)
    cells = pd.DataFrame({"O11": o11, "O12": r1 - o11, "O21": o21, "O22": r2 - o21})
    ours = Contingency(*(v.astype(float) for v in (o11, o21, r1, r2, r1)), 200)
    return ours, frequencies.expected_frequencies(cells, observed=True)


ORACLES = {
    "g2": theirs.log_likelihood,
    "t_score": theirs.t_score,
    "z_score": theirs.z_score,
    "dice": theirs.dice,
    "mi": lambda d: theirs.mutual_information(d) / np.log10(2),
    "mi3": lambda d: theirs.mutual_information(d) / np.log10(2) + 2 * np.log2(d.O11),
    "log_dice": lambda d: 14 + np.log2(theirs.dice(d)),
    "log_ratio": lambda d: theirs.log_ratio(d, discounting="Hardie2014"),
    "lrc": theirs.conservative_log_ratio,
    "delta_p": lambda d: d.O11 / (d.O11 + d.O12) - d.O21 / (d.O21 + d.O22),
    "delta_p_reverse": lambda d: d.O11 / (d.O11 + d.O21) - d.O12 / (d.O12 + d.O22),
}


@pytest.mark.parametrize("name", ORACLES)
def test_measures_equal_the_association_measures_package(tables, name):
    ours, frame = tables
    assert MEASURES[name](ours) == pytest.approx(
        ORACLES[name](frame).to_numpy(), rel=1e-7, abs=1e-8
    )


def test_chi_squared_and_fisher_equal_scipy(tables):
    ours, frame = tables
    cells = frame[["O11", "O12", "O21", "O22"]].to_numpy().astype(int).reshape(-1, 2, 2)
    wanted = [stats.chi2_contingency(table, correction=False).pvalue for table in cells]
    assert TESTS["chi2"].p_value(TESTS["chi2"].evidence(ours)) == pytest.approx(
        wanted, rel=1e-8, abs=1e-300
    )
    sides = np.where(ours.cross > 0, "greater", "less")
    tails = [
        stats.fisher_exact(table, side).pvalue for table, side in zip(cells, sides, strict=True)
    ]
    assert MEASURES["fisher"](ours) == pytest.approx(
        np.minimum(1, 2 * np.array(tails)), rel=1e-6, abs=1e-300
    )


@pytest.mark.parametrize(
    "cells", [(0, 50, 9, 900), (7, 0, 0, 12), (5, 10**4, 1200, 10**7), (1, 1, 3, 3)]
)
def test_g2_with_empty_cells_and_huge_ones(cells):
    o11, o12, o21, o22 = (np.array([float(cell)]) for cell in cells)
    table = Contingency(o11, o21, o11 + o12, o21 + o22, o11)
    assert MEASURES["g2"](table)[0] == pytest.approx(oracles.g2(*cells), abs=1e-7)
    assert all(measure(table).shape == (1,) for measure in MEASURES.values())


def test_names_are_forgiving_but_never_dropped():
    assert list(chosen_measures("logDice, t-score,MI3")) == ["log_dice", "t_score", "mi3"]
    with pytest.raises(UsageError, match="Did you mean 'dice'"):
        chosen_measures("dize")
