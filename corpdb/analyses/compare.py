"""One rate compared across groups."""

from typing import Annotated, Any

import numpy as np
import polars as pl
import scipy

from corpdb.analyses.keywords import Adjust
from corpdb.arrays import Floats, Ints
from corpdb.counting.queries import count
from corpdb.counting.selection import Selection
from corpdb.errors import DataError, UsageError, listing
from corpdb.options import About, Level, Names, Of, Per, Query, Top, Unit, Where, names
from corpdb.result import Result, command
from corpdb.stats import association
from corpdb.stats.adjust import adjusted
from corpdb.stats.contrast import Contrast, Rates, correlation
from corpdb.stats.homogeneity import homogeneity
from corpdb.stats.moments import Moments, group_moments, inverse_rest
from corpdb.stats.score import hit_powers, size_powers
from corpdb.stats.sparse import Sparse
from corpdb.store.database import Database

MAX_GROUPS = 2000


@command
def compare(
    db: Database,
    query: Query,
    *,
    by: Annotated[
        Names, About("The column whose groups are compared. Default: the top level.", "COL", str)
    ] = None,
    of: Of = None,
    where: Where = None,
    unit: Unit = None,
    adjust: Adjust = "holm",
    level: Level = 0.95,
    per: Per = None,
    top: Top = 0,
) -> Result:
    """Compare one rate between every pair of groups, and test whether all are alike.

    The difference is a minus b, and log_ratio is log2 of a over b. p_homogeneity, the same in
    every row, tests all the groups at once; for two groups it is p_value.
    A unit that is in two groups is allowed for.

    Example:
        corpdb compare demo.duckdb government --by century
        corpdb compare demo.duckdb shall --of 'shall|will' --by delivery --unit president
    """
    columns = names(by) or db.levels()[:1]
    if not columns:
        raise UsageError("Say what to compare, as in --by genre.")
    selection = Selection(db, where, unit, columns)
    groups = selection.groups(columns)
    labels = groups.labels()
    if len(labels) > MAX_GROUPS:
        raise UsageError(
            f"There are {len(labels):,} groups; at most {MAX_GROUPS:,} can be compared."
        )
    counted = count(selection, [query], of)
    merge, group, units = selection.cells(groups.codes)
    hits, sizes = map(merge.sums, counted.first())
    used = np.flatnonzero(sizes)
    cells = Sparse(
        np.searchsorted(group[used], np.arange(len(labels) + 1)), used, hits[used], len(sizes)
    )
    m = group_moments(cells, sizes)
    if np.count_nonzero(m.size) < 2:
        found = listing(labels.filter(m.size > 0)) or "none"
        raise DataError(
            f"Comparing needs two groups with cases in {', '.join(columns)}; there is {found}."
        )
    rates, r = Rates.of(m), _correlations(cells, sizes, units, m)
    first, second = np.triu_indices(len(labels), 1)
    contrast = Contrast(rates.take(first), rates.take(second), r[first, second])
    powers = (
        hit_powers(cells, sizes),
        np.array([cells.row_sums(v[used]) for v in size_powers(sizes)]),
    )
    p = contrast.p_value(*(sums[:, first] + sums[:, second] for sums in powers))
    tested = p[~np.isnan(p)]
    notes: list[str]
    overall, notes = ({"p_value": float(tested[0])} if len(tested) else None), []
    if len(tested) > 1:
        overall, notes = _overall(cells, sizes, units, rates, r)
    scale, (low, high) = per or 1, rates.bounds(level)
    each = pl.DataFrame(
        {
            "group": labels,
            "texts": cells.lengths,
            "hits": cells.totals,
            "size": m.size.astype(np.int64),
            "estimate": rates.p * scale,
            "conf_low": low * scale,
            "conf_high": high * scale,
        }
    )
    why = pl.when(pl.col("texts") == 0).then(pl.col("group") + " has no cases")
    because = why.when(pl.col("texts") == 1).then(
        pl.col("group") + f" is one {selection.unit_name}"
    )
    reasons = each.select(because).to_series()
    if reasons.is_not_null().any():
        notes.append(f"Not tested: {listing(reasons.drop_nulls())}.")
    if paired := int(np.count_nonzero(np.bincount(units[used]) > 1)):
        notes.append(
            f"{paired:,} units ({selection.unit_name}) are in several groups; the inference allows for that."
        )
    table: dict[str, Any] = {"a": labels.gather(first), "b": labels.gather(second)}
    for side, index in (("a", first), ("b", second)):
        table |= {
            f"{name}_{side}": each[name].gather(index)
            for name in ("texts", "hits", "size", "estimate")
        }
        table |= {
            f"estimate_{side}_{end}": each[f"conf_{end}"].gather(index) for end in ("low", "high")
        }
    pooled = association.Contingency(
        m.hits[first], m.hits[second], m.size[first], m.size[second], m.size[first]
    )
    for name, estimate, bounds, factor in (
        ("difference", contrast.a.p - contrast.b.p, contrast.difference_interval(level), scale),
        (
            "log_ratio",
            association.log_ratio(pooled) + 0 * contrast.b.p,
            contrast.log_ratio_interval(level),
            1,
        ),
    ):
        table |= {
            name + end: v * factor
            for end, v in zip(("", "_low", "_high"), (estimate, *bounds), strict=True)
        }
    table |= {
        "log_ratio_se": contrast.log_ratio_se(),
        "p_value": p,
        "p_adjusted": adjusted(p, adjust),
        "p_homogeneity": np.full(len(p), overall["p_value"] if overall else np.nan),
        "note": reasons.gather(first).fill_null(reasons.gather(second)),
    }
    if not m.hits.any():
        notes.append(f"No hits for {query!r}.")
    info = {
        "rows": len(p),
        "by": columns,
        "method": "robust",
        "unit": selection.unit_name,
        "baseline": counted.baselines[0].removeprefix("of "),
        "homogeneity": overall,
    }
    return Result(
        pl.DataFrame(table).head(top or len(p)), [*selection.notes, *notes], info, {"groups": each}
    )


def _correlations(cells: Sparse, sizes: Ints, units: Ints, m: Moments) -> Floats:
    """How the rates of each two groups move together through the units that they share."""
    k, unit = len(cells), units[cells.columns]
    if np.bincount(unit).max() == 1:
        return np.eye(k)
    n = sizes[cells.columns].astype(np.float64)
    shifts = (cells.hits - cells.spread(m.rate) * n) * inverse_rest(n, cells.spread(m.size))
    table = scipy.sparse.csr_array((shifts, unit, cells.bounds))
    cross = (table @ table.T).toarray()
    a, b = np.divmod(np.arange(k * k), k)
    r = correlation(cross.ravel(), m.take(a), m.take(b)).reshape(k, k)
    np.fill_diagonal(r, 1)
    return r


def _overall(
    cells: Sparse, sizes: Ints, units: Ints, rates: Rates, r: Floats
) -> tuple[dict[str, float], list[str]]:
    """The test of homogeneity over the groups with two or more units, and a sentence about it."""
    usable = np.flatnonzero(cells.lengths > 1)
    all_ = cells.take(usable)
    pooled = group_moments(Sparse(all_.bounds[[0, -1]], all_.columns, all_.hits, all_.width), sizes)
    r = r[np.ix_(usable, usable)]
    f, df_groups, df_error, p = homogeneity(
        Rates(*(values[None] for values in rates.take(usable))),
        pooled,
        r if np.count_nonzero(r) > len(r) else None,
        len(np.unique(units[all_.columns])) - 1,
    )
    found = {
        "statistic": float(f[0]),
        "df_groups": df_groups,
        "df_error": float(df_error[0]),
        "p_value": float(p[0]),
    }
    return found, [
        f"Homogeneity of {len(usable)} groups: F({df_groups}, {df_error[0]:.1f}) = {f[0]:.2f}, p = {p[0]:.2g}."
    ]
