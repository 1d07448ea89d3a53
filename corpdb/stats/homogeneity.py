"""Whether one rate holds in all of several groups."""

from typing import NamedTuple

import numpy as np
import scipy

from corpdb.arrays import Floats
from corpdb.stats import intervals
from corpdb.stats.contrast import Rates
from corpdb.stats.moments import Moments


class Homogeneity(NamedTuple):
    """An F statistic, its degrees of freedom, and its p-value."""

    statistic: Floats
    df_groups: int
    df_error: Floats
    p_value: Floats


def homogeneity(
    groups: Rates, pooled: Moments, r: Floats | None = None, most_df: float = np.inf
) -> Homogeneity:
    """Pearson's chi-squared on effective counts, over its degrees of freedom, against F.

    The counts are adjusted in two ways, and the larger p-value stands: by each group's own
    design effect, with Welch's degrees of freedom, and by that of all groups together (Rao and
    Scott). `groups` has a row per feature and a column per group. `r` is the correlation matrix
    of the groups' rates, where they share units.
    """
    k = groups.p.shape[1]

    def statistic(n: Floats) -> Floats:
        root = np.sqrt(n)
        weighted = root if r is None else np.linalg.solve(r, root.T).T
        common = (n * groups.p).sum(axis=1) / n.sum(axis=1)
        centre = (weighted * root * groups.p).sum(axis=1) / (weighted * root).sum(axis=1)
        z = root * (groups.p - centre[:, None])
        squares = (z * (z if r is None else np.linalg.solve(r, z.T).T)).sum(axis=1)
        return np.asarray(
            squares / np.where(common * (1 - common) > 0, common * (1 - common), np.inf) / (k - 1)
        )

    shares = groups.n_eff / groups.n_eff.sum(axis=1, keepdims=True)
    welch = (k * k - 1) / (3 * ((1 - shares) ** 2 / groups.df).sum(axis=1))
    common = groups.size * (intervals.robust(pooled).n_eff / pooled.size)[:, None]
    f = np.array([statistic(groups.n_eff), statistic(common)])
    df = np.minimum([welch, intervals.size_df(pooled)], most_df)
    p = scipy.special.fdtrc(k - 1, df, f)
    larger = np.argmax(p, axis=0), np.arange(p.shape[1])
    return Homogeneity(f[larger], k - 1, df[larger], p[larger])
