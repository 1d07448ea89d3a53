"""How unusual a split of texts is among all the ways of dealing them into the same two groups."""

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


def shuffle_p(excess: Floats, texts: Floats, hits: Floats, sizes: Floats) -> Floats:
    """The two-sided p-value for `texts` texts having `excess` hits more than their size predicts.

    `hits` and `sizes` are the summed powers of both groups together. The excess is a sum of
    residuals f - p n drawn without replacement, whose variance and skewness are known exactly.
    A gamma distribution with the same two stands in for it (Pearson's type III), because one
    bursty text makes the real one lopsided.
    """
    (f, ff, fn, fff, ffn, fnn), (t, n, nn, nnn) = hits, sizes
    p, t = f / np.maximum(n, 1), np.where(t > 2, t, np.nan)
    share = texts * (t - texts) / (t * (t - 1))
    sd = np.sqrt(np.maximum(share * (ff - 2 * p * fn + p * p * nn), 1e-12))
    third = share * (t - 2 * texts) / (t - 2) * (fff - 3 * p * ffn + 3 * p * p * fnn - p**3 * nnn)
    shape = 4 / np.clip(np.abs(third) / sd**3, 1e-3, t) ** 2
    value = np.maximum(shape + np.where(third < 0, -excess, excess) / sd * np.sqrt(shape), 0)
    above = value > shape
    tail = np.empty(len(value))
    tail[above] = scipy.special.gammaincc(shape[above], value[above])
    tail[~above] = scipy.special.gammainc(shape[~above], value[~above])
    return np.asarray(2 * np.minimum(tail, 1 - tail))
