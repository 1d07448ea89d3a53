"""`annotate`: metadata for texts or spans that are already in a corpus."""

from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import numpy as np
import polars as pl

from corpdb.analyses.import_counts import Levels, SourceQuery
from corpdb.errors import DataError, UsageError, listing, unknown
from corpdb.options import About, names
from corpdb.result import Result, command
from corpdb.store.database import Database
from corpdb.store.writer import Writer, writing

if TYPE_CHECKING:
    from corpdb.readers.tables import Table

SPEAKERS = ("speaker", "who")


class Target(NamedTuple):
    """What a table's key refers to: a column of the texts, or an attribute of an element."""

    element: str | None
    name: str

    def __str__(self) -> str:
        return self.name if self.element is None else f"{self.element}.{self.name}"


TEXTS = Target(None, "text")


@command
def annotate(
    db: Database,
    file: Annotated[Any, About("A table of metadata, or a database URL.", "FILE", str)] = None,
    *,
    key: Annotated[
        str | None,
        About("The table's column that says what a row is about. Default: found.", "COL"),
    ] = None,
    on: Annotated[
        str | None,
        About(
            "What the key holds: text, a metadata column, or a span attribute like u.who.", "NAME"
        ),
    ] = None,
    levels: Levels = None,
    query: SourceQuery = None,
    encoding: Annotated[str | None, About("The table's encoding. Default: UTF-8.", "NAME")] = None,
) -> Result:
    """Add metadata to texts or speakers, or set the genre hierarchy.

    A row of the table describes a text, by its id or file name. It can also describe all texts
    that share a value, such as an author, or all spans that do, such as a speaker's sentences.
    A column that is already there is updated, and an empty cell leaves the old value.

    Example:
        corpdb annotate corpus.duckdb metadata.xlsx --levels mode,genre
        corpdb annotate corpus.duckdb speakers.csv --on u.who
    """
    from corpdb.counting.saved import refresh_saved
    from corpdb.readers.tables import read_table
    from corpdb.readers.tables.metadata import spelled

    if file is None and levels is None:
        raise UsageError("Give a table of metadata, or --levels, or both.")
    if not len(db.metadata()):
        raise UsageError(f"{db.path.name} has no texts to annotate. Import some first.")
    table = None if file is None else read_table(file, encoding=encoding, query=query)
    rows: list[tuple[str, str, int]] = []
    notes: list[str] = []
    with writing(db) as writer:
        if table is not None:
            table, column, target = _choose(db, table, key, on)
            frame, notes = _rows_for(db, table, column, target)
            frame = spelled(frame, names(levels))
            _write(writer, target, frame)
            rows = [(c.name, str(target), c.count()) for c in frame[:, 1:]]
        if levels is not None:
            writer.set_levels(names(levels))
            notes.append(f"The hierarchy is now: {listing(writer.levels) or 'none'}.")
        refresh_saved(db, writer)
    schema = {"column": pl.String, "on": pl.String, "values": pl.Int64}
    return Result(pl.DataFrame(rows, schema, orient="row"), notes)


def _values(db: Database, target: Target) -> pl.Series:
    """What a key must match: a value for each text, or the distinct values of a span attribute."""
    if target.element is None:
        return db.metadata()[target.name]
    return db.store.read(
        "select distinct value from corpdb_span_values where element = ? and attribute = ? "
        "order by 1",
        list(target),
    )["value"]


def _targets(db: Database, on: str | None) -> list[Target]:
    spans = [Target(element, name) for element, found in db.span_names().items() for name in found]
    known = [*(Target(None, name) for name in db.metadata().columns), *spans]
    if on is None:
        return known
    for spell in (str, lambda t: f"{t.element}_{t.name}", lambda t: t.name):
        if found := [target for target in known if spell(target).lower() == on.lower()]:
            return found
    raise UsageError(unknown("metadata column or span attribute", on, map(str, known)))


def _bare(values: pl.Series) -> pl.Series:
    """Values as keys. TEI points at the speaker `ann` as `#ann`."""
    from corpdb.readers.tables.table import as_text, tidy

    return tidy(as_text(values)).str.strip_prefix("#")


def _choose(
    db: Database, table: "Table", key: str | None, on: str | None
) -> tuple["Table", str, Target]:
    """The table's key column, and what it refers to."""
    from corpdb.readers.tables.metadata import key_scores, keyed, with_first_row
    from corpdb.readers.tables.table import plain

    ids, targets = db.metadata()["text"], _targets(db, on)
    key = None if key is None else table.column(key)
    if TEXTS in targets:
        headed = table if key else with_first_row(table, ids)
        scores = key_scores(headed, ids)
        if key is not None and key in scores:
            return table, key, TEXTS
        if key is None and (on or any(_is_key(headed, c) for c in scores)):
            return *keyed(table, ids), TEXTS

    ranked: dict[tuple[str, Target], tuple[bool, int, bool]] = {}
    candidates = [key] if key else [c for c in table.frame.columns[:50] if _is_key(table, c)]
    for target in [target for target in targets if target != TEXTS]:
        values = _bare(_values(db, target)).unique().implode()
        for column in candidates or table.frame.columns[:1]:
            keys = _bare(table.frame[column]).unique()
            alike = plain(column).removesuffix("id") in (plain(target.name), plain(str(target)))
            # Numbers match by chance, so they count only where the user or the name says so.
            sure = alike or on or not keys.str.contains(r"^[\d.]+$").all()
            if sure and (matches := int(keys.is_in(values).sum())):
                named = alike and column == (candidates or [column])[0]
                ranked[column, target] = named, matches, alike or target.name in SPEAKERS
    if not ranked:
        if on is None and key is None:
            return *keyed(table, ids), TEXTS
        wanted = targets[0]
        raise DataError(
            f"No value in {repr(key) if key else 'the table'} is one of {wanted}: "
            f"{listing(_values(db, wanted).drop_nulls().unique(maintain_order=True), 5)}.",
            table.name,
        )
    best = [pair for pair, rank in ranked.items() if rank == max(ranked.values())]
    if len(best) > 1:
        options = " or ".join(f"--key {column} --on {target}" for column, target in best[:4])
        raise UsageError(f"{table.name} fits in several ways. Choose {options}.")
    return table, *best[0]


def _is_key(table: "Table", column: str) -> bool:
    """Whether a column tells nearly all rows apart."""
    values = table.strings(column).drop_nulls()
    return values.n_unique() > max(len(table) * 0.9 - 1, len(table) / 2)


def _rows_for(
    db: Database, table: "Table", key: str, target: Target
) -> tuple[pl.DataFrame, list[str]]:
    """The target's values, then the table's other columns in line with them."""
    from corpdb.readers.tables.metadata import described, metadata_for, mismatches, refuse_repeats

    others = [column for column in table.frame.columns if column != key]
    if not others:
        raise DataError(f"The table has no column besides its key, {key!r}.", table.name)
    values = _values(db, target)
    if target == TEXTS:
        frame, notes = metadata_for(values, table, key=key)
    else:
        keys, wanted = _bare(table.frame[key]), _bare(values)
        refuse_repeats(table, keys, target.name)
        places = keys.to_frame("key").with_row_index("row")
        found = wanted.to_frame("key").join(places, "key", "left", maintain_order="left")
        rows = found["row"].cast(pl.Int64).fill_null(-1).to_numpy()
        frame, notes = described(table, others, rows)
        first = np.flatnonzero((wanted.is_first_distinct() & wanted.is_not_null()).to_numpy())
        notes += table.notes + mismatches(
            table, key, wanted.gather(first), rows[first], target.name
        )
    if target.name.lower() in map(str.lower, frame.columns):
        raise UsageError(
            f"The table cannot change {target}, on which it is joined. Rename that column."
        )
    return frame.insert_column(0, values.alias(target.name)), notes


def _write(writer: Writer, target: Target, frame: pl.DataFrame) -> None:
    from corpdb.readers.tables.metadata import overlaid

    if target.element is None:
        writer.metadata = overlaid(writer.metadata, frame[:, 1:])
        return
    known = {name.lower(): name for name in writer.db.span_names()[target.element]}
    for column in frame[:, 1:]:
        pairs = frame.select(
            frame.to_series(0), column.alias(known.get(column.name.lower(), column.name))
        )
        if column.count():
            writer.annotate_spans(target.element, target.name, pairs.drop_nulls())
