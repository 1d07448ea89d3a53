"""Frequency lists, keywords, dispersion, and where hits fall."""

import numpy as np
import polars as pl

from corpdb.output import labels
from corpdb.output.plots import canvas
from corpdb.output.plots.canvas import BLUE, GREY, PALE, RED, Plot, label, numbers
from corpdb.result import Result

MOST_TEXTS = 60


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
    estimate, low, high = (
        numbers(rows, name, scale.factor) for name in ("estimate", "conf_low", "conf_high")
    )
    canvas.bars(axes, y, low, high, label=labels.interval_name(result))
    canvas.dots(axes, estimate, y)
    canvas.fit_intervals(axes, y, estimate, low, high, floor=0)
    axes.set_xlabel(canvas.axis_name(scale.unit))
    spread = dict(zip(places, rows["texts_with"], strict=True))
    cells = [f"{spread[row]:,}" if row in spread else "" for row in range(len(names))]
    canvas.side_column(axes, cells, labels.units(result))
    canvas.legend(figure)
    return figure


def positions(result: Result) -> Plot:
    """A line for each text, with a mark wherever a hit falls in it."""
    title = f"Where {result.info['query']} falls in each text"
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
    style = {"linewidth": 0.7, "zorder": 3, "rasterized": len(marks) > 5000}
    axes.vlines(marks["position"], row - 0.35, row + 0.35, BLUE, **style)
    axes.grid(visible=False)
    axes.set(xlabel="Position in the text (tokens)", xlim=(0, None))
    canvas.plain_ticks(axes.xaxis)
    canvas.side_column(axes, [f"{n:,}" for n in found["len"]], "hits")
    return figure
