"""`export`: tokens, counts and metadata in files that corpdb and other programs read."""

import io
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Annotated, BinaryIO, Literal

import numpy as np
import polars as pl

from corpdb.analyses import export_tokens as tokens
from corpdb.arrays import Bools, cuts, offsets
from corpdb.counting.selection import Selection
from corpdb.errors import UsageError, listing
from corpdb.options import About, Where
from corpdb.progress import progress
from corpdb.resources import LEAST_MEMORY, Resources
from corpdb.result import Result, command
from corpdb.store.blocks import Block, Cut, has_heads
from corpdb.store.database import Database

BATCH_ROWS = 250_000
MOST_ROWS_IN_MEMORY = 5_000_000
SUFFIXES = {".conllu": "conllu", ".vrt": "vertical", ".vert": "vertical"} | {
    f".{name}": name for name in ("csv", "tsv", "json", "parquet", "xlsx")
}
LINE_FORMATS = ("conllu", "vertical")


@command
def export(
    db: Database,
    *,
    what: Annotated[
        Literal["tokens", "counts", "metadata"] | None,
        About("Default: tokens, or counts if the corpus has no tokens."),
    ] = None,
    output: Annotated[str | Path | None, About("The file to write.", "FILE", Path)] = None,
    format: Annotated[
        Literal["conllu", "vertical", "csv", "tsv", "json", "parquet", "xlsx"] | None,
        About("Default: by the suffix of --output."),
    ] = None,
    where: Where = None,
) -> Result:
    """Write a corpus's tokens, counts or metadata to a file.

    CoNLL-U and vertical files hold tokens together with metadata. The other formats hold a table
    with a row per token, per text and feature, or per text. `import` and `import-counts` read them
    all back. With --format and no --output the file goes to standard output; with neither, the
    table is the result.

    Example:
        corpdb export demo.duckdb --output addresses.vrt --where 'year >= 2000'
        corpdb export demo.duckdb --what counts --output counts.parquet
        corpdb export demo.duckdb --what metadata --format csv
    """
    what = what or ("tokens" if db.has_tokens else "counts")
    path = None if output is None or str(output) == "-" else Path(output)
    chosen = format or (SUFFIXES.get(path.suffix.lower()) if path else None)
    if path and not chosen:
        raise UsageError(f"Give --format, or end {path.name} in one of: {listing(SUFFIXES)}.")
    if what == "tokens" or chosen in LINE_FORMATS:
        db.need_tokens("Exporting tokens")
    if what != "tokens" and chosen in LINE_FORMATS:
        raise UsageError(
            f"{chosen} holds tokens. For {what}, choose csv, parquet or another table."
        )
    selection = Selection(db, where)
    if selection.parts is not None:
        raise UsageError("export writes whole texts, so --where cannot name a span attribute.")
    wanted = np.zeros(len(db.metadata()), np.bool_)
    wanted[selection.texts] = True

    notes: list[str] = []
    frames: Iterator[pl.DataFrame]
    if what == "tokens":
        heads = has_heads(db)
        frames = _tokens(db, wanted, chosen, heads)
        notes += tokens.losses(db, chosen or "", heads)
    else:
        frames = _counts(db, wanted) if what == "counts" else iter([selection.frame])
    if chosen is None:
        return Result(_gathered(frames, MOST_ROWS_IN_MEMORY, "Give --output FILE"), notes)
    with _opened(db, path, chosen) as file:
        if chosen in LINE_FORMATS:
            header = tokens.conllu_header if chosen == "conllu" else tokens.vertical_header
            file.write(header(db).encode())
        _write(frames, file, chosen, _sharing(db))
    if path is None:
        return Result(pl.DataFrame(), notes)
    summary = {"file": str(path), "what": what, "format": chosen, "texts": len(selection)}
    return Result(pl.DataFrame([summary]), notes)


def _ranges(db: Database, wanted: Bools, rows_per_text: int) -> Iterator[tuple[int, int]]:
    """Runs of texts that give a bounded number of rows and have a wanted text."""
    bounds = offsets(np.diff(db.text_bounds()) + rows_per_text)
    with progress("Exporting", len(wanted)) as advance:
        for first, last in cuts(bounds, BATCH_ROWS):
            if wanted[first:last].any():
                yield first, last
            advance(last - first)


def _sharing(db: Database) -> Resources:
    """As many threads as have room for their batches."""
    memory, threads = db.resources.memory, db.resources.threads
    return Resources(memory, min(threads, memory // LEAST_MEMORY))


def _blocks(db: Database, wanted: Bools) -> Iterator[tuple[Block, int]]:
    """Blocks of bounded size, each with the number of its text's sentences that come before it."""
    lengths = np.diff(db.text_bounds())
    for first, last in _ranges(db, wanted, 1):
        # Only the last text of a run can be longer than a batch.
        whole = last - int(lengths[last - 1] > BATCH_ROWS)
        if first < whole:
            yield Block(db, first, whole), 0
        if whole < last and wanted[whole]:
            breaks = Block(db, whole, last).breaks("s")
            for a, b in cuts(breaks, BATCH_ROWS):
                held = range(breaks[a], breaks[b])
                yield Block(db, whole, last, Cut(held, held)), a


def _tokens(db: Database, wanted: Bools, format: str | None, heads: bool) -> Iterator[pl.DataFrame]:
    def made(given: tuple[Block, int]) -> pl.DataFrame:
        block, earlier = given
        if format == "vertical":
            rows = tokens.vertical_lines(block)
        elif format == "conllu":
            rows = tokens.conllu_lines(block, heads)
        else:
            rows = tokens.token_rows(block, heads).with_columns(pl.col("sentence_id") + earlier)
        own = wanted[block.first : block.last]
        return (rows if own.all() else rows.filter(own[rows["@text"].to_numpy()])).drop("@text")

    for attribute in ("word", *db.annotations()):
        db.lexicon(attribute)  # Read here, or each thread would read its own.
    return _sharing(db).map(made, _blocks(db, wanted))


def _counts(db: Database, wanted: Bools) -> Iterator[pl.DataFrame]:
    """A long table of stored features or words. Zeros appear only to name a text or a feature."""
    features = db.store.read(
        "select feature_id, feature, baseline from corpdb_features "
        "where attribute = 'stored' or (attribute = 'lower' and baseline = 'words') order by 1"
    )
    texts = db.text_index().select("text_id", text=db.metadata()["text"], wanted=pl.Series(wanted))
    stand_ins = features.unique("baseline", keep="first", maintain_order=True)
    used = db.store.read(
        "select distinct feature_id from corpdb_counts semi join chosen using (text_id)",
        chosen=texts.filter("wanted").select("text_id"),
    )
    unnamed = features.clear() if db.has_tokens else features.join(used, "feature_id", "anti")
    cells = db.store.read("select count(*) from corpdb_counts").item()
    for first, last in _ranges(db, wanted, 1 if db.has_tokens else cells // len(wanted) + 1):
        some = texts[first:last].filter("wanted")
        between = "where text_id between ? and ?"
        ends = [some["text_id"][0], some["text_id"][-1]]
        sizes = db.store.read(f"from corpdb_sizes {between}", ends).join(some, "text_id")
        found = db.store.read(f"from corpdb_counts {between}", ends).join(features, "feature_id")
        keys = ["text_id", "baseline"]
        silent = sizes.join(found, keys, "anti").join(stand_ins, "baseline")
        named = unnamed.join(sizes.sort("text_id").unique("baseline", keep="first"), "baseline")
        unnamed = unnamed.join(named, "feature_id", "anti")
        zeros = pl.concat([silent, named], how="diagonal").unique(["text_id", "feature_id"])
        rows = pl.concat([found.join(sizes, keys), zeros], how="diagonal")
        yield rows.sort("text_id", "feature_id").select(
            "text", "feature", pl.col("hits").fill_null(0), "size", "baseline"
        )


def _gathered(frames: Iterable[pl.DataFrame], most: int, advice: str) -> pl.DataFrame:
    held, rows = [], 0
    for frame in frames:
        rows += len(frame)
        if rows > most:
            raise UsageError(f"This table has more than {most:,} rows. {advice}.")
        held.append(frame)
    return pl.concat(held)


@contextmanager
def _opened(db: Database, path: Path | None, format: str) -> Iterator[BinaryIO]:
    from corpdb.output.files import replacing
    from corpdb.output.formats import BINARY

    if path is not None:
        with replacing(path, [db.path]) as draft, draft.open("wb") as file:
            yield file
    elif not hasattr(sys.stdout, "buffer") or (format in BINARY and sys.stdout.isatty()):
        raise UsageError(f"{format} cannot be shown here. Add --output FILE.")
    else:
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()


def _encoded(frame: pl.DataFrame, format: str) -> bytes:
    from corpdb.output.formats import write_frame

    buffer = io.BytesIO()
    if format in LINE_FORMATS:
        frame.write_csv(buffer, include_header=False, quote_style="never")
    else:
        write_frame(frame, buffer, format)
    return buffer.getvalue()


def _write(
    frames: Iterator[pl.DataFrame], file: BinaryIO, format: str, resources: Resources
) -> None:
    """Write frames as one file, holding a few at a time."""
    from corpdb.output.formats import SHEET_ROWS, json_rows, write_json

    if format == "xlsx":
        file.write(_encoded(_gathered(frames, SHEET_ROWS, "Write CSV or Parquet"), format))
    elif format == "parquet":
        from pyarrow.parquet import ParquetWriter

        first = next(frames).to_arrow()
        with ParquetWriter(file, first.schema, compression="zstd") as writer:
            writer.write_table(first)
            for frame in frames:
                writer.write_table(frame.to_arrow())
    elif format == "json":
        write_json(resources.map(json_rows, frames), file)
    else:
        head = next(frames)
        header = _encoded(head.clear(), format)
        file.write(header)
        for part in resources.map(partial(_encoded, format=format), chain([head], frames)):
            file.write(memoryview(part)[len(header) :])
