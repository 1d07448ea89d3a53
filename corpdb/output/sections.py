"""The parts of a report, each from the result of one analysis."""

from collections.abc import Callable
from dataclasses import replace

import polars as pl

from corpdb.output import labels
from corpdb.output.columns import Column, View, column, counts, percentage
from corpdb.output.numbers import Scale, count
from corpdb.output.page import Concordance, Part, Table, picture
from corpdb.output.views import views
from corpdb.result import Result

WEIGHTY = 10
MOST_NODES = 2000
Lines = Callable[[str], Concordance]


def _shares(series: pl.Series, header: str) -> Column:
    return column(series, header, percentage(1))


def _tree(view: View, rows: pl.DataFrame) -> Table:
    view.columns[0].name = "subcorpus"
    return Table(view, nodes=rows.select("depth", "subcorpus").rows())


def _first_nodes(rate: Result) -> Result:
    notes = [f"Showing {MOST_NODES:,} of {len(rate):,} rows."] if len(rate) > MOST_NODES else []
    return Result(rate.table.head(MOST_NODES), [*rate.notes, *notes], rate.info, rate.details)


def make_up(sizes: Result) -> Part:
    """The texts and size of every node, from a rate over the corpus's plain baseline."""
    sizes = _first_nodes(sizes)
    [panel] = labels.rate_panels(sizes)
    rows = panel.rows
    columns = [
        Column("subcorpus", panel.labels),
        counts(rows["texts"]),
        counts(rows["size"], rows["baseline"][0]),
        _shares((rows["size"] / max(rows["size"][0], 1)).alias("share"), "share"),
        counts((rows["size"] / rows["texts"].clip(1)).alias("mean_size"), "mean per text"),
    ]
    return Part("", tables=[_tree(View(columns), rows)])


def rates(rate: Result) -> Part:
    """A query's rate over the hierarchy."""
    shown = _first_nodes(rate)
    text = (
        f"The first interval allows for how much the rate differs from one {labels.unit(rate)} to "
        "the next. The binomial one takes every case as independent, and is usually too narrow."
    )
    table = _tree(views(shown)[0], shown.table)
    return Part("Rates", text, [table], [picture(shown)], shown.notes)


def weights(rate: Result) -> Part:
    """The units whose removal would move the overall rate most."""
    hits, size, unit = pl.col("hits"), pl.col("size"), labels.unit(rate)
    units = rate.details["units"].with_columns(
        estimate=hits / size,
        share_of_hits=hits / hits.sum(),
        share_of_size=size / size.sum(),
        rate_without=(hits.sum() - hits) / (size.sum() - size),
    )
    whole = rate.table.row(0, named=True)
    shift = (pl.col("rate_without") - whole["estimate"]).abs()
    rows = units.sort(-shift, "unit").head(WEIGHTY)
    scale = Scale.choose([whole["estimate"]], whole["baseline"])
    columns = [
        column(rows["unit"], unit),
        counts(rows["hits"]),
        counts(rows["size"]),
        column(rows["estimate"], "own rate", scale),
        _shares(rows["share_of_hits"], "of all hits"),
        _shares(rows["share_of_size"], "of all cases"),
        column(
            rows["rate_without"],
            "overall rate without it",
            replace(scale, decimals=scale.decimals + 1),
        ),
    ]
    text = (
        f"The overall rate is {scale(whole['estimate'])} {scale.unit}".replace(" %", "%")
        + ". Leaving out one of these would move it most."
    )
    title = "The texts that weigh most" if unit == "text" else f"What weighs most, by {unit}"
    return Part(title, text, [Table(View(columns))], [picture(rate, "distribution")])


def examples(kwic: Result) -> Part:
    """Concordance lines."""
    return Part("Concordance", tables=[Table(views(kwic)[0])], notes=kwic.notes)


def quote(concordance: Concordance, kwic: Result) -> None:
    """Put in the lines behind a word."""
    concordance.lines = kwic.table.select("text", "left", "match", "right").rows()
    concordance.note = " ".join(kwic.notes) or f"{count(len(kwic))} hits."


def _words(title: str, text: str, result: Result, shown: Result, lines: Lines | None) -> Part:
    if not len(shown):
        return Part(title, notes=result.notes or ["There are none."])
    table = Table(views(shown)[0], [lines(word) for word in shown["word"]] if lines else [])
    return Part(title, text, [table], notes=result.notes)


def collocates(result: Result, top: int, lines: Lines | None) -> Part:
    """The best collocates."""
    text = (
        "Ranked by p², which is small only if the association survives resampling. A small p with "
        "a large p² means that a few texts made it. A negative Log Ratio marks a word that is "
        "avoided." + (" Click a word for its lines." if lines else "")
    )
    shown = Result(result.table.head(top), info=result.info)
    part = _words("Collocates", text, result, shown, lines)
    part.pictures += [picture(result)] if len(result) else []
    return part


def keywords(title: str, result: Result, lines: Lines | None, plotted: bool) -> Part:
    """The words that a group uses more than the rest."""
    shown = Result(result.table.filter(pl.col("log_ratio") > 0), info=result.info)
    part = _words(title, "", result, shown, lines)
    part.pictures += [picture(shown)] if plotted and len(shown) else []
    return part
