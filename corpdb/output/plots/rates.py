"""Rates over a hierarchy, and the distribution of per-text rates."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from corpdb.output import labels
from corpdb.output.labels import Panel
from corpdb.output.numbers import Scale, significant
from corpdb.output.plots import canvas
from corpdb.output.plots.canvas import BLUE, GREEN, GREY, INK, RED, Plot, label, numbers
from corpdb.result import Result
from corpdb.stats.intervals import fit_normal

MOST_ROWS = 120
MOST_PANELS = 6
MOST_BINS = 120


def _draw_rates(axes: Axes, result: Result, panel: Panel) -> None:
    y, adjusted = np.arange(len(panel.rows)), result.info["method"] != "binomial"
    estimate, low, high = canvas.estimates(panel.rows, factor=panel.scale.factor)
    step = 0.15 if adjusted else 0
    canvas.bars(axes, y - step, low, high, label=labels.interval_name(result))
    canvas.dots(axes, estimate, y - step)
    if adjusted:
        plain = canvas.estimates(panel.rows, bounds="binomial", factor=panel.scale.factor)[1:]
        name = f"{labels.percent(result)} binomial interval"
        canvas.bars(axes, y + 0.22, *plain, RED, linewidth=0.9, label=name)
        axes.scatter(
            np.concatenate(plain), np.tile(y + 0.22, 2), 12, RED, marker="|", linewidths=0.9
        )
    lacking = panel.rows["conf_low"].is_null().to_numpy() & np.isfinite(estimate)
    if lacking.any():
        name = f"One {labels.unit(result)}: no interval"
        canvas.hollow(axes, estimate[lacking], y[lacking] - step, name)
    if max(panel.depths) and np.isfinite(estimate[0]):
        axes.axvline(estimate[0], color=GREY, linewidth=0.7, linestyle=(0, (2, 2)))
    if adjusted:
        canvas.fit_axis(axes, estimate, np.fmin(low, plain[0]), np.fmax(high, plain[1]), floor=0)
        canvas.arrows(axes, y + 0.22, *plain, RED)
    else:
        canvas.fit_axis(axes, estimate, low, high, floor=0)
    canvas.arrows(axes, y - step, low, high)
    axes.set_xlabel(canvas.axis_name(panel.scale.unit))


def _shortened(panel: Panel) -> Panel:
    """A panel without its deepest levels, and then its last rows, until it has few enough."""
    depths = np.array(panel.depths)
    deepest = depths.max()
    while deepest > 1 and (depths <= deepest).sum() > MOST_ROWS:
        deepest -= 1
    keep = np.flatnonzero(depths <= deepest)[:MOST_ROWS]
    names = [panel.labels[row] for row in keep]
    return panel._replace(rows=panel.rows[keep], labels=names, depths=depths[keep].tolist())


def intervals(result: Result) -> Plot:
    """Wallis's Figure 6: adjusted and binomial intervals at every node."""
    panels = [_shortened(panel) for panel in list(labels.rate_panels(result))[:MOST_PANELS]]
    shown = sum(len(panel.rows) for panel in panels)
    by = result.info["by"]
    one = result["query"].n_unique() == 1
    title = f"Rate of {labels.quoted(panels[0].title)}" if one else "Rates"
    title += (f" by {', '.join(by)}" if by else "") + canvas.part(shown, len(result))
    across = min(len(panels), 3 if by else 1)
    down = -(-len(panels) // across)
    longest = max(3, *(len(panel.rows) for panel in panels))
    height = 0.75 + longest * float(np.clip(8.5 / longest, 0.17, 0.26))
    figure = canvas.new_figure(title, down * height + 0.3, canvas.WIDTH + 1.5 * (across - 1))
    for place, panel in enumerate(panels):
        axes = figure.add_subplot(down, across, place + 1)
        depths = panel.depths
        tree = [label("    " * d + name, 46) for name, d in zip(panel.labels, depths, strict=True)]
        parents = [depth < below for depth, below in zip(depths, [*depths[1:], 0], strict=True)]
        canvas.name_rows(axes, tree, parents)
        axes.tick_params(labelleft=place % across == 0)
        _draw_rates(axes, result, panel)
        if len(panels) > 1:
            axes.set_title(label(panel.title, 72 // across), fontweight="bold")
        if across == 1:
            canvas.side_column(axes, [f"{n:,}" for n in panel.rows["texts"]], labels.units(result))
    canvas.legend(figure)
    return figure


def _draw_distribution(axes: Axes, result: Result, units: pl.DataFrame, baseline: str) -> None:
    hits, size = numbers(units, "hits"), numbers(units, "size")
    rates, count, pooled = hits / size, len(units), hits.sum() / size.sum()
    scale = Scale.choose([pooled], baseline)
    fitted, width = fit_normal(rates)
    if not result.info["method"].startswith("wallis"):
        width = np.minimum(width, max(rates.std() / 3, 1 / size.mean()))
    width = max(width, np.ptp(rates) / MOST_BINS) if np.isfinite(width) else (pooled or 0.01) / 10
    if result.info["method"] in ("wallis-unweighted", "wallis-fit"):
        centre, observed = rates.mean(), rates.var(ddof=1) if count > 1 else 0.0
    else:
        spread = np.average((rates - pooled) ** 2, weights=size)
        centre, observed = pooled, spread * count / max(count - 1, 1)
    if result.info["method"].startswith("wallis"):
        predicted, name = centre * (1 - centre) / count, "Predicted by Wallis's eq. 3"
    else:
        predicted, name = centre * (1 - centre) / size.mean(), "Predicted by chance alone"
    bins, heights = np.unique(np.round(rates / width), return_counts=True)
    x = bins * width * scale.factor
    axes.bar(x, heights, width * scale.factor, color="#C9D3DB", edgecolor="white", linewidth=0.4)
    reach = max(3 * np.sqrt(observed), width)
    low = max(-width / 2, min(rates.min() - width, centre - reach))
    high = min(1 + width / 2, max(rates.max() + width, centre + reach))
    grid = np.union1d(
        np.linspace(max(low, 0), min(high, 1), 400),
        np.clip(centre + np.sqrt(predicted) * np.linspace(-4, 4, 81), max(low, 0), min(high, 1)),
    )
    curves = [
        (name, centre, predicted, RED, "--"),
        ("Observed", centre, observed, BLUE, "-"),
        ("Fitted", rates.mean(), fitted, GREEN, "-."),
    ]
    for text, mean, variance, colour, dashes in curves:
        if variance > 0:
            density = np.exp(-((grid - mean) ** 2) / (2 * variance)) / np.sqrt(2 * np.pi * variance)
            text += f", s.d. {significant(np.sqrt(variance) * scale.factor, 3)}"
            curve = density * count * width
            axes.plot(grid * scale.factor, curve, dashes, color=colour, linewidth=1.4, label=text)
    axes.axvline(centre * scale.factor, color=INK, linewidth=0.6, linestyle=":")
    top = min(axes.get_ylim()[1], heights.max() * 2.5)
    axes.set(xlim=(low * scale.factor, high * scale.factor), ylim=(0, top))
    axes.set(xlabel=canvas.axis_name(scale.unit), ylabel=labels.units(result).capitalize())
    canvas.plain_ticks(axes.xaxis)
    axes.locator_params(axis="y", integer=True)
    if axes.get_legend_handles_labels()[0]:
        axes.legend(loc="upper right" if centre - low < high - centre else "upper left")


def distribution(result: Result) -> Plot:
    """Wallis's Figures 1 to 4: per-text rates, with predicted, observed and fitted curves."""
    parts = result.details["units"].partition_by("query", maintain_order=True)[:MOST_PANELS]
    title = f"How the rate varies from {labels.unit(result)} to {labels.unit(result)}"
    if not parts:
        return canvas.nothing(title, "There are no cases.")
    baselines = dict(result.table.select("query", "baseline").rows())
    title += canvas.part(len(parts), len(baselines), "queries")
    figure = canvas.new_figure(title, 0.8 + 2.6 * len(parts))
    for place, units in enumerate(parts):
        axes, query = figure.add_subplot(len(parts), 1, place + 1), units["query"][0]
        axes.set_title(f"{label(query, 60)} ({len(units):,} {labels.units(result)})")
        _draw_distribution(axes, result, units, baselines[query])
    return figure
