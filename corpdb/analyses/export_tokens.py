"""A block of texts, or some sentences of a long one, as rows of tokens, as CoNLL-U or as vertical text."""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from corpdb.arrays import Ints
from corpdb.errors import listing
from corpdb.store.blocks import Block
from corpdb.store.database import Database

CONLLU_FIELDS = ("lemma", "upos", "pos", "feats", "head", "deprel", "deps", "misc")
_XML = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}


def _attributes(block: Block) -> pl.DataFrame:
    lexicons = {name: block.db.lexicon(name) for name in ("word", *block.db.annotations())}
    return pl.DataFrame(
        {name: values.gather(codes[block.types]) for name, (values, codes) in lexicons.items()}
    )


def _heads(block: Block, sentence: Ints, number: Ints) -> pl.Series:
    """The number of each token's head in its sentence."""
    lengths = np.diff(block.breaks("s"))
    head = np.where(block.distances != 0, number + block.distances, 0)
    parsed = np.bincount(sentence, head != 0, len(lengths)) > 0
    known = (parsed | (lengths == 1))[sentence] & (head >= 0) & (head <= lengths[sentence])
    return pl.Series(head).set(pl.Series(~known), None)


def token_rows(block: Block, heads: bool) -> pl.DataFrame:
    """A row per token. `@text` is the number of its text in the block."""
    text = np.repeat(np.arange(block.last - block.first), np.diff(block.bounds))
    breaks = block.breaks("s")
    sentence = np.repeat(np.arange(len(breaks) - 1), np.diff(breaks))
    number = np.arange(len(sentence)) - breaks[sentence] + 1
    places = {
        "@text": text,
        "text": block.db.metadata()["text"].gather(text + block.first),
        "sentence_id": sentence - sentence[block.bounds[text]] + 1,
        "token_id": number,
    }
    rows = pl.DataFrame(places).with_columns(_attributes(block))
    return rows.with_columns(head=_heads(block, sentence, number)) if heads else rows


def _lines(text: Ints, position: Ints, rank: int, line: pl.Series) -> pl.DataFrame:
    """Lines with what sorts them: their text, the token that they precede, and their rank there."""
    keys = {"@text": text.astype(np.int64), "position": position.astype(np.int64)}
    return pl.DataFrame({**keys, "line": line}).with_columns(rank=pl.lit(rank, pl.Int8))


def _edges(block: Block) -> Ints:
    """Where its texts start, and the last one ends. In a slice, they can lie outside."""
    return block.db.text_bounds()[block.first : block.last + 1] - block.offset


def _in_order(block: Block, parts: list[pl.DataFrame]) -> pl.DataFrame:
    """The block's own lines. Where two slices meet, those of rank 0 end the first."""
    lines = pl.concat(parts)
    if block.cut:
        place = pl.col("position") - (pl.col("rank") == 0).cast(pl.Int64)
        ends_text = (pl.col("position") == block.bounds[-1]) & (pl.col("rank") == 4)
        lines = lines.filter(place.is_between(0, block.bounds[-1], "left") | ends_text)
    return lines.sort("@text", "position", "rank", maintain_order=True).select("@text", "line")


def _one_line(name: str) -> pl.Expr:
    return pl.selectors.by_name(name).cast(pl.String).str.replace_all(r"[\t\r\n]+", " ")


def _key(name: str) -> str:
    return re.sub(r"\W+", "_", name).strip("_") or "column"


def _spans(block: Block, element: str) -> pl.DataFrame:
    """`@start`, `@stop` and the attributes of each span, the outer ones first."""
    edges = {"start": "@start", "stop": "@stop"}
    spans = block.spans(element).rename(edges)
    for name in block.db.span_names()[element]:
        values = block.spans(element, name).rename(edges | {"value": name})
        spans = spans.join(values.unique(["@start", "@stop"]), ["@start", "@stop"], "left")
    return spans.sort("@start", "@stop", descending=[False, True])


def _joined(frame: pl.DataFrame, parts: list[pl.Expr], separator: str) -> pl.Series:
    line = pl.concat_str(parts, separator=separator, ignore_nulls=True)
    return frame.with_columns(line.alias("@line"))["@line"]


def conllu_header(db: Database) -> str:
    """Nothing, or the line that declares columns beyond the usual ten (CoNLL-U Plus)."""
    extra = [name.upper() for name in db.annotations() if name not in CONLLU_FIELDS]
    usual = "ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC"
    return f"# global.columns = {usual} {' '.join(extra)}\n" if extra else ""


def conllu_lines(block: Block, heads: bool) -> pl.DataFrame:
    """The lines of a block's texts in CoNLL-U."""
    db, rows = block.db, token_rows(block, heads)
    names = dict.fromkeys(["token_id", "word", *CONLLU_FIELDS, *db.annotations()])
    fields = [_one_line(n).fill_null("_") if n in rows.columns else pl.lit("_") for n in names]
    text, ends = rows["@text"].to_numpy(), block.breaks("s")[1:]

    about = db.metadata()[block.first : block.last]
    # Comments belong to the next sentence, so those of an empty text would describe another.
    filled = pl.lit(pl.Series(np.diff(block.bounds) > 0))
    marks = ["# newdoc id = " + _one_line("text")]
    marks += [
        pl.when(filled).then(f"# meta::{_key(n)} = " + _one_line(n)) for n in about.columns[1:]
    ]
    parts = [
        _lines(text[ends - 1], ends, 0, pl.repeat("", len(ends), eager=True)),
        _lines(np.arange(len(about)), _edges(block)[:-1], 1, _joined(about, marks, "\n")),
        _lines(text, np.arange(len(rows)), 4, _joined(rows, fields, "\t")),
    ]
    if "p" in db.span_names():
        starts = np.intersect1d(block.spans("p")["start"], block.breaks("s"))
        parts.append(
            _lines(text[starts], starts, 2, pl.repeat("# newpar", len(starts), eager=True))
        )
    for name in db.span_names().get("s", ()):
        values = block.spans("s", name)
        starts = values["start"].to_numpy()
        comments = values.select(f"# {_key(name)} = " + _one_line("value")).to_series()
        parts.append(_lines(text.take(starts, mode="clip"), starts, 3, comments))
    return _in_order(block, parts)


def vertical_header(db: Database) -> str:
    """The comment that names the columns."""
    return f"<!-- #vrt positional-attributes: {' '.join(['word', *db.annotations()])} -->\n"


def _start_tags(element: str, attributes: pl.DataFrame, names: dict[str, str]) -> pl.Series:
    escapes = _XML | {'"': "&quot;"}
    pairs = [
        f' {key}="' + _one_line(name).str.replace_many(escapes) + '"' for name, key in names.items()
    ]
    return _joined(attributes, [pl.lit(f"<{element}"), *pairs, pl.lit(">")], "")


def vertical_lines(block: Block) -> pl.DataFrame:
    """The lines of a block's texts in vertical format."""
    db, rows = block.db, _attributes(block)
    about = db.metadata()[block.first : block.last]
    numbers = np.arange(len(about))
    text = np.repeat(numbers, np.diff(block.bounds))
    names = {name: "id_" if name.lower() == "id" else _key(name) for name in about.columns}
    fields = [_one_line(name).str.replace_many(_XML).fill_null("") for name in rows.columns]
    parts = [
        _lines(numbers, _edges(block)[:-1], 1, _start_tags("text", about, names | {"text": "id"})),
        _lines(numbers, _edges(block)[1:], 4, pl.repeat("</text>", len(about), eager=True)),
        _lines(text, np.arange(len(rows)), 3, _joined(rows, fields, "\t")),
    ]
    tags = []
    # Of spans with the same tokens, the sentence goes innermost.
    for element in sorted(db.span_names().keys() - {"text"}, key=lambda e: (e == "s", e)):
        spans = _spans(block, element)
        opening = _start_tags(element, spans, {name: _key(name) for name in spans.columns[2:]})
        tags.append(spans.select("@start", "@stop", open=opening, close=pl.lit(f"</{element}>")))
    if tags:
        spans = pl.concat(tags).sort(
            "@start", "@stop", descending=[False, True], maintain_order=True
        )
        starts, stops = spans["@start"].to_numpy(), spans["@stop"].to_numpy()
        owners = text.take(starts, mode="clip")
        parts.append(_lines(owners, starts, 2, spans["open"]))
        parts.append(_lines(owners, stops, 0, spans["close"]).reverse())
    return _in_order(block, parts)


def losses(db: Database, format: str, heads: bool) -> Iterator[str]:
    """Notes on what this corpus has and a format cannot hold."""
    spans = db.span_names()
    others = [
        e for e in spans if e not in ("s", "text") and (e != "p" or format != "conllu" or spans[e])
    ]
    if format == "vertical":
        if heads:
            yield "Vertical text has no syntactic heads. CoNLL-U keeps them."
        if spans.get("text"):
            yield "The attributes of the spans called text are left out: <text> marks each text."
        return
    if others:
        yield f"These spans, or their attributes, are left out: {listing(others)}. Vertical keeps them."
    if format != "conllu" and spans.get("s"):
        yield "The sentences' attributes are left out. CoNLL-U and vertical keep them."
    if (db.text_index()["tokens"] == 0).any():
        lost = "lose their metadata" if format == "conllu" else "are left out"
        yield f"Empty texts {lost}. Vertical keeps them."
