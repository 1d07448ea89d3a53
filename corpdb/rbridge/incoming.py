"""R values as Python's. `pack` in r/R/pack.R makes each a list of a tag and bare vectors."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from corpdb.arrays import Floats, Ints, offsets
from corpdb.errors import DataError, UsageError
from corpdb.rbridge.serial import EXACT, NA_INTEGER, loads

ID, TEXT, FEATURE, COUNT = "doc_id", "text", "feature", "count"


@dataclass(frozen=True)
class Handle:
    """What `cdb_open` returns."""

    path: str
    memory: str | None
    threads: int | None


@dataclass(frozen=True)
class Named:
    """A vector or list with names, which may repeat."""

    names: pl.Series
    values: pl.Series | list[Any]


@dataclass(frozen=True)
class Documents:
    """Texts, tokens or a matrix of counts as a table, with the options that import it."""

    table: pl.DataFrame
    command: str
    options: dict[str, str] = field(default_factory=dict)


def whole_numbers(values: pl.Series) -> pl.Series:
    """Doubles as integers if all are whole: R users write 1990 and get a double."""
    if values.dtype != pl.Float64:
        return values
    numbers = values.drop_nulls().to_numpy()
    whole = ((numbers == numbers.round()) & (abs(numbers) <= EXACT)).all()
    return values.cast(pl.Int64) if whole else values


def _with_nulls(values: Any, missing: Any) -> pl.Series:
    series = pl.Series(values)
    return series.scatter(np.flatnonzero(missing), None) if missing.any() else series


def _integers(values: Ints) -> pl.Series:
    return _with_nulls(values.astype(np.int64), values == NA_INTEGER)


def _doubles(values: Floats) -> pl.Series:
    return _with_nulls(values, np.isnan(values))


def _strings(joined: bytes, missing: Ints) -> pl.Series:
    try:
        text = joined.decode()
    except UnicodeDecodeError as error:
        place = joined.count(b"\0", 0, error.start) + 1
        raise DataError(
            f"String {place:,} of a vector or column is not valid UTF-8. Name the encoding when you "
            'read it into R, or convert it, as with iconv(x, "latin1", "UTF-8").'
        ) from None
    parts = text.split("\0") if len(text) < 10_000 else pl.Series([text]).str.split("\0")[0]
    return _with_nulls(pl.Series(parts[:-1], dtype=pl.String), missing)


def _lists(lengths: Ints, values: pl.Series) -> pl.Series:
    import pyarrow as pa

    bounds = offsets(lengths).astype(np.int64)
    flat = values.rechunk().to_arrow(compat_level=pl.CompatLevel.newest())
    return pl.Series(pa.LargeListArray.from_arrays(bounds, flat))


def _frame(names: pl.Series, columns: list[pl.Series]) -> pl.DataFrame:
    labels = names.fill_null("NA").to_list()
    for name, times in Counter(labels).items():
        if times > 1:
            raise DataError(f"It has {times} columns named {name!r}.", "the data frame")
    return pl.DataFrame(dict(zip(labels, columns, strict=True)))


def _beside(own: pl.DataFrame, variables: pl.DataFrame, rows: Any = slice(None)) -> pl.DataFrame:
    """A table with each row's document variables. One whose name is taken gets `_label`."""
    named = (c.alias(c.name + "_label" * (c.name.lower() in own.columns)) for c in variables)
    return own.hstack([whole_numbers(each)[rows] for each in named])


def texts(ids: pl.Series, content: pl.Series, variables: pl.DataFrame) -> Documents:
    """A string, or a list of tokens, for each document."""
    table = _beside(pl.DataFrame({ID: ids, TEXT: content}), variables)
    return Documents(table, "import", {"text_id": ID, "text_column": TEXT})


def _matrix(
    ids: pl.Series,
    features: pl.Series,
    rows: Ints,
    starts: Ints,
    counts: Floats,
    variables: pl.DataFrame,
) -> Documents:
    """A sparse matrix by columns. A document or feature with no cell gets a zero, to be kept."""
    if not len(ids) or not len(features):
        raise DataError("The matrix needs documents as row names and features as column names.")
    for name in ids.filter(ids.is_duplicated()).head(1):
        raise DataError(f"The matrix has several rows named {name!r}.")
    columns = np.repeat(np.arange(len(features)), np.diff(starts))
    # The first column is filled in, so that the documents are met in their own order.
    first = np.zeros(len(ids))
    first[rows[: starts[1]]] = counts[: starts[1]]
    unused = np.flatnonzero(np.diff(starts)[1:] == 0) + 1
    rows = np.concatenate([np.arange(len(ids)), rows[starts[1] :], np.zeros_like(unused)])
    columns = np.concatenate([np.zeros(len(ids), np.int64), columns[starts[1] :], unused])
    counts = np.concatenate([first, counts[starts[1] :], np.zeros(len(unused))])
    cells = {
        ID: ids[rows],
        FEATURE: features.replace("", "(padding)")[columns],
        COUNT: whole_numbers(_doubles(counts)),
    }
    options = {"layout": "long", "text": ID, "feature_column": FEATURE, "count_column": COUNT}
    table = _beside(pl.DataFrame(cells), variables, rows)
    return Documents(table, "import-counts", options | {"size": "row-sums"})


def _handle(path: pl.Series, memory: Any, threads: Any) -> Handle:
    memory, threads = plain(memory), plain(threads)
    if not isinstance(threads, int | None):
        raise UsageError(f"threads must be a whole number, not {threads!r}.")
    return Handle(path.item(), None if memory is None else str(memory), threads)


BUILDERS: dict[bytes, Callable[..., Any]] = {
    b"raw": bytes,
    b"logical": lambda values: _integers(values).cast(pl.Boolean),
    b"integer": _integers,
    b"integer64": lambda bits: _with_nulls(bits.view("i8"), bits.view("i8") == -(2**63)),
    b"double": _doubles,
    b"character": _strings,
    b"factor": lambda codes, levels: levels.gather(_integers(codes) - 1),
    b"date": lambda days: _doubles(days).floor().cast(pl.Int32, strict=False).cast(pl.Date),
    b"time": lambda seconds: (
        (_doubles(seconds) * 1e6).round().cast(pl.Int64, strict=False).cast(pl.Datetime("us"))
    ),
    b"lists": _lists,
    b"list": lambda *items: list(items),
    b"named": Named,
    b"frame": _frame,
    b"texts": texts,
    b"matrix": _matrix,
    b"corpus": _handle,
}


def _built(packed: Any) -> Any:
    if not isinstance(packed, list):
        return packed
    tag, *parts = packed
    return BUILDERS[tag](*map(_built, parts))


def unpack(data: bytes) -> Any:
    """The value that R packed and serialised. Every vector is a series."""
    return _built(loads(data))


def fields(value: Named | list[Any] | None) -> dict[str, Any]:
    """A named list as a dictionary."""
    return dict(zip(value.names, value.values, strict=True)) if isinstance(value, Named) else {}


def plain(value: Any) -> Any:
    """A value as Python's users would pass it: a vector of one is a scalar, and names go."""
    match value:
        case Named():
            return plain(value.values)
        case Documents():
            return value.table
        case pl.DataFrame():
            return pl.DataFrame({each.name: whole_numbers(each) for each in value})
        case pl.Series():
            items = whole_numbers(value).to_list()
            return items[0] if len(items) == 1 else items
        case list():
            return list(map(plain, value))
    return value
