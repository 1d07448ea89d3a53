"""Texts and spans from elements that open and close, for the formats that have tags."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from corpdb.arrays import Ints, offsets
from corpdb.batch import SPAN_VALUES, SPANS
from corpdb.errors import DataError
from corpdb.readers.base import MAX_DEPTH, Options, Part
from corpdb.readers.files import Row, describe, plain_name, text_rows
from corpdb.readers.tables.table import tidy
from corpdb.readers.tokeniser import tokenise

ID_ATTRIBUTES = ("id", "xml_id", "file", "filename", "name")
_TEXT_ELEMENT = re.compile(
    r"<(teiCorpus|TEI|TEI\.2|bncDoc|text|doc|DOC|document|article)(?:\s[^<>]*)?>(?!\t)"
)


def usual_text_element(start: str) -> str | None:
    """The first element in a file that usually holds one text."""
    found = _TEXT_ELEMENT.search(start)
    return found and found[1].replace("teiCorpus", "TEI")


class Element(NamedTuple):
    """An element that is open."""

    name: str
    start: int
    attributes: Mapping[str, str]


class Outline:
    """Collects the texts and spans of the next part. Positions count from its start."""

    def __init__(self) -> None:
        self.open: list[Element] = []
        self.row: Row = {}
        self._rows: list[Row] = []
        self._starts: list[int] = []
        self._continues = False
        self._spans: list[tuple[str, int, int]] = []
        self._values: list[tuple[str, int, int, str, str]] = []

    def begin_text(self, row: Row, at: int) -> None:
        """Start a text, and with that end the one before."""
        self.row = row
        self._rows.append(row)
        self._starts.append(at)

    def begin(self, element: Element, source: object, line: int) -> None:
        """Open an element."""
        if len(self.open) >= MAX_DEPTH:
            raise DataError(
                f"Elements are nested more than {MAX_DEPTH} deep. Is <{element.name}> never closed?",
                source,
                line,
            )
        self.open.append(element)

    def span(self, element: Element, stop: int) -> None:
        """Record an element that ends here."""
        name, start, attributes = element
        if stop > start:
            self._spans.append((name, start, stop))
            if attributes:
                self._values += [(name, start, stop, *pair) for pair in attributes.items()]

    def part(self, types: pl.DataFrame, tokens: Ints, positions: Ints | None = None) -> Part:
        """Hand over what is collected. `positions` turns the positions given so far into tokens."""

        def placed(given: Ints) -> Ints:
            if positions is None:
                return given
            return np.where(given < 0, given, positions[np.maximum(given, 0)])

        frames = []
        for rows, schema in ((self._spans, SPANS), (self._values, SPAN_VALUES)):
            frame = pl.DataFrame(list(zip(*rows, strict=True)), schema, orient="col")
            edges = {edge: placed(frame[edge].to_numpy()) for edge in ("start", "stop")}
            frame = frame.with_columns(**edges).filter(pl.col("stop") > pl.col("start"))
            frames.append(frame.unique(list(schema)[:4], maintain_order=True))
        spans, values = frames
        values = values.with_columns(tidy(values["value"])).drop_nulls("value")
        lengths = np.diff(placed(np.array(self._starts, np.int64)), append=len(tokens))
        part = Part(
            text_rows(self._rows), lengths, types, tokens, None, spans, values, self._continues
        )
        starts = placed(np.array([element.start for element in self.open], np.int64)) - len(tokens)
        self.open[:] = [
            e._replace(start=s) for e, s in zip(self.open, starts.tolist(), strict=True)
        ]
        self._rows, self._starts = ([self.row], [0]) if self.row else ([], [])
        self._spans, self._values, self._continues = [], [], bool(self.row)
        return part


class Names:
    """Gives ids to the texts of one file."""

    def __init__(self, file_id: str, source: str, options: Options) -> None:
        self.file_id, self.source, self.options = file_id, source, options
        self.count = 0

    def of(self, element: Element, line: int, whole_file: bool) -> tuple[str, str | None]:
        """A text's id, and the attribute that gave it."""
        self.count += 1
        wanted = self.options.text_id
        given = {name.lower(): value.strip() for name, value in element.attributes.items()}
        keys = [plain_name(wanted).lower()] if wanted else () if whole_file else ID_ATTRIBUTES
        key = next((key for key in keys if given.get(key)), None)
        if key:
            return self.options.name(given[key], self.source, line), key
        if wanted:
            raise DataError(
                f"This <{element.name}> has no attribute {wanted!r}.", self.source, line
            )
        return self.file_id if self.count == 1 else f"{self.file_id}-{self.count}", None


def inherit(row: Row, elements: list[Element], but: str | None) -> None:
    """Describe a text by the attributes of its element, which is last, and of those around it."""
    for element in elements:
        own = element is elements[-1]
        for name, value in element.attributes.items():
            if not own:
                describe(row, f"{element.name}_{name}" if name in ID_ATTRIBUTES else name, value)
            elif name.lower() != but:
                describe(row, name, value)


class Units:
    """Running text and ready tokens, in the order in which they come."""

    def __init__(self) -> None:
        self.strings: list[str] = []
        self.codes: list[int] = []
        """For each unit, the number of its type, or -1 for the next of `strings`."""
        self._types: dict[tuple[tuple[str, str], ...], int] = {}

    def add_string(self, text: str) -> None:
        """Add text that is still to be tokenised."""
        self.strings.append(text)
        self.codes.append(-1)

    def type_of(self, attributes: tuple[tuple[str, str], ...]) -> int:
        """The code for a token's names and values, which include a `word` that is not blank."""
        return self._types.setdefault(attributes, len(self._types))

    def add_token(self, attributes: tuple[tuple[str, str], ...]) -> None:
        """Add a token by its names and values."""
        self.codes.append(self.type_of(attributes))

    def tokens(self, language: str | None) -> tuple[pl.DataFrame, Ints, Ints, Ints]:
        """Types, tokens, where each unit starts, and the positions that follow blank lines."""
        given = [dict(pairs) for pairs in self._types]
        names = dict.fromkeys(["word", *(name for token in given for name in token)])
        columns = (pl.Series(name, [t.get(name) for t in given], pl.String) for name in names)
        ready = pl.DataFrame([single_line(column) for column in columns])
        found = tokenise(tidy(pl.Series(self.strings, dtype=pl.String)), language)
        codes = np.array(self.codes, np.int32)
        plain, lengths = codes < 0, np.ones(len(codes), np.int64)
        lengths[plain] = found.lengths
        tokens = np.repeat(codes, lengths)
        places = np.flatnonzero(tokens < 0)
        tokens[places] = found.tokens + len(ready)
        breaks = places[found.paragraphs[found.paragraphs < len(places)]]
        return pl.concat([ready, found.types], how="diagonal"), tokens, offsets(lengths), breaks


def single_line(values: pl.Series) -> pl.Series:
    """A token attribute in NFC and with single spaces; null where it is blank."""
    return tidy(values.str.replace_all(r"\s+", " "))
