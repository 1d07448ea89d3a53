"""Vertical text as CWB and Sketch Engine take it: a token or a tag on each line."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from html import unescape
from html.entities import html5

import numpy as np
import polars as pl

from corpdb.arrays import Ints, offsets
from corpdb.errors import DataError, listing
from corpdb.readers.base import MAX_NAMES, Options, Part, attribute_names, composed, where
from corpdb.readers.files import File, Passage, blocks, lines_of, origin, plain_name
from corpdb.readers.markup import Element, Names, Outline, inherit, usual_text_element
from corpdb.readers.slices import distinct_strings
from corpdb.resources import collector_paused

# A token such as <crule2> is told from a tag by the tab and the fields that follow it.
_TAG = r"""^\s*<(?:/?[\p{L}_][\w:.-]*(?:\s*/?>| [^\t]*>|\s[^>]*=.*>)|[?!][^\t]*>)\s*$"""
_NAME = re.compile(r"\s*<(/?)([\w:.-]+)")
_ATTRIBUTE = re.compile(r"""\s([\w:.-]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"'>]+))""")
_ENTITY = re.compile(r"&(?:#\d{1,7}|#x[0-9a-fA-F]{1,6}|\w{2,30});")
_DECLARED = re.compile(r"<!-- #vrt positional-attributes:([^>]*)-->")
_ROOT = re.compile(r"\s*<\?xml[^>]*>\s*<([\w:.-]+)")
_FLAT = ("s", "p")
"""Elements that end where the next one begins."""


def _unescaped(text: str) -> str:
    """Resolve complete entities only, since a bare & is common here."""

    def resolved(found: re.Match[str]) -> str:
        known = found[0][1] == "#" or found[0][1:] in html5
        return (known and unescape(found[0]).strip()) or found[0]

    return _ENTITY.sub(resolved, text) if "&" in text else text


@lru_cache(maxsize=4096)
def _tag(line: str) -> tuple[str, str, Mapping[str, str]]:
    """What a tag does (`open`, `close`, `empty` or `none`), its name and its attributes."""
    found = _NAME.match(line)
    if not found:
        return "none", "", {}
    if found[1]:
        return "close", plain_element(found[2]), {}
    pairs = _ATTRIBUTE.findall(line)
    attributes = {plain_name(name): _unescaped("".join(value)) for name, *value in pairs}
    return "empty" if line.rstrip().endswith("/>") else "open", plain_element(found[2]), attributes


def plain_element(name: str) -> str:
    """An element's name as queries write it."""
    return re.sub(r"\W", "_", name)


class _Structure:
    """Follows the tags of one file."""

    def __init__(self, file: File, start: str, outline: Outline, options: Options, at: int) -> None:
        self.file, self.outline, self.options = file, outline, options
        self.names = Names(file.id, file.source, options)
        named, root = options.text_element or usual_text_element(start), _ROOT.match(start)
        self.is_root = not named
        self.element = plain_element(named or (root[1] if root else ""))
        self.depth: int | None = None
        """How many open elements lie around the text's own; None between texts."""
        self.first: Mapping[str, str] = {}
        if not named:
            options.unmarked.append(file.name)
        if not self.element:
            self._begin_text(Element("", at, {}), None)

    def tag(self, line: str, at: int, number: int) -> None:
        action, name, attributes = _tag(line)
        outline, stack = self.outline, self.outline.open
        if action == "close" or (action == "open" and name in _FLAT):
            for index in range(len(stack) - 1, -1, -1):
                if stack[index].name == name:
                    self._close(index, at)
                    break
        if action == "open" or (action == "empty" and name == self.element):
            element = Element(name, at, attributes)
            if name == self.element:
                self.end_text(at)
                element = self._begin_text(element, number)
            outline.begin(element, self.file.source, number)
            if action == "empty":
                self.end_text(at)

    def _close(self, index: int, at: int) -> None:
        if self.depth is None:
            del self.outline.open[index]
        elif index > self.depth or not self.element:
            self.outline.span(self.outline.open.pop(index), at)
        else:
            around = index < self.depth
            self.end_text(at)
            if around:
                del self.outline.open[index]

    def _begin_text(self, element: Element, line: int | None) -> Element:
        """Start a text, or go on with one of the same id. Returns the span that it is."""
        outline = self.outline
        name, key = self.names.of(element, line or 1, self.is_root)
        self.depth = len(outline.open)
        if self.names.count > 1 and name == outline.row["text"]:
            # What differs between the pieces of a text describes the piece and not the text.
            for attribute, value in self.first.items():
                if element.attributes.get(attribute) != value and attribute in outline.row:
                    outline.row[attribute] = None
        else:
            row, self.first = origin(self.file, name, line), element.attributes
            inherit(row, [*outline.open, element], None if self.options.id_pattern else key)
            outline.begin_text(row, element.start)
        return element._replace(attributes={})

    def end_text(self, at: int) -> None:
        """Close the text, and whatever is still open inside it."""
        while self.depth is not None and len(self.outline.open) > self.depth:
            self.outline.span(self.outline.open.pop(), at)
        self.depth = None

    def need_text(self, line: int) -> None:
        """Refuse a token that lies outside all texts."""
        raise DataError(
            f"This token is outside any <{self.element}>. Mend the tags, or name the element "
            "that holds a text with --text-element.",
            self.file.source,
            line,
        )


class _Reader:
    """Reads blocks, and remembers what is open between them."""

    def __init__(self, options: Options) -> None:
        self.options, self.outline = options, Outline()
        self.names: list[str] = []
        self.structure: _Structure | None = None

    def _types(self, lines: pl.Series, start: str) -> tuple[pl.DataFrame, Ints]:
        """The attributes in distinct token lines, and which lines do not fit the columns."""
        fields = lines.str.strip_chars_end(" ").str.split("\t")
        filled = lines.str.strip_chars_end().str.count_matches("\t", literal=True).to_numpy() + 1
        counts = fields.list.len().to_numpy()
        if not self.names and len(lines):
            self.names = self._columns(start, min(int(np.median(counts)), MAX_NAMES))
        width = len(self.names)
        types = fields.to_frame("fields").select(
            pl.col("fields").list.get(i, null_on_oob=True).str.strip_chars().alias(name)
            for i, name in enumerate(self.names or ["word"])
            if name != "_"
        )
        for column in types:
            marked = where(column.str.contains("&", literal=True))
            if len(marked):
                column.scatter(marked, [_unescaped(value) for value in column.gather(marked)])
            types = types.with_columns(composed(column).replace("", None))
        misfit = (counts < width) | (filled > width) | types["word"].is_null().to_numpy()
        return types, np.flatnonzero(misfit)

    def _columns(self, start: str, width: int) -> list[str]:
        """The names of the fields, given how many most lines have."""
        if given := list(self.options.columns):
            if width > len(given):
                self.options.note(f"Of {width} token columns, the first {len(given)} were read.")
            return given + ["_"] * (width - len(given))
        if declared := _DECLARED.search(start):
            return attribute_names([plain_name(name) for name in declared[1].split()])
        names = ["word", *(f"column_{i}" for i in range(2, width + 1))]
        if width > 1:
            self.options.note(
                f"The token columns are called {listing(names)}. To name them, import with "
                "--columns, such as --columns word,pos,lemma."
            )
        return names

    def _follow(
        self, passage: Passage, tags: list[tuple[str, int, int]], tokens: Ints, at: int
    ) -> None:
        """Go through a passage's tags, given the line of each token and the first one's position."""
        if self.structure is None or not passage.continues:
            self._end_file(at)
            self.structure = _Structure(passage.file, passage.text, self.outline, self.options, at)
        structure, seen = self.structure, at
        for line, position, number in [*tags, ("", at + len(tokens), 0)]:
            if position > seen and structure.depth is None:
                structure.need_text(int(tokens[seen - at]))
            seen = position
            structure.tag(line, position, number)

    def _end_file(self, at: int) -> None:
        if self.structure is not None:
            self.structure.end_text(at)
            if not self.structure.names.count:
                self.outline.begin_text(origin(self.structure.file), at)
            self.outline.open.clear()

    def part(self, block: list[Passage]) -> Part:
        lines, first = lines_of(block)
        distinct, codes = distinct_strings(lines)
        is_tag = distinct.str.contains(_TAG)
        is_token = ~is_tag & (distinct.str.strip_chars() != "")
        tag_lines = np.flatnonzero((is_tag & (distinct != "<g/>")).to_numpy()[codes])
        token_lines = np.flatnonzero(is_token.to_numpy()[codes])
        tokens = (offsets(is_token.to_numpy())[:-1].astype(np.int32))[codes[token_lines]]
        shifts = np.array([passage.line for passage in block]) - first[:-1]
        numbers = np.arange(len(lines)) + np.repeat(shifts, np.diff(first))
        types, misfits = self._types(distinct.filter(is_token), block[0].pieces[0])
        if len(misfits):
            line = int(token_lines[np.isin(tokens, misfits).argmax()])
            raise DataError(
                f"{lines[line][:60]!r} is neither a tag nor a word with the fields "
                f"{listing(self.names)} between tabs. If those are not the fields, set --columns.",
                block[int(np.searchsorted(first, line, "right")) - 1].file.source,
                int(numbers[line]),
            )
        positions = np.searchsorted(token_lines, tag_lines).tolist()
        tags = list(
            zip(
                lines.gather(tag_lines).to_list(),
                positions,
                numbers[tag_lines].tolist(),
                strict=True,
            )
        )
        tag_edges, edges = (
            np.searchsorted(some, first).tolist() for some in (tag_lines, token_lines)
        )
        for i, passage in enumerate(block):
            own = numbers[token_lines[edges[i] : edges[i + 1]]]
            self._follow(passage, tags[tag_edges[i] : tag_edges[i + 1]], own, edges[i])
        return self.outline.part(types, tokens)

    def last(self) -> Part:
        """The spans that the end of the last file closes."""
        self._end_file(0)
        return self.outline.part(pl.DataFrame(schema={"word": pl.String}), np.zeros(0, np.int32))


def read(files: Iterable[File], options: Options) -> Iterator[Part]:
    """Read vertical files."""
    reader = _Reader(options)
    for block in blocks(files, options, lambda text: text.rfind("\n") + 1):
        with collector_paused():
            part = reader.part(block)
        yield part
    yield reader.last()
