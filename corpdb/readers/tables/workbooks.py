"""Spreadsheets: xlsx, xls and ods."""

import re
import zipfile
from datetime import date, datetime, time
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from corpdb.errors import DataError, UsageError, listing, unknown
from corpdb.readers.tables.frames import cell_text, column_of
from corpdb.readers.tables.header import SAMPLE_ROWS, decimal_mark, find_header, skipped_note
from corpdb.readers.tables.table import Table, header_names, plain

MAX_UNPACKED = 2_000_000_000
MAX_CELLS = 50_000_000


def _check_size(path: Path, name: str) -> None:
    """Refuse a workbook that would not fit in memory, from what it declares."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        too_big = sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED
        for part in archive.namelist():
            if "worksheets/" in part and not too_big:
                with archive.open(part) as sheet:
                    end = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d{1,9})"', sheet.read(4000))
                if end:
                    width = sum((code - 64) * 26**i for i, code in enumerate(end[1][::-1]))
                    too_big = width * int(end[2]) > MAX_CELLS
    if too_big:
        raise DataError(
            f"A workbook can unpack to {MAX_UNPACKED // 10**9} GB, and a sheet can span "
            f"{MAX_CELLS:,} cells. Save this table as CSV.",
            name,
        )


def _rows(sheet: Any) -> list[list[Any]]:
    """A sheet's values from its first row. A cell merged downwards fills each of its rows."""
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or []:
        for row in rows[top + 1 : bottom + 1]:
            # A merged count is one count, and is not repeated.
            if left < len(row) and isinstance(rows[top][left], str):
                row[left] = rows[top][left]
    return rows


def _column(cells: list[Any]) -> pl.Series:
    kinds = set(map(type, cells))
    if bool in kinds:
        cells = list(map(cell_text, cells))
    elif {date, datetime} <= kinds:
        cells = [datetime.combine(cell, time()) if type(cell) is date else cell for cell in cells]
    return column_of([None if cell == "" else cell for cell in cells])


def _table(rows: list[list[Any]], name: str) -> Table | None:
    sample = [[cell_text(cell) or "" for cell in row] for row in rows[:SAMPLE_ROWS]]
    at = find_header(sample)
    if at is None:
        return None
    lines = [i for i in range(at + 1, len(rows)) if any(str(cell).strip() for cell in rows[i])]
    for k, heading in enumerate(sample[at]):
        # The library reads a date before 1900, which is a negative day number, as midnight.
        lost = [i for i in lines if rows[i][k] == time()]
        if lost and any(isinstance(rows[i][k], date) for i in lines):
            raise DataError(
                f"{heading!r} has a date before 1900, which a workbook cannot hold as a date. "
                "Type such dates as text, like 1881-03-04.",
                name,
                lost[0] + 1,
            )
    columns = [(cell, _column([rows[i][k] for i in lines])) for k, cell in enumerate(sample[at])]
    columns = [(cell, values) for cell, values in columns if cell.strip() or values.count()]
    names = header_names([cell for cell, _ in columns], name, at + 1)
    frame = pl.DataFrame({own: values for own, (_, values) in zip(names, columns, strict=True)})
    written = [[cell for cell in row if isinstance(cell, str)] for row in rows[at:SAMPLE_ROWS]]
    notes = skipped_note(name, sample[:at], at + 1)
    return Table(
        frame, name, np.array(lines, np.int64) + 1, notes, decimal=decimal_mark(written) or "."
    )


def read_workbook(path: Path, name: str, sheet: str | None) -> Table:
    """The named sheet, or the first visible one with at least two columns of data."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        _check_size(path, name)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheets = [
                about.name
                for about in book.sheets_metadata
                if about.typ == SheetTypeEnum.WorkSheet
                and about.visible == SheetVisibleEnum.Visible
            ]
            if sheet is not None:
                sheets = [own for own in book.sheet_names if plain(own) == plain(sheet)][:1]
                if not sheets:
                    raise UsageError(f"{name}: {unknown('sheet', sheet, book.sheet_names)}")
            found = []
            for own in sheets:
                merged = path.suffix.lower() != ".ods"
                rows = _rows(book.get_sheet_by_name(own, load_merged_cells=merged))
                table = _table(rows, f"{name}#{own}" if sheet or len(sheets) > 1 else name)
                if table is not None and len(table) and table.frame.width > 1:
                    if others := [other for other in sheets if other != own]:
                        table.notes.append(
                            f"{name}: Read the sheet {own!r}. For another ({listing(others)}), "
                            f"write {name}#SHEET."
                        )
                    return table
                found += [] if table is None else [table]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise DataError(f"The workbook cannot be read: {error}.", name) from None
    if not found:
        raise DataError("The workbook is empty.", name)
    return found[0]
