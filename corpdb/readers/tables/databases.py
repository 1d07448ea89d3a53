"""Rows from any database that SQLAlchemy reaches. No message here may show a password."""

import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

import numpy as np
import polars as pl
import sqlalchemy as sa

from corpdb.errors import DataError, UsageError, listing
from corpdb.readers.tables.frames import column_of
from corpdb.readers.tables.table import BATCH_BYTES, BATCH_CELLS, Table, header_names

FIRST_BATCH = 200
PACKAGES = {"psycopg": "'psycopg[binary]'", "psycopg2": "psycopg2-binary", "MySQLdb": "mysqlclient"}


def _parsed(source: str) -> sa.URL:
    try:
        url = sa.make_url(re.sub("^postgres://", "postgresql://", source))
    except (sa.exc.ArgumentError, ValueError):
        url = None
    # With a bare @ in it, the end of a password would be taken for the host and shown.
    if url is None or (url.host and "@" in source.partition("@")[2]) or "@" in (url.host or ""):
        raise UsageError(
            "The URL cannot be read. Write it as dialect://user:password@host/database, with "
            "%40 for an @ in the password."
        )
    if url.get_backend_name() in ("http", "https", "ftp", "s3", "file"):
        raise UsageError("A URL must name a database. For a file, download it and give its path.")
    return url


def _reason(error: BaseException, url: sa.URL) -> str:
    """What a driver said, without the URL's password and options."""
    reason = str(getattr(error, "orig", None) or error).strip().split("\n")[0]
    options = [value for values in url.normalized_query.values() for value in values]
    for secret in sorted(filter(None, [url.password, *options]), key=len, reverse=True):
        for form in (secret, quote(secret, safe=""), repr(secret)[1:-1]):
            reason = reason.replace(form, "***")
    return reason


def _statement(connection: sa.Connection, query: str | None, name: str) -> sa.Executable:
    if query is None:
        inspector = sa.inspect(connection)
        tables = [*inspector.get_table_names(), *inspector.get_view_names()]
        if len(tables) != 1:
            raise UsageError(
                f"Say what to read from {name} with --query: a select statement, or one of its "
                f"tables ({listing(tables) or 'it has none'})."
            )
        query = tables[0]
    if re.fullmatch(r"[\w.]+", query):
        schema, _, table = query.rpartition(".")
        return sa.select(sa.text("*")).select_from(sa.table(table, schema=schema or None))
    return sa.text(query.strip().removesuffix(";").replace(":", r"\:"))


def _batches(url: sa.URL, query: str | None, name: str) -> Iterator[Table]:
    with sa.create_engine(url, poolclass=sa.NullPool).connect() as connection:
        if url.get_backend_name() == "sqlite":
            connection.exec_driver_sql("pragma query_only = true")
        statement = _statement(connection, query, name)
        options = {"stream_results": True, "max_row_buffer": 10_000}
        with connection.execute(statement, execution_options=options) as result:
            names = header_names(result.keys(), name)
            first, size = 1, FIRST_BATCH
            while (rows := result.fetchmany(size)) or first == 1:
                cells = zip(*rows, strict=True) if rows else [()] * len(names)
                frame = pl.DataFrame(dict(zip(names, map(column_of, cells), strict=True)))
                yield Table(frame, name, np.arange(len(rows)) + first, unit="row")
                first += len(rows) or 1
                fitting = int(len(rows) * BATCH_BYTES / (frame.estimated_size() + 1))
                size = max(1, min(fitting, BATCH_CELLS // 4 // len(names)))


def read_url(source: str, query: str | None) -> Iterator[Table]:
    """The rows of a query, a batch at a time. Nothing is committed."""
    url = _parsed(source)
    kind = url.get_backend_name()
    name = f"{url.drivername}://{url.host or ''}/{(url.database or '').partition(';')[0]}"
    if kind == "sqlite" and "uri" not in url.query and not Path(url.database or "").is_file():
        raise DataError("There is no such database file.", name)
    failure: Exception
    try:
        yield from _batches(url, query, name)
        return
    except (UsageError, DataError):
        raise
    except sa.exc.NoSuchModuleError:
        failure = UsageError(f"SQLAlchemy has no dialect {url.drivername!r}. Install its package.")
    except ImportError as error:
        package = PACKAGES.get(error.name or "", error.name)
        failure = UsageError(f"The driver for {name} is missing: pip install {package}")
    except Exception as error:  # Drivers raise classes of their own, which may quote the URL.
        failure = DataError(f"The database says: {_reason(error, url)}", name)
    # Raised out here, so that the driver's error is not attached to it.
    raise failure
