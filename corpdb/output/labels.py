"""The words and units that tables, plots and reports all use for a result."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from corpdb.counting.selection import MISSING
from corpdb.output.numbers import Scale, decimals_for, p_is, significant
from corpdb.result import Result


def quoted(query: str) -> str:
    """A query within a sentence. CQL needs no quotation marks to stand out."""
    return query if query.startswith(("[", "<", '"', "(")) else f"“{query}”"


def percent(result: Result) -> str:
    """The confidence level, such as `95%`."""
    return f"{result.info.get('level', 0.95) * 100:.10g}%"


def unit(result: Result) -> str:
    """What was sampled: `text`, `speaker`..."""
    name = result.info.get("unit") or "text"
    return name if isinstance(name, str) else ",".join(name)


def units(result: Result) -> str:
    """A heading for the number of sampling units."""
    return "texts" if unit(result) == "text" else "units"


def interval_name(result: Result) -> str:
    """Such as `95% interval (robust, by text)`."""
    method = result.info.get("method", "robust")
    how = method if method == "binomial" else f"{method}, by {unit(result)}"
    return f"{percent(result)} interval ({how})"


def cases(result: Result) -> str:
    """What the rates of a result are out of."""
    return str(result.info.get("of") or result.info.get("baseline") or "words")


def window(result: Result) -> str:
    """What a table of collocates is of."""
    info = result.info
    within = f", within {info['within']}" if info["within"] else ""
    return f"Collocates of {quoted(info['query'])}, {info['left']}L to {info['right']}R{within}"


def sides(result: Result) -> tuple[str, str]:
    """The target and the reference of a table of keywords."""
    info = result.info
    other = info["reference_db"] and Path(info["reference_db"]).name
    other = "the other corpus" if other and other.startswith("<") else other
    reference = " in ".join(filter(None, [info["reference"], other]))
    return info["target"] or "this corpus", reference or "the rest"


def heterogeneity(fit: dict[str, Any]) -> str:
    """How much pooled studies differ."""
    return (
        f"Heterogeneity: τ² = {significant(fit['tau2'], 3)}, I² = {fit['i2']:.0%}, "
        f"Q = {significant(fit['q'])} on {fit['studies'] - 1:,} df, {p_is(fit['q_p_value'])}"
    )


def rate_scale(result: Result, rates: pl.Series, baseline: str | None = None) -> Scale:
    """The unit for a result's rates: the one that was asked for, or else a readable one."""
    name, per = baseline or cases(result), result.info.get("per")
    if result.info.get("invert"):
        text = f"{name} per {f'{per:,.10g} hits' if per else 'hit'}"
    elif per:
        text = f"per {per:,.10g} {name}"
    else:
        return Scale.choose(rates, name)
    return Scale(1, text, decimals_for(rates))


class Panel(NamedTuple):
    """Rows of a `rate` result that share a title and a unit."""

    title: str
    rows: pl.DataFrame
    labels: list[str]
    """Each row's own name, without its parents'."""
    depths: list[int]
    scale: Scale


def rate_panels(result: Result) -> Iterator[Panel]:
    """One panel for each query; without a hierarchy, one for each baseline."""
    levels = len(result.info["by"])
    for rows in result.table.partition_by("query" if levels else "baseline", maintain_order=True):
        depths, title = rows["depth"].to_list(), rows["query"][0]
        if levels:
            values = rows[:, 3 : 3 + levels].cast(pl.String).fill_null(MISSING).rows()
            labels = [("all", *path)[depth] for path, depth in zip(values, depths, strict=True)]
        elif len(rows) > 1:
            title, labels = "Rates", rows["query"].to_list()
        else:
            labels = ["all"]
        scale = rate_scale(result, rows["estimate"], rows["baseline"][0])
        yield Panel(title, rows, labels, depths, scale)


def list_groups(result: Result) -> list[str]:
    """The columns by which a frequency list is split into several."""
    grouped = result.info.get("analysis") in ("freq", "ngrams")
    return result.table.columns[: len(result.info["by"])] if grouped else []


def group_names(table: pl.DataFrame, columns: list[str]) -> list[str]:
    """Each row's values in these columns, joined by slashes."""
    parts = pl.col(columns).cast(pl.String).fill_null(MISSING)
    return table.select(pl.concat_str(parts, separator="/")).to_series().to_list()
