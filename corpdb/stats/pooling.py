"""Random-effects pooling of independent studies.

The between-study variance τ² is the REML estimate. Where it is positive the interval is Knapp and
Hartung's, never narrower than Wald's; where it is zero the interval is Wald's. These are `rma` of
R's metafor with `test = "adhoc"` and `test = "z"`.

Two studies that differ often agree by chance, and Wald's interval then covers about 86%. So for
two proportions the margin is at least what τ = `UNSEEN_TAU` would give, up to Student's.
"""

from typing import NamedTuple

import numpy as np
import scipy
from numpy.typing import ArrayLike

from corpdb.arrays import Floats
from corpdb.errors import DataError

MAX_LEAVE_ONE_OUT = 1_000
SE_RANGE = (1e-20, 1e20)
MAX_EFFECT = 1e20
UNSEEN_TAU = 0.25

_GRID = np.linspace(0, 1, 25)
_BATCH_CELLS = 40_000


class Pooled(NamedTuple):
    """The result of pooling. What one study cannot give is NaN."""

    estimate: float
    conf_low: float
    conf_high: float
    common_estimate: float
    common_low: float
    common_high: float
    studies: int
    tau2: float
    q: float
    q_p_value: float
    i2: float
    """The share of the variation that lies between studies, from 0 to 1."""
    pred_low: float
    pred_high: float
    se: float
    """The standard error behind the interval. Like `tau2`, it is on the scale of the effects."""

    def as_proportions(self) -> "Pooled":
        """Turn the estimates and bounds from logits into proportions."""
        turned = scipy.special.expit((*self[:6], self.pred_low, self.pred_high)).tolist()
        return Pooled._make((*turned[:6], *self[6:11], *turned[6:], self.se))


def corrected(hits: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """Hits and sizes, with 0.5 added to both cells of a study with no hits or all hits."""
    extreme = (hits <= 0) | (hits >= sizes)
    return hits + 0.5 * extreme, sizes + extreme


def logits(hits: ArrayLike, sizes: ArrayLike) -> tuple[Floats, Floats]:
    """Natural log odds and their standard errors, after `corrected`. Counts may be fractional."""
    yes, total = corrected(np.asarray(hits, np.float64), np.asarray(sizes, np.float64))
    no = total - yes
    return np.log(yes / no), np.sqrt(1 / yes + 1 / no)


def _reml(y: Floats, v: Floats, kept: Floats) -> Floats:
    """τ² for each row of `kept`, whose ones mark the studies to use; there are at least two.

    The restricted likelihood can have several peaks. A grid finds the highest, and Newton's
    method, held between the neighbouring grid points, climbs it.
    """
    least = v.min() / 100
    grid = least * ((4 * (y.max() - y.min()) ** 2 + v.max()) / least) ** _GRID - least
    w = 1 / (v + grid[:, None])
    total, first = kept @ w.T, kept @ (w * y).T
    deviance = kept @ (w * y * y - np.log(w)).T + np.log(total) - first * first / total
    best = deviance.argmin(axis=1)
    tau2, low, high = grid[best], grid[np.maximum(best - 1, 0)], grid.take(best + 1, mode="clip")
    for _ in range(100):
        w = kept / (v + tau2[:, None])
        total, w2 = w.sum(1), w * w
        residuals = w * (y - (w @ y / total)[:, None])
        weighted, share = w * residuals, w2.sum(1) / total
        score = np.vecdot(residuals, residuals) - total + share
        slope = share * (total + share) - 2 * (
            np.vecdot(weighted, residuals) + (np.vecdot(w2, w) - weighted.sum(1) ** 2) / total
        )
        rising = score > 0
        low, high = np.where(rising, tau2, low), np.where(rising, high, tau2)
        newton = tau2 - score / np.where(slope < 0, slope, np.nan)
        moved = np.where((low <= newton) & (newton <= high), newton, (low + high) / 2)
        settled = (np.abs(moved - tau2) <= 1e-7 * (tau2 + least)).all()
        tau2 = moved
        if settled:
            break
    return np.asarray(tau2)


def _summary(y: Floats, v: Floats, tau2: float, level: float, logit: bool) -> Pooled:
    studies, tail = len(y), (1 + level) / 2
    critical = z = float(scipy.special.ndtri(tail))
    w = 1 / v
    total = float(w.sum())
    estimate = common = float(w @ y) / total
    se = common_se = total**-0.5
    common_part = (common, common - z * common_se, common + z * common_se)
    if studies == 1:
        return Pooled._make((*common_part, *common_part, 1, *[np.nan] * 6, se))
    q = float(w @ (y - common) ** 2)
    typical_variance = (studies - 1) * total / (2 * float(w[1:] @ w[:-1].cumsum()))
    if tau2 > 0:
        w = 1 / (v + tau2)
        total = float(w.sum())
        estimate = float(w @ y) / total
        se = (max(1, float(w @ (y - estimate) ** 2) / (studies - 1)) / total) ** 0.5
        critical = float(scipy.special.stdtrit(studies - 1, tail))
    elif logit and studies == 2:
        critical = min(z * max(1, UNSEEN_TAU / 2**0.5 / se), float(scipy.special.stdtrit(1, tail)))
    margin, reach = critical * se, critical * (se * se + tau2) ** 0.5
    return Pooled(
        estimate,
        estimate - margin,
        estimate + margin,
        *common_part,
        studies,
        tau2,
        q,
        float(scipy.special.chdtrc(studies - 1, q)),
        tau2 / (tau2 + typical_variance),
        estimate - reach,
        estimate + reach,
        se,
    )


def _centred(y: Floats, v: Floats) -> Floats:
    """Effects about the most precise one, so that sums of squares do not cancel."""
    return np.asarray(y - y[v.argmin()])


def pool(
    estimates: ArrayLike, errors: ArrayLike, level: float = 0.95, logit: bool = False
) -> Pooled:
    """Pool one or more estimates, given their positive standard errors and whether they are logits."""
    y, se = np.asarray(estimates, np.float64), np.asarray(errors, np.float64)
    if not (y.ndim == 1 and len(y) and y.shape == se.shape):
        raise DataError("Pooling needs one or more studies, each with both of its numbers.")
    if not (SE_RANGE[0] <= se.min() and se.max() <= SE_RANGE[1] and np.abs(y).max() <= MAX_EFFECT):
        raise DataError("Pooling needs finite estimates and positive standard errors.")
    v = se * se
    tau2 = _reml(_centred(y, v), v, np.ones((1, len(y))))[0] if len(y) > 1 else 0
    return _summary(y, v, float(tau2), level, logit)


def pool_counts(hits: ArrayLike, sizes: ArrayLike, level: float = 0.95) -> Pooled:
    """Pool one or more proportions on the logit scale. Sizes must be positive."""
    yes, total = np.asarray(hits, np.float64), np.asarray(sizes, np.float64)
    if yes.shape != total.shape or not ((yes >= 0) & (yes <= total) & (total > 0)).all():
        raise DataError("Pooling needs a positive size for each study, and hits from 0 to it.")
    return pool(*logits(yes, total), level, logit=True).as_proportions()


def weights(errors: Floats, tau2: float) -> Floats:
    """Each study's share of the pooled estimate."""
    w = 1 / (errors * errors + (tau2 if tau2 > 0 else 0))
    return np.asarray(w / w.sum())


def leave_one_out(
    estimates: Floats, errors: Floats, level: float = 0.95, logit: bool = False
) -> list[Pooled]:
    """What `pool` gives without each of two or more studies in turn."""
    count, v = len(estimates), errors * errors
    kept = ~np.eye(count, dtype=np.bool_)
    tau2 = np.zeros(count)
    if count > 2:
        y, step = _centred(estimates, v), max(1, _BATCH_CELLS // count)
        for start in range(0, count, step):
            tau2[start : start + step] = _reml(y, v, kept[start : start + step].astype(np.float64))
    return [
        _summary(estimates[row], v[row], between, level, logit)
        for row, between in zip(kept, tau2.tolist(), strict=True)
    ]


def predicted_by_others(estimates: Floats, errors: Floats) -> tuple[Floats, Floats]:
    """For each study, the true effect that the others predict for it, and that one's variance.

    Beyond `MAX_LEAVE_ONE_OUT` studies, τ² is estimated once, from all of them.
    """
    if len(estimates) <= MAX_LEAVE_ONE_OUT:
        fits = leave_one_out(estimates, errors)
        variances = [fit.se**2 + (fit.tau2 if fit.tau2 > 0 else 0) for fit in fits]
        return np.array([fit.estimate for fit in fits]), np.array(variances)
    tau2 = pool(estimates, errors).tau2
    w = 1 / (errors * errors + tau2)
    rest = w.sum() - w
    return (w @ estimates - w * estimates) / rest, 1 / rest + tau2
