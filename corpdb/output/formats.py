"""A data frame as CSV, TSV, JSON, Parquet, xlsx, Markdown or LaTeX."""

import datetime
import io
import json
import math
import re
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import BinaryIO, Literal, get_args

import polars as pl

from corpdb.errors import UsageError, listing, unknown
from corpdb.output.numbers import cells
from corpdb.output.text import printable

Format = Literal["table", "csv", "tsv", "json", "parquet", "xlsx", "markdown", "latex"]
BINARY = ("parquet", "xlsx")
SUFFIXES = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".json": "json",
    ".parquet": "parquet",
    ".xlsx": "xlsx",
    ".md": "markdown",
    ".tex": "latex",
    ".txt": "table",
    "": "table",
}
SHEET_ROWS, SHEET_COLUMNS, CELL_CHARACTERS = 1_048_575, 16_384, 32_767
BATCH_ROWS = 20_000

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_LATEX = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {char: f"{{{char}}}" for char in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\textquotedbl{}",
    }
)


def format_for(path: Path, format: str | None) -> str:
    """The format that was asked for, or else the one that a file's suffix implies."""
    if format is not None and format not in get_args(Format):
        raise UsageError(unknown("format", format, get_args(Format)))
    found = format or SUFFIXES.get(path.suffix.lower())
    if found is None:
        raise UsageError(
            f"The suffix of {path.name} names no format. Give --format, or use one of: "
            f"{listing(filter(None, SUFFIXES))}."
        )
    return found


def _simple(column: pl.Series, nested: bool = False) -> pl.Series:
    """A column as numbers, truth values, dates or text; with `nested`, lists stay lists."""
    kind = column.dtype
    if isinstance(kind, pl.Decimal):
        whole = column.cast(pl.Int64, strict=False)
        fits = kind.scale == 0 and whole.null_count() == column.null_count()
        return whole if fits else column.cast(pl.Float64)
    if kind in (pl.Categorical, pl.Enum, pl.Null):
        return column.cast(pl.String)
    if kind in (pl.Binary, pl.Duration, pl.Object):
        return pl.Series(column.name, [v if v is None else str(v) for v in column], pl.String)
    if kind.is_nested() and not nested:
        listed = [
            value if value is None else json.dumps(value, ensure_ascii=False, default=str)
            for value in column.to_list()
        ]
        return pl.Series(column.name, listed, pl.String)
    return column


def flat(frame: pl.DataFrame, nested: bool = False) -> pl.DataFrame:
    """A frame with only the types that a text file or a sheet can hold."""
    return frame.with_columns(_simple(column, nested) for column in frame)


def _delimited(frame: pl.DataFrame, file: BinaryIO, separator: str, guard: bool) -> None:
    """With `guard`, an apostrophe keeps a spreadsheet from running text as a formula."""
    header = pl.DataFrame([frame.columns], orient="row")
    for part in (header, *frame.iter_slices(BATCH_ROWS)):
        part, buffer = flat(part), io.BytesIO()
        if guard:
            part = part.with_columns(_guarded(column) for column in part.select(pl.col(pl.String)))
        part.write_csv(buffer, separator=separator, include_header=False)
        file.write(buffer.getbuffer())


def _guarded(column: pl.Series) -> pl.Series:
    places = column.str.contains(_FORMULA).arg_true()
    return column.clone().scatter(places, "'" + column.gather(places)) if len(places) else column


def json_rows(frame: pl.DataFrame) -> bytes:
    """Each row as a JSON object, with a comma and a line end before it."""
    buffer = io.BytesIO()
    flat(frame, nested=True).write_ndjson(buffer)
    return b",\n" + buffer.getvalue()[:-1].replace(b"\n", b",\n") if len(frame) else b""


def write_json(parts: Iterable[bytes], file: BinaryIO) -> None:
    """Write the `json_rows` of a table's parts as one list."""
    file.write(b"[")
    for number, rows in enumerate(filter(None, parts)):
        file.write(rows if number else rows[1:])
    file.write(b"\n]\n")


def _parquet(frame: pl.DataFrame, file: BinaryIO) -> None:
    # Through memory, so that a full disk or a closed pipe is an ordinary OSError.
    buffer = io.BytesIO()
    frame.write_parquet(buffer)
    file.write(buffer.getbuffer())


def _xlsx(frame: pl.DataFrame, file: BinaryIO) -> None:
    from xlsxwriter import Workbook

    if frame.height > SHEET_ROWS or frame.width > SHEET_COLUMNS:
        raise UsageError(
            f"A sheet holds {SHEET_ROWS:,} rows and {SHEET_COLUMNS:,} columns, and this table "
            f"has {frame.height:,} and {frame.width:,}. Write CSV or Parquet."
        )
    buffer = io.BytesIO()
    with Workbook(buffer, {"constant_memory": True, "default_date_format": "yyyy-mm-dd"}) as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        sheet.freeze_panes(1, 0)
        for place, name in enumerate(frame.columns):
            sheet.set_column(place, place, max(12, len(name) + 2))
            sheet.write_string(0, place, name, bold)
        for number, row in enumerate(flat(frame).iter_rows(), 1):
            for place, value in enumerate(row):
                if isinstance(value, bool):
                    sheet.write_boolean(number, place, value)
                elif isinstance(value, int | float) and math.isfinite(value):
                    sheet.write_number(number, place, value)
                elif type(value) is datetime.date and value.year > 1900:
                    sheet.write_datetime(number, place, value)
                elif value is not None and sheet.write_string(number, place, str(value)):
                    raise UsageError(
                        f"A cell holds {CELL_CHARACTERS:,} characters, and row {number:,} of "
                        f"{frame.columns[place]!r} has more. Write CSV or Parquet."
                    )
    file.write(buffer.getbuffer())


def _typeset(
    frame: pl.DataFrame, escape: Callable[[str], str]
) -> tuple[list[list[str]], list[bool]]:
    """The header and the rounded rows as literal text, and which columns are numbers."""
    frame = flat(frame)
    literal = cache(lambda cell: escape(printable(" ".join(cell.splitlines()))))
    columns = [list(map(literal, (c.name, *cells(c)))) for c in frame]
    return [list(row) for row in zip(*columns, strict=True)], [c.dtype.is_numeric() for c in frame]


def _markdown(frame: pl.DataFrame, file: BinaryIO) -> None:
    # An underscore between letters is literal already, so names such as conf_low stay readable.
    special = re.compile(r"[\\`*\[\]<>|&$~^@]|(?<![^\W_])_|_(?![^\W_])")
    rows, numeric = _typeset(frame, lambda text: special.sub(r"\\\g<0>", text))
    rows.insert(1, ["---:" if number else ":---" for number in numeric])
    file.write("".join(f"| {' | '.join(row)} |\n" for row in rows).encode())


def _latex(frame: pl.DataFrame, file: BinaryIO) -> None:
    ligature = re.compile(r"([-',])(?=\1)")
    rows, numeric = _typeset(frame, lambda text: ligature.sub(r"\1{}", text.translate(_LATEX)))
    lines = [f"{' & '.join(row)} \\\\" for row in rows]
    start = f"\\begin{{tabular}}{{{''.join('r' if number else 'l' for number in numeric)}}}"
    parts = [start, r"\hline", *lines[:1], r"\hline", *lines[1:], r"\hline", r"\end{tabular}", ""]
    file.write("\n".join(parts).encode())


_WRITERS: dict[str, Callable[[pl.DataFrame, BinaryIO], None]] = {
    "csv": lambda frame, file: _delimited(frame, file, ",", guard=True),
    "tsv": lambda frame, file: _delimited(frame, file, "\t", guard=False),
    "json": lambda frame, file: write_json(map(json_rows, frame.iter_slices(BATCH_ROWS)), file),
    "parquet": _parquet,
    "xlsx": _xlsx,
    "markdown": _markdown,
    "latex": _latex,
}


def write_frame(frame: pl.DataFrame, file: BinaryIO, format: str) -> None:
    """Write every row and column in any format but `table`."""
    _WRITERS[format](frame, file)
