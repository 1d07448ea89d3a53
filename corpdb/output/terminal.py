"""Results as plain text that fits the terminal."""

import re
from dataclasses import replace
from functools import cache, partial
from itertools import chain, zip_longest

import polars as pl

from corpdb.output.columns import Column, View
from corpdb.output.labels import list_groups
from corpdb.output.text import clip, pad, printable, width, wrap
from corpdb.output.views import views
from corpdb.result import Result

WIDTH = 80
ROWS = 50
GAP = "  "
NARROWEST = 16
"""Text is not squeezed below this many cells; the table is split instead."""

_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")


def _cleaned(column: Column) -> Column:
    keep = "\n" if column.overflow == "wrap" else ""
    shown = list(map(cache(partial(printable, keep=keep)), column.cells))
    return replace(column, header=printable(column.header), cells=shown)


def _natural(column: Column) -> int:
    return max(map(width, "\n".join({column.header, *column.cells}).split("\n")))


def _total(widths: list[int]) -> int:
    return sum(widths) + len(GAP) * (len(widths) - 1)


def _squeezed(columns: list[Column], natural: list[int], room: int, floor: int) -> list[int]:
    """Widths with the widest text columns narrowed until all fit, but not below `floor`."""
    for most in range(max(room, floor), floor - 1, -1):
        widths = [
            wide if column.overflow == "never" else min(wide, int(most * column.share))
            for column, wide in zip(columns, natural, strict=True)
        ]
        if _total(widths) <= room:
            break
    return widths


def _fitted(cell: str, column: Column, cells: int) -> list[str]:
    """The lines of a cell, each filled up to the column's width."""
    lines = wrap(cell, cells) if column.overflow == "wrap" else [clip(cell, cells, column.overflow)]
    padded = [pad(line, cells, column.align) for line in lines]
    # A left-to-right mark keeps Arabic or Hebrew from swapping neighbouring columns.
    return [f"\u200e{line}\u200e" for line in padded] if _RIGHT_TO_LEFT.search(cell) else padded


def _grid(columns: list[Column], widths: list[int]) -> list[str]:
    fitted = []
    for column, cells in zip(columns, widths, strict=True):
        texts = [column.header, "-" * cells, *column.cells]
        known = {text: _fitted(text, column, cells) for text in set(texts)}
        fitted.append([known[text] for text in texts])
    if all(len(lines) == 1 for column in fitted for lines in column):
        return [
            GAP.join(row).rstrip() for row in zip(*map(chain.from_iterable, fitted), strict=True)
        ]
    return [
        GAP.join([part or " " * cells for part, cells in zip(line, widths, strict=True)]).rstrip()
        for row in zip(*fitted, strict=True)
        for line in zip_longest(*row)
    ]


def _table(columns: list[Column], room: int) -> list[str]:
    """A table without the columns that can be spared, if it needs their room."""
    columns = [_cleaned(column) for column in columns]
    natural, metadata = [_natural(column) for column in columns], []
    while any(column.spare for column in columns):
        if _total(_squeezed(columns, natural, room, NARROWEST + 4)) <= room:
            break
        last = max(range(len(columns)), key=lambda place: (columns[place].spare, place))
        metadata += [columns[last].header] if columns[last].share < 1 else []
        del columns[last], natural[last]
    left_out = wrap(f"No room for: {', '.join(metadata[::-1])}.", room) if metadata else []
    return [*_laid_out(columns, natural, room), *left_out]


def _laid_out(columns: list[Column], natural: list[int], room: int) -> list[str]:
    """One grid if it can be made to fit; otherwise a list of values, or several grids."""
    widths = _squeezed(columns, natural, room, NARROWEST)
    whole = all(column.overflow in ("wrap", "never") for column in columns)
    if whole and len(columns[0].cells) == 1 and len(columns) > 2 and _total(natural) > room:
        names = Column("column", [column.header for column in columns], "<")
        return _table([names, Column("value", [c.cells[0] for c in columns], "<")], room)
    if _total(widths) <= room or len(columns) <= 2:
        return _grid(columns, widths)
    widths = [min(wide, max(NARROWEST, room // 2 - 1)) for wide in natural]
    named = columns[1].values is None and _total(widths[:2]) <= room // 3
    repeated = [0, 1] if named else [0]
    blocks = [[0, 1]]
    for place in range(2, len(columns)):
        if _total([widths[each] for each in (*blocks[-1], place)]) > room:
            blocks.append([*repeated])
        blocks[-1].append(place)
    grids = [_grid([columns[i] for i in block], [widths[i] for i in block]) for block in blocks]
    return [line for grid in grids for line in ("", *grid)][1:]


def _view_text(view: View, room: int) -> str:
    lines = wrap(printable(view.caption, "\n"), room) if view.caption else []
    if view.columns:
        lines += _table(view.columns, room)
    for footnote in view.footnotes:
        lines += wrap(printable(footnote, "\n"), room, hang="  ")
    return "\n".join(lines)


def table_text(result: Result, room: int = WIDTH) -> str:
    """Every row of a result, in lines of at most `room` cells."""
    return "\n\n".join(_view_text(view, room) for view in views(result))


def first_rows(result: Result, rows: int = ROWS) -> Result:
    """A result cut for display. `info["rows"]` says how many rows there are in all."""
    table, groups = result.table, list_groups(result)
    if groups and len(table) > rows:
        each = max(3, rows // table.n_unique(groups))
        table = table.filter(pl.int_range(pl.len()).over(groups) < each)
        rows *= 2
    info = {"rows": len(result)} | result.info
    return Result(table.head(rows), result.notes, info, result.details)


def cut_note(result: Result) -> str | None:
    """Say so if a result has fewer rows than there are."""
    total = result.info.get("rows")
    if isinstance(total, int) and total > len(result):
        return f"Showing {len(result):,} of {total:,} rows."
    return None


def note_text(note: str, room: int | None = None) -> str:
    """A note, wrapped if there is a width. Indented lines are commands to copy, and stay whole."""
    return "\n".join(
        line if room is None or line.startswith(" ") else "\n".join(wrap(line, room))
        for line in printable(note, "\n").split("\n")
    )


def as_text(result: Result) -> str:
    """The first rows of a result, and its notes."""
    shown = first_rows(result)
    notes = filter(None, [cut_note(shown), *result.notes])
    return "\n".join([table_text(shown), *map(note_text, notes)])
