"""Intervals for a rate. Every method is Wilson's interval on an effective number of cases."""

from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import ArrayLike

from corpdb.arrays import Floats
from corpdb.stats.moments import Moments

FIT_BIN = 0.01
FIT_LEAST_BINS = 5
FIT_MOST_BINS = 100_000


class Effective(NamedTuple):
    """How much evidence a rate rests on. NaN marks what does not apply or cannot be known."""

    f_ss: Floats
    """Predicted over observed variance."""
    n_eff: Floats
    df: Floats
    """Degrees of freedom of Student's t; NaN where the normal distribution is used."""


def critical(level: float, df: ArrayLike | None = None) -> Floats:
    """The two-sided critical value: Student's t, or normal where `df` is None or NaN."""
    tail = (1 - level) / 2
    degrees = np.asarray(np.nan if df is None else df, np.float64)
    values = np.full(degrees.shape, -scipy.special.ndtri(tail))
    known = ~np.isnan(degrees)
    distinct, index = np.unique(degrees[known], return_inverse=True)
    values[known] = -scipy.special.stdtrit(distinct, tail)[index]
    return values


def wilson(
    p: ArrayLike, n: ArrayLike, critical: ArrayLike, continuity: bool = False
) -> tuple[Floats, Floats]:
    """Wilson's (1927) score interval for the rate `p` in `n` cases.

    The continuity correction takes the bounds at p ∓ 1/(2n), clipped to [0, 1]. A rate of 0 has a
    lower bound of exactly 0, and a rate of 1 an upper bound of exactly 1.
    """
    rate, cases = np.asarray(p, np.float64), np.asarray(n, np.float64)
    cases = np.where(cases > 0, cases, np.nan)
    k = np.square(np.asarray(critical, np.float64)) / cases
    step = 0.5 / cases if continuity else 0

    def root(x: Floats) -> Floats:
        return np.asarray(x + k / 2 + np.sqrt(k * x * (1 - x) + k * k / 4))

    below, above = np.clip(rate - step, 0, 1), np.clip(rate + step, 0, 1)
    low = below * below / np.maximum(root(below), 1e-300)  # The roots multiply to p² / (1 + k).
    high = np.where((above == 1) & ~np.isnan(k), 1, np.minimum(root(above) / (1 + k), 1))
    return np.minimum(low, rate), np.maximum(high, rate)


def _ratio(predicted: Floats, observed: Floats) -> Floats:
    return predicted / np.where(observed > 0, observed, np.nan)


def size_df(m: Moments) -> Floats:
    """Degrees of freedom from the text sizes alone: t - 1 if equal, fewer if a few are long."""
    return np.maximum(1, _ratio(m.size**2, m.size_squares) - 1)


def bunching_df(texts: float | Floats, s2: Floats, s4: Floats) -> Floats:
    """2(Σd²)² / (Σd⁴ - (Σd²)²/t), at least 2: low when a few texts make most of the variance."""
    return np.maximum(2, _ratio(2 * s2**2, s4 - s2**2 / texts))


def robust(m: Moments) -> Effective:
    """The default: the delete-one-text jackknife, never more certain than the binomial.

    variance = (t - 1)/t · Σd², f_ss = p(1 - p)/N over that, and n_eff = N · min(1, f_ss). The
    degrees of freedom are the smaller of `size_df` and `bunching_df`. A variance of zero gives
    n_eff = N; one text gives NaN.
    """
    t, p = np.where(m.texts > 1, m.texts, np.nan), m.rate
    f_ss = _ratio(p * (1 - p), m.size * (t - 1) / t * m.s2)
    bunched = bunching_df(t, m.s2, m.s4)
    return Effective(f_ss, m.size * np.fmin(1, f_ss) + 0 * t, np.fmin(size_df(m), bunched) + 0 * t)


def binomial(m: Moments) -> Effective:
    """Every case counts as independent."""
    return Effective(np.ones(len(m.size)), m.size, np.full(len(m.size), np.nan))


def wallis(texts: Floats, size: Floats, centre: Floats, variance: Floats) -> Effective:
    """Wallis (2020), equations 3 and 5: f_ss = centre(1 - centre)/t over the observed variance
    of the per-text rates, and n_eff = (N - t) f_ss + t. A variance of zero gives n_eff = N.
    """
    t = np.where(texts > 1, texts, np.nan)
    f_ss = _ratio(centre * (1 - centre) / t, variance)
    n_eff = (size - t) * np.where(np.isnan(f_ss), 1, f_ss) + t
    return Effective(f_ss, n_eff, np.full(len(t), np.nan))


def finite_population(n_eff: Floats, sampled: float, population: float) -> Floats:
    """Divide by (P - t)/(P - 1). A complete census has no sampling error: n_eff is infinite."""
    left = (population - sampled) / max(population - 1, 1)
    return n_eff / left if left > 0 else n_eff * np.inf


def fit_normal(rates: Floats) -> tuple[float, float]:
    """Wallis's equation 6: the variance of the normal curve, centred on the mean, that is closest
    to the histogram of per-text rates; and the width of the bins.

    Rates are rounded to 0.01 if that fills five bins, otherwise to the Freedman-Diaconis width.
    """
    if len(rates) < 2 or np.ptp(rates) == 0:
        return 0.0, np.nan
    width, spread = FIT_BIN, float(rates.std(ddof=1))
    if len(np.unique(np.round(rates / width))) < FIT_LEAST_BINS:
        quartiles = float(np.ptp(np.percentile(rates, [25, 75]))) or 1.349 * spread
        width = max(2 * quartiles / len(rates) ** (1 / 3), float(np.ptp(rates)) / FIT_MOST_BINS)
    bins, margin = np.round(rates / width).astype(np.int64), int(12 * spread / width) + 2
    first, last = max(0, bins.min() - margin), min(round(1 / width), bins.max() + margin)
    observed = np.bincount(bins - first, minlength=last - first + 1) / len(rates)
    gaps = np.arange(first, last + 1) * width - rates.mean()

    def error(log_sd: float) -> float:
        sd = np.exp(log_sd)
        curve = width * np.exp(-0.5 * (gaps / sd) ** 2) / (sd * np.sqrt(2 * np.pi))
        return float(np.square(curve - observed).sum())

    # The error can have several minima, so the best of a grid is refined.
    grid = np.linspace(np.log(min(width, spread) / 4), np.log(max(width, spread) * 4), 60)
    best = int(np.argmin([error(x) for x in grid]))
    around = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    found = scipy.optimize.minimize_scalar(error, bounds=around, options={"xatol": 1e-9})
    return float(np.exp(2 * found.x)), width
