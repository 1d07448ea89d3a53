"""R's serialisation format (version 2, native byte order), which R reads and writes in C.

Python writes finished R objects. It reads only bare vectors and lists: see `incoming`.
"""

import struct
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

SYMBOL, PAIR, CHARS, LOGICAL, INTEGER, DOUBLE, STRINGS, LIST, RAW = 1, 2, 9, 10, 13, 14, 16, 19, 24
NULL = 254
HAS_CLASS, HAS_ATTRIBUTES, HAS_TAG, UTF8 = 1 << 8, 1 << 9, 1 << 10, 1 << 15
NA_INTEGER = -(2**31)
NA_DOUBLE_BITS = 0x7FF00000000007A2
EXACT = 2**53
"""Doubles hold every whole number up to this."""

_NUL, _NOT_NUL = "\0", "\ufffd"  # R's strings cannot hold the first.


def _ints(*values: int) -> bytes:
    return struct.pack(f"={len(values)}i", *values)


HEADER = b"B\n" + _ints(2, 0x040000, 0x020300)


class Written(bytes):
    """An R object in serialised form, which `write` passes through."""


def _chars(text: str) -> bytes:
    data = text.replace(_NUL, _NOT_NUL).encode(errors="replace")
    return _ints(CHARS | UTF8, len(data)) + data


def _vector(kind: int, length: int, body: Iterable[Any], attributes: Mapping[str, Any]) -> Written:
    flags = kind | HAS_ATTRIBUTES * bool(attributes) | HAS_CLASS * ("class" in attributes)
    parts = [_ints(flags, length), *body]
    for name, value in attributes.items():
        parts += [_ints(PAIR | HAS_TAG, SYMBOL), _chars(name), write(value)]
    return Written(b"".join([*parts, _ints(NULL) if attributes else b""]))


def integers(values: NDArray[Any], attributes: Mapping[str, Any]) -> Written:
    """An integer vector."""
    return _vector(INTEGER, values.size, [values.astype(np.int32).tobytes()], attributes)


def _doubles(values: pl.Series, attributes: Mapping[str, Any]) -> Written:
    numbers = values.cast(pl.Float64).to_numpy()
    bits = np.where(np.isnan(numbers), np.uint64(NA_DOUBLE_BITS), numbers.view(np.uint64))
    return _vector(DOUBLE, len(values), [bits.data], attributes)


def _strings(values: pl.Series) -> Written:
    """Each string follows its flags and its length, which is -1 for a missing one."""
    if len(values) < 200:
        cells = (_ints(CHARS, -1) if cell is None else _chars(cell) for cell in values.to_list())
        return _vector(STRINGS, len(values), cells, {})
    text = values.str.join("").cast(pl.Binary).item()
    if _NUL.encode() in text:
        return _strings(values.str.replace_all(_NUL, _NOT_NUL, literal=True))
    heads = np.full((len(values), 2), CHARS | UTF8, np.int32)
    heads[:, 1] = values.str.len_bytes().cast(pl.Int32).fill_null(-1).to_numpy()
    runs = np.maximum(heads, 0)
    runs[:, 0] = 8
    is_text = np.repeat(np.tile([False, True], len(values)), runs.ravel())
    body = np.empty(len(is_text), np.uint8)
    body[is_text] = np.frombuffer(text, np.uint8)
    body[~is_text] = heads.ravel().view(np.uint8)
    return _vector(STRINGS, len(values), [body.data], {})


def _too_long(values: pl.Series) -> bool:
    ends: Any = (values.min() or 0, values.max() or 0)
    return bool(max(map(abs, ends)) > EXACT)


def column(values: pl.Series) -> Written:
    """A column. Whole numbers become doubles, as R's integers overflow at 2³¹; past 2⁵³, text."""
    kind = values.dtype
    if kind.is_numeric() and not (kind.is_integer() and _too_long(values)):
        return _doubles(values, {})
    if kind in (pl.Boolean, pl.Null):
        truths = values.cast(pl.Int32).fill_null(NA_INTEGER).to_numpy()
        return _vector(LOGICAL, len(values), [truths.tobytes()], {})
    if kind == pl.Date:
        return _doubles(values.to_physical(), {"class": "Date"})
    if kind == pl.Datetime:
        seconds = values.dt.epoch("us") / 1e6
        return _doubles(seconds, {"class": ["POSIXct", "POSIXt"], "tzone": "UTC"})
    if kind.is_nested() or kind in (pl.Binary, pl.Duration, pl.Object):
        return _vector(LIST, len(values), map(write, values), {})
    return _strings(values.cast(pl.String))


def named_list(items: Mapping[Any, Any], attributes: Mapping[str, Any]) -> Written:
    """A list with names."""
    names = {"names": list(map(str, items)), **attributes}
    return _vector(LIST, len(items), map(write, items.values()), names)


def data_frame(columns: Mapping[str, Written], rows: int, attributes: Mapping[str, Any]) -> Written:
    """A data frame from written columns."""
    numbering = integers(np.array([NA_INTEGER, -rows] if rows else []), {})
    return named_list(columns, {"class": "data.frame", "row.names": numbering, **attributes})


def write(value: Any) -> bytes:
    """A Python value as the nearest R object."""
    match value:
        case Written():
            return value
        case None:
            return _ints(NULL)
        case str():
            return _ints(STRINGS, 1) + _chars(value)
        case bool():
            return _ints(LOGICAL, 1, value)
        case int() | float():
            return _ints(DOUBLE, 1) + struct.pack("=d", value)
        case bytes():
            return _ints(RAW, len(value)) + value
        case np.generic() | np.ndarray():
            return write(value.tolist())
        case pl.Series():
            return column(value)
        case pl.DataFrame():
            return data_frame({each.name: column(each) for each in value}, len(value), {})
        case Mapping():
            return named_list(value, {})
        case list() | tuple() if all(isinstance(item, str) for item in value):
            return _vector(STRINGS, len(value), map(_chars, value), {})
        case list() | tuple() if all(type(item) in (int, float) for item in value):
            return _doubles(pl.Series(value, dtype=pl.Float64), {})
        case list() | tuple():
            return _vector(LIST, len(value), map(write, value), {})
    return write(str(value))


def dumps(value: Any) -> bytes:
    """What R's `unserialize` turns into `value`."""
    return HEADER + write(value)


def loads(data: bytes) -> Any:
    """What R's `serialize` made of lists, raw vectors (as bytes) and numbers (as arrays)."""
    place = len(HEADER)

    def item() -> Any:
        nonlocal place
        [kind] = struct.unpack_from("=i", data, place)
        place += 4
        if kind == NULL:
            return None
        [length] = struct.unpack_from("=i", data, place)
        place += 4
        if kind == LIST:
            return [item() for _ in range(length)]
        cell = {LOGICAL: "i4", INTEGER: "i4", DOUBLE: "f8", RAW: "u1"}[kind]
        values = np.frombuffer(data, cell, length, place)
        place += values.nbytes
        return values.tobytes() if kind == RAW else values.copy()

    return item()
