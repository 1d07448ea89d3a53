"""CoNLL-U. Multiword ranges and empty nodes are not tokens; comments are metadata."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import NoReturn

import numpy as np
import polars as pl

from corpdb.arrays import Ints, offsets, run_starts
from corpdb.errors import DataError
from corpdb.readers.base import Options, Part, composed, spans_between, spans_of, where
from corpdb.readers.files import (
    File,
    Passage,
    Row,
    blocks,
    describe,
    origin,
    plain_name,
    text_rows,
)
from corpdb.readers.slices import Buffer, distinct_numbers, distinct_strings

FIELDS = ("id", "word", "lemma", "upos", "pos", "feats", "head", "deprel", "deps", "misc")
_UNSTORED = ("id", "head", "deps", "misc", "_")
_PLUS = {"form": "word", "xpos": "pos"}
_COPIES = r"^(?:text|text_.*|translit|global\..*|newpar.*|newdoc)$"
"""Comments that repeat the sentence or describe the file."""


class _Lines:
    """The lines of a block, as places in one buffer."""

    def __init__(self, block: list[Passage]) -> None:
        self.block = block
        pieces = [piece for passage in block for piece in passage.pieces]
        ended = [piece if piece.endswith("\n") or not piece else f"{piece}\n" for piece in pieces]
        self.buffer = buffer = Buffer(ended)
        self.marks = np.flatnonzero(buffer.bytes <= ord("\n"))
        """The places of tabs and line ends."""
        found = buffer.bytes.take(self.marks)
        if (others := found < ord("\t")).any():
            self.marks, found = self.marks[~others], found[~others]
        ends = np.flatnonzero(found == ord("\n"))
        self.tabs, self.stops = np.diff(ends, prepend=-1) - 1, self.marks.take(ends)
        self.first_mark, self.starts = ends - self.tabs, np.append(0, self.stops + 1)[:-1]
        passages = offsets(np.array([len(passage.pieces) for passage in block]))
        self.first = np.searchsorted(self.starts, buffer.bounds[passages])
        """The first line of each passage."""

    def text(self, lines: Ints) -> pl.Series:
        return self.buffer.strings(self.starts[lines], self.stops[lines])

    def fields(self, lines: Ints, first: int, last: int) -> tuple[pl.Series, Ints]:
        """The distinct texts from one field to another, and each line's place among them."""
        marks = self.first_mark.take(lines)
        starts = self.marks.take(marks + (first - 1)) + 1 if first else self.starts.take(lines)
        return self.buffer.distinct(starts, self.marks.take(marks + last))

    def passage(self, lines: Ints) -> Ints:
        return np.searchsorted(self.first, lines, "right") - 1

    def place(self, line: int) -> tuple[File, int]:
        index = int(np.searchsorted(self.first, line, "right")) - 1
        return self.block[index].file, self.block[index].line + int(line - self.first[index])

    def refuse(self, line: int, message: str) -> NoReturn:
        file, number = self.place(line)
        raise DataError(message, file.source, number)


def _cut(text: str) -> int:
    """After a sentence that is complete, so that comments stay with theirs: the one before the
    last paragraph if there are paragraphs, or else the last.
    """
    paragraph = text.rfind("\n# newpar")
    at = paragraph + 1 if paragraph > 0 else len(text)
    while (at := text.rfind("\n\n", 0, at)) > 0:
        if text[text.rfind("\n", 0, at) + 1] not in "#\n":
            return at + 2
    return 0


def _words(source: _Lines, rows: Ints, names: list[str]) -> tuple[Ints, Ints]:
    """Those of the lines that are words, and their numbers in their sentences."""
    odd = rows[source.tabs[rows] != len(names) - 1]
    overlong = source.text(odd).str.strip_chars_end().str.count_matches("\t") >= len(names)
    for row in odd[(source.tabs[odd] < len(names)) | overlong.to_numpy()][:1]:
        found = source.tabs[row] + 1
        source.refuse(row, f"A CoNLL-U line has {len(names)} fields between tabs, not {found}.")
    ids, codes = source.fields(rows, names.index("id"), names.index("id"))
    numbers = ids.cast(pl.Int32, strict=False)
    for code in where(numbers.is_null() & ~ids.str.contains(r"^\d+[-.]\d+$"))[:1]:
        source.refuse(rows[codes == code][0], f"{ids[int(code)][:20]!r} is not a word's number.")
    words = numbers.is_not_null().to_numpy().take(codes)
    return rows[words], numbers.fill_null(0).to_numpy().take(codes[words])


def _heads(source: _Lines, rows: Ints, names: list[str], ids: Ints, bounds: Ints) -> Ints | None:
    """The distance from each word to its head."""
    if "head" not in names:
        return None
    given, codes = source.fields(rows, names.index("head"), names.index("head"))
    if (given == "_").all():
        return None
    heads = (
        given.replace("_", "0").cast(pl.Int32, strict=False).fill_null(-1).to_numpy().take(codes)
    )
    sizes = np.diff(bounds)
    for row in np.flatnonzero((heads < 0) | (heads > np.repeat(sizes, sizes)))[:1]:
        head = given[int(codes[row])][:20]
        source.refuse(rows[row], f"The head {head!r} is not a word of this sentence.")
    return np.where(heads > 0, heads - ids, 0).astype(np.int32)


def _sentence_bounds(source: _Lines, ids: Ints, rows: Ints, breaks: Ints) -> Ints:
    """Where each sentence starts, and the last one ends. Words must count up from 1."""
    edges = np.concatenate([[0], np.searchsorted(rows, breaks), [len(ids)]])
    bounds = edges[run_starts(edges)]
    expected = np.arange(len(ids)) - np.repeat(bounds[:-1], np.diff(bounds)) + 1
    for row in np.flatnonzero(ids != expected)[:1]:
        source.refuse(
            rows[row],
            f"Word {expected[row]} of the sentence has the number {ids[row]}. "
            "Is a word or a blank line missing?",
        )
    return bounds


def _types(source: _Lines, rows: Ints, names: list[str]) -> tuple[pl.DataFrame, Ints]:
    """The distinct combinations of attributes, and each token's. Neighbouring fields are read as
    one string, and split only where that is new.
    """
    groups, tokens = pl.DataFrame(), rows
    for stored, run in groupby(names, lambda name: name not in _UNSTORED and name[0] != "@"):
        if not stored:
            continue
        fields = list(run)
        values, codes = source.fields(rows, names.index(fields[0]), names.index(fields[-1]))
        split = composed(values).str.splitn("\t", len(fields))
        more = split.struct.rename_fields(fields).struct.unnest()
        if groups.width:
            pairs, codes = distinct_numbers(tokens.astype(np.int64) << 32 | codes)
            more = groups[pairs >> 32].hstack(more[pairs & 0xFFFFFFFF])
        groups, tokens = more, codes
    for code in where(groups["word"].str.strip_chars() == "")[:1]:
        source.refuse(rows[tokens == code][0], "The word is empty.")
    # An underscore means "not given", except as the lemma of an underscore that has tags.
    filled = {name: ~pl.col(name).is_in(["_", ""]) for name in groups.columns if name != "word"}
    if "lemma" in filled:
        filled["lemma"] |= (pl.col("word") == "_") & pl.any_horizontal(filled.values())
    given = (pl.when(kept).then(name) for name, kept in filled.items())
    types = groups.select("word", *given)
    return types.select(c for c in types if c.name == "word" or c.null_count() < len(c)), tokens


def _roles(keys: pl.Series, options: Options) -> pl.DataFrame:
    """What comments with each key do: name an `attribute` of their sentence, open a `paragraph`,
    or give an `item` of their text's metadata. The empty item is a document mark.
    """
    key = pl.col("key")
    named = options.text_id or ("sent_id" if options.id_pattern else None)
    mark = key == named if named else key.str.contains(r"^newdoc(?:\s+id|_id)?$")
    about = key.str.contains(r"^(?:meta::.|newdoc\s)") & ~key.str.contains(r"^newdoc\s+id$")
    attribute = key.str.contains(r"^[\w.-]{1,60}$") & ~key.str.contains(_COPIES)
    return keys.to_frame("key").select(
        attribute=pl.when(attribute).then(key.str.replace_all("[.-]", "_")),
        paragraph=key.str.contains(r"^newpar(\s|$)"),
        item=pl.when(mark)
        .then(pl.lit(""))
        .when(about)
        .then(key.str.replace(r"^meta::|^newdoc\s+", "")),
    )


def _comments(source: _Lines, numbers: Ints, starts: Ints, options: Options) -> pl.DataFrame:
    """Each comment's roles, `value` and `line`, and the `sentence` that follows.

    `starts` gives the first line of each sentence.
    """
    lines, codes = source.buffer.distinct(source.starts[numbers] + 1, source.stops[numbers])
    key, value = lines.str.splitn("=", 2).struct.unnest()
    keys, kinds = distinct_strings(key)
    roles = _roles(composed(keys).str.strip_chars(), options)
    has_value = (roles["attribute"].is_not_null() | roles["item"].is_not_null()).gather(kinds)
    value = composed(value.set(~has_value, None)).str.strip_chars()
    sentences = np.searchsorted(starts, numbers)
    # Comments at the end of a file do not describe the next file's first sentence.
    follows = source.passage(np.append(starts, source.first[-1]))[sentences]
    return roles[kinds.take(codes)].with_columns(
        value=value.gather(codes),
        line=numbers,
        sentence=sentences,
        attached=follows == source.passage(numbers),
    )


def _events(comments: pl.DataFrame) -> pl.DataFrame:
    """Document marks, each before the metadata of its sentence."""
    mark = pl.col("item") == ""
    first = pl.col("line").filter(mark).min().over("sentence", "attached")
    found = comments.drop_nulls("item").sort(pl.max_horizontal("line", first), ~mark, "line")
    return found.select("line", "sentence", "item", "value")


class _Documents:
    """Finds where texts begin, and remembers the last one from block to block."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.row: Row = {}
        self.unnamed = 0

    def read(
        self, source: _Lines, events: pl.DataFrame, starts: Ints
    ) -> tuple[pl.DataFrame, list[int], bool]:
        """The texts of a block, the first sentence of each, and whether the first continues."""
        owners = source.passage(events["line"].to_numpy())
        by_passage: list[list[tuple[int, int, str, str | None]]] = [[] for _ in source.block]
        for owner, event in zip(owners.tolist(), events.rows(), strict=True):
            by_passage[owner].append(event)
        rows: list[Row] = []
        firsts: list[int] = []
        first_sentences = np.searchsorted(starts, source.first).tolist()
        continues = False
        for index, (passage, found) in enumerate(zip(source.block, by_passage, strict=True)):
            file, first = passage.file, first_sentences[index]
            if passage.continues:
                continues = True
                rows.append(self.row)
                firsts.append(first)
            else:
                self.row, self.unnamed = {}, 0
                if not any(key == "" and sentence == first for _, sentence, key, _ in found[:1]):
                    self._unmarked(file, any(key == "" for _, _, key, _ in found))
                    rows.append(self.row)
                    firsts.append(first)
            for line, sentence, key, value in found:
                if key:
                    describe(self.row, key, value)
                    continue
                number = passage.line + line - int(source.first[index])
                self.unnamed += not value
                name = self.options.name(value, file.source, number) if value else None
                name = name or (f"{file.id}-{self.unnamed}" if self.unnamed > 1 else file.id)
                if name != self.row.get("text"):
                    self.row = origin(file, name, number)
                    rows.append(self.row)
                    firsts.append(sentence)
        return text_rows(rows), firsts, continues

    def _unmarked(self, file: File, marked_later: bool) -> None:
        if self.options.text_id and not marked_later and file.size:
            raise DataError(f"There is no comment `# {self.options.text_id} = ...`.", file.source)
        self.row, self.unnamed = origin(file), 1
        if not marked_later:
            self.options.unmarked.append(file.name)


class _Columns:
    """The fields that --columns or a CoNLL-U Plus header names, or else the usual ten."""

    def __init__(self, given: Sequence[str]) -> None:
        self.given = given
        self.names: list[str] = []

    def of(self, passage: Passage) -> list[str]:
        if passage.continues:
            return self.names
        names = self.given or FIELDS
        if not self.given and passage.pieces[0].startswith("# global.columns"):
            line = unicodedata.normalize("NFC", passage.pieces[0].partition("\n")[0])
            header = line.partition("=")[2].lower()
            names = [_PLUS.get(name, plain_name(name) or "_") for name in header.split()]
        self.names = [f"@{i}" if name == "_" else name for i, name in enumerate(names)]
        if not {"id", "word"} <= set(names) or len(set(self.names)) < len(names):
            raise DataError("The columns need ID, FORM, and no name twice.", passage.file.source, 1)
        return self.names


def _sentence_values(comments: pl.DataFrame, bounds: Ints) -> pl.DataFrame:
    """The attributes of sentences."""
    values = comments.filter("attached", pl.col("attribute").is_not_null(), pl.col("value") != "")
    values = values.unique(["sentence", "attribute"], keep="last", maintain_order=True)
    sentence = values["sentence"].to_numpy()
    return values.select(
        element=pl.repeat("s", len(values), eager=True),
        start=bounds[sentence],
        stop=bounds[sentence + 1],
        attribute="attribute",
        value="value",
    )


class _Sentences:
    """All that can be read from a block without the blocks before it."""

    def __init__(self, options: Options, given: tuple[list[str], list[Passage]]) -> None:
        names, block = given
        self.source = source = _Lines(block)
        opening = source.buffer.bytes.take(source.starts)
        comment, blank = opening == ord("#"), opening == ord("\n")
        unusual = np.flatnonzero(~comment & ~blank & (opening - np.uint8(ord("0")) > 9))
        blank[unusual] = (source.text(unusual).str.strip_chars() == "").to_numpy()
        rows, ids = _words(source, np.flatnonzero(~comment & ~blank), names)
        self.types, self.tokens = _types(source, rows, names)
        breaks = np.sort(np.concatenate([np.flatnonzero(blank), source.first[1:]]))
        self.bounds = _sentence_bounds(source, ids, rows, breaks)
        self.heads = _heads(source, rows, names, ids, self.bounds)
        self.starts = rows[self.bounds[:-1]]
        comments = _comments(source, np.flatnonzero(comment), self.starts, options)
        self.events, self.values = _events(comments), _sentence_values(comments, self.bounds)
        self.paragraphs = self.bounds[
            comments.filter("attached", "paragraph")["sentence"].to_numpy()
        ]

    def part(self, documents: _Documents) -> Part:
        bounds = self.bounds
        texts, firsts, continues = documents.read(self.source, self.events, self.starts)
        edges = np.append(bounds[firsts], bounds[-1])
        paragraphs = spans_between("p", self.paragraphs, edges)
        paragraphs = paragraphs.filter(
            paragraphs["start"].is_in(pl.Series(self.paragraphs).implode())
        )
        spans = pl.concat([spans_of("s", bounds[:-1], bounds[1:]), paragraphs])
        return Part(
            texts,
            np.diff(edges),
            self.types,
            self.tokens,
            self.heads,
            spans,
            self.values,
            continues,
        )


def read(files: Iterable[File], options: Options) -> Iterator[Part]:
    """Read CoNLL-U files."""
    documents, columns = _Documents(options), _Columns(options.columns)
    alike = (
        (names, list(passages))
        for block in blocks(files, replace(options, compose=False), _cut, most_blocks=2)
        for names, passages in groupby(block, columns.of)
    )
    for sentences in options.resources.map(partial(_Sentences, options), alike):
        yield sentences.part(documents)
