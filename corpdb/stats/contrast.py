"""Two rates compared: Newcombe's intervals (MOVER) and the test that goes with them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from corpdb.arrays import Bools, Floats, Ints
from corpdb.stats import intervals
from corpdb.stats.association import Contingency
from corpdb.stats.moments import Moments
from corpdb.stats.score import score_p

TOLERANCE = 1e-7
TINY = 1e-300
EXTRA_DF = 3
"""Each rate's own degrees of freedom are too few for a test when a few texts dominate: with none
added it finds about 0.6 of what Mann-Whitney does. The value was chosen by calibration."""


class Rates(NamedTuple):
    """Rates with their texts, cases, effective cases and degrees of freedom (NaN: normal)."""

    p: Floats
    texts: Floats
    size: Floats
    n_eff: Floats
    df: Floats

    @classmethod
    def of(cls, m: Moments, robust: bool = True) -> "Rates":
        """From moments, by the default method or the binomial."""
        _, n_eff, df = intervals.robust(m) if robust else intervals.binomial(m)
        return cls(m.rate, m.texts, m.size, n_eff, df)

    def take(self, index: Ints | Bools) -> "Rates":
        """Some of the rates."""
        return Rates(*(values[index] for values in self))

    def bounds(self, level: float) -> tuple[Floats, Floats]:
        """The Wilson interval of each."""
        return intervals.wilson(self.p, self.n_eff, intervals.critical(level, self.df))

    @property
    def excess(self) -> Floats:
        """The share of the variance that comes from differences between texts."""
        return 1 - self.n_eff / np.maximum(self.size, 1)


def correlation(cross: Floats, a: Moments, b: Moments) -> Floats:
    """How two rates move together, from the sum of products of the shared units' jackknife shifts.

    Only the variance beyond the binomial can be shared, so the correlation is scaled to that. A
    paired difference is therefore never more certain than the binomial one.
    """
    share = Rates.of(a).excess * Rates.of(b).excess
    return np.asarray(np.nan_to_num(cross * np.sqrt(share / np.maximum(a.s2 * b.s2, TINY))))


@dataclass(frozen=True)
class Contrast:
    """Rate `a` against rate `b`. `r` is their correlation where units are on both sides."""

    a: Rates
    b: Rates
    r: Floats

    def _gaps(self, level: float) -> tuple[Floats, Floats, Floats, Floats]:
        """How far each rate's bounds lie from it. A side without hits cannot show how bursty
        the word is, so it takes the other side's design effect.
        """
        (a_low, a_high), (b_low, b_high) = (
            side._replace(n_eff=side.n_eff * np.where(side.p == 0, 1 - other.excess, 1)).bounds(
                level
            )
            for side, other in ((self.a, self.b), (self.b, self.a))
        )
        return self.a.p - a_low, a_high - self.a.p, self.b.p - b_low, b_high - self.b.p

    def difference_interval(self, level: float) -> tuple[Floats, Floats]:
        """Newcombe (1998): the inner distances to the two rates' bounds, added in squares."""
        a_down, a_up, b_down, b_up = self._gaps(level)
        gap = self.a.p - self.b.p
        return gap - _hypot(a_down, b_up, self.r), gap + _hypot(a_up, b_down, self.r)

    def log_ratio_interval(self, level: float) -> tuple[Floats, Floats]:
        """The ratios k at which Newcombe's interval for a - k b touches zero (Donner and Zou), in
        log2. It holds 0 just when the difference's does. A side without hits leaves one end open.
        """
        a_down, a_up, b_down, b_up = self._gaps(level)

        def lower(top: Floats, down: Floats, bottom: Floats, up: Floats) -> Floats:
            constant, middle = top**2 - down**2, top * bottom - self.r * down * up
            root = np.sqrt(np.maximum(middle**2 - (bottom**2 - up**2) * constant, 0))
            with np.errstate(divide="ignore"):
                return np.asarray(np.log2(constant / np.maximum(middle + root, TINY)))

        return lower(self.a.p, a_down, self.b.p, b_up), -lower(self.b.p, b_down, self.a.p, a_up)

    def log_ratio_se(self) -> Floats:
        """The delta-method standard error in log2, with a count of zero taken as 0.5."""

        def relative(rates: Rates) -> Floats:
            half = 0.5 / np.maximum(rates.size, 1)
            p = np.clip(rates.p, half, 1 - half)
            return np.asarray(np.sqrt((1 - p) / (p * rates.n_eff)))

        return np.asarray(_hypot(relative(self.a), relative(self.b), self.r) / np.log(2))

    def p_value(self, hits: Floats, sizes: Floats) -> Floats:
        """The larger of two p-values, given the `score` powers of both groups together.

        One is the score test's, which pools the groups' spread. The other guards against groups
        that differ in spread: it is the α at which the difference's interval touches zero, with
        `EXTRA_DF` more degrees of freedom on each side, up to its texts less one.
        """
        a, b = (
            side._replace(df=np.minimum(side.df + EXTRA_DF, side.texts - 1))
            for side in (self.a, self.b)
        )
        spread = [np.sqrt(side.p * (1 - side.p) / side.n_eff) for side in (a, b)]
        paired = 1 - 2 * self.r * spread[0] * spread[1] / (spread[0] ** 2 + spread[1] ** 2 + TINY)
        gap = a.p - b.p
        share = a.size / np.maximum(a.size + b.size, 1)
        found = score_p(gap * share * b.size / np.sqrt(paired), share, hits, sizes)
        found[(gap == 0) & ~np.isnan(found)] = 1
        live = np.flatnonzero((gap != 0) & ~np.isnan(found))
        swap = a.p[live] < b.p[live]
        pairs = list(zip(a.take(live), b.take(live), strict=True))
        higher = Rates(*(np.where(swap, y, x) for x, y in pairs))
        lower = Rates(*(np.where(swap, x, y) for x, y in pairs))
        found[live] = _touching(Contrast(higher, lower, self.r[live]), found[live])
        return found


def _hypot(x: Floats, y: Floats, r: Floats) -> Floats:
    return np.asarray(np.sqrt(np.maximum(x * x + y * y - 2 * r * x * y, 0)))


def _two_sided(t: Floats, df: Floats) -> Floats:
    return np.asarray(2 * scipy.special.stdtr(df, -t))


def _touching(c: Contrast, floor: Floats) -> Floats:
    """The α at which the interval for a - b > 0 touches zero, or `floor` if that is larger.

    There, a's lower bound and b's upper bound lie x and y from their rates, with x and y adding
    in squares to the difference. Each distance implies an α by itself. The search is for the
    log(y/x) at which the two agree, and the answer always lies between them.
    """
    found = floor.copy()
    live = np.arange(len(floor))
    low, high = np.full(len(floor), -30.0), np.full(len(floor), 30.0)
    at = np.log(c.a.n_eff / c.b.n_eff) / 2
    last, last_error = at - 1, np.full(len(floor), np.nan)
    for _ in range(80):
        ratio = np.exp(at)
        x = (c.a.p - c.b.p) / _hypot(np.ones(len(at)), ratio, c.r)
        alphas = []
        for side, gap in ((c.a, -x), (c.b, x * ratio)):
            bound = side.p + gap
            z = np.abs(gap) * np.sqrt(side.n_eff / np.maximum(bound * (1 - bound), 1e-200))
            alphas.append(np.maximum(_two_sided(z, side.df), TINY))
        larger = np.maximum(*alphas)
        found[live] = np.maximum(floor[live], larger)
        # On this scale the error is nearly linear, so a secant step lands close.
        error = np.log(np.log(alphas[1] / 2) / np.log(alphas[0] / 2))
        low, high = np.where(error < 0, at, low), np.where(error < 0, high, at)
        with np.errstate(divide="ignore", invalid="ignore"):
            slope = np.where(np.isnan(last_error), 1.5, (error - last_error) / (at - last))
            step = at - np.clip(error / slope, -4, 4)
        step = np.where((step > low) & (step < high), step, (low + high) / 2)
        going = (np.abs(alphas[0] - alphas[1]) > TOLERANCE * larger) & (
            (larger > floor[live]) | (c.r > 0)
        )
        if not going.any():
            break
        c = Contrast(c.a.take(going), c.b.take(going), c.r[going])
        live, low, high, last, last_error, at = (
            v[going] for v in (live, low, high, at, error, step)
        )
    return found


def pooled_log_ratio_interval(t: Contingency, level: float) -> tuple[Floats, Floats]:
    """The interval for the Log Ratio of a table whose cases are taken as independent."""
    zeros = np.zeros(len(t.o11))
    sides = (
        Rates(hits / np.maximum(size, 1), zeros, size + zeros, size + zeros, zeros + np.nan)
        for hits, size in ((t.o11, t.r1), (t.o21, t.r2))
    )
    return Contrast(next(sides), next(sides), zeros).log_ratio_interval(level)
