"""What a reader sees of each analysis: the columns that matter, rounded, with their units."""

from collections.abc import Callable
from dataclasses import replace

from corpdb.output import labels
from corpdb.output.columns import Column, View, column, counts, interval, noted, plain_view
from corpdb.result import Result


def _rate(result: Result) -> list[View]:
    found, adjusted = [], result.info["method"] != "binomial"
    for title, rows, names, depths, scale in labels.rate_panels(result):
        tree = ["  " * depth + name for name, depth in zip(names, depths, strict=True)]
        columns = [
            Column("query" if title == "Rates" else "subcorpus", tree),
            counts(rows["texts"], labels.units(result)),
            counts(rows["hits"], spare=1),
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
        *(column(rows[name]) for name in labels.list_groups(result)),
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
        replace(column(rows["match"]), align="^", overflow="middle"),
        replace(column(rows["right"]), overflow="end"),
    ]
    return [View(columns)]


VIEWS: dict[str, Callable[[Result], list[View]]] = {
    "rate": _rate,
    "freq": _freq,
    "ngrams": _freq,
    "kwic": _kwic,
}


def views(result: Result) -> list[View]:
    """The tables that show a result."""
    make = VIEWS.get(result.info.get("analysis", ""))
    return make(result) if make and len(result) else [plain_view(result.table)]
