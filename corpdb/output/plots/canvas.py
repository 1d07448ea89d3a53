"""The look that all figures share, and the parts that they are made of."""

import io
import logging
import math
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import numpy as np
import polars as pl
from matplotlib import patheffects, ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from corpdb.arrays import Bools, Floats
from corpdb.output.labels import interval_name
from corpdb.output.plots.fonts import fonts_for
from corpdb.output.text import clip, printable, wrap
from corpdb.result import Result

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
BLUE, RED, GREEN, ORANGE, PURPLE = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7"
INK, GREY, PALE = "#222222", "#777777", "#E4E4E4"
WIDTH = 6.5
ROW_HEIGHT = 0.2
LABEL_CELLS = 38

STYLE: Any = {
    "axes.axisbelow": True,
    "axes.edgecolor": GREY,
    "axes.labelsize": 9,
    "axes.linewidth": 0.6,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 9,
    "font.size": 8.5,
    "grid.color": PALE,
    "grid.linewidth": 0.6,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "lines.solid_capstyle": "butt",
    "text.color": INK,
    "text.parse_math": False,
    "text.usetex": False,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
}


@contextmanager
def _styled(settings: Any) -> Iterator[None]:
    """Apply settings for a while, without matplotlib's complaints about each glyph and weight."""
    log = logging.getLogger("matplotlib.font_manager")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        with mpl.rc_context(settings), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|.* does not support .* natively")
            yield
    finally:
        log.setLevel(level)


class Plot(Figure):
    """A matplotlib figure that shows itself in a notebook and saves with its fonts embedded."""

    lacks_glyphs = False

    def savefig(self, fname: Any, **options: Any) -> None:
        """Save the figure, at 300 dots per inch unless `dpi` is given."""
        # With a glyph missing here, an SVG keeps its text, for the viewer's own fonts.
        text = "none" if self.lacks_glyphs else mpl.rcParams["svg.fonttype"]
        with _styled({"pdf.fonttype": 42, "svg.fonttype": text, "svg.hashsalt": "corpdb"}):
            options.setdefault("dpi", 300)
            super().savefig(fname, **options)

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=120)
        return image.getvalue()


def label(text: object, most: int = LABEL_CELLS) -> str:
    """Corpus text as a label of bounded length."""
    return clip(printable(str(text)), most, "middle")


def axis_name(unit: str) -> str:
    """The label of an axis of rates."""
    return label(f"Hits {unit}" if unit.startswith("per ") else unit[:1].upper() + unit[1:], 60)


def most_rows(result: Result) -> int:
    """How many rows of a list to draw: 30, or up to 100 if `top` asked for them."""
    return int(min(result.info.get("top") or 30, 100))


def new_figure(title: str, height: float, width: float = WIDTH) -> Plot:
    """An empty figure. `height` is in inches, without the title."""
    lines = wrap(printable(clip(title, 300), "\n"), int(width * 12.5))
    figure = Plot((width, height + 0.18 * len(lines)), layout="constrained", facecolor="white")
    FigureCanvasAgg(figure)
    figure.suptitle("\n".join(lines), x=0.01, ha="left", fontsize=10)
    return figure


def nothing(title: str, reason: str = "There are no rows to draw.") -> Plot:
    """A figure that says why it is empty."""
    figure = new_figure(title, 1.2)
    figure.text(0.5, 0.4, "\n".join(wrap(reason, 80)), ha="center", va="center", color=GREY)
    return figure


def name_rows(axes: Axes, labels: Sequence[str], bold: Sequence[bool] = ()) -> None:
    """Label rows 0, 1, 2... from the top down."""
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
    axes.set_gid("rows")
    for row in range(0, len(labels), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="#F6F6F6", linewidth=0, zorder=0)
    for text, strong in zip(axes.get_yticklabels(), bold, strict=False):
        text.set_fontweight("bold" if strong else "normal")


def row_figure(
    title: str, labels: Sequence[str], bold: Sequence[bool] = (), height: float = ROW_HEIGHT
) -> tuple[Plot, Axes]:
    """A figure with a labelled row for each thing."""
    figure = new_figure(title, 1.0 + height * max(len(labels), 3))
    axes = figure.subplots()
    name_rows(axes, labels, bold)
    return figure, axes


def side_column(axes: Axes, cells: Sequence[str], header: str = "") -> None:
    """Print a value beside each row."""
    for row, cell in [(-1.1, header), *enumerate(cells)]:
        axes.annotate(
            cell,
            (1, row),
            (7 + 4.7 * max(map(len, [header, *cells])), 0),
            xycoords=("axes fraction", "data"),
            textcoords="offset points",
            ha="right",
            va="center",
            fontsize=7.5,
            color=GREY if row < 0 else INK,
            annotation_clip=False,
        )


def numbers(table: pl.DataFrame, column: str, factor: float = 1.0) -> Floats:
    """A column to draw. What is missing or infinite is NaN, which matplotlib leaves out."""
    values = table[column].cast(pl.Float64).to_numpy() * factor
    return np.where(np.isfinite(values), values, np.nan)


def estimates(
    table: pl.DataFrame, column: str = "estimate", bounds: str = "conf", factor: float = 1.0
) -> tuple[Floats, Floats, Floats]:
    """Estimates with their lower and upper bounds."""
    names = column, f"{bounds}_low", f"{bounds}_high"
    estimate, low, high = (numbers(table, name, factor) for name in names)
    return estimate, low, high


def alpha(result: Result) -> float:
    """The significance level that goes with a result's intervals."""
    return round(1 - float(result.info["level"]), 10)


def bars(
    axes: Axes, rows: Any, low: Floats, high: Floats, colour: Any = BLUE, **style: Any
) -> None:
    """Draw a horizontal interval in each of `rows` that has one."""
    style.setdefault("linewidth", 2.0)
    axes.hlines(rows, low, high, colors=colour, zorder=3, **style)


def dots(axes: Axes, x: Any, y: Any, colour: Any = BLUE, **style: Any) -> None:
    """Draw estimates."""
    usual: dict[str, Any] = {
        "s": 26,
        "edgecolors": "white",
        "linewidths": 0.6,
        "zorder": 4,
        "clip_on": False,
    }
    axes.scatter(x, y, color=colour, **usual | style)


def cloud(axes: Axes, x: Any, y: Any, colour: str, total: int, **style: Any) -> None:
    """Draw some of a figure's `total` points, smaller and fainter the more there are."""
    size, opacity = (18, 0.85) if total <= 200 else (9, 0.6) if total <= 2000 else (4, 0.35)
    usual: dict[str, Any] = {
        "s": size,
        "alpha": opacity,
        "linewidths": 0,
        "rasterized": total > 2000,
        "zorder": 3,
    }
    axes.scatter(x, y, color=colour, **usual | style)


def signed_intervals(
    axes: Axes, result: Result, estimate: Floats, low: Floats, high: Floats, significant: Bools
) -> None:
    """Draw a contrast in each row, about a line at zero. Filled dots are significant."""
    rows, level = np.arange(len(estimate)), f"{alpha(result):g}"
    bars(axes, rows, low, high, linewidth=1.5, label=interval_name(result))
    name = "p" if result.info["adjust"] == "none" else "adjusted p"
    if significant.any():
        dots(axes, estimate[significant], rows[significant], label=f"{name} ≤ {level}")
    if not significant.all():
        hollow(axes, estimate[~significant], rows[~significant], "not significant")
    axes.axvline(0, color=INK, linewidth=0.7)


def hollow(axes: Axes, x: Any, y: Any, name: str) -> None:
    """Draw estimates that have less behind them."""
    dots(axes, x, y, "white", edgecolors=BLUE, linewidths=1.0, s=18, zorder=5, label=name)


def fit_axis(
    axes: Axes,
    estimate: Floats,
    low: Floats,
    high: Floats,
    floor: float | None = None,
    include: float | None = None,
) -> None:
    """Set the x axis so that a few huge intervals do not flatten the rest."""
    known = np.isfinite(estimate)
    if known.any():
        first, last = estimate[known].min(), estimate[known].max()
        lengths = (high - low)[np.isfinite(high - low)]
        reach = (
            max(1.5 * (last - first), 3 * np.median(lengths) if len(lengths) else 0)
            or abs(last)
            or 1
        )
        left = max(np.nanmin([first, *low]), first - reach)
        right = min(np.nanmax([last, *high]), last + reach)
        if include is not None:
            left, right = min(left, include), max(right, include)
        margin = 0.04 * (right - left or reach)
        left, right = left - margin, right + margin
        if floor is not None and left < floor + (right - left) / 2:
            left = floor
        axes.set_xlim(left, right)
    plain_ticks(axes.xaxis)


def fit_intervals(
    axes: Axes, rows: Any, estimate: Floats, low: Floats, high: Floats, **limits: float | None
) -> None:
    """Set the x axis as `fit_axis` does, and mark the intervals that then run off it."""
    fit_axis(axes, estimate, low, high, **limits)
    arrows(axes, rows, low, high)


def arrows(axes: Axes, rows: Any, low: Floats, high: Floats, colour: str = BLUE) -> None:
    """Mark the intervals that run off the x axis. A lone missing bound is an infinite one."""
    left, right = axes.get_xlim()
    for near, far, edge, marker in ((high, low, left, "<"), (low, high, right, ">")):
        endless = np.isfinite(near) & np.isnan(far)
        bars(
            axes, rows[endless], near[endless], np.full(endless.sum(), edge), colour, linewidth=1.5
        )
        beyond = endless | (far < left if marker == "<" else far > right)
        dots(axes, np.full(beyond.sum(), edge), rows[beyond], colour, marker=marker, linewidths=0)


def part(shown: int, total: int, what: str = "rows") -> str:
    """The end of a title, if a figure shows only some of what there is."""
    return f" ({shown:,} of {total:,} {what})" if shown < total else ""


def legend(figure: Figure, columns: int = 3) -> None:
    """Explain, below the figure, everything that was drawn with a label."""
    found = {
        text: handle
        for axes in figure.axes
        for handle, text in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    if found:
        figure.legend(found.values(), found, loc="outside lower center", ncols=columns)


def _tick(value: float, position: object = None) -> str:
    text = f"{value:z,.10g}" if value == 0 or abs(value) >= 1e-5 else f"{value:.3g}"
    return text.replace("-", "−")


def plain_ticks(axis: Axis, most: int = 7) -> None:
    """Write ticks in full, with no power of ten set aside."""
    axis.set_major_locator(ticker.MaxNLocator(most, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(ticker.FuncFormatter(_tick))


def log_ticks(axis: Axis) -> None:
    """Write the ticks of a logarithmic axis in full. Call it once the limits are set."""
    low, high = sorted(axis.get_view_interval())
    decades = math.log10(high / low)
    if decades < 0.7:
        plain_ticks(axis)
    else:
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if decades < 3 else (1,)))
        axis.set_major_formatter(ticker.FuncFormatter(_tick))
    axis.set_minor_formatter(ticker.NullFormatter())


def name_points(axes: Axes, x: Floats, y: Floats, words: Iterable[str], most: int = 30) -> None:
    """Label points in the order given, passing over each that there is no free place for."""
    axes.figure.get_figure(root=True).draw_without_rendering()
    axes.autoscale(False)
    frame, taken = axes.get_window_extent(), list[Bbox]()
    places = [(4, 0, "left", "center"), (-4, 0, "right", "center")]
    places += [(0, 4, "center", "bottom"), (0, -4, "center", "top")]
    for word, *point in list(zip(words, x, y, strict=True))[: most * 8]:
        if not np.isfinite(point).all():
            continue
        spot = Bbox(axes.transData.transform([point, point])).padded(1)
        for across, up, ha, va in () if spot.count_overlaps(taken) else places:
            text = axes.annotate(
                label(word, 24), tuple(point), (across, up), textcoords="offset points",
                ha=ha, va=va, fontsize=7.5, zorder=6, in_layout=False,
                path_effects=[patheffects.withStroke(linewidth=2, foreground="white")],
            )  # fmt: skip
            box = text.get_window_extent().padded(2)
            inside = frame.contains(*box.min) and frame.contains(*box.max)
            if inside and not any(box.overlaps(other) for other in taken):
                taken += [box, spot]
                axes.plot(*point, "o", color=INK, ms=3.6, mfc="none", mew=0.4, zorder=5)
                break
            text.remove()
        if len(taken) == 2 * most:
            return


def _align_left(axes: Axes) -> None:
    """Start row labels at one margin, so that their indents show a hierarchy."""
    labels = axes.get_yticklabels()
    if labels:
        widest = max(text.get_window_extent().width for text in labels) * 72 / axes.figure.dpi
        axes.tick_params(axis="y", pad=widest + 6)
        for text in labels:
            text.set_horizontalalignment("left")


def draw(function: Callable[[Result], Plot], result: Result) -> Figure:
    """Run a drawing function in the shared style, with fonts for the result's scripts."""
    families, missing = fonts_for(result)
    with _styled(STYLE | {"font.family": families}):
        figure = function(result)
        for axes in figure.axes:
            if axes.get_gid() == "rows":
                _align_left(axes)
        missing &= set("".join(text.get_text() for text in figure.findobj(Text)))
    figure.lacks_glyphs = bool(missing)
    note = (
        f"No installed font has {clip(' '.join(sorted(missing)), 20)}, so a PNG or PDF shows boxes "
        "there. Install a font for the script, such as Noto Sans, or draw an SVG."
    )
    if missing and note not in result.notes:
        result.notes.append(note)
    return figure
