"""The formulas of Peñaloza's "Towards a Logic of Meta-Analysis", as printed.

An interval is a proportion and a margin, by the normal approximation.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from statistics import NormalDist

Margined = tuple[float, float]


@lru_cache(maxsize=64)
def z_value(level: float) -> float:
    """The normal critical value. At 95% it is 1.96, as in the paper and in published margins."""
    return 1.96 if level == 0.95 else NormalDist().inv_cdf((1 + level) / 2)


def size(estimate: float, margin: float, level: float = 0.95) -> float:
    """The sample size behind a margin: z²·p(1−p)/e².

    At a proportion of 0 or 1, which the paper leaves out, it is the size whose Wilson interval
    reaches as far as the margin.
    """
    z2 = z_value(level) ** 2
    if estimate in (0, 1):
        return z2 * (1 - margin) / margin
    return z2 * estimate * (1 - estimate) / margin**2


def accumulate(hits: Sequence[float], sizes: Sequence[float], level: float = 0.95) -> Margined:
    """Pool studies as one sample (section 3.1). With one study this rescales it (section 3.2)."""
    total = math.fsum(sizes)
    estimate = min(1.0, math.fsum(hits) / total)
    return estimate, z_value(level) * math.sqrt(estimate * (1 - estimate) / total)


def product(first: Margined, second: Margined) -> Margined:
    """Conjoin or chain two intervals by the delta method (section 4)."""
    (p1, e1), (p2, e2) = first, second
    return p1 * p2, math.hypot(p1 * e2, p2 * e1)


def mixture(parts: Sequence[Margined], shares: Sequence[float], level: float = 0.95) -> Margined:
    """Mix any number of parts, with the variance of the mixture distribution (section 4)."""
    z, pairs = z_value(level), list(zip(parts, shares, strict=True))
    centre = math.fsum(share * p for (p, _), share in pairs)
    variance = math.fsum(share * ((e / z) ** 2 + (p - centre) ** 2) for (p, e), share in pairs)
    return centre, z * math.sqrt(variance)


def refutation(trusted: Margined, other: Margined, level: float = 0.95) -> float | None:
    """z = 1.96·f/e, for the gap f from the trusted centre to the other's nearer bound.

    It is positive where `other` is higher, and None where the two overlap (section 3.3).
    """
    (p, e), (other_p, other_e) = trusted, other
    gap = abs(other_p - p) - other_e
    if gap <= e:
        return None
    return math.copysign(z_value(level) * gap / e if e else math.inf, other_p - p)
