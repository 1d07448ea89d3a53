"""A table that remembers where each row came from."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from corpdb.arrays import Bools, Ints
from corpdb.errors import DataError, UsageError, unknown

BATCH_CELLS = 1_000_000
BATCH_BYTES = 8_000_000
MAX_COLUMNS = 1_000_000

ID_NAMES = (
    *("textid", "docid", "documentid", "id", "document", "doc", "docname"),
    *("filename", "file", "textfile", "fileid", "textname", "text"),
)
"""What a column of ids is usually called, as `plain` gives it."""


_UNUSUAL = r"[^\x00-\x0c\x0e-\x7f\xa1-\u02ff\u0400-\u0482\u2010-\u2027\u4e00-\u9fff]"
"""A character that might change: all but common letters and marks that are their own NFC."""
_UNTIDY = rf"^$|^\s|\s$|{_UNUSUAL}"


def plain(name: str) -> str:
    """A column's name without case, spaces, underscores, dots or hyphens."""
    folded = unicodedata.normalize("NFC", name).casefold()
    return "".join(folded.replace("_", " ").replace(".", " ").replace("-", " ").split()) or folded


def unnamed(position: int) -> str:
    """The name of a column that has none. `position` counts from 0."""
    return f"column_{position + 1}"


@dataclass(frozen=True, eq=False)
class Table:
    """Rows under a header. Strings are NFC and trimmed, and an empty cell is null."""

    frame: pl.DataFrame
    name: str
    """What messages call it. It never holds a password."""
    lines: Ints
    """For each row, its line in the file, or else its number."""
    notes: list[str] = field(default_factory=list)
    """What the reader left out or chose."""
    unit: str = "line"
    separator: str | None = None
    decimal: str | None = "."
    """The decimal mark, or None where the file does not show it."""
    has_types: bool = False
    """Whether the source tells numbers from strings, so that the string "1" is meant."""
    column_lines: dict[str, int] | None = None
    """In a table that was turned on its side, the line of each column."""

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def likely_decimal(self) -> str:
        """The decimal mark that the file shows, or else the one that goes with its separator."""
        return self.decimal or ("," if self.separator == ";" else ".")

    @cached_property
    def _names(self) -> tuple[set[str], dict[str, list[str]]]:
        loose: dict[str, list[str]] = {}
        for name in self.frame.columns:
            loose.setdefault(plain(name), []).append(name)
        return set(self.frame.columns), loose

    def find(self, *names: str) -> str | None:
        """The table's own name for the first of these columns that it has."""
        exact, loose = self._names
        for name in names:
            if name in exact:
                return name
            found = loose.get(plain(name), [])
            found = [own for own in found if own.casefold() == name.casefold()] or found
            if len(found) == 1:
                return found[0]
        return None

    def column(self, name: str) -> str:
        """The table's own name for a column, whatever the case and spacing."""
        found = self.find(name)
        if found is None:
            kind = "column" if self.column_lines is None else "row"
            raise UsageError(f"{self.name}: {unknown(kind, name, self.frame.columns)}")
        return found

    def place(self, row: int, column: str | None = None) -> str:
        """Where a cell is, such as `line 7`."""
        line = (self.column_lines or {}).get(column or "", self.lines[row])
        return f"{self.unit} {line}"

    def error(self, message: str, row: int, column: str | None = None) -> DataError:
        """An error that points at a row, counted from 0."""
        return DataError(message, f"{self.name}, {self.place(row, column)}")

    def take(self, rows: Ints | Bools) -> "Table":
        """Some of the rows, by number or by mask."""
        numbers = np.arange(len(self))[rows]
        return replace(self, frame=self.frame[numbers], lines=self.lines[numbers])

    def strings(self, column: str) -> pl.Series:
        """A column as text, for ids and labels. The number 7.0 is `7`."""
        return as_text(self.frame[self.column(column)])


def as_text(values: pl.Series) -> pl.Series:
    """Values of any type as strings, with whole numbers written without a point."""
    if values.dtype.is_float():
        return values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if values.dtype.is_nested() or values.dtype in (pl.Object, pl.Duration, pl.Binary):
        cells = [None if cell is None else str(cell) for cell in values.to_list()]
        return pl.Series(values.name, cells, pl.String)
    return values.cast(pl.String)


def tidy(cells: pl.Series) -> pl.Series:
    """Strings in NFC, with plain spaces and LF line ends, trimmed, and null if empty."""
    places = cells.str.contains(_UNTIDY).arg_true()
    if not len(places):
        return cells
    odd = cells.gather(places)
    if odd.str.contains(_UNUSUAL).any():
        odd = odd.str.replace_all(r"\r\n?", "\n").str.replace_all("[\xa0\u2007\u202f]", " ")
        odd = odd.str.normalize("NFC").str.strip_chars("\ufeff")
    odd = odd.str.strip_chars()
    return cells.clone().scatter(places, odd.set(odd == "", None))


def header_names(cells: Iterable[object], source: str, line: int | None = None) -> list[str]:
    """Distinct, tidy names for the cells of a header."""
    given = tidy(
        pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.String)
    )
    if len(given) > MAX_COLUMNS:
        raise DataError(f"A table can have at most {MAX_COLUMNS:,} columns.", source, line)
    names = [" ".join(name.split()) if name else unnamed(i) for i, name in enumerate(given)]
    for name, count in Counter(names).items():
        if count > 1:
            raise DataError(
                f"The header has {name!r} {count} times. Give each column a name of its own, "
                "in one row.",
                source,
                line,
            )
    return names


def from_cells(cells: pl.Series, names: Sequence[str]) -> pl.DataFrame:
    """A frame from its cells in reading order, at one cost however wide it is."""
    height = len(cells) // len(names)
    turned = cells.gather(np.arange(len(cells)).reshape(height, len(names)).T.ravel())
    return pl.DataFrame({name: turned.slice(i * height, height) for i, name in enumerate(names)})


def concatenated(tables: Iterable[Table]) -> Table:
    """The batches of one table as a whole, without columns that have no name and no values."""
    batches = list(tables)
    frames = [batch.frame for batch in batches]
    frame = pl.concat(frames, how="diagonal_relaxed") if len(frames) > 1 else frames[0]
    empty = [
        name
        for i, name in enumerate(frame.columns)
        if name == unnamed(i) and frame[name].null_count() == len(frame)
    ]
    return replace(
        batches[0],
        frame=frame.drop(empty) if empty else frame,
        lines=np.concatenate([batch.lines for batch in batches]),
        notes=[note for batch in batches for note in batch.notes],
    )
