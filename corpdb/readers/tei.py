"""TEI and BNC-style XML, with running text or with `<w>`. Nothing outside the file is loaded."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from html.entities import html5
from typing import NoReturn
from xml.etree.ElementTree import TreeBuilder
from xml.parsers import expat

from corpdb.errors import DataError
from corpdb.readers import tei_header
from corpdb.readers.base import MAX_DEPTH, Options, Part
from corpdb.readers.files import File, describe, origin, plain_name
from corpdb.readers.markup import Element, Names, Outline, Units, inherit, usual_text_element

MAX_ENTITY_LENGTH = 1_000


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


_HEADERS = _names("teiHeader header metadata listPerson particDesc")
_NOT_TEXT = _names(
    "note noteGrp fw del surplus rdg desc figDesc gap kinesic vocal incident event shift speaker "
    "standOff facsimile linkGrp spanGrp interpGrp timeline fs index listOrg taxonomy script style"
)
_INLINE = _names(
    "hi emph foreign c g add supplied unclear damage corr sic reg orig expan abbr ex am choice "
    "subst app lem name persName placeName orgName rs ref term title num date q said soCalled "
    "mentioned distinct anchor ptr milestone span i b em strong sup sub"
)
_MAY_JOIN = _names("lb pb cb")
_BODIES = _names("text wtext stext")
_DOCUMENTS = _names("TEI TEI_2 bncDoc")
_TOKENS = _names("w pc mw tok token")
_CORRECTED = _names("sic orig abbr")
"""Left out inside `<choice>`, in favour of the editor's form."""
_TOKEN_ATTRIBUTES = _names("lemma pos upos feats deprel norm subtype ana function c5")
_REST_OF_WORD = re.compile(r"(?:['’-]?\w)+")
_LISTS = re.compile(rb"<(listPerson|particDesc|teiCorpus|TEI|bncDoc)[\s>]")

Pairs = tuple[tuple[str, str], ...]


@lru_cache(maxsize=4096)
def _element(name: str) -> str:
    return re.sub(r"\W", "_", name.rpartition(":")[2])


def _attributes(given: Mapping[str, str]) -> dict[str, str]:
    return {plain_name(k): v for k, v in given.items() if not k.startswith("xmlns")}


def _annotation(attributes: Mapping[str, str], wanted: frozenset[str]) -> Pairs:
    """A token's attributes under corpdb's names."""
    found = {name: value for name, value in attributes.items() if name in wanted}
    if "hw" in attributes:
        found.setdefault("lemma", attributes["hw"])
    if "c5" in found:
        found |= {"class": found.get("pos", ""), "pos": found["c5"]}
    msd = attributes.get("msd", "")
    if msd.startswith("UPosTag="):
        found["upos"], _, found["feats"] = msd.removeprefix("UPosTag=").partition("|")
    elif msd:
        found["feats" if "pos" in found else "pos"] = msd
    if "pos" not in found and (tag := attributes.get("tag") or attributes.get("type")):
        found["pos"] = tag
    return tuple(found.items())


@dataclass(slots=True)
class _Token:
    """A token element that is open."""

    name: str
    given: dict[str, str]
    depth: int
    """How many open elements lie around it."""
    text: str = ""
    own_text: bool = False
    inner: list["_Token"] | None = None


class _Document:
    """Handles the events of one file."""

    def __init__(self, file: File, start: str, reader: "_Reader") -> None:
        self.file, self.reader, self.options = file, reader, reader.options
        self.outline = reader.outline
        self.names = Names(file.id, file.source, self.options)
        named = self.options.text_element or usual_text_element(start)
        self.element = named and _element(named)
        self.path: list[str] = []
        self.depth: int | None = None
        """How many open elements lie around the text's own; None between texts."""
        self.skipping = 0
        self.header: TreeBuilder | None = None
        self.described: list[tuple[int, dict[str, str]]] = []
        self.people = dict(self.options.people)
        self.tokens: list[_Token] = []
        self.leaf: dict[str, str] | None = None
        """The attributes of an open token that is in no other and has only `text` in it so far.
        Most end that way, and need no place in `tokens`."""
        self.text = ""
        self.seen = self.tokenised = self.lost = False
        self.joins = self.trims = False
        """Whether the next text may go on with the last word; and does so despite spaces."""
        self.parser = parser = expat.ParserCreate("utf-8")
        parser.buffer_text = True
        parser.UseForeignDTD(True)
        parser.StartElementHandler, parser.EndElementHandler = self.start, self.end
        parser.CharacterDataHandler = self.characters
        parser.EntityDeclHandler = self.declared
        parser.SkippedEntityHandler = self.undeclared
        parser.ExternalEntityRefHandler = self.external

    def refuse(self, message: str) -> NoReturn:
        raise DataError(message, self.file.source, self.parser.CurrentLineNumber)

    def declared(self, name: str, parameter: bool, value: str | None, *_: str | None) -> None:
        if value and (len(value) > MAX_ENTITY_LENGTH or re.search(r"&(?!#|amp;|lt;|gt;)", value)):
            self.refuse(
                f"The entity {name!r} holds another or is longer than {MAX_ENTITY_LENGTH:,} "
                "characters. Write its text out."
            )

    def undeclared(self, name: str, parameter: bool) -> None:
        if not parameter:
            self.characters(html5.get(f"{name};") or self.refuse(f"&{name}; is not defined."))

    def external(self, *_: str | None) -> NoReturn:
        self.refuse("This entity is in another file, and corpdb loads none. Write its text out.")

    def start(self, tag: str, given: dict[str, str]) -> None:
        name, path = _element(tag), self.path
        path.append(name)
        if len(path) > MAX_DEPTH:
            self.refuse(f"Elements are nested more than {MAX_DEPTH} deep.")
        self.seen = True
        if self.leaf is not None:
            own_text = bool(self.text.strip())
            self.tokens.append(_Token(path[-2], self.leaf, len(path) - 2, self.text, own_text))
            self.leaf = None
        if self.skipping:
            self.skipping += 1
            if self.header is not None:
                self.header.start(name, _attributes(given))
        elif name in _TOKENS or (name == "c" and not self.tokens and (self.tokenised or given)):
            self.tokenised = True
            if self.tokens or self.depth is None:
                self.tokens.append(_Token(name, given, len(path) - 1))
            else:
                self.leaf, self.text = given, ""
        else:
            self._start_markup(name, _attributes(given))

    def _start_markup(self, name: str, attributes: dict[str, str]) -> None:
        parent = self.path[-2] if len(self.path) > 1 else ""
        self.reader.marked = len(self.reader.units.codes)
        if name in _HEADERS:
            self.header = TreeBuilder()
            self.header.start(name, attributes)
        if self.header is not None or self._is_editorial(name, parent):
            self.skipping = 1
        elif not self.tokens:
            self._open(name, attributes)

    def _is_editorial(self, name: str, parent: str) -> bool:
        if name == "head" and parent == "div" and not self.tokens:
            return self.outline.open[-1].attributes.get("type") in (
                "debateSection",
                "commentSection",
            )
        if (name == "speaker" and parent != "sp") or name == self.element:
            return False
        return name in _NOT_TEXT or (parent == "choice" and name in _CORRECTED)

    def _open(self, name: str, attributes: dict[str, str]) -> None:
        outline, units = self.outline, self.reader.units
        if name in _MAY_JOIN and attributes.get("break") == "no":
            if units.codes[-1:] == [-1]:
                units.strings[-1] = units.strings[-1].rstrip().removesuffix("-")
            self.joins = self.trims = True
        elif name not in _INLINE:
            self.joins = False
        if "who" in attributes:
            who = attributes["who"] = attributes["who"].replace("#", "").strip()
            attributes = self.people.get(who, {}) | attributes
        element = Element(name, len(units.codes), attributes)
        if self.depth is None and (name == self.element or not (self.element or outline.open)):
            self._begin_text(element)
            element = element._replace(attributes={})
        elif self.depth is not None and name in _BODIES and len(outline.open) == self.depth + 1:
            inherit(outline.row, [element], None)
            element = element._replace(attributes={})
        outline.open.append(element)

    def _begin_text(self, element: Element) -> None:
        outline, line = self.outline, self.parser.CurrentLineNumber
        is_body = element.name == "body" or element.name in _BODIES
        whole_file = not outline.open or (is_body and outline.open[0].name in _DOCUMENTS)
        name, key = self.names.of(element, line, whole_file)
        self.depth = len(outline.open)
        if self.names.count > 1 and name == outline.row["text"]:
            return
        row = origin(self.file, name, line)
        for _, columns in self.described:
            for column, value in columns.items():
                describe(row, column, value)
        inherit(row, [*outline.open, element], key)
        outline.begin_text(row, element.start)

    def end(self, tag: str) -> None:
        name = self.path.pop()
        if self.leaf is not None:
            self.reader.add(self.text, self.leaf)
            self.leaf, self.joins = None, False
            return
        self.reader.marked = len(self.reader.units.codes)
        if self.skipping:
            self.skipping -= 1
            if self.header is not None:
                self.header.end(name)
                if not self.skipping:
                    self._end_header()
            elif not self.skipping and name not in ("del", "rdg", "surplus", *_CORRECTED):
                self.joins = False
        elif not self.tokens:
            self._close()
        elif len(self.path) == self.tokens[-1].depth:
            self._end_token(self.tokens.pop())

    def _end_header(self) -> None:
        assert self.header is not None
        header, self.header = self.header.close(), None
        people = tei_header.people(header)
        self.people |= people
        if self.depth is None or not self.path:
            self.options.people |= people
        if header.tag in ("listPerson", "particDesc"):
            return
        columns = tei_header.metadata(header)
        if self.depth is not None:
            for column, value in columns.items():
                describe(self.outline.row, column, value)
        elif self.path != ["teiCorpus"]:
            self.described.append((len(self.path), columns))

    def _close(self) -> None:
        outline = self.outline
        element = outline.open.pop()
        self.joins &= element.name in _INLINE or element.name in _MAY_JOIN
        if self.depth is None:
            self.described = [found for found in self.described if found[0] <= len(self.path)]
            return
        inner_sentence = element.name == "s" and "s" in self.path
        if not inner_sentence and element.name not in _DOCUMENTS:
            outline.span(element, len(self.reader.units.codes))
        if len(outline.open) == self.depth:
            self.depth = None

    def _end_token(self, token: _Token) -> None:
        if self.tokens:
            outer = self.tokens[-1]
            outer.inner = outer.inner or []
            outer.inner.append(token)
            outer.text += token.text
            return
        self.joins = False
        if self.depth is None:
            self.lost = True
            return
        # Inner tokens are the words, unless they spell only some of the outer one.
        if not token.inner or (token.own_text and any(t.text.strip() for t in token.inner)):
            self.reader.add(token.text, token.given)
            return
        codes = self.reader.units.codes
        start = len(codes)
        for part in token.inner:
            self.reader.add(part.text, part.given)
        if token.name == "mw":
            self.outline.span(Element("mw", start, _attributes(token.given)), len(codes))

    def characters(self, text: str) -> None:
        if self.leaf is not None:
            self.text += text
        elif self.skipping:
            if self.header is not None:
                self.header.data(text)
        elif self.tokens:
            token = self.tokens[-1]
            token.text += text
            token.own_text |= not text.isspace()
        elif self.depth is None:
            self.lost |= not text.isspace()
        elif self.joins or self.trims or not text.isspace():
            self._running_text(text)

    def _running_text(self, text: str) -> None:
        """Add text. The rest of a word that inline markup has cut goes back to its beginning."""
        units = self.reader.units
        if self.trims or self.path[-1] in ("choice", "subst", "app"):
            text = text.lstrip()
            if not text:
                return
        self.trims = False
        if self.joins and units.codes[-1:] == [-1]:
            before = units.strings[-1]
            if len(units.codes) > self.reader.marked:
                units.strings[-1] = before + text
                return
            if before[-2:].rstrip("'’-")[-1:].isalnum() and (rest := _REST_OF_WORD.match(text)):
                units.strings[-1], text = before + rest[0], text[rest.end() :]
        self.joins = not text.isspace()
        if text and self.joins:
            units.add_string(text)


class _Reader:
    """Collects the texts of several files into parts."""

    def __init__(self, options: Options) -> None:
        self.options, self.outline, self.units = options, Outline(), Units()
        self.wanted = _TOKEN_ATTRIBUTES | set(options.columns) - {"word"}
        self.marked = 0
        """How many units there were at the latest tag."""
        self.size = 0
        self._codes: dict[tuple[str, ...], int] = {}
        """The types in `units` by how their tokens are written, which saves reading them again."""

    def add(self, text: str, given: dict[str, str]) -> None:
        """Add a token, unless it is blank."""
        if "xml:id" in given and "xml_id" not in self.wanted:
            del given["xml:id"]
        written = (text, *given, *given.values())
        code = self._codes.get(written)
        if code is None:
            attributes = _attributes(given)
            if not (word := text.strip() or attributes.get("norm", "").strip()):
                return
            pairs = (("word", word), *_annotation(attributes, self.wanted))
            code = self._codes[written] = self.units.type_of(pairs)
        self.units.codes.append(code)

    def part(self) -> Part:
        types, tokens, positions, _ = self.units.tokens(self.options.language)
        self.units, self.size, self.marked = Units(), 0, 0
        self._codes.clear()
        return self.outline.part(types, tokens, positions)

    def read(self, file: File) -> Iterator[Part]:
        document = None
        try:
            for text in file.strings(self.options):
                document = document or _Document(file, text, self)
                if self.size >= self.options.block:
                    yield self.part()
                document.parser.Parse(text)
                self.size += len(text)
            if document and document.seen:
                document.parser.Parse("", True)
        except expat.ExpatError as error:
            message = f"This is not well-formed XML: {expat.ErrorString(error.code)}."
            raise DataError(message, file.source, error.lineno) from None
        self._account_for(file, document)

    def _account_for(self, file: File, document: _Document | None) -> None:
        """Keep an empty file as an empty text, and say where text was left out."""
        if document is None or not document.seen:
            self.outline.begin_text(origin(file), len(self.units.codes))
        elif document.lost and not document.names.count:
            raise DataError(f"There is no <{document.element}> here.", file.source)
        elif document.lost:
            self.options.note(f"Text outside <{document.element}> was left out.")
        elif not document.names.count:
            self.options.note(f"{file.name} holds no text; any speakers that it lists are used.")


def lists_people(file: File) -> bool:
    """Whether a file may describe the speakers of other files."""
    found = _LISTS.search(next(file.pieces(4096), b""))
    return found is not None and found[1] not in (b"TEI", b"bncDoc")


def read(files: Iterable[File], options: Options) -> Iterator[Part]:
    """Read XML files, starting with those that list speakers."""
    reader = _Reader(options)
    for file in sorted(files, key=lists_people, reverse=True):
        yield from reader.read(file)
    yield reader.part()
