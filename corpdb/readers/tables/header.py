"""Which row of a sheet or a text file is the header, and what its cells say about numbers."""

import re
from collections.abc import Sequence
from statistics import median_high

SAMPLE_ROWS = 60
MOST_TITLE_ROWS = 30

_NUMBER = re.compile(r"[-+]?\d[\d.,]*")
_POINT = re.compile(r"-?(\d+\.(\d\d?|\d{4,})|0\.\d+|\d{1,3}(,\d{3})+(\.\d+|,\d{3}))")
_COMMA = re.compile(r"-?(\d+,(\d\d?|\d{4,})|0,\d+|\d{1,3}(\.\d{3})+(,\d+|\.\d{3}))")

Rows = Sequence[Sequence[str]]


def _filled(row: Sequence[str]) -> list[int]:
    return [i for i, cell in enumerate(row) if cell.strip()]


def _numbers(row: Sequence[str]) -> set[int]:
    return {i for i, cell in enumerate(row) if _NUMBER.fullmatch(cell.strip())}


def find_header(rows: Rows) -> int | None:
    """The first row that is about as wide as the data. Titles and export details are narrower."""
    filled = [_filled(row) for row in rows]
    used = [i for i, cells in enumerate(filled) if cells]
    if not used:
        return None
    width = median_high(len(filled[i]) for i in used[len(used) // 2 :])
    for place, i in enumerate(used[:MOST_TITLE_ROWS]):
        below = used[place + 1 : place + 6]
        if not below:
            return used[0] if len(filled[used[0]]) >= len(filled[i]) else i
        cells, following = filled[i], filled[below[0]]
        over_row_names = len(rows[i]) + 1 == len(following) and _numbers(rows[below[0]])
        if cells == following[1:] or (over_row_names and cells == following[:-1]):
            return i
        if len(cells) <= width / 2 or (len(cells) < width and _is_remark(rows[i][cells[0]])):
            continue
        # A row of words with numbers under it is a better header than a row that has gaps, or
        # than one that an empty row cuts off from it.
        cut_off = below[0] > i + 1 or len(cells) < len(following)
        if cut_off and len(below) > 1 and not _numbers(rows[below[0]]):
            numeric = set.intersection(*(_numbers(rows[j]) for j in below[1:]))
            if any(len(rows[below[0]][k : k + 1]) and _is_name(rows[below[0]][k]) for k in numeric):
                continue
        if not rows[i][cells[0]].strip().endswith(":") or len(cells) > 2:
            return i
    return used[0]


def _is_remark(cell: str) -> bool:
    return cell.strip().endswith(":") or cell.lstrip().startswith("# ")


def _is_name(cell: str) -> bool:
    return any(map(str.isalpha, cell)) and cell.strip().lower() not in ("na", "n/a", "nan", "null")


def skipped_note(name: str, rows: Rows, line: int) -> list[str]:
    """Say what stood above the header, if anything did."""
    titles = [cell.strip() for row in rows for cell in row if cell.strip()]
    if not titles:
        return []
    return [f"{name}: The header is on line {line}. Left out above it: {titles[0][:60]!r}."]


def decimal_mark(rows: Rows) -> str | None:
    """The decimal mark, if some cells can be read in one way only and they all agree."""
    cells = [cell.strip() for row in rows for cell in row[:200] if len(cell) < 40]
    point, comma = (any(map(style.fullmatch, cells)) for style in (_POINT, _COMMA))
    return None if point == comma else "." if point else ","
