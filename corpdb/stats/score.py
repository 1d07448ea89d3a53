"""A score test of two rates that allows for texts, and for the skew that bursty words have."""

import numpy as np
import scipy

from corpdb.arrays import Floats, Ints
from corpdb.stats.sparse import Sparse


def hit_powers(counts: Sparse, sizes: Ints) -> Floats:
    """For each row, the sums of f, f², fn, f³, f²n and fn² over its texts. They add over groups."""
    f, n = counts.hits.astype(np.float64), sizes.take(counts.columns).astype(np.float64)
    ff, fn = f * f, f * n
    return np.array([counts.totals, *map(counts.row_sums, (ff, fn, ff * f, ff * n, fn * n))])


def size_powers(sizes: Ints) -> Floats:
    """For each text, 1 (if it has cases), n, n² and n³, as rows."""
    n = sizes.astype(np.float64)
    return np.array([np.sign(n), n, n * n, n * n * n])


def score_p(excess: Floats, share: Floats, hits: Floats, sizes: Floats) -> Floats:
    """The two-sided p-value for a `share` of the cases having `excess` more hits than it predicts.

    `hits` and `sizes` are the summed powers of both groups together. With the residuals
    e = f - p n and the share s, the excess has the variance s(1 - s) Σe² t/(t - 1) and the third
    moment s(1 - s)(1 - 2s) Σe³ t²/((t - 1)(t - 2)). For texts of equal size, these are exact over
    all ways of dealing the texts into the groups. The p-value is from the gamma distribution
    with the same two (Pearson's type III).
    """
    (f, ff, fn, fff, ffn, fnn), (t, n, nn, nnn) = hits, sizes
    p, t = f / np.maximum(n, 1), np.where(t > 2, t, np.nan)
    scale = share * (1 - share) * t / (t - 1)
    sd = np.sqrt(np.maximum(scale * (ff - 2 * p * fn + p * p * nn), 1e-12))
    cubes = fff - 3 * p * ffn + 3 * p * p * fnn - p**3 * nnn
    third = scale * (1 - 2 * share) * t / (t - 2) * cubes
    shape = 4 / np.clip(np.abs(third) / sd**3, 1e-3, t) ** 2
    value = np.maximum(shape + np.where(third < 0, -excess, excess) / sd * np.sqrt(shape), 0)
    above = value > shape
    tail = np.empty(len(value))
    tail[above] = scipy.special.gammaincc(shape[above], value[above])
    tail[~above] = scipy.special.gammainc(shape[~above], value[~above])
    return np.asarray(2 * np.minimum(tail, 1 - tail))
