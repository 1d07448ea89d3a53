"""Files of texts: their ids, and their content as strings of a manageable size."""

import codecs
import os
import re
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np
import polars as pl

from corpdb.arrays import Ints, offsets
from corpdb.errors import DataError
from corpdb.readers.archives import PIECE, Opener, pieces, readable
from corpdb.readers.base import MAX_NAMES, ORIGIN, Options, flat
from corpdb.readers.decoding import decode, decode_blocks

MAX_PASSAGE = 40_000_000
WHOLE_FILE = 1_000_000
"""A file of up to this many bytes is decoded at once, which saves counting its lines."""

SUFFIXES = re.compile(r"(?si)(.+?)(\.[a-z][a-z0-9]{0,7})??(\.gz|\.bz2|\.xz)?")
_DECLARED = re.compile(rb"""<\?xml[^>]*encoding\s*=\s*["']((?!utf|ucs)[\w.-]+)""", re.IGNORECASE)

Row = dict[str, object]
"""A text's id, origin and metadata."""


def _would_garble(start: bytes, encoding: str) -> bool:
    """Whether bytes are UTF-8 beyond ASCII, with no mark to say so, and `encoding` is another."""
    if start.isascii() or start.startswith(codecs.BOM_UTF8) or encoding.lower().startswith("u"):
        return False
    try:
        return not codecs.getincrementaldecoder("utf-8")().decode(start).isascii()
    except UnicodeDecodeError:
        return False


@dataclass(slots=True)
class File:
    """A file on disk or in an archive."""

    source: str
    """Its path, or the archive's and then the member's."""
    name: str
    """Its path below the imported folder, with forward slashes."""
    root: str
    """The name of that folder."""
    size: int
    opener: Opener | None = None
    id: str = ""
    suffix: str = ""
    compression: str = ""

    def __post_init__(self) -> None:
        parts = SUFFIXES.fullmatch(self.name)
        assert parts
        self.id, self.suffix, self.compression = parts.groups("")
        self.suffix, self.compression = sys.intern(self.suffix.lower()), self.compression.lower()

    def pieces(self, size: int = PIECE) -> Iterator[bytes]:
        """The file's bytes, decompressed."""
        with (
            readable(self.source),
            self.opener() if self.opener else open(self.source, "rb", 0) as stream,  # noqa: PTH123
        ):
            yield from pieces(stream, self.compression, self.source, size)

    def encoding(self, options: Options, start: bytes = b"") -> str | None:
        """The last `GLOB=NAME` that fits, else what XML declares, else the last plain name."""
        general = None
        for rule in reversed(options.encodings):
            glob, _, name = rule.rpartition("=")
            paths = (self.name, self.name.rpartition("/")[2], self.source, self.id)
            if glob and any(path == glob or fnmatchcase(path, glob) for path in paths):
                return name
            general = general or (None if glob else name)
        declared = _DECLARED.match(start)
        if declared:
            return declared[1].decode()
        if general and _would_garble(start, general):
            raise DataError(
                f"This file is valid UTF-8, which --encoding {general} would garble. Say which "
                f"files are in {general} with --encoding 'GLOB={general}'; '*={general}' means all.",
                self.source,
            )
        return general

    def strings(self, options: Options) -> Iterator[str]:
        """The file's text, cut at line ends if it is long."""
        size = PIECE if self.size > WHOLE_FILE else max(PIECE, self.size)
        data = self.pieces(min(size, options.block // 2))
        first, second = next(data, b""), next(data, None)
        encoding = self.encoding(options, first)
        texts: Iterable[str]
        if second is None:
            texts = [decode(first, self.source, encoding, options.compose)]
        else:
            texts = decode_blocks(
                chain([first, second], data), self.source, encoding, options.compose
            )
        for text in texts:
            if options.advance:
                options.advance(len(text))
            yield text


class Passage(NamedTuple):
    """Some or all of a file's text."""

    file: File
    pieces: list[str]
    """Whole lines. They are kept apart since one wide character slows all of a Python string."""
    line: int
    """The number of its first line."""
    continues: bool
    complete: bool

    @property
    def text(self) -> str:
        """The pieces as one string."""
        return "".join(self.pieces)


def passages(file: File, options: Options, cut: Callable[[str], int]) -> Iterator[Passage]:
    """A file in one passage or, if it is long, in several.

    `cut` gives the last place in some lines at which a passage may end, or 0.
    """
    held: list[str] = []
    size, line, continues = 0, 1, False
    for text in file.strings(options):
        if size >= options.block and (at := cut(held[-1])):
            done, held = [*held[:-1], held[-1][:at]], [held[-1][at:]]
            yield Passage(file, done, line, continues, False)
            size, line, continues = 0, line + sum(piece.count("\n") for piece in done), True
        elif size > MAX_PASSAGE:
            raise DataError("A sentence here goes on for many megabytes.", file.source, line)
        held.append(text)
        size += len(text)
    yield Passage(file, held or [""], line, continues, True)


def lines_of(block: list[Passage]) -> tuple[pl.Series, Ints]:
    """The lines of some passages, with where each passage starts among them and the last ends."""
    pieces = pl.Series([piece for passage in block for piece in passage.pieces], dtype=pl.String)
    lines, counts = flat(pieces.str.strip_suffix("\n").str.split("\n"))
    real = (pieces != "").to_numpy()
    if not real.all():
        lines = lines.filter(np.repeat(real, counts))
    return lines, offsets(counts * real)[offsets(np.array([len(p.pieces) for p in block]))]


def blocks(
    files: Iterable[File], options: Options, cut: Callable[[str], int], most_blocks: int = 1
) -> Iterator[list[Passage]]:
    """Passages to parse at once. Only the first of a block can continue a file.

    A format that takes many characters for a token gains from a higher `most_blocks`.
    """
    block: list[Passage] = []
    size, enough = 0, options.at_once(most_blocks)
    for file in files:
        for passage in passages(file, options, cut):
            if block and (passage.continues or size >= enough):
                yield block
                block, size = [], 0
            block.append(passage)
            size += sum(map(len, passage.pieces)) + 50
    if block:
        yield block


def origin(file: File, text: str | None = None, line: int | None = None) -> Row:
    """The row of a text in a file. It takes the file's id unless it has its own."""
    folder = file.name.rpartition("/")[0] or file.root
    where = {"@file": printable(file.source), "@line": line, "@name": file.name}
    return {"text": text or file.id, **where, "folder": folder}


def describe(row: Row, name: str, value: str | None) -> None:
    """Add an item of metadata, unless it is empty."""
    if value and (name := plain_name(name)) and (value := " ".join(value.split())):
        row[name] = unicodedata.normalize("NFC", value)


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """A name that SQL and queries take without quotes, and that is not the id's."""
    name = re.sub(r"\W+", "_", name).strip("_")
    return f"{name}_" if name.lower() == "text" else name


def text_rows(rows: list[Row]) -> pl.DataFrame:
    """A frame from rows that start as `origin` gives them. All metadata are strings."""
    names = dict.fromkeys(chain(ORIGIN, *{tuple(row): None for row in rows}))
    if len(names) > MAX_NAMES:
        raise DataError(f"There are over {MAX_NAMES:,} kinds of metadata.", rows[-1]["@file"])
    columns: dict[str, pl.Series] = {}
    for name in names:
        column = pl.Series(name, [row.get(name) for row in rows], ORIGIN.get(name, pl.String()))
        earlier = columns.get(name.lower())
        columns[name.lower()] = column if earlier is None else earlier.fill_null(column)
    return pl.DataFrame(list(columns.values()))


def printable(path: str) -> str:
    """A path as valid Unicode, even if its bytes are not UTF-8."""
    return path if path.isascii() else os.fsencode(path).decode(errors="backslashreplace")
