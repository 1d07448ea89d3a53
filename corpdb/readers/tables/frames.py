"""Sources that have types: data frames, Parquet, JSON and rows of Python values."""

import json
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from corpdb.errors import DataError, UsageError
from corpdb.readers.tables.table import BATCH_BYTES, BATCH_CELLS, Table, header_names, tidy


def cell_text(value: object) -> str | None:
    """One value as a text file would have it."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    if isinstance(value, bytes | memoryview):
        return bytes(value).decode()
    return str(value).removesuffix(".0")


def column_of(values: Sequence[Any]) -> pl.Series:
    """Python values as a column of their one type, or of strings if they have several."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds and kinds <= {int, float, Decimal}:
        if kinds == {int}:
            column = pl.Series(values, dtype=pl.Int64, strict=False)
            if column.null_count() == values.count(None):
                return column
        else:
            column = pl.Series([None if v is None else float(v) for v in values]).fill_nan(None)
            whole = ((column == column.round()) & (column.abs() < 2**53)).all()
            return column.cast(pl.Int64) if whole else column
    elif kinds in ({date}, {datetime}, {bool}):
        return _simple(pl.Series(values))
    elif not kinds:
        return pl.Series(values, dtype=pl.Null)
    return tidy(pl.Series(values if kinds == {str} else map(cell_text, values), dtype=pl.String))


def _simple(column: pl.Series) -> pl.Series:
    """A column in the few types that the rest of corpdb meets."""
    kind = column.dtype
    if isinstance(kind, pl.BaseExtension):
        return _simple(column.ext.storage())
    if kind in (pl.String, pl.Categorical, pl.Enum):
        return tidy(column.cast(pl.String))
    if kind.is_decimal() or kind.is_float():
        return column.cast(pl.Float64).fill_nan(None)
    if isinstance(kind, pl.Datetime) and kind.time_zone:
        return column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    return column


def _from_pandas(frame: Any, name: str) -> pl.DataFrame:
    """A pandas frame, whose index is a column if it has a name or is not made of numbers."""
    index = frame.index
    labels, parts = list(frame.columns), [column for _, column in frame.items()]
    if any(index.names) or index.dtype.kind not in "iu":
        levels = [i for i, label in enumerate(index.names) if label not in labels]
        labels = [*(index.names[i] for i in levels), *labels]
        parts = [*(index.get_level_values(i).to_series() for i in levels), *parts]
    columns = {}
    for label, part in zip(header_names(labels, name), parts, strict=True):
        part = part.sparse.to_dense() if hasattr(part, "sparse") else part
        if part.dtype.name.startswith(("period", "interval", "category")):
            part = part.astype(str).where(part.notna())
        try:
            columns[label] = pl.Series(pl.from_pandas(part))
        except (TypeError, ValueError, OverflowError, NotImplementedError):
            columns[label] = column_of(part.astype(object).where(part.notna(), None).tolist())
    return pl.DataFrame(columns)


def _batches(frame: pl.DataFrame, name: str, first: int = 1) -> Iterator[Table]:
    names = header_names(frame.columns, name)
    by_bytes = int(len(frame) * 4 * BATCH_BYTES / (frame.estimated_size() + 1))
    # Work on a batch is per column, so a wide frame is not cut into slivers.
    step = max(1 if frame.width < 100 else 10_000, min(BATCH_CELLS, by_bytes))
    for start in range(0, len(frame) or 1, step):
        part = frame.slice(start, step)
        part = pl.DataFrame(dict(zip(names, map(_simple, part), strict=True)))
        yield Table(part, name, np.arange(len(part)) + first + start, unit="row", has_types=True)


def read_frame(source: Any) -> Iterator[Table]:
    """A pandas, Polars or Arrow table, a result, a dictionary of columns or a list of rows."""
    name = "the data frame"
    try:
        if hasattr(source, "iloc") and hasattr(source, "columns"):
            frame = _from_pandas(source, name)
        elif isinstance(source, pl.LazyFrame):
            frame = source.collect()
        elif hasattr(source, "to_polars"):
            frame = source.to_polars()
        elif hasattr(source, "__arrow_c_stream__") or isinstance(source, Mapping | list):
            frame = pl.DataFrame(source, strict=False, infer_schema_length=None)
        else:
            raise UsageError(
                f"A table is a path, a database URL or a data frame, not {type(source).__name__}."
            )
    except (pl.exceptions.PolarsError, TypeError, ValueError) as error:
        raise DataError(f"It cannot be read as a table: {error}", name) from None
    return _batches(frame, name)


def read_arrow(path: Path, name: str, parquet: bool) -> Iterator[Table]:
    """A Parquet or Arrow file."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with path.open("rb") as file:
            if not parquet:
                yield from _batches(pl.read_ipc(file), name)
                return
            reader, first = pq.ParquetFile(file, pre_buffer=False), 1
            about = reader.metadata
            size = sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups))
            rows = max(64, min(BATCH_CELLS // 8, about.num_rows * BATCH_BYTES // (size + 1)))
            for batch in reader.iter_batches(rows) if about.num_rows else [reader.read()]:
                yield from _batches(pl.DataFrame(batch), name, first)
                first += len(batch)
    except (pa.ArrowException, pl.exceptions.PolarsError) as error:
        raise DataError(f"The file is damaged or incomplete: {error}", name) from None


def _flat(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """A record in which `{"meta": {"year": 1}}` is `{"meta_year": 1}`."""
    if not prefix and dict not in map(type, record.values()):
        return record
    flat: dict[str, Any] = {}
    for key, value in record.items():
        flat |= (
            _flat(value, f"{prefix}{key}_") if isinstance(value, dict) else {prefix + key: value}
        )
    return flat


def _records(records: list[Any], lines: list[int], name: str, unit: str) -> Table:
    for record, line in zip(records, lines, strict=True):
        if not isinstance(record, dict):
            raise DataError('A row must be an object: {"id": ...}.', f"{name}, {unit} {line}")
    records = [_flat(record) for record in records]
    keys = list(dict.fromkeys(key for record in records for key in record))
    try:
        columns = [column_of([record.get(key) for record in records]) for key in keys]
    except UnicodeError:
        raise DataError("A string has half of a surrogate pair, like \\ud83d.", name) from None
    frame = pl.DataFrame(dict(zip(header_names(keys, name), columns, strict=True)))
    return Table(frame, name, np.array(lines[: len(frame)], np.int64), unit=unit)


def _parsed(text: str, name: str, line: int) -> Any:
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        message = f"This is not JSON: {error.msg}, at character {error.colno}."
        raise DataError(message, name, line + error.lineno - 1) from None
    except (RecursionError, ValueError):
        raise DataError(
            "This JSON is nested too deeply or has a huge number.", name, line
        ) from None


def read_json(blocks: Iterator[str], name: str) -> Iterator[Table]:
    """JSON Lines, or one JSON list of objects."""
    first, found = 1, False
    for block in blocks:
        if not found and block.lstrip().startswith("["):
            records = _parsed("".join([block, *blocks]), name, first)
            yield _records(records, list(range(1, len(records) + 1)), name, "row")
            return
        lines = {i: line for i, line in enumerate(block.split("\n"), first) if line.strip()}
        first += block.count("\n")
        if lines:
            found = True
            records = [_parsed(line, name, i) for i, line in lines.items()]
            yield _records(records, list(lines), name, "line")
    if not found:
        raise DataError("The file is empty.", name)
