"""The interval and pooling statistics as SQL functions, in corpdb's own connection."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from corpdb.arrays import Floats
from corpdb.errors import DataError, UsageError
from corpdb.stats import intervals, pooling
from corpdb.stats.moments import group_moments
from corpdb.stats.sparse import Sparse

RATE = ("estimate", "conf_low", "conf_high", "f_ss", "n_eff", "df")
POOLED = pooling.Pooled._fields
Values = Sequence[float | None] | None
Struct = dict[str, float | None] | None


def _pairs(first: Values, second: Values, level: float) -> tuple[Floats, Floats]:
    """The rows where neither value is null, in an order that does not depend on the threads."""
    if level is None or not 0 < level < 1:
        raise UsageError(f"level must lie between 0 and 1, not {level}.")
    table = np.array([first or [], second or []], np.float64)
    table = table[:, ~np.isnan(table).any(axis=0)]
    a, b = table[:, np.lexsort(table)]
    return a, b


def _counts(hits: Values, sizes: Values, level: float) -> tuple[Floats, Floats]:
    f, n = _pairs(hits, sizes, level)
    if ((f < 0) | (f > n)).any():
        raise DataError("hits must lie between 0 and size in every row.")
    return f[n > 0], n[n > 0]


def _struct(names: Sequence[str], values: Sequence[Any]) -> Struct:
    numbers = (float(np.ravel(value)[0]) for value in values)
    return {name: None if math.isnan(v) else v for name, v in zip(names, numbers, strict=True)}


def robust_interval(hits: Values, sizes: Values, level: float) -> Struct:
    """The default interval over per-text rows."""
    f, n = _counts(hits, sizes, level)
    if (f % 1).any() or (n % 1).any():
        raise DataError("hits and size must be whole numbers.")
    if not len(n):
        return None
    texts = Sparse(np.array([0, len(n)]), np.arange(len(n)), f.astype(np.int64), len(n))
    m = group_moments(texts, n.astype(np.int64))
    effective = intervals.robust(m)
    bounds = intervals.wilson(m.rate, effective.n_eff, intervals.critical(level, effective.df))
    return _struct(RATE, (m.rate, *bounds, *effective))


def wallis_interval(
    texts: float, hits: float, size: float, variance: float | None, level: float
) -> Struct:
    """Wallis's interval for a row of `genre_variances`."""
    f, n = _counts([hits], [size], level)
    if not len(n):
        return None
    effective = intervals.wallis(
        np.array([texts], np.float64), n, f / n, np.array([variance], np.float64)
    )
    return _struct(
        RATE,
        (f / n, *intervals.wilson(f / n, effective.n_eff, intervals.critical(level)), *effective),
    )


def pool_rates(hits: Values, sizes: Values, level: float) -> Struct:
    """Random-effects pooling of studies' counts."""
    f, n = _counts(hits, sizes, level)
    return _struct(POOLED, pooling.pool_counts(f, n, level)) if len(n) else None


def pool_estimates(estimates: Values, errors: Values, level: float) -> Struct:
    """Random-effects pooling of estimates with standard errors."""
    y, se = _pairs(estimates, errors, level)
    if (se <= 0).any():
        raise DataError("A standard error must be positive.")
    return _struct(POOLED, pooling.pool(y, se, level)) if len(y) else None


def critical_value(level: float, df: float | None) -> float:
    """Student's t, or the normal value where df is null."""
    _pairs(None, None, level)
    return float(intervals.critical(level, df))


def _returning(names: Sequence[str]) -> str:
    return f"struct({', '.join(f'{name} double' for name in names)})"


_LISTS = ["double[]", "double[]", "double"]
FUNCTIONS: dict[str, tuple[Callable[..., Any], list[str], str]] = {
    "robust_interval": (robust_interval, _LISTS, _returning(RATE)),
    "wallis_interval": (wallis_interval, ["double"] * 5, _returning(RATE)),
    "pool_rates": (pool_rates, _LISTS, _returning(POOLED)),
    "pool_estimates": (pool_estimates, _LISTS, _returning(POOLED)),
    "critical_value": (critical_value, ["double", "double"], "double"),
}
"""Each is registered as corpdb_NAME, and sql/statistics.sql gives it its public form."""
