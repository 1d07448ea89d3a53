"""Frequency lists, keywords, dispersion, and where hits fall."""

import numpy as np
import polars as pl

from corpdb.output import labels
from corpdb.output.plots import canvas
from corpdb.output.plots.canvas import BLUE, PALE, Plot, label, numbers
from corpdb.result import Result

MOST_TEXTS = 60
DISPERSION = {
    "dp": "DP (0 is even)",
    "dp_norm": "DPnorm (0 is even)",
    "d_kl": "D_KL (0 is even)",
    "d_a": "D_A (1 is even)",
    "juilland_d": "Juilland's D (1 is even)",
    "range": "Range (share of the parts)",
    "arf": "Average reduced frequency",
}
"""The axis label of each measure. The first that a result has is drawn."""


def frequencies(result: Result) -> Plot:
    """The commonest words with their intervals."""
    title = "The most frequent " + ("words" if result.info["n"] == 1 else "sequences")
    if result.info["attribute"] not in ("lower", "word"):
        title += f" ({result.info['attribute']})"
    rows, groups, most = result.table, labels.list_groups(result), canvas.most_rows(result)
    if not len(rows):
        return canvas.nothing(title)
    if groups:
        title += f" by {', '.join(groups)}"
        each = max(3, most * 2 // rows.n_unique(groups))
        rows, most = rows.filter(pl.int_range(pl.len()).over(groups) < min(each, most)), 90
    rows = rows.head(most)
    names, bold, places = [], [], []
    of_group = labels.group_names(rows, groups) if groups else [""] * len(rows)
    for group, before, word in zip(of_group, [None, *of_group], rows["word"], strict=False):
        if groups and group != before:
            names.append(label(group))
            bold.append(True)
        places.append(len(names))
        names.append("    " * bool(groups) + label(word))
        bold.append(False)
    figure, axes = canvas.row_figure(title, names, bold)
    scale, y = labels.rate_scale(result, rows["estimate"]), np.array(places)
    estimate, low, high = canvas.estimates(rows, factor=scale.factor)
    canvas.bars(axes, y, low, high, label=labels.interval_name(result))
    canvas.dots(axes, estimate, y)
    canvas.fit_intervals(axes, y, estimate, low, high, floor=0)
    axes.set_xlabel(canvas.axis_name(scale.unit))
    spread = dict(zip(places, rows["texts_with"], strict=True))
    cells = [f"{spread[row]:,}" if row in spread else "" for row in range(len(names))]
    canvas.side_column(axes, cells, labels.units(result))
    canvas.legend(figure)
    return figure


def keywords(result: Result) -> Plot:
    """The words at both ends of the ranking, with their Log Ratios and intervals."""
    target, reference = labels.sides(result)
    title, rows, most = (
        f"Keywords: {target} against {reference}",
        result.table,
        canvas.most_rows(result),
    )
    if not len(rows):
        return canvas.nothing(title)
    if len(rows) > most:
        title += f"\nThe first {most - most // 3} and the last {most // 3} of {len(rows):,} words"
        rows = pl.concat([rows.head(most - most // 3), rows.tail(most // 3)])
    figure, axes = canvas.row_figure(title, [label(word) for word in rows["word"]])
    y, (estimate, low, high) = np.arange(len(rows)), canvas.estimates(rows, "log_ratio")
    significant = numbers(rows, "p_adjusted") <= canvas.alpha(result)
    canvas.signed_intervals(axes, result, estimate, low, high, significant)
    canvas.fit_intervals(axes, y, estimate, low, high, include=0)
    axes.set_xlabel("Log Ratio (each 1 is a doubling in the target)")
    canvas.side_column(axes, [f"{n:,}" for n in rows["hits"]], "hits")
    canvas.legend(figure)
    return figure


def dispersion(result: Result) -> Plot:
    """A measure of dispersion against frequency, naming the words that stray furthest."""
    rows, title = result.table, f"Dispersion over {result.info['parts']:,} parts"
    measure = next((name for name in DISPERSION if name in result.info["measures"]), None)
    if measure is None or not len(rows):
        return canvas.nothing(title)
    figure = canvas.new_figure(title, 4.6)
    axes, x, y = figure.subplots(), numbers(rows, "hits"), numbers(rows, measure)
    if f"{measure}_low" in rows.columns and len(rows) <= 200:
        bounds = numbers(rows, f"{measure}_low"), numbers(rows, f"{measure}_high")
        name = f"{labels.percent(result)} bootstrap interval"
        axes.vlines(x, *bounds, BLUE, linewidth=0.7, alpha=0.6, label=name)
    canvas.cloud(axes, x, y, BLUE, len(rows))
    axes.set(xscale="log", xlabel="Hits", ylabel=DISPERSION[measure])
    if measure == "arf":
        axes.set_yscale("log")
        canvas.log_ticks(axes.yaxis)
    canvas.log_ticks(axes.xaxis)
    axes.grid()
    canvas.legend(figure)
    # Each word is set against others of about its frequency; every band names its extremes first.
    band = (pl.col("hits").log(2) * 1.5).floor()
    stray = (pl.col(measure) - pl.col(measure).median().over(band)).abs().fill_null(0)
    ranked = rows.with_columns(turn=stray.rank("ordinal", descending=True).over(band))
    named = ranked.sort("turn", -pl.col("hits")).head(400)
    canvas.name_points(axes, numbers(named, "hits"), numbers(named, measure), named["word"], 45)
    return figure


def positions(result: Result) -> Plot:
    """A line for each text, with a mark wherever a hit falls in it."""
    title = f"Where {labels.quoted(result.info['query'])} falls in each text"
    if not len(result):
        return canvas.nothing(title, "There are no hits.")
    texts = result.details["texts"]
    found = texts.join(result.table.group_by("text").len(), "text", "left", maintain_order="left")
    found = found.fill_null(0).with_row_index("order")
    if len(found) > MOST_TEXTS:
        hit = found.filter(pl.col("len") > 0)
        found = hit.top_k(MOST_TEXTS - 10, by=["len", "order"], reverse=[False, True]).sort("order")
        which = "with most hits" if len(found) < len(hit) else "with hits"
        title += f"\nThe {len(found):,} texts {which}, of {len(texts):,}"
    if len(result) < result.info["hits"]:
        title += canvas.part(len(result), result.info["hits"], "hits")
    figure, axes = canvas.row_figure(title, [label(text) for text in found["text"]], height=0.16)
    axes.barh(range(len(found)), found["tokens"], 0.7, color=PALE, zorder=2)
    marks = result.table.select("text", "position").join(found.with_row_index("row"), "text")
    row = numbers(marks, "row")
    axes.vlines(
        marks["position"],
        row - 0.35,
        row + 0.35,
        BLUE,
        linewidth=0.7,
        zorder=3,
        rasterized=len(marks) > 5000,
    )
    axes.grid(visible=False)
    axes.set(xlabel="Position in the text (tokens)", xlim=(0, None))
    canvas.plain_ticks(axes.xaxis)
    canvas.side_column(axes, [f"{n:,}" for n in found["len"]], "hits")
    return figure
