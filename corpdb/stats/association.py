"""Measures and tests of a 2x2 table, shared by collocations and keywords. Logs are base 2."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from corpdb.arrays import Floats
from corpdb.errors import UsageError, unknown

LRC_ALPHA = 0.001
TINY = 1e-300


@dataclass(frozen=True)
class Contingency:
    """A word's hits in a window (or target) and in the rest, and the sizes of the two.

    The fields are arrays that broadcast against each other: a value per word, or per word and
    resample. A measure is any function from this to an array of the same shape.
    """

    o11: Floats
    o21: Floats
    r1: Floats
    r2: Floats
    node: Floats
    """The frequency of the node; for keywords, the size of the target."""
    candidates: int = 1
    """How many words are tested together."""

    @property
    def o12(self) -> Floats:
        """Other words in the window."""
        return self.r1 - self.o11

    @property
    def o22(self) -> Floats:
        """Other words in the rest."""
        return self.r2 - self.o21

    @cached_property
    def c1(self) -> Floats:
        """The word's frequency."""
        return self.o11 + self.o21

    @cached_property
    def n(self) -> Floats:
        """All words."""
        return self.r1 + self.r2

    @property
    def e11(self) -> Floats:
        """The hits expected in the window."""
        return _over(self.c1 * self.r1, self.n)

    @cached_property
    def cross(self) -> Floats:
        """n (O11 - E11), which is exactly 0 where the two rates are equal."""
        return self.o11 * self.r2 - self.o21 * self.r1


Measure = Callable[[Contingency], Floats]


def _over(a: Floats, b: Floats) -> Floats:
    return a / np.where(b > 0, b, np.nan)


def g2(t: Contingency) -> Floats:
    """Dunning's 2 Σ O ln(O/E) over four cells, signed by O11 - E11. An empty cell adds 0."""
    total, term = np.zeros(t.cross.shape), np.empty(t.cross.shape)
    columns = 1 / np.maximum(t.c1, 1), 1 / np.maximum(t.n - t.c1, 1)
    for row, hits in ((t.r1, t.o11), (t.r2, t.o21)):
        scale = t.n / np.maximum(row, 1)
        for observed, inverse in zip((hits, row - hits), columns, strict=True):
            np.multiply(observed, scale, out=term)
            term *= inverse
            term += TINY
            np.log(term, out=term)
            term *= observed
            total += term
    np.maximum(total, 0, out=total)
    total *= 2 * np.sign(t.cross)
    return total


def chi2(t: Contingency) -> Floats:
    """Pearson's statistic without Yates's correction, signed by O11 - E11."""
    return _over(t.n * t.cross * np.abs(t.cross), t.r1 * t.r2 * t.c1 * (t.n - t.c1))


def fisher(t: Contingency) -> Floats:
    """Fisher's exact p-value: twice the hypergeometric tail on the observed side, at most 1."""
    cells = np.broadcast_arrays(t.o11, t.o12, t.o21, t.o22)
    above = (t.cross > 0).ravel()
    a, b, c, d = (np.where(above, cells[i].ravel(), cells[i ^ 1].ravel()) for i in range(4))

    def log_factorials(*values: Floats) -> Floats:
        return np.asarray(sum(scipy.special.gammaln(value + 1) for value in values))

    first = log_factorials(a + b, c + d, a + c, b + d) - log_factorials(a, b, c, d, a + b + c + d)
    tail, term, live = np.ones(len(a)), np.ones(len(a)), np.arange(len(a))
    while len(live):
        term = term * b * c / ((a + 1) * (d + 1))
        tail[live] += term
        keep = term > 1e-16
        a, b, c, d, term, live = (v[keep] for v in (a + 1, b - 1, c - 1, d + 1, term, live))
    p = np.minimum(2 * np.exp(first) * tail, 1).reshape(t.cross.shape)
    return np.where(t.cross == 0, 1, p)


def t_score(t: Contingency) -> Floats:
    """(O11 - E11) / sqrt(O11); null with no hits."""
    return _over(t.o11 - t.e11, np.sqrt(t.o11))


def z_score(t: Contingency) -> Floats:
    """(O11 - E11) / sqrt(E11)."""
    return _over(t.o11 - t.e11, np.sqrt(t.e11))


def mi(t: Contingency) -> Floats:
    """Pointwise mutual information, log2(O11 / E11); minus infinity with no hits."""
    return _log2(_over(t.o11, t.e11))


def mi3(t: Contingency) -> Floats:
    """log2(O11³ / E11); minus infinity with no hits."""
    return _log2(_over(t.o11**3, t.e11))


def dice(t: Contingency) -> Floats:
    """2 O11 / (window size + frequency)."""
    return _over(2 * t.o11, t.r1 + t.c1)


def log_dice(t: Contingency) -> Floats:
    """Rychlý's 14 + log2(2 O11 / (node frequency + frequency)); minus infinity with no hits."""
    return 14 + _log2(_over(2 * t.o11, t.node + t.c1))


def log_ratio(t: Contingency) -> Floats:
    """Hardie's log2 of the ratio of the two rates. A count of zero is taken as 0.5."""
    return _log2(np.maximum(t.o11, 0.5) / np.maximum(t.o21, 0.5) * _over(t.r2, t.r1))


def lrc(t: Contingency) -> Floats:
    """Evert's conservative Log Ratio: the end nearer to 0 of its exact interval, or 0 inside it.

    The interval is two-sided at 0.001, Bonferroni-corrected for the number of candidates.
    """
    above = t.cross >= 0
    more, less = np.where(above, t.o11, t.o21), np.where(above, t.o21, t.o11)
    share = scipy.special.betaincinv(more, less + 1, LRC_ALPHA / 2 / t.candidates)
    bound = _log2(share / (1 - share) * np.where(above, _over(t.r2, t.r1), _over(t.r1, t.r2)))
    return np.asarray(np.where(above, 1, -1) * np.fmax(bound, 0) + 0.0)


def delta_p(t: Contingency) -> Floats:
    """How much likelier the word is inside the window than outside: O11/R1 - O21/R2."""
    return _over(t.cross, t.r1 * t.r2)


def delta_p_reverse(t: Contingency) -> Floats:
    """How much likelier this word is than others to be in the window: O11/C1 - O12/C2."""
    return _over(t.cross, t.c1 * (t.n - t.c1))


def _log2(values: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.asarray(np.log2(values))


MEASURES: dict[str, Measure] = {
    measure.__name__: measure
    for measure in (
        *(g2, chi2, fisher, t_score, z_score, mi, mi3, dice, log_dice),
        *(log_ratio, lrc, delta_p, delta_p_reverse),
    )
}


class Significance(NamedTuple):
    """A test: evidence that grows as its two-sided p-value falls, and the way from one to the other."""

    evidence: Measure
    p_value: Callable[[Floats], Floats]


def _normal_p(squared: Floats) -> Floats:
    return np.asarray(scipy.special.erfc(np.sqrt(squared / 2)))


def _from_fisher(t: Contingency) -> Floats:
    return -_log2(fisher(t))


TESTS = {
    "g2": Significance(lambda t: np.abs(g2(t)), _normal_p),
    "chi2": Significance(lambda t: np.fmax(np.abs(chi2(t)), 0), _normal_p),
    "fisher": Significance(_from_fisher, lambda bits: np.exp2(-bits)),
    "t_score": Significance(lambda t: np.fmax(t_score(t) ** 2, 0), _normal_p),
    "z_score": Significance(lambda t: np.fmax(z_score(t) ** 2, 0), _normal_p),
}
"""Evidence of 0 always means a p-value of 1."""

MeasureNames = str | Measure | Sequence[str | Measure] | None
"""Measures by name, or functions of a `Contingency`."""


def chosen_measures(wanted: MeasureNames) -> dict[str, Measure]:
    """Look up names, in any case and with or without `_`. A function goes by its own name."""
    items = (
        wanted.split(",") if isinstance(wanted, str) else [wanted] if callable(wanted) else wanted
    )
    spellings = {name.replace("_", ""): name for name in MEASURES} | {
        "t": "t_score",
        "z": "z_score",
    }
    found: dict[str, Measure] = {}
    for item in items or ():
        if callable(item):
            name = getattr(item, "__name__", "")
            own = name.isidentifier() and MEASURES.get(name, item) is item and name not in found
            found[name if own else f"measure_{len(found) + 1}"] = item
        elif (key := item.strip().lower().replace("_", "").replace("-", "")) == "all":
            found |= MEASURES
        elif key in spellings:
            found[spellings[key]] = MEASURES[spellings[key]]
        else:
            raise UsageError(unknown("measure", item, [*MEASURES, "all"]))
    return found
