"""CoNLL-U. Multiword ranges and empty nodes are not tokens; comments are metadata."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NoReturn

import numpy as np
import polars as pl

from corpdb.arrays import Ints
from corpdb.errors import DataError
from corpdb.readers.base import Options, Part, distinct_rows, spans_between, spans_of, where
from corpdb.readers.files import (
    File,
    Passage,
    Row,
    blocks,
    describe,
    lines_of,
    origin,
    plain_name,
    text_rows,
)

FIELDS = ("id", "word", "lemma", "upos", "pos", "feats", "head", "deprel", "deps", "misc")
_UNSTORED = ("id", "head", "deps", "misc", "_")
_PLUS = {"form": "word", "xpos": "pos"}
_COPIES = r"^(?:text|text_.*|translit|global\..*|newpar.*|newdoc)$"
"""Comments that repeat the sentence or describe the file."""


@dataclass
class _Lines:
    """The lines of a block."""

    block: list[Passage]
    lines: pl.Series
    first: Ints
    """The first line of each passage."""

    def passage(self, lines: Ints) -> Ints:
        return np.searchsorted(self.first, lines, "right") - 1

    def place(self, line: int) -> tuple[File, int]:
        index = int(np.searchsorted(self.first, line, "right")) - 1
        return self.block[index].file, self.block[index].line + int(line - self.first[index])

    def refuse(self, line: int, message: str) -> NoReturn:
        file, number = self.place(line)
        raise DataError(message, file.source, number)


def _cut(text: str) -> int:
    """After the last sentence that is complete, so that comments stay with theirs."""
    at = len(text)
    while (at := text.rfind("\n\n", 0, at)) > 0:
        if text[text.rfind("\n", 0, at) + 1] not in "#\n":
            return at + 2
    return 0


def _fields(source: _Lines, rows: Ints, names: list[str]) -> tuple[pl.DataFrame, Ints]:
    """The fields of the lines that are words, and the numbers of those lines."""
    parts = source.lines.gather(rows).str.splitn("\t", len(names)).struct.unnest()
    fields = parts.rename(dict(zip(parts.columns, names, strict=True)))
    last = fields[names[-1]]
    overlong = last.str.strip_chars_end().str.contains("\t", literal=True)
    for row in where(last.is_null() | overlong)[:1]:
        found = source.lines[int(rows[row])].count("\t") + 1
        source.refuse(
            rows[row], f"A CoNLL-U line has {len(names)} fields between tabs, not {found}."
        )
    numbers = fields["id"].cast(pl.Int32, strict=False)
    others = where(numbers.is_null())
    for row in others[where(~fields["id"].gather(others).str.contains(r"^\d+[-.]\d+$"))][:1]:
        source.refuse(rows[row], f"{fields['id'][int(row)][:20]!r} is not a word's number.")
    words = numbers.is_not_null()
    fields, rows = fields.with_columns(numbers).filter(words), rows[words.to_numpy()]
    for row in where(fields["word"].str.strip_chars() == "")[:1]:
        source.refuse(rows[row], "The word is empty.")
    return fields, rows


def _heads(source: _Lines, fields: pl.DataFrame, rows: Ints, bounds: Ints) -> Ints | None:
    """The distance from each word to its head."""
    if "head" not in fields.columns or (fields["head"] == "_").all():
        return None
    heads = fields["head"].cast(pl.Int32, strict=False).fill_null(-1).to_numpy()
    heads = np.where((fields["head"] == "_").to_numpy(), 0, heads)
    sizes = np.diff(bounds)
    for row in np.flatnonzero((heads < 0) | (heads > np.repeat(sizes, sizes)))[:1]:
        head = fields["head"][int(row)][:20]
        source.refuse(rows[row], f"The head {head!r} is not a word of this sentence.")
    return np.where(heads > 0, heads - fields["id"].to_numpy(), 0).astype(np.int32)


def _sentence_bounds(source: _Lines, ids: Ints, rows: Ints, blanks: Ints) -> Ints:
    """Where each sentence starts, and the last one ends. Words must count up from 1."""
    first = np.diff(np.searchsorted(blanks, rows), prepend=-1) > 0
    bounds = np.append(np.flatnonzero(first), len(ids))
    expected = np.arange(len(ids)) - np.repeat(bounds[:-1], np.diff(bounds)) + 1
    for row in np.flatnonzero(ids != expected)[:1]:
        source.refuse(
            rows[row],
            f"Word {expected[row]} of the sentence has the number {ids[row]}. "
            "Is a word or a blank line missing?",
        )
    return bounds


def _types(fields: pl.DataFrame) -> tuple[pl.DataFrame, Ints]:
    """The distinct combinations of attributes, and each token's."""
    kept = fields.select(name for name in fields.columns if not name.startswith("@"))
    kept = kept.drop(_UNSTORED, strict=False)
    groups, tokens = distinct_rows(kept)
    # An underscore means "not given", except as the lemma of an underscore.
    given = (
        pl.when(~pl.col(name).is_in(["_", ""]) | (pl.col("word") == "_") & (name == "lemma")).then(
            name
        )
        for name in kept.columns
        if name != "word"
    )
    types = groups.select("word", *given)
    return types.select(c for c in types if c.name == "word" or c.null_count() < len(c)), tokens


def _comments(source: _Lines, numbers: Ints, starts: Ints) -> pl.DataFrame:
    """`line`, `key`, `value`, and the `sentence` that follows, given each one's first line."""
    pair = pl.col("comment").str.slice(1).str.splitn("=", 2).struct
    comments = pl.DataFrame({"comment": source.lines.gather(numbers)}).select(
        line=pl.Series(numbers),
        sentence=pl.Series(np.searchsorted(starts, numbers)),
        key=pair[0].str.strip_chars(),
        value=pair[1].str.strip_chars(),
    )
    # Comments at the end of a file do not describe the next file's first sentence.
    follows = source.passage(np.append(starts, source.first[-1]))[comments["sentence"].to_numpy()]
    return comments.with_columns(attached=follows == source.passage(numbers))


class _Documents:
    """Finds where texts begin, and remembers the last one from block to block."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.row: Row = {}
        self.unnamed = 0

    def _events(self, comments: pl.DataFrame) -> pl.DataFrame:
        """Document marks, which get an empty key, each before the metadata of its sentence."""
        key, options = pl.col("key"), self.options
        named = options.text_id or ("sent_id" if options.id_pattern else None)
        mark = key == named if named else key.str.contains(r"^newdoc(?:\s+id|_id)?$")
        about = key.str.contains(r"^(?:meta::|newdoc\s)") & ~key.str.contains(r"^newdoc\s+id$")
        name = pl.when(mark).then(pl.lit("")).otherwise(key.str.replace(r"^meta::|^newdoc\s+", ""))
        found = comments.filter(mark | about & (key != "meta::"))
        first = pl.col("line").filter(mark).min().over("sentence", "attached")
        found = found.sort(pl.max_horizontal("line", first), ~mark, "line")
        return found.select("line", "sentence", name.alias("key"), "value")

    def read(
        self, source: _Lines, comments: pl.DataFrame, starts: Ints
    ) -> tuple[pl.DataFrame, list[int], bool]:
        """The texts of a block, the first sentence of each, and whether the first continues."""
        events = self._events(comments)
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
            header = passage.pieces[0].partition("\n")[0].partition("=")[2].lower()
            names = [_PLUS.get(name, plain_name(name) or "_") for name in header.split()]
        self.names = [f"@{i}" if name == "_" else name for i, name in enumerate(names)]
        if not {"id", "word"} <= set(names) or len(set(self.names)) < len(names):
            raise DataError("The columns need ID, FORM, and no name twice.", passage.file.source, 1)
        return self.names


def _sentence_values(comments: pl.DataFrame, bounds: Ints) -> pl.DataFrame:
    """The attributes of sentences."""
    key, keys = pl.col("key"), comments["key"].unique()
    keys = keys.filter(keys.str.contains(r"^[\w.-]{1,60}$") & ~keys.str.contains(_COPIES))
    values = comments.filter("attached", key.is_in(keys.implode()), pl.col("value") != "")
    values = values.with_columns(key.str.replace_many({".": "_", "-": "_"}))
    values = values.unique(["sentence", "key"], keep="last", maintain_order=True)
    sentence = values["sentence"].to_numpy()
    return values.select(
        element=pl.repeat("s", len(values), eager=True),
        start=bounds[sentence],
        stop=bounds[sentence + 1],
        attribute="key",
        value="value",
    )


class _Sentences:
    """All that can be read from a block without the blocks before it."""

    def __init__(self, given: tuple[list[str], list[Passage]]) -> None:
        names, block = given
        self.source = source = _Lines(block, *lines_of(block))
        lines = source.lines
        comment, blank = lines.str.starts_with("#"), lines.str.strip_chars_start() == ""
        fields, rows = _fields(source, where(~comment & ~blank), names)
        breaks = np.sort(np.concatenate([where(blank), source.first[1:] - 0.5]))
        self.bounds = _sentence_bounds(source, fields["id"].to_numpy(), rows, breaks)
        self.heads = _heads(source, fields, rows, self.bounds)
        self.starts = rows[self.bounds[:-1]]
        self.types, self.tokens = _types(fields)
        self.comments = _comments(source, where(comment), self.starts)
        self.values = _sentence_values(self.comments, self.bounds)

    def part(self, documents: _Documents) -> Part:
        bounds = self.bounds
        texts, firsts, continues = documents.read(self.source, self.comments, self.starts)
        edges = np.append(bounds[firsts], bounds[-1])
        marks = self.comments.filter("attached", pl.col("key").str.contains(r"^newpar(\s|$)"))
        starts = bounds[marks["sentence"].to_numpy()]
        paragraphs = spans_between("p", starts, edges)
        paragraphs = paragraphs.filter(np.isin(paragraphs["start"].to_numpy(), starts))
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
        for block in blocks(files, options, _cut)
        for names, passages in groupby(block, columns.of)
    )
    for sentences in options.resources.map(_Sentences, alike):
        yield sentences.part(documents)
