"""Tables with a text in each row, or with a token in each row as spacyr and udpipe give them."""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
import polars as pl

from corpdb.arrays import Ints, offsets
from corpdb.errors import DataError, UsageError, listing
from corpdb.readers.base import Options, Part, distinct_rows, spans_between, where
from corpdb.readers.files import File, plain_name, printable
from corpdb.readers.markup import single_line
from corpdb.readers.plain import from_strings
from corpdb.readers.tables import Table, iter_table
from corpdb.readers.tables.table import ID_NAMES, as_text, concatenated, plain, unnamed

_TEXT_NAMES = ("text", "content", "body", "full_text", "tweet", "message")
_WORD_NAMES = ("token", "word", "form")
_NUMBER_NAMES = ("token_id", "position", "tid")
_HEAD_NAMES = ("head_token_id", "head")
_SPAN_NAMES = {"s": ("sentence_id", "sent_id", "sid", "sentence", "s"), "p": ("paragraph_id",)}
_ATTRIBUTES = {
    "lemma": ("lemma",),
    "upos": ("upos",),
    "pos": ("xpos", "tag", "pos"),
    "feats": ("feats", "morph"),
    "deprel": ("deprel", "dep"),
    "entity": ("entity", "ner"),
}
_DERIVED = ("lower", "isword", "sentence", "start", "end", "termid", "deps", "misc", "whitespace")


def _origins(table: Table, ids: pl.Series, options: Options) -> pl.DataFrame:
    """Each row's id and place."""
    for row in where(ids.is_null())[:1]:
        raise table.error("The id is empty.", int(row))
    if options.id_pattern:
        lines = table.lines.tolist()
        ids = pl.Series([options.name(i, table.name, n) for i, n in zip(ids, lines, strict=True)])
    places = pl.DataFrame({"text": ids.cast(pl.String), "@line": table.lines.astype(np.int64)})
    return places.with_columns(
        pl.lit(printable(table.name)).alias("@file"), pl.lit(table.unit).alias("@unit")
    )


def _metadata(frame: pl.DataFrame, used: Iterable[str | None]) -> list[pl.Series]:
    columns = []
    for place, column in enumerate(frame):
        if column.name in used or (column.name == unnamed(place) and not column.count()):
            continue
        simple = column.dtype.is_numeric() or column.dtype in (pl.Date, pl.Datetime, pl.Boolean)
        name = "text_label" if column.name.lower() == "text" else column.name.lstrip("@") or "at"
        columns.append((column if simple or not column.count() else as_text(column)).alias(name))
    return columns


def _id_column(table: Table, options: Options, but: str) -> str | None:
    if options.text_id:
        return table.column(options.text_id)
    return next((found for name in ID_NAMES if (found := table.find(name)) and found != but), None)


def _texts(tables: Iterable[Table], first: Table, prefix: str, options: Options) -> Iterator[Part]:
    column = first.column(options.text_column) if options.text_column else first.find(*_TEXT_NAMES)
    if column is None:
        raise UsageError(
            f"{first.name}: Name the column of texts with --text-column. The columns are "
            f"{listing(first.frame.columns, 20)}. For a table of counts, use import-counts."
        )
    key, done = _id_column(first, options, column), 0
    if key is None:
        options.note(f"{first.name} has no column of ids, so its texts are numbered by row.")
    for table in tables:
        absent = (name for name in (column, key) if name and name not in table.frame.columns)
        frame = table.frame.with_columns(pl.lit(None).alias(name) for name in absent)
        numbers = pl.int_range(done + 1, done + len(table) + 1, eager=True).cast(pl.String)
        ids = as_text(frame[key]) if key else prefix + numbers
        done += len(table)
        texts = _origins(table, ids, options).hstack(_metadata(frame, (column, key)))
        strings = frame[column]
        if strings.dtype == pl.List(pl.String):
            words = single_line(strings.explode(empty_as_null=False, keep_nulls=False))
            text = np.repeat(np.arange(len(table)), strings.list.len().fill_null(0))
            lengths = np.bincount(text[words.is_not_null().to_numpy()], minlength=len(table))
            yield Part(texts, lengths, *distinct_rows(words.drop_nulls().to_frame("word")))
        else:
            yield from_strings(texts, as_text(strings), options)


def _changes(column: pl.Series) -> Ints:
    """The rows at which a run of equal values begins."""
    return where(column.ne_missing(column.shift()) | (pl.int_range(len(column), eager=True) == 0))


class _TokenRows:
    """The meaning of the columns in a table of tokens."""

    def __init__(self, table: Table, word: str, options: Options) -> None:
        self.options = options
        key = _id_column(table, options, word)
        if key is None:
            raise UsageError(f"{table.name}: Name the column of text ids with --text-id.")
        self.key = key
        self.number, self.head = table.find(*_NUMBER_NAMES), table.find(*_HEAD_NAMES)
        self.spans = {e: found for e, names in _SPAN_NAMES.items() if (found := table.find(*names))}
        known = {a: found for a, names in _ATTRIBUTES.items() if (found := table.find(*names))}
        # spaCy calls the universal tag pos, and the treebank's own one tag.
        if (pos := table.find("pos")) and known["pos"] != pos:
            known.setdefault("upos", pos)
        self.attributes = {"word": word, **known}
        used = {key, self.number, self.head, *self.spans.values(), *self.attributes.values()}
        others = [c for c in table.frame.columns if c not in used and plain(c) not in _DERIVED]
        starts = set(_changes(table.frame[key]).tolist())
        self.metadata = [c for c in others if starts >= set(_changes(table.frame[c]).tolist())]
        self.attributes |= {plain_name(c).lower(): c for c in others if c not in self.metadata}

    def _words(self, table: Table) -> tuple[Table, pl.DataFrame, Ints]:
        """The rows that are not multiword ranges, empty nodes or white space; types; tokens."""
        given = {name: as_text(table.frame[c]) for name, c in self.attributes.items()}
        types, tokens = distinct_rows(pl.DataFrame(given))
        types = pl.DataFrame([single_line(column) for column in types])
        types = types.with_columns(pl.exclude("word", "lemma").replace("_", None))
        words = types["word"].is_not_null().to_numpy()
        keep = words.take(tokens)
        if self.number and not table.frame[self.number].dtype.is_integer():
            keep &= (
                ~table.strings(self.number).str.contains(r"\d[-.]\d").fill_null(False).to_numpy()
            )
        if keep.all():
            return table, types, tokens
        return table.take(keep), types.filter(words), offsets(words).take(tokens[keep])

    def _heads(self, table: Table, edges: Ints) -> Ints | None:
        """The distance to the row, in the same sentence or text, that has the head's number."""
        if not (self.head and self.number):
            return None
        group = np.repeat(np.arange(len(edges) - 1), np.diff(edges))
        numbers = {"number": table.strings(self.number), "head": table.strings(self.head)}
        rows = pl.DataFrame({"group": group, **numbers, "row": np.arange(len(table))})
        targets = rows.select("group", head="number", target="row").unique(["group", "head"])
        found = rows.join(targets, ["group", "head"], "left", maintain_order="left")
        return (found["target"] - found["row"]).fill_null(0).cast(pl.Int32).to_numpy()

    def part(self, whole: Table) -> Part:
        """Whole texts from their rows."""
        firsts = whole.take(_changes(whole.frame[self.key]))
        texts = _origins(firsts, firsts.strings(self.key), self.options)
        table, types, tokens = self._words(whole)
        starts = np.searchsorted(table.lines, firsts.lines)
        bounds = np.append(starts, len(table))
        part = Part(
            texts.hstack(_metadata(firsts.frame.select(self.metadata), ())),
            np.diff(bounds),
            types,
            tokens,
        )
        found = [spans_between(e, bounds, _changes(table.frame[c])) for e, c in self.spans.items()]
        part.spans = pl.concat([part.spans, *found])
        sentences = part.spans.filter(element="s")["start"].to_numpy()
        part.heads = self._heads(table, np.union1d(bounds, sentences))
        return part


def _tokens(tables: Iterable[Table], columns: _TokenRows) -> Iterator[Part]:
    held: list[Table] = []
    for table in tables:
        starts = _changes(table.frame[columns.key])
        if len(starts) > 1:
            early = np.arange(len(table)) < starts[-1]
            yield columns.part(concatenated([*held, table.take(early)]))
            held, table = [], table.take(~early)
        held.append(table)
    yield columns.part(concatenated(held))


def _reported(tables: Iterator[Table], options: Options) -> Iterator[Table]:
    for table in tables:
        if options.advance:
            options.advance(len(table))
        yield table


def read_source(
    source: object, prefix: str, encoding: str | None, options: Options
) -> Iterator[Part]:
    """Read a file, a data frame or a database. `prefix` starts the ids of rows that have none."""
    tables = _reported(iter_table(source, encoding=encoding, query=options.query), options)
    first = next(tables)
    for note in first.notes:
        options.note(note)
    word = None if options.text_column else first.find(*_WORD_NAMES)
    if word and (first.find(*_NUMBER_NAMES) or not first.find(*_TEXT_NAMES)):
        return _tokens(chain([first], tables), _TokenRows(first, word, options))
    return _texts(chain([first], tables), first, prefix, options)


def read(files: Iterable[File], options: Options) -> Iterator[Part]:
    """Read table files."""
    for file in files:
        if file.opener:
            raise DataError("A table cannot be read inside an archive. Unpack it.", file.source)
        yield from read_source(file.source, f"{file.id}-", file.encoding(options), options)
