"""`import`: texts from files, tables and Python's own data."""

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Annotated, Any, Literal

import polars as pl

from corpdb.analyses.import_counts import Levels, SourceQuery
from corpdb.batch import Batch
from corpdb.errors import DataError, UsageError, listing
from corpdb.options import About, Names, names
from corpdb.progress import progress
from corpdb.result import Result, command
from corpdb.store.database import Database
from corpdb.store.writer import Writer, writing

if TYPE_CHECKING:
    from corpdb.readers.base import Options
    from corpdb.readers.sources import Source
    from corpdb.readers.tables import Table


@command
def import_texts(
    db: Database,
    paths: Annotated[
        Any,
        About("Files, folders, zip or tar archives, or a database URL.", "PATH...", list[str]),
    ],
    *,
    reader: Annotated[
        Literal["text", "conllu", "vertical", "tei", "tagged", "table"] | None,
        About("The format. Default: told from the files."),
    ] = None,
    meta: Annotated[Any, About("A table of metadata, with a row per text.", "FILE", Path)] = None,
    levels: Levels = None,
    name_pattern: Annotated[
        str | None, About("Metadata in file names, such as '{year}-{author}'.", "PATTERN")
    ] = None,
    encoding: Annotated[
        str | Sequence[str] | None,
        About(
            "The encoding, or GLOB=NAME for some files; repeatable. Default: UTF-8.",
            "NAME",
            list[str],
        ),
    ] = None,
    language: Annotated[
        str | None, About("The language, for lower-casing, elision and abbreviations.", "CODE")
    ] = None,
    separator: Annotated[
        str | None, About("In tagged text, what stands between a word and its tag.", "MARK")
    ] = None,
    columns: Annotated[
        Names, About("The fields of a token, such as word,pos,lemma; _ skips one.", "A,B", str)
    ] = None,
    text_element: Annotated[
        str | None, About("In vertical and XML files, the element that holds a text.", "NAME")
    ] = None,
    text_id: Annotated[
        str | None, About("The column, attribute or CoNLL-U comment that names a text.", "NAME")
    ] = None,
    id_pattern: Annotated[
        str | None, About("A regular expression for the part of that name to use.", "REGEX")
    ] = None,
    text_column: Annotated[
        str | None, About("In a table, the column of texts. Default: text.", "COL")
    ] = None,
    query: SourceQuery = None,
    spark: Annotated[
        str | None, About("Read on this Spark master, and keep only per-text counts.", "MASTER")
    ] = None,
    replace: Annotated[bool, About("Replace texts whose ids are already there.")] = False,
) -> Result:
    """Import texts: plain, tagged, CoNLL-U, vertical, TEI, or one in each row of a table.

    A file's id is its path below the imported folder, without the suffix. Metadata come from the
    files themselves, their folders and names, and --meta. An import is all or nothing, and more
    texts can be added later. From Python, pass also a data frame, or a dictionary from ids to
    strings, lists of tokens, or spaCy or Stanza documents.

    Example:
        corpdb import essays.duckdb essays/ --meta authors.xlsx --levels country,level
        corpdb import speeches.duckdb speeches.zip --name-pattern '{year}-{speaker}'
        corpdb import news.duckdb news.vrt --columns word,pos,lemma
    """
    from corpdb.counting.saved import refresh_saved
    from corpdb.readers.assembly import stacked
    from corpdb.readers.base import Options, attribute_names
    from corpdb.readers.catalogue import name_regex
    from corpdb.readers.languages import language_code
    from corpdb.readers.sources import open_source

    options = Options(
        language=language_code(language) or db.setting("language"),
        encodings=[encoding] if isinstance(encoding, str) else list(encoding or ()),
        separator=separator,
        columns=attribute_names(columns.split(",") if isinstance(columns, str) else columns or ()),
        text_element=text_element,
        text_id=text_id,
        id_pattern=_compiled(id_pattern),
        text_column=text_column,
        query=query,
        resources=db.resources,
    )
    if name_pattern is not None:
        name_regex(name_pattern)
    about = None if meta is None else _metadata_table(meta, options)
    with ExitStack() as stack:
        source = open_source(paths, reader, meta, options, stack)
        with writing(db, replace=replace) as writer:
            writer.declare("tokens" if spark is None else "counts", options.language)
            if spark is None:
                frames = _store(writer, source, options)
            else:
                from corpdb.analyses.import_spark import store_counts

                frames = store_counts(writer, source, options, spark)
            if not frames:
                raise DataError("There are no texts to import.")
            texts = stacked(frames)
            writer.add_metadata(_metadata(texts, about, name_pattern, names(levels), options))
            if levels is not None:
                writer.set_levels(names(levels))
            summary = _summary(writer, texts, options)
            refresh_saved(db, writer)
    return Result(summary, options.notes)


def _compiled(pattern: str | None) -> re.Pattern[str] | None:
    try:
        return None if pattern is None else re.compile(pattern)
    except re.error as error:
        raise UsageError(f"--id-pattern is not a regular expression: {error}.") from None


def _metadata_table(meta: object, options: "Options") -> "Table":
    """Read --meta. An encoding meant for the texts applies only if the table is not UTF-8."""
    from corpdb.readers.decoding import EncodingError
    from corpdb.readers.files import File
    from corpdb.readers.tables import read_table

    try:
        return read_table(meta)
    except EncodingError:
        return read_table(
            meta, encoding=File(str(meta), Path(str(meta)).name, "", 0).encoding(options)
        )


def _ahead(items: Iterator[Batch], pool: ThreadPoolExecutor) -> Iterator[Batch]:
    """Make the next batch while the caller works on this one."""
    coming = pool.submit(next, items, None)
    while (item := coming.result()) is not None:
        coming = pool.submit(next, items, None)
        yield item


def _store(writer: Writer, source: "Source", options: "Options") -> list[pl.DataFrame]:
    """Write the tokens. Returns the rows of the texts."""
    from corpdb.readers.assembly import batches
    from corpdb.readers.catalogue import refuse_repeats

    frames, stopped = [], Event()

    def advance(amount: float) -> None:
        if stopped.is_set():
            raise CancelledError
        move(amount)

    options.advance = advance
    coming = batches(source.parts(options), options)
    # The readers keep the cores busy, and more threads in DuckDB would only contend with them.
    threads = options.resources.threads
    writer.store.run(f"set threads = {(threads + 1) // 2:d}")
    with progress("Importing", source.size) as move, ThreadPoolExecutor(1) as pool:
        try:
            for batch in coming if threads == 1 else _ahead(coming, pool):
                refuse_repeats(batch.texts)
                writer.add_batch(batch)
                frames.append(batch.texts)
        finally:
            # After an error or Ctrl-C, the reading thread must not go on to the end of its file.
            stopped.set()
    writer.store.run(f"set threads = {threads:d}")
    return frames


def _metadata(
    texts: pl.DataFrame,
    about: "Table | None",
    name_pattern: str | None,
    levels: list[str],
    options: "Options",
) -> pl.DataFrame:
    """What the files, their names and the table say about each text. The later wins."""
    from corpdb.readers.catalogue import refuse_repeats, with_folder_levels, with_name_fields
    from corpdb.readers.tables.metadata import join_metadata, spelled
    from corpdb.readers.tables.values import typed

    refuse_repeats(texts)
    texts = with_folder_levels(texts)
    if name_pattern is not None:
        texts = with_name_fields(texts, name_pattern)
    own = texts.select(c for c in texts if not c.name.startswith("@") and c.count())
    if about is None:
        return spelled(typed(own), levels)
    files = texts["@name"].fill_null(texts["text"]) if "@name" in texts.columns else None
    joined, notes = join_metadata(own, about, files)
    options.notes += notes
    return spelled(joined, levels)


def _summary(writer: Writer, texts: pl.DataFrame, options: "Options") -> pl.DataFrame:
    """Count what was added, and note what bears on later results."""
    sizes = writer.store.read(
        "select baseline, sum(size)::bigint as size, count(*) filter (size = 0) as empty "
        "from corpdb_sizes where text_id >= ? group by baseline",
        [writer.first_text_id],
    )
    total, empty = (dict(sizes.select("baseline", name).rows()) for name in ("size", "empty"))
    if count := empty["tokens"]:
        many = "1 text is" if count == 1 else f"{count:,} texts are"
        options.note(f"{many} empty: kept, but counting for nothing.")
    given = "select distinct attribute from corpdb_span_values where text_id >= ?"
    if writer.replaced and (
        lost := writer.dropped_span_attributes
        - set(writer.store.read(given, [writer.first_text_id])["attribute"])
    ):
        options.note(
            f"The spans of the replaced texts had {listing(sorted(lost))}, and the new ones do "
            "not. If those came from `corpdb annotate`, run it again."
        )
    about = writer.metadata.join(texts.select("text"), "text", "semi")
    for level in writer.levels:
        if count := about[level].null_count():
            options.note(f"{count:,} of these texts have no {level}. `corpdb annotate` adds it.")
    if options.unmarked:
        options.note(
            f"There are no document marks in {listing(options.unmarked, 3)}, so each such file is "
            "one text. If it holds several, say what a text is with --text-element, --text-id or "
            "--id-pattern: intervals allow only for variation between texts."
        )
    if len(writer.metadata) == 1:
        options.note(
            "The corpus is one text. Intervals rest on variation between texts, so there can be "
            "no text-aware interval until you add texts or choose a smaller --unit."
        )
    added = {name: total[name] for name in ("tokens", "words", "sentences")}
    return pl.DataFrame([{"texts": len(texts), "replaced": writer.replaced, **added}])
