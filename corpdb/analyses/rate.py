"""Rates with intervals, for every node of a hierarchy."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

import numpy as np
import polars as pl

from corpdb.arrays import Floats
from corpdb.counting.hierarchy import Hierarchy, NodeCounts, hierarchy
from corpdb.counting.queries import Counted, count
from corpdb.counting.selection import Selection, with_groups
from corpdb.errors import UsageError, listing
from corpdb.options import About, IntervalMethod, Level, Names, Of, Per, Unit, Where, names
from corpdb.result import Result, command
from corpdb.stats import intervals
from corpdb.stats.moments import Moments
from corpdb.store.database import Database

Queries = Annotated[
    str | Sequence[str], About("Simple queries, CQL, or features' names.", "QUERY...", list[str])
]
MOST_DETAIL_ROWS = 2_000_000


@command
def rate(
    db: Database,
    queries: Queries,
    *,
    of: Of = None,
    by: Annotated[
        Names,
        About("The levels of the hierarchy; '' for none. Default: the corpus's own.", "A,B", str),
    ] = None,
    where: Where = None,
    unit: Unit = None,
    method: IntervalMethod = "robust",
    level: Level = 0.95,
    per: Per = None,
    invert: Annotated[bool, About("Give cases per hit, such as words per sentence.")] = False,
    continuity: Annotated[bool, About("Apply the continuity correction.")] = False,
    population: Annotated[
        int | None,
        About(
            "The selected texts are a sample of this many (cases, under binomial).", "N", least=1
        ),
    ] = None,
) -> Result:
    """How often something occurs, in every genre, with an interval that allows for texts.

    Gives one row for each node of the hierarchy, from the whole corpus down. The interval
    widens where texts differ, and the usual binomial interval stands beside it.

    Example:
        corpdb rate demo.duckdb government --by party
        corpdb rate demo.duckdb shall --of 'shall|will' --by century --unit president
    """
    asked = [queries] if isinstance(queries, str) else list(queries)
    levels = db.levels() if by is None else names(by)
    selection = Selection(db, where, unit, levels)
    counted = count(selection, asked, of)
    tree = hierarchy(selection, levels)
    counts = NodeCounts(db, counted, tree.depths, len(tree.nodes))
    sums = counts.sums(variances=method.startswith("wallis"))
    totals = {name: sums[name].to_numpy().astype(np.float64) for name in ("texts", "hits", "size")}
    m = replace(counts.moments(), **totals)
    effective, widths = adjusted(counts, sums, m, method)
    n_eff, cases = effective.n_eff, m.size
    if population is not None:
        sampled = m.size if method == "binomial" else m.texts
        roots = sampled[:: len(tree.nodes)]
        if population < roots.max():
            what = "cases" if method == "binomial" else "texts"
            raise UsageError(
                f"population is {population:,}, but {roots.max():,.0f} {what} are selected."
            )
        rows = zip(n_eff.reshape(len(asked), -1), roots, strict=True)
        n_eff = np.concatenate([intervals.finite_population(n, t, population) for n, t in rows])

    def shown(low: Floats, high: Floats) -> tuple[Floats, Floats]:
        with np.errstate(divide="ignore"):
            low, high = (1 / high, 1 / low) if invert else (low, high)
        return low * (per or 1), high * (per or 1)

    low, high = shown(
        *intervals.wilson(m.rate, n_eff, intervals.critical(level, effective.df), continuity)
    )
    plain = shown(*intervals.wilson(m.rate, cases, intervals.critical(level), continuity))
    node, query = sums["node"], sums["feature"]
    table = pl.DataFrame(
        {
            "query": pl.Series(asked).gather(query),
            **tree.nodes[node].to_dict(),
            **sums.select("texts", "hits", "size").to_dict(),
            "estimate": shown(m.rate, m.rate)[0],
            "conf_low": low,
            "conf_high": high,
            "f_ss": effective.f_ss,
            "n_eff": n_eff,
            "df": effective.df,
            "binomial_low": plain[0],
            "binomial_high": plain[1],
            "texts_with": sums["texts_with"],
            "baseline": pl.Series(counted.baselines).str.strip_prefix("of ").gather(query),
            **({} if widths is None else {"bin_width": widths}),
            "note": row_notes(m, selection.unit_name, method),
        }
    )
    absent = [q for q, hits in zip(asked, counted.hits.totals, strict=True) if not hits]
    notes = [*selection.notes, *([f"No hits for {listing(map(repr, absent))}."] if absent else [])]
    columns = list(tree.values.columns)
    return Result(
        with_groups(table, tree.values[node], 3) if columns else table,
        notes,
        {"queries": asked, "by": columns, "unit": selection.unit_name},
        _unit_details(selection, asked, counted, tree),
    )


def adjusted(
    counts: NodeCounts, sums: pl.DataFrame, m: Moments, method: str
) -> tuple[intervals.Effective, Floats | None]:
    """Apply an interval method. Wallis's need variances in `sums`; the fit also gives bin widths."""
    if method in ("robust", "binomial"):
        return intervals.robust(m) if method == "robust" else intervals.binomial(m), None
    if method == "wallis":
        return intervals.wallis(m.texts, m.size, m.rate, sums["weighted_variance"].to_numpy()), None
    variance, widths = sums["unweighted_variance"].to_numpy() * (m.s2 > 0), None
    if method == "wallis-fit":
        fits = [intervals.fit_normal(counts.rates(*row)) for row in enumerate(sums["texts"])]
        variance, widths = np.array(fits).T
    return intervals.wallis(m.texts, m.size, sums["mean_rate"].to_numpy(), variance), widths


def row_notes(m: Moments, unit: str, method: str) -> pl.Series:
    """Why a row has no interval, or one that could not be adjusted."""
    adjusts = method != "binomial"
    reasons = {
        "no cases": m.size == 0,
        f"one {unit}: no interval": (m.texts == 1) & adjusts,
        "no hits": m.hits == 0,
        "all cases are hits": m.hits == m.size,
        f"the same rate in every {unit}": (m.s2 == 0) & adjusts,
    }
    index = np.select(list(reasons.values()), list(range(len(reasons))), len(reasons))
    return pl.Series("note", [*reasons, None]).gather(index)


def _unit_details(
    selection: Selection, asked: list[str], counted: Counted, tree: Hierarchy
) -> dict[str, pl.DataFrame]:
    """Each unit's hits and cases, for the plot of their distribution."""
    merge = tree.depths[0].merge
    shown = min(len(asked), max(1, MOST_DETAIL_ROWS // merge.width))
    sizes = {name: merge.sums(size) for name, size in counted.sizes.items()}
    query, unit = np.divmod(np.arange(shown * merge.width), merge.width)
    units = pl.DataFrame(
        {
            "query": pl.Series(asked).gather(query),
            "unit": selection.unit_labels().gather(unit),
            "hits": merge(counted.hits.take(np.arange(shown))).dense().ravel(),
            "size": np.concatenate([sizes[name] for name in counted.baselines[:shown]]),
        }
    )
    return {"units": units.filter(pl.col("size") > 0)}
