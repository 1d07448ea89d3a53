"""Results as R data frames, and back again for printing, plotting and saving.

The attribute `origin` keeps what R's types lose: the exact `info`, each column's type, and a
checksum that tells whether the data frame has been changed since.
"""

import json
import zlib
from collections.abc import Mapping
from io import BytesIO
from typing import Any

import polars as pl

from corpdb.rbridge import serial
from corpdb.rbridge.incoming import fields, whole_numbers
from corpdb.result import Result


def _columns(table: pl.DataFrame) -> dict[str, serial.Written]:
    return {each.name: serial.column(each) for each in table}


def _checksum(columns: Mapping[str, bytes]) -> int:
    total = zlib.crc32(serial.write(list(columns)))
    for written in columns.values():
        total = zlib.crc32(written, total)
    return total


def _types(table: pl.DataFrame) -> bytes:
    return table.clear().write_ipc_stream(None).getvalue()


def written(result: Result) -> serial.Written:
    """A result as a data frame with attributes."""
    columns = _columns(result.table)
    origin = {
        "info": json.dumps(result.info, default=str).encode(),
        "checksum": _checksum(columns),
        "rows": len(result),
        "types": _types(result.table),
        "details": {name: _types(table) for name, table in result.details.items()},
    }
    attributes = {
        "class": ["cdb_result", "data.frame"],
        "info": result.info,
        "notes": result.notes,
        "details": result.details,
        "origin": origin,
    }
    return serial.data_frame(columns, len(result), attributes)


def _as_before(values: pl.Series, kind: pl.DataType | None) -> pl.Series:
    """A column in its first type, unless its values no longer fit that."""
    if kind is not None and (values.dtype != pl.String or not kind.is_float()):
        try:
            cast = (
                values.cast(kind) if values.count() else pl.Series([None] * len(values), dtype=kind)
            )
            if not values.count() or cast.cast(values.dtype).equals(values):
                return cast
        except pl.exceptions.PolarsError:
            pass
    return whole_numbers(values)


def _typed(table: pl.DataFrame, types: bytes | None) -> pl.DataFrame:
    schema = pl.read_ipc_stream(BytesIO(types)).schema if types else pl.Schema()
    return pl.DataFrame({each.name: _as_before(each, schema.get(each.name)) for each in table})


def restored(parts: Any) -> Result:
    """The result behind a data frame. One that was changed has `modified` in its `info`."""
    given = fields(parts)
    origin = fields(given["origin"])
    table = _typed(given["table"], origin.get("types"))
    info = json.loads(origin.get("info", "{}"))
    if not origin or _checksum(_columns(given["table"])) != origin["checksum"].item():
        info.pop("rows", None)
        return Result(table, info=info | {"modified": True})
    types = fields(origin["details"])
    details = {n: _typed(frame, types.get(n)) for n, frame in fields(given["details"]).items()}
    return Result(table, given["notes"].to_list(), info, details)
