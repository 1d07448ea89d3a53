"""Knowledge bases from files, tables, Python objects and databases, and back into tables."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from corpdb.analyses.meta_studies import corpus_rows, is_rate_table
from corpdb.errors import DataError, listing, unknown
from corpdb.logic.model import Figures, Item, KnowledgeBase, Partition, Rule, Statement, spelled
from corpdb.store.connection import is_database
from corpdb.store.database import Database

if TYPE_CHECKING:
    from corpdb.readers.tables import Table

MAX_BYTES = 100_000_000
TABLE_SUFFIXES = re.compile(r"(?i)\.(csv|tsv|xls.?|ods|parquet|arrow|jsonl?)(\.gz|#.+)?$")
HEADER = re.compile(r"(?i)\s*(?=.*\bhead\b)(?=.*\bbody\b)[^#>→(:\n]*\n")

_SIDES = {"line": pl.Int64, "body": pl.String, "head": pl.String}
SCHEMAS: dict[str, dict[str, Any]] = {
    "kb_rules": _SIDES,
    "kb_statements": {
        **_SIDES,
        "source": pl.String,
        **dict.fromkeys((*Figures._fields, "proportion", "n_eff"), pl.Float64),
    },
    "kb_partitions": {**_SIDES, "share": pl.Float64, "partition": pl.Int64},
}
KINDS = {"kb_rules": "rule", "kb_statements": "statement", "kb_partitions": "partition"}

Row = dict[str, Any]


def load_base(source: object, encoding: str | None, notes: list[str]) -> KnowledgeBase:
    """A knowledge base from wherever it is. What the reader left out goes into `notes`."""
    if isinstance(source, KnowledgeBase):
        return source
    if isinstance(source, Database):
        return _from_database(source)
    if isinstance(source, Rule | Statement | Partition):
        return KnowledgeBase([source])
    if isinstance(source, list | tuple) and not any(isinstance(row, dict) for row in source):
        return KnowledgeBase(source)
    if not isinstance(source, str | os.PathLike):
        return _from_table(source, encoding, notes)
    name = os.fspath(source)
    if re.search(r"[\n|→]|->", name) and not os.path.exists(name):  # noqa: PTH110  It may be long.
        return KnowledgeBase(re.split(r"\r\n?|\n", name))
    if TABLE_SUFFIXES.search(name):
        return _from_table(source, encoding, notes)
    return _from_file(Path(name).expanduser(), encoding, notes)


def _from_file(path: Path, encoding: str | None, notes: list[str]) -> KnowledgeBase:
    from corpdb.readers.decoding import decode

    try:
        if is_database(path):
            with Database(path) as db:
                return _from_database(db)
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise DataError(f"The knowledge base cannot be read: {error.strerror}.", path) from None
    if len(data) > MAX_BYTES:
        raise DataError(f"A knowledge base has at most {MAX_BYTES // 10**6} MB.", path)
    text = decode(data, path, encoding)
    if HEADER.match(text[:1000]):
        return _from_table(path, encoding, notes)
    return KnowledgeBase((line[1] for line in re.finditer(r"(.*)\n?", text)), str(path))


def _items(rows: list[Row], name: str, unit: str) -> Iterator[Item]:
    """A rule or statement for each row, and a partition for each run of its parts."""
    partitions: dict[tuple[object, object], list[Row]] = {}
    row: Row = {}
    try:
        for row in rows:
            kind = (row.get("kind") or "").lower()
            kind = kind or ("statement" if row.get("share") is None else "partition")
            head, body, line = row["head"], row["body"], row["line"]
            figures = {key: row[key] for key in Figures._fields if row.get(key) is not None}
            if kind not in KINDS.values():
                raise DataError(unknown("kind", kind, KINDS.values()))
            if not head or not body:
                raise DataError(f"The {'body' if head else 'head'} is empty.")
            if kind == "statement":
                yield Statement(head, body, row.get("source"), line, **figures)
            elif figures:
                raise DataError(f"A {kind} takes no {listing(figures)}.")
            elif kind == "rule":
                yield Rule(body, head, line)
            elif row.get("share") is None:
                raise DataError("The share is empty.")
            else:
                partitions.setdefault((body, row.get("partition")), []).append(row)
        for parts in partitions.values():
            row = parts[0]
            yield Partition(row["body"], [(p["head"], p["share"]) for p in parts], row["line"])
    except DataError as error:
        place = name if row["line"] is None else f"{name}, {unit} {row['line']}"
        raise DataError(str(error), place) from None


def _figures(table: "Table", column: str, whole: bool) -> pl.Series:
    """A column of numbers or percentages, with nulls where a row has none."""
    from corpdb.readers.tables import values
    from corpdb.readers.tables.numerals import is_missing

    cells = table.strings(column)
    given = (~is_missing(cells)).arg_true()
    part = table.take(given.to_numpy())
    percent = cells.gather(given).str.ends_with("%").to_numpy() & (not whole)
    if percent.any():
        bare = pl.col(column).str.strip_suffix("%").str.strip_chars()
        part = replace(part, frame=part.frame.with_columns(bare))
    found = pl.Series([None] * len(table), dtype=pl.Float64)
    if not len(given):
        return found
    read = (values.counts if whole else values.numbers)(part, column)
    return found.scatter(given, read / (1 + 99 * percent))


def _from_table(source: object, encoding: str | None, notes: list[str]) -> KnowledgeBase:
    from corpdb.readers.tables import read_table

    table = read_table(source, encoding=encoding)
    notes += table.notes
    if not (table.find("head") and table.find("body")):
        raise DataError(
            "A knowledge base in a table needs the columns head and body, and this has "
            f"{listing(table.frame.columns)}. For a plain table of studies, use `meta pool`.",
            table.name,
        )
    columns: dict[str, Any] = {}
    if is_rate_table(table):
        table, hits, sizes = corpus_rows(table, notes)
        columns = {"estimate": hits / sizes, "size": sizes}
    else:
        for name in (*Figures._fields, "share"):
            if own := table.find(name):
                whole = name in ("hits", "size") and table.find("hits") is not None
                columns[name] = _figures(table, own, whole)
    for name in ("head", "body", "kind", "source", "partition"):
        if own := table.find(name):
            columns[name] = table.strings(own)
    rows = pl.DataFrame({**columns, "line": table.lines}).to_dicts()
    return KnowledgeBase(_items(rows, table.name, table.unit), table.name)


def stored_tables(db: Database) -> list[str]:
    """Which of a knowledge base's tables a database has."""
    found = db.store.read("select lower(table_name) from duckdb_tables()").to_series()
    return [name for name in SCHEMAS if name in found]


def _from_database(db: Database) -> KnowledgeBase:
    tables = stored_tables(db)
    if not tables:
        raise DataError("There is no knowledge base here. `corpdb meta store` adds one.", db.path)
    items: list[Item] = []
    for name in tables:
        frame = db.store.read(f"from {name}")
        if not frame.schema.items() >= SCHEMAS[name].items():
            raise DataError(
                f"{name} does not have the columns that `meta store` gives it.", db.path
            )
        rows = frame.select(*SCHEMAS[name], kind=pl.lit(KINDS[name])).to_dicts()
        items += _items(rows, f"{db.path}, {name}", "line")
    return KnowledgeBase(items, str(db.path))


def as_tables(base: KnowledgeBase) -> dict[str, pl.DataFrame]:
    """A row for each rule, statement, and part of a partition."""
    rows: dict[str, list[tuple[object, ...]]] = {
        "kb_rules": [(r.line, spelled(r.body), spelled(r.head)) for r in base.rules],
        "kb_statements": [
            (s.line, spelled(s.body), spelled(s.head), s.source, *s.figures, s.proportion, s.n_eff)
            for s in base.statements
        ],
        "kb_partitions": [
            (partition.line, spelled(partition.whole), spelled(part), share, number)
            for number, partition in enumerate(base.partitions, 1)
            for part, share in partition.shares.items()
        ],
    }
    return {name: pl.DataFrame(rows[name], SCHEMAS[name], orient="row") for name in SCHEMAS}
