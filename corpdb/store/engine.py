"""A read-only SQLAlchemy engine on a corpus's own connection, with a small DuckDB dialect."""

import re
from collections.abc import Sequence
from typing import Any

import duckdb
import sqlalchemy as sa
from sqlalchemy.dialects import registry
from sqlalchemy.engine.default import DefaultDialect
from sqlalchemy.sql.compiler import GenericTypeCompiler, SQLCompiler

from corpdb.store.connection import Store
from corpdb.store.database import Database

TYPES: dict[str, type[sa.types.TypeEngine[Any]]] = {
    "U?(TINYINT|SMALLINT)|INTEGER": sa.Integer,
    "U?(BIGINT|HUGEINT)|UINTEGER": sa.BigInteger,
    "FLOAT|DOUBLE": sa.Double,
    r"DECIMAL\(.*\)": sa.Numeric,
    r"VARCHAR|ENUM\(.*\)": sa.String,
    "BOOLEAN": sa.Boolean,
    "DATE": sa.Date,
    "TIME": sa.Time,
    r"TIMESTAMP[\w ]*": sa.DateTime,
    "BLOB": sa.LargeBinary,
}
_IN_SCHEMA = (
    "where not internal and database_name = current_database() "
    "and schema_name = coalesce($1, 'main')"
)


class _Cursor:
    """A DuckDB cursor whose column types are strings, which SQLAlchemy can use as keys."""

    def __init__(self, cursor: duckdb.DuckDBPyConnection) -> None:
        self._cursor = cursor

    def __getattr__(self, name: str) -> Any:
        return getattr(self._cursor, name)

    @property
    def description(self) -> list[tuple[Any, ...]] | None:
        columns = self._cursor.description
        return [(name, str(kind), *rest) for name, kind, *rest in columns] if columns else None


class _Connection:
    """Holds nothing itself, so it outlives the store's reopening for a write."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def cursor(self) -> _Cursor:
        return _Cursor(self._store.cursor())

    def close(self) -> None:
        """The store owns the file, and a reader has nothing to commit or roll back."""

    commit = rollback = close


class _Compiler(SQLCompiler):
    def limit_clause(self, select: Any, **kw: Any) -> str:
        clauses = {"LIMIT": select._limit_clause, "OFFSET": select._offset_clause}
        return "".join(
            f" {word} {self.process(clause, **kw)}"
            for word, clause in clauses.items()
            if clause is not None
        )

    def visit_regexp_match_op_binary(self, binary: Any, operator: Any, **kw: Any) -> str:
        flags = filter(None, [binary.modifiers["flags"]])
        return self.process(sa.func.regexp_matches(binary.left, binary.right, *flags), **kw)

    def visit_not_regexp_match_op_binary(self, binary: Any, operator: Any, **kw: Any) -> str:
        return f"NOT {self.visit_regexp_match_op_binary(binary, operator, **kw)}"


class _TypeCompiler(GenericTypeCompiler):
    """DuckDB's FLOAT has 7 digits and its bare NUMERIC 3 decimals: too few for a rate."""

    def visit_FLOAT(self, type_: Any, **kw: Any) -> str:
        return "DOUBLE"

    def visit_NUMERIC(self, type_: Any, **kw: Any) -> str:
        return "DOUBLE" if type_.precision is None else super().visit_NUMERIC(type_, **kw)


class Dialect(DefaultDialect):
    """What reading from DuckDB takes: queries and reflection."""

    name = "duckdb"
    driver = "corpdb"
    statement_compiler = _Compiler
    type_compiler_cls = _TypeCompiler
    supports_statement_cache = True
    supports_native_boolean = True
    supports_native_decimal = True
    div_is_floordiv = False

    @classmethod
    def import_dbapi(cls) -> Any:
        return duckdb

    def initialize(self, connection: sa.Connection) -> None:
        self.default_schema_name = "main"
        self.identifier_preparer.reserved_words = set(
            _first(
                connection,
                "keyword_name from duckdb_keywords() where keyword_category != $1",
                "unreserved",
            )
        )

    def get_schema_names(self, connection: sa.Connection, **kw: Any) -> list[str]:
        return _first(
            connection, "schema_name from duckdb_schemas() where database_name = current_database()"
        )

    def get_table_names(
        self, connection: sa.Connection, schema: str | None = None, **kw: Any
    ) -> list[str]:
        return _first(
            connection, f"table_name from duckdb_tables() {_IN_SCHEMA} order by 1", schema
        )

    def get_view_names(
        self, connection: sa.Connection, schema: str | None = None, **kw: Any
    ) -> list[str]:
        return _first(connection, f"view_name from duckdb_views() {_IN_SCHEMA} order by 1", schema)

    def get_view_definition(
        self, connection: sa.Connection, view_name: str, schema: str | None = None, **kw: Any
    ) -> str:
        found = _first(
            connection,
            f"sql from duckdb_views() {_IN_SCHEMA} and view_name = $2",
            schema,
            view_name,
        )
        if not found:
            raise sa.exc.NoSuchTableError(view_name)
        return found[0]

    def has_table(
        self, connection: sa.Connection, table_name: str, schema: str | None = None, **kw: Any
    ) -> bool:
        return bool(_columns(connection, table_name, schema))

    def get_columns(
        self, connection: sa.Connection, table_name: str, schema: str | None = None, **kw: Any
    ) -> list[Any]:
        columns = _columns(connection, table_name, schema)
        if not columns:
            raise sa.exc.NoSuchTableError(table_name)
        return [
            {"name": name, "type": _type(kind), "nullable": nullable, "default": None}
            for name, kind, nullable in columns
        ]

    def get_pk_constraint(self, *args: Any, **kw: Any) -> Any:
        return {"name": None, "constrained_columns": []}

    def get_foreign_keys(self, *args: Any, **kw: Any) -> list[Any]:
        """A corpus declares no keys or indexes."""
        return []

    get_indexes = get_unique_constraints = get_check_constraints = get_foreign_keys


def _first(connection: sa.Connection, query: str, *values: str | None) -> list[str]:
    return list(connection.exec_driver_sql(f"select {query}", values).scalars())


def _columns(connection: sa.Connection, table: str, schema: str | None) -> Sequence[Any]:
    return connection.exec_driver_sql(
        f"select column_name, data_type, is_nullable from duckdb_columns() {_IN_SCHEMA} "
        "and lower(table_name) = lower($2) order by column_index",
        (schema, table),
    ).all()


def _type(name: str) -> sa.types.TypeEngine[Any]:
    kinds = (kind for pattern, kind in TYPES.items() if re.fullmatch(pattern, name))
    return next(kinds, sa.types.NullType)()


registry.register("corpdb", __name__, "Dialect")


def make_engine(db: Database) -> sa.Engine:
    """An engine that reads the corpus. It sees later imports, and cannot write."""
    store = db.store
    # Numbered parameters let DuckDB see that an expression in GROUP BY is the one in SELECT.
    return sa.create_engine(
        "corpdb://",
        creator=lambda: _Connection(store),
        poolclass=sa.NullPool,
        paramstyle="numeric_dollar",
    )
