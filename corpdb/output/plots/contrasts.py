"""One rate across groups, and over time."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from corpdb.output import labels
from corpdb.output.numbers import p_is, significant
from corpdb.output.plots import canvas
from corpdb.output.plots.canvas import BLUE, GREY, PALE, RED, Plot, label, numbers
from corpdb.result import Result

MOST_GROUPS = 100
MOST_IN_MATRIX = 30
MOST_PAIRS = 50
MOST_DOTS = 5000


def _matrix(axes: Axes, result: Result, names: list[str]) -> None:
    """For each two groups, whether the row's rate is significantly above or below the column's."""
    place = {name: row for row, name in enumerate(names)}
    pairs = result.table.drop_nulls("p_adjusted")
    a, b = (np.array([place[name] for name in pairs[side]], np.int64) for side in "ab")
    signs = np.sign(numbers(pairs, "difference"))
    signs *= numbers(pairs, "p_adjusted") <= canvas.alpha(result)
    row, column, signs = np.append(a, b), np.append(b, a), np.append(signs, -signs)
    marks = [(1, "^", BLUE, "higher than"), (-1, "v", RED, "lower than")]
    for sign, marker, colour, name in [*marks, (0, ".", GREY, "not told apart from")]:
        if (signs == sign).any():
            at = column[signs == sign], row[signs == sign]
            axes.scatter(*at, 22, colour, marker=marker, linewidths=0, label=f"row {name} column")
    axes.set_xticks(range(len(names)), [label(name, 16) for name in names], rotation=90)
    axes.set_xlim(-0.6, len(names) - 0.4)
    axes.tick_params(length=0, left=False, labelleft=False, labelsize=7)
    axes.spines[:].set_visible(False)
    axes.grid(color=PALE, linewidth=0.4)
    axes.set_title("Pairs" if len(names) < 10 else f"Pairs, at {canvas.alpha(result):g}")


def groups(result: Result) -> Plot:
    """Each group's rate in order of size, beside a matrix of the pairs that differ."""
    every = result.details["groups"]
    rows = every.sort("estimate", descending=True, nulls_last=True, maintain_order=True)
    rows = rows.head(MOST_GROUPS)
    title = f"Rate of {labels.quoted(result.info['query'])} by {', '.join(result.info['by'])}"
    title += canvas.part(len(rows), len(every), "groups")
    if result.info["homogeneity"]:
        title += f"\nTest of equal rates: {p_is(result.info['homogeneity']['p_value'])}"
    names, side = rows["group"].to_list(), 0.2 + 0.135 * len(rows)
    height = 1.5 + canvas.ROW_HEIGHT * max(len(rows), 3)
    if len(rows) <= MOST_IN_MATRIX:
        height += 0.06 * min(16, max(map(len, names)))
        figure = canvas.new_figure(title, height, max(canvas.WIDTH, 4.5 + side))
        ratios = [figure.get_figwidth() - side - 1.5, side]
        axes, matrix = figure.subplots(1, 2, sharey=True, width_ratios=ratios)
    else:
        figure = canvas.new_figure(title, height)
        axes, matrix = figure.subplots(), None
    canvas.name_rows(axes, [label(name) for name in names])
    scale, y = labels.rate_scale(result, rows["estimate"]), np.arange(len(rows))
    estimate, low, high = canvas.estimates(rows, factor=scale.factor)
    canvas.bars(axes, y, low, high, label=labels.interval_name(result))
    canvas.dots(axes, estimate, y)
    canvas.fit_intervals(axes, y, estimate, low, high, floor=0)
    canvas.plain_ticks(axes.xaxis, 5)
    axes.set_xlabel(canvas.axis_name(scale.unit))
    if matrix:
        _matrix(matrix, result, names)
    canvas.legend(figure, 2)
    return figure


def differences(result: Result) -> Plot:
    """The difference within each pair of groups; of many pairs, the most significant."""
    rows = result.table
    if len(rows) > MOST_PAIRS:
        rows = rows.sort("p_value", nulls_last=True, maintain_order=True).head(MOST_PAIRS)
    title = f"Differences in the rate of {labels.quoted(result.info['query'])}"
    title += canvas.part(len(rows), result.info["rows"], "pairs")
    names = [f"{label(a, 22)} − {label(b, 22)}" for a, b in rows.select("a", "b").rows()]
    figure, axes = canvas.row_figure(title, names)
    scale = labels.rate_scale(result, result.details["groups"]["estimate"])
    estimate, low, high = canvas.estimates(rows, "difference", "difference", scale.factor)
    found = numbers(rows, "p_adjusted") <= canvas.alpha(result)
    canvas.signed_intervals(axes, result, estimate, low, high, found)
    canvas.fit_intervals(axes, np.arange(len(rows)), estimate, low, high, include=0)
    axes.set_xlabel(label(f"Difference ({scale.unit})", 60))
    canvas.legend(figure)
    return figure


def trend(result: Result) -> Plot:
    """Each text's rate, with the fitted curve and its band."""
    band, texts, row = result.details["band"], result.details["units"], result.rows()[0]
    title = f"Rate of {labels.quoted(row['query'])} over {row['over']}"
    if row["p_value"] is not None:
        slope, low, high = (
            significant(row[name], 3) for name in ("slope", "conf_low", "conf_high")
        )
        title += f"\nSlope in log odds: {slope} [{low}, {high}], {p_is(row['p_value'])}"
    elif row["note"]:
        title += f"\n{row['note'].capitalize()}"
    figure, per = canvas.new_figure(title, 4.0), result.info["per"] or 1
    axes = figure.subplots()
    scale = labels.rate_scale(result, pl.Series([row["hits"] / row["size"] * per]))
    name = "A text; its area shows its size"
    if len(texts) > MOST_DOTS:
        step = (row["last"] - row["first"]) / 200
        texts = (
            texts.group_by(((pl.col("x") - row["first"]) / step).round().alias("bin"))
            .agg(pl.col("x").mean(), pl.col("hits", "size").sum())
            .sort("x")
        )
        name = "Neighbouring texts, pooled"
    size = numbers(texts, "size")
    x, rates = numbers(texts, "x"), numbers(texts, "hits", per * scale.factor) / size
    area = np.clip(size / size.mean() * np.clip(4000 / len(size), 4, 30), 2, 160)
    axes.scatter(x, rates, area, GREY, alpha=0.45, linewidths=0, zorder=2)
    axes.scatter([], [], 20, GREY, alpha=0.45, linewidths=0, label=name)
    grid, (fitted, lower, upper) = numbers(band, "x"), canvas.estimates(band, factor=scale.factor)
    if np.isfinite(fitted).any():
        axes.plot(grid, fitted, color=BLUE, linewidth=1.8, zorder=4, label="Logistic fit")
    if np.isfinite(lower).any():
        name = f"{labels.percent(result)} band, by {labels.unit(result)}"
        axes.fill_between(grid, lower, upper, color=BLUE, alpha=0.25, linewidth=0, label=name)
    # A few short texts with extreme rates would flatten everything else.
    usual = np.quantile(rates, 0.99, weights=size, method="inverted_cdf")
    top = min(np.nanmax([*rates, *upper]), 2 * np.nanmax([usual, *fitted])) * 1.04 or 1
    axes.scatter(
        x[rates > top], np.full((rates > top).sum(), top), 14, GREY, marker="^", clip_on=False
    )
    axes.set(xlabel=label(row["over"]), ylabel=canvas.axis_name(scale.unit), ylim=(-top / 50, top))
    canvas.plain_ticks(axes.yaxis)
    axes.ticklabel_format(axis="x", style="plain", useOffset=False)
    axes.grid(axis="y")
    canvas.legend(figure)
    return figure
