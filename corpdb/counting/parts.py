"""Texts split by span attributes, so that speakers and the like can be groups and units."""

from typing import NamedTuple

import numpy as np
import polars as pl

from corpdb.arrays import Ints, ranges, run_starts
from corpdb.store.database import Database, kept

TYPES = {
    "BIGINT": pl.Int64,
    "INTEGER": pl.Int64,
    "SMALLINT": pl.Int64,
    "TINYINT": pl.Int64,
    "DOUBLE": pl.Float64,
    "FLOAT": pl.Float64,
    "DATE": pl.Date,
}


class SpanColumn(NamedTuple):
    """A span attribute, under a name that users can give to --by, --unit and --where."""

    name: str
    element: str
    attribute: str


class Parts(NamedTuple):
    """A part is all of one text that has the same values. A run is an unbroken stretch of one."""

    texts: Ints
    values: pl.DataFrame
    bounds: Ints
    """Where each run starts among all tokens, and where the last one ends."""
    runs: Ints
    """The part of each run."""


@kept
def span_columns(db: Database) -> dict[str, list[SpanColumn]]:
    """What each lower-cased name can mean: `who`, `u_who` and `u.who` are all <u who>."""
    found: dict[str, list[SpanColumn]] = {}
    pairs = [(element, a) for element, attributes in db.span_names().items() for a in attributes]
    for element, attribute in pairs:
        found.setdefault(attribute.lower(), []).append(SpanColumn(attribute, element, attribute))
    for element, attribute in pairs:
        for name in (f"{element}_{attribute}", f"{element}.{attribute}"):
            found.setdefault(name.lower(), [SpanColumn(name, element, attribute)])
    return found


@kept
def split_texts(db: Database, columns: tuple[tuple[str, SpanColumn], ...]) -> Parts:
    """Split every text where one of the attributes changes. The innermost span gives the value."""
    text_bounds = db.text_bounds()
    spans = [_spans(db, column) for _, column in columns]
    edges = [text_bounds, *(found[end].to_numpy() for found in spans for end in ("start", "stop"))]
    bounds = np.sort(np.concatenate(edges))
    bounds = bounds[run_starts(bounds)]
    runs = pl.DataFrame({"corpdb_text": np.searchsorted(text_bounds, bounds[:-1], "right") - 1})
    for (name, column), found in zip(columns, spans, strict=True):
        first, last = (
            np.searchsorted(bounds, found["start"]),
            np.searchsorted(bounds, found["stop"]),
        )
        innermost = np.full(len(runs), -1)
        covering = np.repeat(np.arange(len(found)), last - first)
        np.maximum.at(innermost, ranges(first, last - first), covering)
        values = found["value"].extend_constant(None, 1).gather(innermost)
        kind = TYPES.get(db.span_names()[column.element][column.attribute], pl.String)
        typed = values.cast(kind, strict=False)
        runs = runs.with_columns(
            (typed if typed.null_count() == values.null_count() else values).alias(name)
        )
    parts = runs.unique(maintain_order=True)
    numbered = parts.with_row_index("corpdb_part")
    codes = runs.join(numbered, runs.columns, "left", nulls_equal=True, maintain_order="left")
    part = codes["corpdb_part"].cast(pl.Int32).to_numpy()
    changes = run_starts(part)
    return Parts(
        parts["corpdb_text"].to_numpy(),
        parts.drop("corpdb_text"),
        np.append(bounds[changes], bounds[-1]),
        part[changes],
    )


def _spans(db: Database, column: SpanColumn) -> pl.DataFrame:
    """The spans with an attribute, placed among all tokens, longest first."""
    found = db.store.read(
        "select text_id, start, length, value from corpdb_span_values "
        "where element = ? and attribute = ?",
        [column.element, column.attribute],
    ).sort("length", descending=True, maintain_order=True)
    start = pl.col("start") + pl.Series(db.text_bounds()[db.text_numbers()[found["text_id"]]])
    return found.select("value", start=start, stop=start + pl.col("length"))
