"""Products, mixtures and tests of proportions whose errors may come from the same studies.

Bounds are combined by the method of variance estimates recovery (MOVER): the distances from each
estimate to its bounds add up as correlated errors do.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from corpdb.arrays import Floats
from corpdb.stats.pooling import corrected

Loadings = Mapping[Hashable, float]

FEW_CASES = 30
_TINY = 1e-300


class Interval(NamedTuple):
    """A proportion, its bounds, and where its error comes from."""

    estimate: float
    low: float
    high: float
    loadings: Loadings
    """A unit vector over sources. The dot product of two is the correlation of their errors."""


def exact(value: float) -> Interval:
    """A proportion that is known without error."""
    return Interval(value, value, value, {})


def combine(loadings: Sequence[Loadings], errors: Sequence[float]) -> tuple[float, Loadings]:
    """The size and the loadings of a sum of errors."""
    total: dict[Hashable, float] = defaultdict(float)
    for vector, error in zip(loadings, errors, strict=True):
        for source, loading in vector.items():
            total[source] += loading * error
    size = math.hypot(*total.values())
    return size, {source: value / (size or 1) for source, value in total.items()}


def _recovered(
    parts: Sequence[Interval], below: Sequence[float], above: Sequence[float]
) -> tuple[float, float, Loadings]:
    loadings = [part.loadings for part in parts]
    widths = [down + up for down, up in zip(below, above, strict=True)]
    return combine(loadings, below)[0], combine(loadings, above)[0], combine(loadings, widths)[1]


def product(parts: Sequence[Interval]) -> Interval:
    """The product of proportions. Errors add on the log scale, so the bounds stay in [0, 1]."""
    estimate = math.prod(part.estimate for part in parts)
    if estimate == 0:
        return exact(0)
    down, up, loadings = _recovered(
        parts,
        [math.log(part.estimate / max(part.low, _TINY)) for part in parts],
        [math.log(part.high / part.estimate) for part in parts],
    )
    high = math.exp(min(0, math.log(estimate) + up))
    return Interval(estimate, estimate * math.exp(-down), high, loadings)


def mixture(parts: Sequence[Interval], shares: Sequence[float]) -> Interval:
    """The mean of proportions in exact shares ℓ. For independent parts its variance is Σℓ²·var."""
    pairs = list(zip(parts, shares, strict=True))
    estimate = min(1.0, math.fsum(share * part.estimate for part, share in pairs))
    down, up, loadings = _recovered(
        parts,
        [share * (part.estimate - part.low) for part, share in pairs],
        [share * (part.high - part.estimate) for part, share in pairs],
    )
    return Interval(estimate, max(0.0, estimate - down), min(1.0, estimate + up), loadings)


def equivalent_size(interval: Interval, z: float) -> float:
    """The size of one sample with as wide an interval on the logit scale."""
    p, low, high = (min(max(value, 1e-15), 1 - 1e-15) for value in interval[:3])
    se = math.log(high / low * (1 - low) / (1 - high)) / (2 * z)
    return 1 / (p * (1 - p) * se * se) if se else math.inf


def two_sample_z(p1: Floats, n1: Floats, p2: Floats, n2: Floats) -> Floats:
    """(p1 − p2) over the root of both variances, p(1−p)/n. `n2` is infinite for an exact `p2`.

    That test cries wolf on small counts. Where a sample has fewer than `FEW_CASES` hits or misses,
    the same test on logits is used if it is less significant. Zeros are `corrected`.
    """
    sampled = np.isfinite(n2)
    hits1, n1 = corrected(p1 * n1, n1)
    hits2, finite = corrected(p2 * np.where(sampled, n2, 1), np.where(sampled, n2, 1))
    direction = np.sign(p1 - p2)
    p1, p2 = hits1 / n1, np.where(sampled, hits2 / finite, p2.clip(1e-15, 1 - 1e-15))
    n2 = np.where(sampled, finite, np.inf)
    spread1, spread2 = p1 * (1 - p1), p2 * (1 - p2)
    plain = (p1 - p2) / np.sqrt(spread1 / n1 + spread2 / n2)
    odds_ratio = p1 * (1 - p2) / (p2 * (1 - p1))
    on_logits = np.log(odds_ratio) / np.sqrt(1 / (spread1 * n1) + 1 / (spread2 * n2))
    fewest = np.minimum(np.minimum(p1, 1 - p1) * n1, np.minimum(p2, 1 - p2) * n2)
    z = np.where((fewest < FEW_CASES) & (np.abs(on_logits) < np.abs(plain)), on_logits, plain)
    # A difference that only the correction makes is no evidence.
    return np.where(np.sign(z) == direction, z, 0.0)
