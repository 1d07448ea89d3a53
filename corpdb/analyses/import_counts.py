"""`import-counts`: per-text counts from a table."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
import polars as pl

from corpdb.errors import DataError, listing
from corpdb.options import About, Names, names
from corpdb.progress import progress
from corpdb.result import Result, command
from corpdb.store.database import Database
from corpdb.store.writer import Writer, writing

if TYPE_CHECKING:
    from corpdb.readers.tables import Table
    from corpdb.readers.tables.counts import Counts

SourceQuery = Annotated[
    str | None, About("For a database URL: a select statement, or a table's name.", "SQL")
]
Levels = Annotated[
    Names, About("The metadata columns of the genre hierarchy, from the top down.", "A,B", str)
]

SELECTED = "selected_features"
"""A setting that is there while some texts were counted for chosen features only."""


@command
def import_counts(
    db: Database,
    source: Annotated[
        Any, About("A CSV, TSV, xlsx, Parquet or JSON Lines file, or a database URL.", cli=str)
    ],
    *,
    text: Annotated[
        Names, About("The column of ids, or several that make an id together.", "COL", str)
    ] = None,
    size: Annotated[
        str | None,
        About(
            "The column (if transposed, the row) of sizes, here or in --meta; or row-sums.", "COL"
        ),
    ] = None,
    features: Annotated[
        Names,
        About(
            "What to import; FEATURE=COL gives one its own size. Default: all counts.", "A,B", str
        ),
    ] = None,
    layout: Annotated[
        Literal["wide", "long", "transposed"] | None,
        About(
            "A row per text, per text and feature, or per feature. Default: told from the names."
        ),
    ] = None,
    feature_column: Annotated[
        str | None, About("In a long or transposed table, the column of features.", "COL")
    ] = None,
    count_column: Annotated[
        str | None, About("In a long table, the column of counts.", "COL")
    ] = None,
    meta: Annotated[Any, About("A table of metadata, with a row per text.", "FILE", Path)] = None,
    meta_columns: Annotated[
        Names, About("The columns of numbers that are not counts; '' for none.", "A,B", str)
    ] = None,
    levels: Levels = None,
    replace: Annotated[bool, About("Replace texts whose ids are already there.")] = False,
    query: SourceQuery = None,
    encoding: Annotated[
        str | Sequence[str] | None,
        About("The encoding, or GLOB=NAME for one file. Default: UTF-8.", "NAME", list[str]),
    ] = None,
) -> Result:
    """Import a table of counts per text.

    Each text needs a size: the number of cases in which a feature could occur, such as its words
    or its verbs. Columns that are not counts become metadata. In a long table, a pair of text
    and feature with no row is zero; an empty cell never is. More texts can be added later, if
    they were counted for the same features.

    Example:
        corpdb import-counts passives.duckdb counts.csv --text id --size verbs --features pass
        corpdb import-counts ice.duckdb words.csv --layout transposed --size word_count
    """
    from corpdb.counting.saved import refresh_saved
    from corpdb.readers.tables import iter_table, read_table
    from corpdb.readers.tables.counts import Request
    from corpdb.readers.tables.layouts import read_counts
    from corpdb.readers.tables.metadata import metadata_for, overlaid, spelled

    about = None if meta is None else read_table(meta, encoding=_encoding(meta, encoding))
    request = Request(
        names(text),
        size,
        names(features),
        feature_column,
        count_column,
        names(levels),
        about,
        None if meta_columns is None else names(meta_columns),
    )
    batches = _with_progress(iter_table(source, encoding=_encoding(source, encoding), query=query))
    counts = read_counts(batches, layout, request)
    texts, notes = counts.texts, counts.notes
    if about is not None:
        joined, unmatched = metadata_for(texts["text"], about)
        texts, notes = overlaid(texts, joined), notes + unmatched
    with writing(db, replace=replace) as writer:
        writer.declare("counts")
        hits = _store(writer, counts)
        writer.add_metadata(spelled(texts, request.levels))
        if levels is not None:
            writer.set_levels(request.levels)
        refresh_saved(db, writer)
    summary = {
        "texts": len(texts),
        "replaced": writer.replaced,
        "features": len(counts.features),
        "hits": hits,
        "size": max(int(sizes.clip(0).sum()) for sizes in counts.sizes.values()),
    }
    return Result(pl.DataFrame([summary]), notes)


def _encoding(source: object, rules: str | Sequence[str] | None) -> str | None:
    """The encoding that the rules give to one of the two tables."""
    if not rules or not isinstance(source, str | Path):
        return None
    from corpdb.readers.base import Options
    from corpdb.readers.files import File

    options = Options(encodings=[rules] if isinstance(rules, str) else rules)
    return File(str(source), Path(source).name, "", 0).encoding(options)


def _with_progress(batches: Iterator["Table"]) -> Iterator["Table"]:
    with progress("Reading counts", None) as advance:
        for batch in batches:
            yield batch
            advance(len(batch))


def _store(writer: Writer, counts: "Counts") -> int:
    """Write texts, sizes and counts, and return the number of hits."""
    store = writer.store
    ids = writer.add_texts(counts.texts["text"])
    if not len(writer.metadata):
        # No earlier text is left, so nothing binds the new ones.
        store.run("delete from corpdb_features where attribute = 'stored'")
        store.run("delete from corpdb_info where key = ?", [SELECTED])
    elif len(store.read("select 1 from corpdb_features where attribute = 'lower' limit 1")):
        raise DataError(
            "The database has counts of all its texts' words, which this table lacks. "
            "Import it into another database."
        )
    held = store.read("select feature, baseline from corpdb_features where attribute = 'stored'")
    selected = len(store.read("from corpdb_info where key = ?", [SELECTED])) > 0
    features = _as_held(counts.features, held) if not counts.exhaustive else counts.features
    baselines = {name.lower(): name for name in held["baseline"].unique()}
    renamed = {name: baselines.get(name.lower(), name) for name in counts.sizes}
    features = features.with_columns(pl.col("baseline").replace(renamed))
    if len(held):
        _check_features(features, held, counts.exhaustive, selected)
    if not (counts.exhaustive or selected):
        store.run("insert into corpdb_info values (?, 'true')", [SELECTED])

    numbers = np.zeros(len(features), np.int32)
    for name, sizes in counts.sizes.items():
        own = (features["baseline"] == renamed[name]).to_numpy()
        numbers[own] = writer.vocabulary.feature_ids(
            features["feature"].filter(own), "stored", renamed[name]
        )
        writer.add_sizes(renamed[name], ids[sizes >= 0], sizes[sizes >= 0])
    total = 0
    for rows in counts.cells.by_feature(numbers, "text", "hits"):
        writer.add_counts(rows["feature"].astype(np.int32), ids.take(rows["text"]), rows["hits"])
        total += int(rows["hits"].sum())
    return total


def _as_held(features: pl.DataFrame, held: pl.DataFrame) -> pl.DataFrame:
    """Features under the names that the database has for them, if only their case differs."""
    given, known = set(features["feature"]), set(held["feature"])
    lacking = {name.lower(): name for name in known - given}
    renamed = {name: lacking.pop(name.lower(), name) for name in sorted(given - known)}
    return features.with_columns(pl.col("feature").replace(renamed)) if renamed else features


def _check_features(
    new: pl.DataFrame, held: pl.DataFrame, exhaustive: bool, selected: bool
) -> None:
    """Refuse texts that would have a zero where nothing was counted, or a second baseline."""
    for feature, now, before in (
        new.join(held, "feature")
        .filter(pl.col("baseline") != pl.col("baseline_right"))
        .head(1)
        .rows()
    ):
        raise DataError(
            f"The database counts {feature!r} out of {before!r}, and this table out of {now!r}. "
            f"If they are the same measure, call it {before!r} here too."
        )
    lacking, extra = held.join(new, "feature", "anti"), new.join(held, "feature", "anti")
    if len(lacking) and not exhaustive:
        raise DataError(
            f"The database has counts of {listing(lacking['feature'].sort())}, and this table "
            "has none, so they would read as zero. Add them to it, or use another database."
        )
    if len(extra) and selected:
        raise DataError(
            f"The texts in the database were not counted for {listing(extra['feature'].sort())}, "
            "which would read as zero. Leave those out with --features, or import all texts "
            "again with --replace."
        )
