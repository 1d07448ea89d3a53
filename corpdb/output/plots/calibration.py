"""How well intervals and tests keep their promises."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from corpdb.output import labels
from corpdb.output.plots import canvas
from corpdb.output.plots.canvas import BLUE, GREEN, INK, ORANGE, PURPLE, RED, Plot, numbers
from corpdb.result import Result

MARKS = [(BLUE, "o"), (RED, "s"), (GREEN, "^"), (ORANGE, "D"), (PURPLE, "v")]


def _panel(axes: Axes, rows: pl.DataFrame, column: str, promised: float | None) -> None:
    """A row for each method, with a mark for each design."""
    methods = rows["name"].unique(maintain_order=True).to_list()
    canvas.name_rows(axes, methods, ["robust" in method for method in methods])
    designs = rows.partition_by("turn", maintain_order=True)
    for turn, design in enumerate(designs):
        colour, marker = MARKS[turn % len(MARKS)]
        shift = 0.6 * (turn + 0.5) / len(designs) - 0.3
        y = np.array([methods.index(name) for name in design["name"]]) + shift
        style = {"marker": marker, "s": 20, "linewidths": 0, "label": design["design"][0]}
        canvas.dots(axes, numbers(design, column, 100), y, colour, **style)
    if promised is None:
        axes.set_xlim(0, 100)
    else:
        axes.axvline(promised * 100, color=INK, linewidth=0.8, linestyle=(0, (3, 3)))
        axes.set_xlim(0, 100 if promised >= 0.5 else None)
    canvas.plain_ticks(axes.xaxis, 5)


def errors(result: Result) -> Plot:
    """Coverage of each interval method above; false positives and power of each test below."""
    title = "Calibration on this corpus. A dashed line marks what is promised."
    is_interval, level = pl.col("check") == "interval", result.info["level"]
    rows = result.table.with_columns(
        name=pl.when(is_interval).then("method").otherwise(pl.format("{}: {}", "check", "method")),
        turn=pl.int_range(pl.len()).over("check", "method"),
    )
    held = f"{labels.percent(result)} intervals that hold the truth (%)"
    coverage = [("coverage", level, held), ("worst_tenth", level, "The worst tenth of words (%)")]
    testing = [
        ("false_05", 0.05, "False at 0.05 (%)"),
        ("false_001", 0.001, "False at 0.001 (%)"),
        ("power", None, "Power at 0.05 (%)"),
    ]
    bands = [(rows.filter(is_interval), coverage), (rows.filter(~is_interval), testing)]
    bands = [band for band in bands if len(band[0])]
    if not bands:
        return canvas.nothing(title)
    heights = [1.1 + 0.34 * table["name"].n_unique() for table, _ in bands]
    figure = canvas.new_figure(title, sum(heights), 7.0)
    parts = figure.subfigures(len(bands), squeeze=False, height_ratios=heights)[:, 0]
    for part, (table, columns) in zip(parts, bands, strict=True):
        panels = part.subplots(1, len(columns))
        for axes, (column, promised, name) in zip(panels, columns, strict=True):
            _panel(axes, table, column, promised)
            axes.set_title(name)
            axes.tick_params(labelleft=axes is panels[0])
        marks = panels[0].get_legend_handles_labels()
        part.legend(*marks, loc="outside lower center", ncols=5, columnspacing=1, handletextpad=0)
    return figure
