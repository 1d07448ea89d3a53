"""Collocates: which survive resampling, and how close they are to the node."""

from typing import Any

import numpy as np
import polars as pl
from matplotlib.axis import Axis

from corpdb.arrays import Floats
from corpdb.output import labels
from corpdb.output.plots import canvas
from corpdb.output.plots.canvas import BLUE, GREY, INK, ORANGE, PALE, RED, Plot, label, numbers
from corpdb.result import Result

ALPHA = 0.01
MOST_ZEROS = 150
MOST_IN_GRAPH = 40
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def _names(result: Result, rows: pl.DataFrame) -> list[str]:
    if result.info["sides"] == "joint":
        return rows["word"].to_list()
    return [f"{word} ({side[0].upper()})" for word, side in rows.select("word", "side").rows()]


def _stretched(p: Any) -> Floats:
    """A doubly logarithmic scale, with room both near 0.01 and near 1e-100."""
    return np.asarray(np.log1p(-np.log10(np.maximum(p, 10.0**-MOST_ZEROS))))


def _p_axis(axis: Axis, zeros: list[int]) -> None:
    names = [f"{10**-n:g}" if n < 4 else f"10{str(-n).translate(_RAISED)}" for n in zeros]
    names = [f"≤{name}" if n == MOST_ZEROS else name for n, name in zip(zeros, names, strict=True)]
    axis.set_ticks(np.log1p(zeros), names)


def p_squared(result: Result) -> Plot:
    """The pooled p-value against p². Without p², the collocates' Log Ratios."""
    rows = result.table.drop_nulls(["p2", "p_binomial"])
    if not len(rows):
        return _log_ratios(result)
    figure = canvas.new_figure(labels.window(result), 5.0)
    axes = figure.subplots()
    p, p2 = numbers(rows, "p_binomial"), numbers(rows, "p2")
    x, y, line = _stretched(p), _stretched(p2), float(_stretched(ALPHA))
    kept, lost = p2 <= ALPHA, (p2 > ALPHA) & (p <= ALPHA)
    for chosen, colour, marker, name in (
        (kept, BLUE, "o", f"p² ≤ {ALPHA}: survives resampling"),
        (lost, RED, "^", f"only p ≤ {ALPHA}"),
        (~kept & ~lost, GREY, "s", "neither"),
    ):
        canvas.cloud(axes, x[chosen], y[chosen], colour, len(rows), marker=marker)
        axes.scatter(
            [], [], 20, colour, marker=marker, linewidths=0, label=f"{name} ({chosen.sum():,})"
        )
    for draw in (axes.axhline, axes.axvline):
        draw(line, color=INK, linewidth=0.6, linestyle=(0, (3, 3)))
    _p_axis(axes.xaxis, [0, 1, 2, 4, 8, 16, 32, 64, MOST_ZEROS])
    _p_axis(axes.yaxis, [0, 1, 2, 3, 4, 5])
    axes.set(xlim=(-0.05, max(x.max(), line) + 0.25), ylim=(0, max(y.max(), line) + 0.08))
    axes.set_xlabel("p, from the pooled counts")
    axes.set_ylabel(f"p², from {result.info['resamples']:,} resamples of {labels.units(result)}")
    canvas.legend(figure)
    # First the words on which the two values disagree most, then the best of the rest.
    misleading = np.flatnonzero(lost)[np.argsort(2 * y[lost] - x[lost])]
    named = np.concatenate([misleading[:12], np.flatnonzero(kept)[:60], misleading[12:24]])
    canvas.name_points(axes, x[named], y[named], _names(result, rows[named]), 36)
    return figure


def _log_ratios(result: Result) -> Plot:
    rows = result.table.head(canvas.most_rows(result))
    if not len(rows):
        return canvas.nothing(labels.window(result), "There are no collocates.")
    figure, axes = canvas.row_figure(labels.window(result), [*map(label, _names(result, rows))])
    y, (estimate, low, high) = np.arange(len(rows)), canvas.estimates(rows, "log_ratio")
    if np.isfinite(low).any():
        canvas.bars(axes, y, low, high, label=labels.interval_name(result))
    canvas.dots(axes, estimate, y)
    canvas.fit_intervals(axes, y, estimate, low, high, include=0)
    axes.set_xlabel("Log Ratio (each 1 is a doubling near the node)")
    canvas.side_column(axes, [f"{n:,}" for n in rows["hits"]], "hits")
    canvas.legend(figure)
    return figure


def graph(result: Result) -> Plot:
    """The node with its best collocates around it: nearer if stronger, larger if commoner."""
    rows = result.table.filter(pl.col("direction") == "attracted")
    rows = rows.head(min(canvas.most_rows(result), MOST_IN_GRAPH))
    if not len(rows):
        return canvas.nothing(labels.window(result), "No word is attracted to the node.")
    rows = rows.sort("log_ratio", descending=True, maintain_order=True)
    strength = numbers(rows, "log_ratio")
    radius = 1 - 0.5 * (strength - strength.min()) / (np.ptp(strength) or 1)
    on_left = (rows["side"] == "left").to_numpy()
    if result.info["sides"] == "joint":
        on_left = np.arange(len(rows)) % 2 == 1
    angle = np.zeros(len(rows))
    for half, sign in ((on_left, 1), (~on_left, -1)):
        angle[half] = np.pi / 2 + sign * np.pi * (np.arange(half.sum()) + 0.5) / max(half.sum(), 1)
    x, y = radius * np.cos(angle), radius * np.sin(angle)
    title = f"{labels.window(result)}\nNearer: a higher Log Ratio. Larger: more hits."
    figure = canvas.new_figure(title, 6.0)
    axes = figure.subplots()
    axes.set(xlim=(-1.5, 1.5), ylim=(-1.45, 1.15), aspect="equal")
    axes.set_axis_off()
    area = 15 + 150 * np.sqrt(numbers(rows, "hits") / numbers(rows, "hits").max())
    p2 = numbers(rows, "p2")
    for chosen, colour, marker, name in (
        (p2 <= ALPHA, BLUE, "o", f"p² ≤ {ALPHA}"),
        (p2 > ALPHA, ORANGE, "D", f"p² > {ALPHA}"),
        (np.isnan(p2), GREY, "o", "not resampled"),
    ):
        if chosen.any():
            axes.scatter(
                x[chosen], y[chosen], area[chosen], colour, marker=marker, linewidths=0, zorder=3
            )
            axes.scatter([], [], 30, colour, marker=marker, linewidths=0, label=name)
    for word, across, up, turn, size in zip(rows["word"], x, y, angle, area, strict=True):
        axes.plot([0, across], [0, up], color=PALE, linewidth=1, zorder=1)
        gap, flipped = 4 + np.sqrt(size) / 2, across < 0
        axes.annotate(
            label(word, 18),
            (across, up),
            (gap * np.cos(turn), gap * np.sin(turn)),
            textcoords="offset points",
            rotation=np.degrees(turn) + 180 * flipped,
            rotation_mode="anchor",
            ha="right" if flipped else "left",
            va="center",
        )
    box = {"boxstyle": "round,pad=0.45", "facecolor": "white", "edgecolor": INK, "linewidth": 0.8}
    node = label(result.info["query"], 18)
    axes.text(0, 0, node, ha="center", va="center", fontweight="bold", bbox=box, zorder=4)
    if result.info["sides"] == "separate":
        axes.text(-1.45, 1.1, "Left of the node", color=GREY)
        axes.text(1.45, 1.1, "Right of the node", color=GREY, ha="right")
    canvas.legend(figure)
    return figure
