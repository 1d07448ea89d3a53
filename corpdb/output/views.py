"""What a reader sees of each analysis: the columns that matter, rounded, with their units."""

from collections.abc import Callable
from dataclasses import replace

import polars as pl

from corpdb.output import labels, meta_views
from corpdb.output.columns import (
    Column,
    View,
    column,
    counts,
    decimals,
    interval,
    noted,
    percentage,
    plain_view,
)
from corpdb.output.numbers import decimals_for
from corpdb.result import Result


def _rate(result: Result) -> list[View]:
    found, adjusted = [], result.info["method"] != "binomial"
    for title, rows, names, depths, scale in labels.rate_panels(result):
        tree = ["  " * depth + name for name, depth in zip(names, depths, strict=True)]
        columns = [
            Column("query", tree)
            if title == "Rates"
            else Column("subcorpus", tree, "<", "middle", share=1.2),
            counts(rows["texts"], labels.units(result)),
            counts(rows["hits"]),
            counts(rows["size"], spare=3),
            column(rows["estimate"], "rate", scale),
            interval(rows["conf_low"], rows["conf_high"], _level(result), scale),
        ]
        if adjusted:
            columns += [
                interval(rows["binomial_low"], rows["binomial_high"], "binomial", scale, 2),
                counts(rows["n_eff"], spare=4),
            ]
        caption = f"{title}, {scale.unit}; {labels.interval_name(result)}"
        found.append(noted(View(columns, caption), rows["note"]))
    return found


def _level(result: Result) -> str:
    return f"{labels.percent(result)} interval"


def _freq(result: Result) -> list[View]:
    rows, scale = result.table, labels.rate_scale(result, result["estimate"])
    columns = [
        *(
            column(pl.Series(name, labels.group_names(rows, [name])))
            for name in labels.list_groups(result)
        ),
        column(rows["word"]),
        counts(rows["hits"]),
        counts(rows["texts_with"], labels.units(result)),
        column(rows["estimate"], "rate", scale),
        interval(rows["conf_low"], rows["conf_high"], _level(result), scale),
    ]
    return [View(columns, f"Rates {_in(scale.unit)}; {labels.interval_name(result)}")]


def _in(unit: str) -> str:
    return unit if unit.startswith("per ") else f"in {unit}"


def _kwic(result: Result) -> list[View]:
    rows = result.table
    metadata = rows.columns[1 : 1 + len(result.info["columns"])]
    columns = [
        replace(column(rows["text"]), overflow="middle", share=0.65),
        *(
            replace(shown, overflow="never" if shown.values else "end", share=0.45, spare=place)
            for place, shown in enumerate(column(rows[name]) for name in metadata)
        ),
        replace(column(rows["left"]), align=">", overflow="start"),
        replace(column(rows["match"]), align="^", share=1.3),
        replace(column(rows["right"]), overflow="end"),
    ]
    return [View(columns)]


def _log_ratio(result: Result) -> list[Column]:
    rows = result.table
    return [
        column(rows["log_ratio"], "Log Ratio", decimals(2)),
        interval(rows["conf_low"], rows["conf_high"], _level(result), decimals(2)),
    ]


def _asked_for(result: Result, last: str) -> list[Column]:
    """The measures that follow the last column that is always there."""
    rows = result.table
    return plain_view(rows.select(rows.columns[rows.columns.index(last) + 1 :])).columns


def _collocates(result: Result) -> list[View]:
    rows, info = result.table, result.info
    columns = [
        column(rows["word"]),
        *([column(rows["side"])] if info["sides"] == "separate" else []),
        counts(rows["hits"]),
        column(rows["expected"], show=decimals(1), spare=1),
        counts(rows["texts_with"], labels.units(result)),
        *_log_ratio(result),
        column(rows["log_dice"], "logDice", decimals(1), spare=0 if info["measures"] else 2),
        column(rows["g2"], "G²", decimals(1), spare=3 if info["resamples"] else 0),
        column(rows["p_binomial"], "p"),
        *([column(rows["p2"], "p²")] if info["resamples"] else []),
        *_asked_for(result, "conf_high"),
    ]
    caption = f"{labels.window(result)}; {info['hits']:,} hits"
    return [View(columns, caption)]


def _keywords(result: Result) -> list[View]:
    rows = result.table
    columns = [
        column(rows["word"]),
        counts(rows["hits"]),
        counts(rows["ref_hits"], "ref. hits"),
        counts(rows["texts_with"], labels.units(result), spare=1),
        *_log_ratio(result),
        column(rows["p_value"], "p", spare=3),
        column(rows["p_adjusted"], "adj. p"),
        column(rows["g2"], "G²", decimals(1), spare=2),
        *_asked_for(result, "p_binomial"),
    ]
    target, reference = labels.sides(result)
    sizes = [f"{rows[name][0]:,} words" for name in ("size", "ref_size")]
    caption = f"{target} ({sizes[0]}) against {reference} ({sizes[1]})"
    return [View(columns, caption)]


def _compare(result: Result) -> list[View]:
    rows, groups = result.table, result.details["groups"]
    scale = labels.rate_scale(result, groups["estimate"])
    each = [
        column(groups["group"], "/".join(result.info["by"])),
        counts(groups["texts"], labels.units(result)),
        counts(groups["hits"]),
        counts(groups["size"], spare=1),
        column(groups["estimate"], "rate", scale),
        interval(groups["conf_low"], groups["conf_high"], _level(result), scale),
    ]
    pairs = [
        *(replace(column(rows[side]), overflow="middle") for side in "ab"),
        column(rows["difference"], "a - b", scale),
        interval(rows["difference_low"], rows["difference_high"], _level(result), scale),
        column(rows["log_ratio"], "Log Ratio", decimals(2), spare=1),
        interval(rows["log_ratio_low"], rows["log_ratio_high"], _level(result), decimals(2), 2),
        column(rows["p_value"], "p", spare=3),
        column(rows["p_adjusted"], "adj. p"),
    ]
    caption = f"{result.info['query']}, {scale.unit}; {labels.interval_name(result)}"
    return [View(each, caption), noted(View(pairs), rows["note"])]


def _trend(result: Result) -> list[View]:
    rows, over = result.table, result.info["over"]
    slope = decimals(decimals_for([*rows["slope"], *rows["conf_low"], *rows["conf_high"]]))
    columns = [
        counts(rows["texts"], labels.units(result)),
        counts(rows["hits"]),
        counts(rows["size"], spare=1),
        column(rows["slope"], show=slope),
        interval(rows["conf_low"], rows["conf_high"], _level(result), slope),
        column(rows["df"], show=decimals(1), spare=2),
        column(rows["p_value"], "p"),
    ]
    view = View(columns, f"{result.info['query']}: change in log odds per unit of {over}")
    row = rows.row(0, named=True)
    if row["first_estimate"] is not None:
        scale = labels.rate_scale(result, rows["first_estimate"].append(rows["last_estimate"]))
        ends = [f"{scale(row[f'{end}_estimate'])} at {row[end]:.6g}" for end in ("first", "last")]
        view.footnotes.append(f"Fitted rate {_in(scale.unit)}: {ends[0]}, {ends[1]}")
    return [noted(view, rows["note"])]


def _dispersion(result: Result) -> list[View]:
    rows = result.table
    columns = [
        column(rows["word"]),
        counts(rows["hits"]),
        counts(rows["texts_with"], labels.units(result)),
    ]
    for name in result.info["measures"]:
        show = decimals(1 if name == "arf" else 3)
        columns.append(column(rows[name], show=show))
        if f"{name}_low" in rows.columns:
            columns.append(
                interval(rows[f"{name}_low"], rows[f"{name}_high"], _level(result), show)
            )
    return [View(columns, f"Dispersion over {result.info['parts']:,} parts")]


def _calibrate(result: Result) -> list[View]:
    covering = result.table.filter(pl.col("check") == "interval")
    testing = result.table.filter(pl.col("check") != "interval")
    coverage = [
        *(column(covering[name]) for name in ("design", "method", "words")),
        column(covering["coverage"], show=percentage(1)),
        column(covering["worst_tenth"], "worst tenth", percentage(1)),
    ]
    errors = [
        *(column(testing[name]) for name in ("check", "design", "method")),
        counts(testing["words"], spare=1),
        column(testing["false_05"], "at .05", percentage(1)),
        column(testing["false_001"], "at .001", percentage(2)),
        column(testing["power"], show=percentage(0)),
    ]
    found = [
        View(coverage, f"How often {_level(result)}s hold the true rate"),
        View(errors, "How often tests find a difference where there is none, and their power"),
    ]
    return [view for view in found if view.columns[0].cells]


VIEWS: dict[str, Callable[[Result], list[View]]] = {
    "rate": _rate,
    "freq": _freq,
    "ngrams": _freq,
    "kwic": _kwic,
    "collocates": _collocates,
    "keywords": _keywords,
    "compare": _compare,
    "trend": _trend,
    "dispersion": _dispersion,
    "calibrate": _calibrate,
    "meta_ask": meta_views.ask,
    "meta_entails": meta_views.entails,
    "meta_check": meta_views.check,
    "meta_pool": meta_views.pool,
}


def views(result: Result) -> list[View]:
    """The tables that show a result."""
    make = VIEWS.get(result.info.get("analysis", ""))
    if make is None:
        return [plain_view(result.table)]
    return make(result) if len(result) else [View([], "No rows.")]
