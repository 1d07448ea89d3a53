"""Wallis (2020), "Adapting random-instance sampling variance estimates and Binomial models for
random-text sampling". Its per-text data are unpublished, so these start from its summary figures.
"""

import numpy as np
import polars as pl
import pytest

from corpdb.stats import intervals

Z = intervals.critical(0.95)


def adjusted(texts, size, centre, sd):
    found = intervals.wallis(*(np.array([float(v)]) for v in (texts, size, centre, sd**2)))
    return found.f_ss[0], found.n_eff[0]


@pytest.mark.parametrize("index", range(48))
def test_table_2(data, index):
    """The table prints p to four places, so some whole number of hits must give the whole row."""
    table = pl.read_csv(next((data.parent / "reference").glob("*.csv")))
    assert len(table) == 48
    row = table.row(index, named=True)
    t, n = row["texts"], row["size"]
    printed = [row[name] for name in ("wilson_low", "wilson_high", "adjusted_low", "adjusted_high")]
    found = []
    for p in (hits / n for hits in range(n // 30) if round(hits / n, 4) == row["p"]):
        _, n_eff = adjusted(t, n, p, (p * (1 - p) / t / row["f_ss"]) ** 0.5)
        bounds = (*intervals.wilson(p, n, Z), *intervals.wilson(p, n_eff, Z))
        found.append([round(float(bound), 4) for bound in bounds])
    assert printed in found


def test_example_1():
    p = 2617 / 29503
    assert intervals.wilson(p, 29503, Z) == pytest.approx((0.0855, 0.0920), abs=5e-5)
    # Misprint: the mean of 0.0855 gives S_ss = 0.0295; the printed 0.0299 needs a mean near p.
    assert pytest.approx(0.0295, abs=5e-5) == (0.0855 * 0.9145 / 90) ** 0.5
    # Misprint: equation 5 with the printed F_ss gives 17,023, not 17,045.
    _, n_eff = adjusted(90, 29503, p, (p * (1 - p) / 90 / 0.5757) ** 0.5)
    assert round(n_eff) == 17023
    assert intervals.wilson(p, n_eff, Z) == pytest.approx((0.0845, 0.0931), abs=5e-5)


def test_section_4_1_uses_n_times_f_ss_in_place_of_equation_5():
    p = 2617 / 29503
    _, n_eff = adjusted(90, 29503, p, (p * (1 - p) / 90 / 0.4008) ** 0.5)
    assert (round(29503 * 0.4008), round(n_eff)) == (11825, 11879)
    assert intervals.wilson(p, n_eff, Z) == pytest.approx((0.0837, 0.0940), abs=6e-5)


def test_example_2():
    """Misprints: n' is n F_ss again, and both printed intervals are far too narrow."""
    p = 29503 / 185208
    f_ss, n_eff = adjusted(90, 185208, 0.159277, 0.013781)
    assert f_ss == pytest.approx(7.8341, abs=5e-4)
    assert 185208 * f_ss == pytest.approx(1450933, rel=1e-4)
    assert intervals.wilson(p, 185208, Z) == pytest.approx((0.15764, 0.16097), abs=5e-6)
    assert intervals.wilson(p, n_eff, Z) == pytest.approx((0.15870, 0.15989), abs=5e-6)


def test_example_3():
    p = 5793 / 145179
    f_ss, n_eff = adjusted(500, 145179, p, 0.044462)
    assert round(f_ss, 4) == 0.0388
    assert n_eff == pytest.approx(6107, abs=1)  # The printed s_ss has only five digits.
    assert intervals.wilson(p, 145179, Z) == pytest.approx((0.038908, 0.040922), abs=5e-7)
    assert intervals.wilson(p, n_eff, Z) == pytest.approx((0.035276, 0.045107), abs=5e-7)
