"""What a reader sees of pooled studies and of answers from a knowledge base."""

import polars as pl

from corpdb.output import labels
from corpdb.output.columns import (
    Column,
    View,
    column,
    counts,
    decimals,
    interval,
    noted,
    percentage,
)
from corpdb.output.numbers import decimals_for
from corpdb.result import Result


def _estimates(result: Result, fit: pl.DataFrame, caption: str) -> View:
    """One fit, with its estimate, its common effect and its prediction as rows."""
    row = fit.row(0, named=True)
    modelled = row["tau2"] is not None
    found = [("random effects" if modelled else "answer", "estimate", "conf_low", "conf_high")]
    if modelled or row["common_low"] != row["conf_low"]:
        found.append(("common effect", "common_estimate", "common_low", "common_high"))
    if row["pred_low"] is not None:
        found.append(("a new study", "", "pred_low", "pred_high"))
    names, *keys = zip(*found, strict=True)
    estimate, low, high = (pl.Series([row.get(k) for k in each], dtype=pl.Float64) for each in keys)
    show = decimals(decimals_for(estimate))
    columns = [
        Column("", list(names)),
        column(estimate, "estimate", show),
        interval(low, high, f"{labels.percent(result)} interval", show),
    ]
    return View(columns, caption, [labels.heterogeneity(row)] if modelled else [])


def pool(result: Result) -> list[View]:
    """The pooled estimate, or a row for each subgroup or study."""
    rows, show_as = result.table, result.info["show"]
    if show_as == "pooled" and len(rows) == 1:
        return [_estimates(result, rows, f"{rows['studies'][0]:,} studies pooled")]
    show, level = decimals(decimals_for(rows["estimate"])), f"{labels.percent(result)} interval"
    estimates = [
        column(rows["estimate"], show=show),
        interval(rows["conf_low"], rows["conf_high"], level, show),
    ]
    if show_as == "studies":
        described = [c for c in ("study", "subgroup") if rows[c].is_not_null().any()]
        columns = [
            *(column(rows[name]) for name in described),
            *(column(rows[name], spare=1) for name in ("hits", "size") if name in rows.columns),
            *estimates,
            column(rows["weight"], show=percentage(1)),
        ]
        return [View(columns)]
    columns = [
        column(rows[:, 0], "subgroup" if show_as == "pooled" else "without"),
        *([counts(rows["studies"])] if show_as == "pooled" else []),
        *estimates,
        interval(rows["common_low"], rows["common_high"], "common effect", show),
        interval(rows["pred_low"], rows["pred_high"], "a new study", show, 2),
        column(rows["tau2"], "τ²", decimals(3), spare=1),
        column(rows["i2"], "I²", percentage(0)),
    ]
    return [View([each for each in columns if any(each.cells)])]


def ask(result: Result) -> list[View]:
    """The answer and its derivation."""
    row = result.rows()[0]
    if row["estimate"] is None:
        return [View([], f"({row['question']}): no answer")]
    answer = _estimates(result, result.table, f"({row['question']})")
    return [answer, View([], "Derivation:", row["derivation"].split("\n"))]


def entails(result: Result) -> list[View]:
    """The verdict and its proof."""
    row = result.rows()[0]
    verdict = "follows from:" if row["entailed"] else "does not follow."
    proof = [f"  {line}" for line in (row["derivation"] or "").splitlines()]
    return [View([], f"{row['rule']} {verdict}", proof)]


def check(result: Result) -> list[View]:
    """The findings."""
    rows = result.table
    columns = [
        *(column(rows[name]) for name in ("finding", "subject")),
        column(rows["line"], spare=1),
        column(rows["against"]),
        *(column(rows[name]) for name in ("estimate", "reference")),
        column(rows["z"], show=decimals(2), spare=2),
        column(rows["p_adjusted"], "adj. p"),
    ]
    return [noted(View(columns), rows["note"])]
