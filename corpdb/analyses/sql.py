"""SQL over a corpus, and results kept as tables in it."""

import json
import re
from typing import Annotated

import duckdb
import polars as pl

from corpdb.analyses.sql_functions import FUNCTIONS
from corpdb.errors import DataError, UsageError
from corpdb.options import About, Top
from corpdb.result import Result, command
from corpdb.store.database import Database
from corpdb.store.interrupts import interruptible
from corpdb.store.scripts import identifier

AS_TEXT = ("interval", "uuid", "bit", "time with time zone", "union", "enum", "bignum")


@command
def sql(
    db: Database, statement: Annotated[str, About("One SQL query.")], *, top: Top = 0
) -> Result:
    """Run a SQL query on the corpus, with corpdb's statistics as functions.

    The database is read-only here and no other file can be reached. --save keeps the answer as
    a table.

    Example:
        corpdb sql demo.duckdb "select * from genre_sums where feature = 'war' order by subcorpus"
    """
    try:
        statements = db.store.connection.extract_statements(statement)
        if len(statements) != 1 or statements[0].type.name not in ("SELECT", "EXPLAIN"):
            raise UsageError(
                "Give one query, such as a select. Nothing can be changed from here: use --save to "
                "keep an answer as a table, and annotate or remove to change the texts."
            )
        if any(name in statement.lower() for name in FUNCTIONS):
            db.store.prepare("statistics", FUNCTIONS)
        with interruptible(db.store.connection):
            table = pl.DataFrame(_plain_types(db.store.connection.sql(statement)))
    except duckdb.OutOfMemoryException:
        raise DataError("The query needs more memory. Allow it more with --memory.") from None
    except duckdb.Error as error:
        ours = re.search(r"(?:Usage|Data)Error: (.*)", str(error))
        raise UsageError(ours[1] if ours else str(error)) from None
    whole = pl.selectors.by_dtype(pl.Decimal(38, 0))
    narrow = table.select(whole.cast(pl.Int64, strict=False))
    table = table.with_columns(c for c in narrow if c.null_count() == table[c.name].null_count())
    table = table.with_columns(pl.selectors.decimal().cast(pl.Float64))
    return Result(table.head(top or len(table)), info={"rows": len(table), "statement": statement})


def _plain_types(answer: duckdb.DuckDBPyRelation) -> duckdb.DuckDBPyRelation:
    """Give every column a name of its own, and a type that data frames have."""
    columns, taken = [], set()
    for place, (name, kind) in enumerate(zip(answer.columns, answer.types, strict=True), 1):
        while name.lower() in taken:
            name += f"_{place}"
        taken.add(name.lower())
        columns.append(f"#{place}{'::varchar' * (kind.id in AS_TEXT)} as {identifier(name)}")
    return answer.project(", ".join(columns))


def save(db: Database, result: Result, name: str) -> None:
    """Keep a result as a table in the database, with its parameters in `corpdb_results`.

    It replaces an earlier result of that name, and never any other table.
    """
    if not name.strip() or name.lower().startswith("corpdb_"):
        raise UsageError(f"A result cannot be saved as {name!r}. Choose another name.")
    with db.store.transaction():
        taken = db.store.read(
            "select 1 from information_schema.tables where lower(table_name) = lower($1) "
            "and lower($1) not in (select lower(name) from corpdb_results)",
            [name],
        )
        if len(taken):
            raise UsageError(f"The database has its own {name!r}. Choose another name.")
        rows = result.table.with_columns(pl.col(pl.Null).cast(pl.String))
        db.store.run(
            f"create or replace table {identifier(name)} as from corpdb_rows", corpdb_rows=rows
        )
        db.store.run("delete from corpdb_results where lower(name) = lower(?)", [name])
        db.store.run(
            "insert into corpdb_results values (?, ?)", [name, json.dumps(result.info, default=str)]
        )
