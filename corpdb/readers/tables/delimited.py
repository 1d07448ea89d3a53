"""CSV, TSV and their kin. Plain lines are split in bulk, and the rest by the csv module."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice

import numpy as np
import polars as pl

from corpdb.arrays import Ints, offsets
from corpdb.errors import DataError
from corpdb.readers.tables.header import SAMPLE_ROWS, decimal_mark, find_header, skipped_note
from corpdb.readers.tables.table import BATCH_BYTES, Table, from_cells, header_names, tidy

SEPARATORS = "\t;,|"
BATCH_LINES = 50_000
MAX_CELL = 200_000_000
SAMPLE_CHARACTERS = 300_000


def _reader(lines: Iterator[str], separator: str, strict: bool) -> "csv._reader":  # type: ignore[name-defined]
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _sample(lines: list[str], separator: str) -> list[tuple[int, list[str]]]:
    """The first records, each with the index of its first line."""
    reader = _reader((f"{line}\n" for line in lines), separator, strict=False)
    records: list[tuple[int, list[str]]] = []
    start = size = 0
    for record in reader:
        records.append((start, record))
        start, size = reader.line_num, size + sum(map(len, record))
        if len(records) == SAMPLE_ROWS or (size > SAMPLE_CHARACTERS and len(records) > 5):
            break
    return records


def _separator(lines: list[str], spaces: bool) -> str:
    """The separator under which the header and most rows have the same number of cells."""
    scores = {}
    for separator in SEPARATORS + " " * spaces:
        rows = [row for _, row in _sample(lines, separator) if "".join(row).strip()]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        split, alike = widths.total(), max(widths.values(), default=0)
        if split * 2 >= len(rows) and alike and (separator != " " or alike == len(rows)):
            scores[separator] = split + alike
        elif separator != " " and alike > 1:
            scores[separator] = 1
    return max(scores, key=scores.__getitem__, default=",")


@dataclass
class _Splitter:
    """Turns lines into rows of `width` cells."""

    name: str
    separator: str
    width: int
    named: int
    """The cells up to the last that has a name."""
    short: list[tuple[int, int]] = field(default_factory=list)
    """The line and the length of the first rows that lack some of those."""

    def record(self, lines: list[str], start: int, last: bool) -> tuple[list[str], int] | None:
        """The cells of the record at a line, and how many lines it takes; None if it goes on.

        A quote opens a quoted cell, unless the row only makes sense with the quote as a word.
        """
        literal = lines[start].split(self.separator)
        fits, lone = len(literal) == self.width, '"' in literal
        following = (f"{lines[i]}\n" for i in range(start, len(lines)))
        reader = _reader(following, self.separator, strict=True)
        try:
            cells = next(reader)
        except csv.Error as error:
            if "end of data" in str(error) and not last and not (fits and '"' in literal[:-1]):
                return None
        else:
            spanned = lines[start : start + reader.line_num]
            swallows_rows = (
                len(spanned) > 1
                and (self.separator == "\t" or (lone and '"' in spanned[-1].split(self.separator)))
                and all(line.count(self.separator) == self.width - 1 for line in spanned if line)
            )
            if not fits or (len(cells) == self.width and not swallows_rows):
                return cells, len(spanned)
        unclosed = any(cell[:1] == '"' and cell[1:] and '"' not in cell[1:] for cell in literal)
        if not fits or (unclosed and self.separator != "\t"):
            return [], 0
        quoted = re.compile(r' *"([^"]+)" *')
        return [found[1] if (found := quoted.fullmatch(cell)) else cell for cell in literal], 1

    def rows(self, lines: pl.Series, first: int, last: bool) -> tuple[pl.Series, Ints, int]:
        """Lists of cells, the line of each, and the number of lines that are used up."""
        mark = f"\\x{ord(self.separator):02x}"
        cell = f'(?: *"[^"{mark}]*" *|[^"{mark}]*)'
        simple = lines.str.contains(f"^{cell}(?:{mark}{cell})*$").to_numpy(writable=True)
        records, starts, done, stop = [], [], 0, len(lines)
        listed = [] if simple.all() else lines.to_list()
        for start in np.flatnonzero(~simple).tolist():
            if start < done:
                continue
            found = self.record(listed, start, last)
            if found is None:
                simple[start:], stop = False, start
                break
            if not found[1]:
                raise DataError(
                    'A quote (") opens a cell and does not close it. Inside a quoted cell, write '
                    "each quote twice.",
                    self.name,
                    first + start,
                )
            done = start + found[1]
            simple[start:done] = False
            records.append(found[0])
            starts.append(start)
        bulk = lines.filter(simple)
        if self.separator == " ":
            bulk = bulk.str.strip_chars().str.replace_all(" +", " ")
        rows = bulk.str.replace_all('"', "", literal=True).str.split(self.separator)
        numbers = np.flatnonzero(simple)
        if records:
            flat = pl.Series(list(chain.from_iterable(records)), dtype=pl.String)
            owner = np.repeat(np.arange(len(records)), [len(record) for record in records])
            grouped = pl.DataFrame({"row": owner, "cell": flat}).group_by(
                "row", maintain_order=True
            )
            numbers = np.concatenate([numbers, starts])
            order = np.argsort(numbers)
            rows = pl.concat([rows, grouped.agg("cell")["cell"]]).gather(order)
            numbers = numbers[order]
        return rows, numbers + first, stop

    def cells(self, rows: pl.Series, lines: Ints, last: bool) -> tuple[pl.Series, Ints]:
        """The tidy cells of the rows that have any, `width` to a row, and those rows' lines."""
        lengths = rows.list.len().to_numpy().astype(np.int64)
        cells = tidy(rows.explode(empty_as_null=False))
        if self.separator == "," and len(guarded := cells.str.starts_with("'").arg_true()):
            # The apostrophe that keeps a spreadsheet from running a cell is not part of it.
            bare = cells.gather(guarded).str.replace(r"^'([-=+@])", "${1}")
            cells = cells.scatter(guarded, bare)
        if not cells.has_nulls() and (lengths == self.width).all() and len(self.short) != 1:
            return cells, lines
        bounds = offsets(lengths)
        filled = offsets(cells.is_not_null().to_numpy())
        kept = filled[bounds[1:]] > filled[bounds[:-1]]
        ends = bounds[:-1] + np.minimum(lengths, self.width)
        for row in np.flatnonzero(filled[bounds[1:]] > filled[ends])[:1]:
            raise DataError(
                f"This row has {lengths[row]} cells, and the header has {self.width}. Put a cell "
                f"that contains {self.separator!r} in double quotes.",
                self.name,
                int(lines[row]),
            )
        # Some programs drop the empty cells that end a row. One short row has lost a cell.
        short = np.flatnonzero(kept & (lengths < self.named))[:2]
        self.short += zip(lines[short].tolist(), lengths[short].tolist(), strict=True)
        if last and len(self.short) == 1 and self.separator != "\t":
            [(line, length)] = self.short
            raise DataError(
                f"This row has only {length} of the header's {self.named} cells. "
                f"Write a {self.separator!r} for each empty one, or delete the row.",
                self.name,
                line,
            )
        places = bounds[:-1][kept, None] + np.arange(self.width)
        places[places >= ends[kept, None]] = len(cells)
        return cells.extend_constant(None, 1).gather(places.ravel()), lines[kept]


def _split(text: str) -> pl.Series:
    return pl.Series([text.removesuffix("\n")]).str.split("\n").explode(empty_as_null=False)


def _batches(blocks: Iterator[str]) -> Iterator[pl.Series]:
    """The lines of the blocks. Long ones come in more bytes, since work on a batch is per column."""
    held, size = [], 0
    for block in blocks:
        held.append(_split(block))
        size += len(block)
        if size >= BATCH_BYTES or sum(map(len, held)) >= BATCH_LINES:
            yield pl.concat(held)
            held, size = [], 0
    if held:
        yield pl.concat(held)


def read_delimited(blocks: Iterator[str], name: str, spaces: bool) -> Iterator[Table]:
    """Read blocks of whole lines. With `spaces`, spaces too may be what separates cells."""
    batches = _batches(blocks)
    # The second batch may be no more than a last line that has no line end.
    lines = pl.concat([*islice(batches, 2)] or [_split("")])
    head: list[str] = lines.head(20 * SAMPLE_ROWS).to_list()
    head = ["" if line.startswith("```") and i < 3 else line for i, line in enumerate(head)]
    if declared := re.fullmatch(r'"?sep=([^"\w])"?\W*', head[0]):
        separator, head[0] = declared[1], ""
    else:
        separator = _separator(head, spaces)
    sample = _sample(head, separator)
    rows = [row for _, row in sample]
    at = find_header(rows)
    if at is None:
        raise DataError("The file is empty.", name)
    start = sample[at][0]
    header, used = rows[at], sample[at + 1][0] if at + 1 < len(sample) else len(head)
    if used > start + 1 and '"' in head[start].split(separator):
        header, used = head[start].split(separator), start + 1
    body = [row for row in rows[at + 1 :] if "".join(row).strip()]
    # R's write.table has no header cell over its row names, which it quotes.
    named_rows = body and (separator == "\t" or head[used].startswith('"'))
    if named_rows and all(len(row) == len(header) + 1 and row[-1].strip() for row in body):
        header = ["", *header]
    names = header_names(header, name, start + 1)
    notes = skipped_note(name, rows[:at], start + 1)
    decimal = decimal_mark(body)
    if separator == ",":
        # A quoted "1,2" may be a list, so it only casts doubt on the point.
        decimal = None if decimal == "," else "."

    named = max(i for i, cell in enumerate(header) if cell.strip()) + 1
    splitter = _Splitter(name, separator, len(names), named)
    lines, first = lines.slice(used), used + 1
    for batch in chain(batches, [None]):
        last = batch is None
        if last and len(lines) and lines[-1].strip() == "```":
            lines = lines.head(-1)
        listed, numbers, done = splitter.rows(lines, first, last)
        cells, numbers = splitter.cells(listed, numbers, last)
        frame = from_cells(cells, names)
        yield Table(frame, name, numbers, notes, separator=separator, decimal=decimal)
        lines, first, notes = lines.slice(done), first + done, []
        if lines.str.len_bytes().sum() > MAX_CELL:
            raise DataError(
                f"A quote opens a cell of more than {MAX_CELL:,} characters. Close it.", name, first
            )
        if batch is not None:
            # A cell that is still open is read again from its start, so it gets twice the lines.
            lines = pl.concat([lines, batch, *islice(batches, len(lines) // len(batch))])
