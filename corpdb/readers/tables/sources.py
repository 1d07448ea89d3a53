"""From a path, a URL or a data frame to the reader for it."""

import gzip
import os
import re
import zlib
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path

from corpdb.errors import DataError, UsageError
from corpdb.readers.decoding import decode_blocks
from corpdb.readers.tables.delimited import read_delimited
from corpdb.readers.tables.frames import read_arrow, read_frame, read_json
from corpdb.readers.tables.table import Table, concatenated
from corpdb.readers.tables.totals import without_totals
from corpdb.readers.tables.workbooks import read_workbook

BLOCK_BYTES = 1_000_000
"""Larger strings leave holes in the heap, which add up to most of the file's size."""
JSON_BLOCKS = 8
MAX_EXPANSION = 500
"""How many times its own size a gzipped table may unpack to, beyond the first 100 MB."""


def is_url(source: object) -> bool:
    """Whether a source is written as a URL."""
    return isinstance(source, str) and re.match(r"[\w+]{2,}://", source) is not None


def _unzipped(path: Path, name: str) -> Iterator[bytes]:
    room = 100_000_000 + MAX_EXPANSION * path.stat().st_size
    with gzip.open(path) as file:
        while block := file.read(BLOCK_BYTES):
            room -= len(block)
            if room < 0:
                raise DataError(f"It unpacks to over {MAX_EXPANSION} times its size.", name)
            yield block


def _read_file(path: Path, encoding: str | None) -> Iterator[Table]:
    """Read a file as what its first bytes say that it is. `book.xlsx#name` is a sheet."""
    sheet = None
    if not path.exists() and (parts := re.fullmatch(r"(?i)(.*\.(?:xls.?|ods))#(.+)", path.name)):
        path, sheet = path.with_name(parts[1]), parts[2]
    name = str(path)
    try:
        with path.open("rb") as file:
            start = file.read(BLOCK_BYTES)
            if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
                yield read_workbook(path, name, sheet)
            elif start.startswith((b"PAR1\x15", b"ARROW1\0")):
                yield from read_arrow(path, name, parquet=start.startswith(b"PAR1"))
            elif start.startswith(b"SQLite format 3"):
                raise UsageError(f"{name} is an SQLite database. Name it as sqlite:///{name}.")
            elif start[8:12] == b"DUCK":
                raise UsageError(f"{name} is a database, not a table.")
            else:
                rest = iter(partial(file.read, BLOCK_BYTES), b"")
                raw = _unzipped(path, name) if start[:2] == b"\x1f\x8b" else chain([start], rest)
                yield from _read_text(decode_blocks(raw, name, encoding), name)
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise DataError(f"The table cannot be read: {reason}.", name) from None


def _read_text(blocks: Iterator[str], name: str) -> Iterator[Table]:
    first = next(blocks, "")
    blocks = chain([first], blocks)
    suffix = Path(name.lower().removesuffix(".gz")).suffix
    if suffix in (".json", ".jsonl", ".ndjson") or re.match(r'\s*(\[\s*)?\{\s*"', first):
        return read_json(iter(lambda: "".join(islice(blocks, JSON_BLOCKS)), ""), name)
    return read_delimited(blocks, name, spaces=suffix not in (".csv", ".tsv"))


def iter_table(
    source: object, *, encoding: str | None = None, query: str | None = None
) -> Iterator[Table]:
    """A table in batches of bounded size: at least one, which may have no rows.

    From JSON and SQL, a column's type follows the values in its batch.
    """
    if is_url(source):
        from corpdb.readers.tables.databases import read_url

        return read_url(str(source).strip(), query)
    if query is not None:
        raise UsageError("--query needs a database URL, such as sqlite:///counts.db.")
    if not isinstance(source, str | os.PathLike):
        return read_frame(source)
    if re.search(r"(?i)\w\w:/.*(@|pass|pwd)", os.fspath(source)) and not Path(source).exists():
        raise UsageError("A database URL must be a string that starts with dialect://.")
    return _read_file(Path(source).expanduser(), encoding)


def read_table(source: object, *, encoding: str | None = None, query: str | None = None) -> Table:
    """A whole table, without a last row that only adds up the others."""
    return without_totals(concatenated(iter_table(source, encoding=encoding, query=query)))
