"""A rate against a number: logistic regression with errors that allow for clustered texts."""

from typing import NamedTuple

import numpy as np
import scipy

from corpdb.arrays import Floats, Ints, run_starts
from corpdb.stats.intervals import bunching_df, critical


class Fit(NamedTuple):
    """logit(p) = level + slope (x - centre), for each feature. NaN where no finite line fits."""

    centre: float
    level: Floats
    slope: Floats
    covariance: Floats
    """Of level and slope: features by 2 by 2."""
    df: Floats

    @property
    def se(self) -> Floats:
        """The slope's standard error."""
        return np.asarray(np.sqrt(self.covariance[:, 1, 1]))

    @property
    def p_value(self) -> Floats:
        """Two-sided, against Student's t."""
        return np.asarray(2 * scipy.special.stdtr(self.df, -np.abs(self.slope / self.se)))

    def band(self, x: Floats, level: float) -> tuple[Floats, Floats, Floats]:
        """The first feature's fitted rate at each x, and its pointwise interval."""
        design = np.column_stack([np.ones(len(x)), x - self.centre])
        logit = self.level[0] + self.slope[0] * design[:, 1]
        half = critical(level, self.df[0]) * np.sqrt(
            (design @ self.covariance[0] * design).sum(axis=1)
        )
        return (
            scipy.special.expit(logit),
            scipy.special.expit(logit - half),
            scipy.special.expit(logit + half),
        )


def _solve(information: Floats, score: Floats) -> Floats:
    """Solve 2x2 systems given as sums of w, wx and wx², and of r and rx; NaN where singular."""
    a, b, c = information
    det = np.where(a * c - b * b > 1e-10 * a * c, a * c - b * b, np.nan)
    return np.array([(c * score[0] - b * score[1]) / det, (a * score[1] - b * score[0]) / det])


def fit(x: Floats, hits: Ints, sizes: Ints, clusters: Ints) -> Fit:
    """Fit each row of `hits`. The texts are the columns; all have cases.

    The covariance is the one-step delete-one-cluster jackknife (HC3). Where that gives the slope
    less variance than the binomial model, the model's is used. The degrees of freedom are
    clusters - 2, or fewer if a few clusters make most of the variance, as for a rate.
    """
    order = np.argsort(clusters, kind="stable")
    x, hits, sizes, first = x[order], hits[:, order], sizes[order], run_starts(clusters[order])
    centre = float(np.average(x, weights=sizes))
    scale = float(np.abs(x - centre).max())
    u = (x - centre) / scale
    powers = np.array([np.ones(len(u)), u, u * u])[:, None]

    # No finite slope exists if every hit lies on one side of every miss.
    ends = [
        (np.where(m, u, np.inf).min(axis=1), np.where(m, u, -np.inf).max(axis=1))
        for m in (hits > 0, hits < sizes)
    ]
    overlap = (ends[0][0] < ends[1][1]) & (ends[1][0] < ends[0][1])
    start = np.where(overlap, hits.sum(axis=1) / sizes.sum(), np.nan)
    beta = np.array([scipy.special.logit(start), 0 * start])
    for _ in range(500):
        p = scipy.special.expit(beta[0, :, None] + beta[1, :, None] * u)
        information, score = powers * (sizes * p * (1 - p)), powers[:2] * (hits - sizes * p)
        step = _solve(information.sum(axis=2), score.sum(axis=2))
        length = np.abs(step).sum(axis=0)
        if not (length > 1e-11 * (1 + np.abs(beta).sum(axis=0))).any():
            break
        beta += step / np.maximum(1, length / (2 + np.abs(beta[1]) / 2))
    beta[:, ~(length < 1e-6)] = np.nan

    own, total = np.add.reduceat(information, first, axis=2), information.sum(axis=2)
    shifts = _solve(total[:, :, None] - own, np.add.reduceat(score, first, axis=2))
    jackknife = np.einsum("ifg,jfg->fij", shifts, shifts)
    model = np.array([_solve(total, unit[:, None]) for unit in np.eye(2)]).transpose(2, 0, 1)
    covariance = np.where((jackknife[:, 1, 1] < model[:, 1, 1])[:, None, None], model, jackknife)
    squares = np.square(shifts[1])
    bunched = bunching_df(len(first), squares.sum(axis=1), np.square(squares).sum(axis=1))
    df = np.fmin(len(first) - 2, bunched)
    scales = np.array([1, scale])
    return Fit(centre, beta[0], beta[1] / scale, covariance / np.outer(scales, scales), df)
