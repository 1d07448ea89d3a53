"""`import --spark`: the same readers on Spark's executors, which send back counts as Parquet."""

import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from corpdb.arrays import cuts, offsets, sum_by, tally
from corpdb.batch import Batch
from corpdb.errors import CorpdbError, DataError, UsageError
from corpdb.folding import fold, is_word
from corpdb.progress import progress
from corpdb.resources import Resources
from corpdb.store.writer import Writer

if TYPE_CHECKING:
    from corpdb.readers.base import Options
    from corpdb.readers.files import File
    from corpdb.readers.sources import Source

TASK_BYTES = 128_000_000
BASELINES = ("words", "tokens", "sentences")


@dataclass
class _Counted:
    """A batch as three Parquet files."""

    texts: bytes
    forms: bytes
    counts: bytes


def _parquet(frame: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    frame.write_parquet(buffer)
    return buffer.getvalue()


def _counted(batch: Batch, language: str | None) -> _Counted:
    from corpdb.readers.slices import distinct_strings

    forms, codes = distinct_strings(fold(batch.types["word"], language))
    text = np.repeat(np.arange(len(batch.lengths), dtype=np.int32), batch.lengths)
    keys, hits = tally((codes.astype(np.int64) << 32).take(batch.tokens) | text)
    used, form = np.unique(keys >> 32, return_inverse=True)
    forms, text = forms.gather(used), keys.astype(np.int32)
    starts = batch.spans.filter(element="s")["start"].sort().to_numpy()
    sizes = {
        "@words": sum_by(text, hits * is_word(forms).to_numpy()[form], len(batch.lengths)),
        "@tokens": batch.lengths,
        "@sentences": np.diff(np.searchsorted(starts, offsets(batch.lengths))),
    }
    counts = pl.DataFrame({"form": form, "text": text, "hits": hits})
    frames = (batch.texts.with_columns(**sizes), forms.to_frame("form"), counts)
    return _Counted(*map(_parquet, frames))


def _run(options: "Options", task: tuple[str, list["File"]]) -> Iterator[object]:
    """On an executor: counted batches, then the options with their notes, or else an error."""
    from corpdb.readers.assembly import batches
    from corpdb.readers.sources import read_files

    options = replace(options, notes=[], unmarked=[], resources=Resources.parse(threads=1))
    try:
        for batch in batches(read_files(*task, options), options):
            yield _counted(batch, options.language)
        yield options
    except CorpdbError as error:
        yield error


def _portable(file: "File") -> "File":
    """A file that an executor can open: by its absolute path or, from an archive, by content."""
    if file.opener is None:
        return replace(file, source=str(Path(file.source).absolute()))
    with file.opener() as stream:
        return replace(file, opener=partial(io.BytesIO, stream.read()))


def _tasks(source: "Source", slots: int) -> list[tuple[str, list["File"]]]:
    tasks = []
    for reader, files in source.files:
        bounds = offsets(np.array([file.size + 100 for file in files]))
        size = min(TASK_BYTES, int(bounds[-1]) // slots + 1)
        tasks += [(reader, list(map(_portable, files[a:b]))) for a, b in cuts(bounds, size)]
    return tasks


@contextmanager
def _context(master: str) -> Iterator[Any]:
    """A Spark context. One that the caller already has is used and left running."""
    try:
        from pyspark import SparkConf, SparkContext
        from pyspark.errors import PySparkException
    except ImportError:
        raise UsageError("--spark needs Java and pyspark: pip install pyspark") from None
    running = SparkContext._active_spark_context
    if running and running.master != master:
        raise UsageError(f"This process already uses the Spark master {running.master}.")
    settings = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": str(sys.stderr.isatty()).lower(),
        "spark.log.level": "ERROR",
    }
    if master.startswith("local"):
        settings |= {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1"}
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    context = None
    try:
        context = running or SparkContext(
            master, "corpdb", conf=SparkConf().setAll(settings.items())
        )
        yield context
    except (PySparkException, import_module("py4j.protocol").Py4JError) as error:
        reason = " ".join(line for line in str(error).splitlines()[:12] if line[:3] != "\tat")
        raise DataError(
            f"Spark failed: {reason[:600]} It needs Java, a valid master, and corpdb on every executor."
        ) from None
    finally:
        if context and not running:
            context.stop()


def _store(writer: Writer, counted: _Counted) -> pl.DataFrame:
    from corpdb.readers.catalogue import refuse_repeats

    texts, forms, counts = map(pl.read_parquet, (counted.texts, counted.forms, counted.counts))
    refuse_repeats(texts)
    text_ids = writer.add_texts(texts["text"])
    feature_ids = writer.vocabulary.feature_ids(forms["form"], "lower")
    form, text, hits = (column.to_numpy() for column in counts)
    writer.add_counts(feature_ids[form], text_ids[text], hits)
    for baseline in BASELINES:
        writer.add_sizes(baseline, text_ids, texts[f"@{baseline}"].to_numpy())
    return texts


def store_counts(
    writer: Writer, source: "Source", options: "Options", master: str
) -> list[pl.DataFrame]:
    """Count on the executors and write the counts. Returns the rows of the texts."""
    from corpdb.readers.decoding import EncodingError
    from corpdb.readers.sources import with_all_undecodable

    if not re.fullmatch(r"local(-cluster)?(\[[\d*, ]+\])?|yarn|(spark|k8s)://.+", master):
        raise UsageError("--spark takes a master such as 'local[4]', spark://HOST:7077 or yarn.")
    if source.others:
        raise UsageError("--spark reads files only. Write the texts to Parquet files first.")
    if len(writer.metadata) and len(writer.store.read("from features where attribute = 'stored'")):
        raise UsageError("This database holds a table's counts; texts need one of their own.")
    frames = []
    with _context(master) as context:
        from pyspark import StorageLevel

        tasks = _tasks(source, 2 * context.defaultParallelism)
        results = context.parallelize(tasks, len(tasks)).flatMap(partial(_run, options))
        # Counted in parallel first, since fetching goes through the tasks one by one.
        results.persist(StorageLevel.DISK_ONLY).count()
        with progress("Storing counts", len(tasks)) as advance:
            for result in results.toLocalIterator():
                if isinstance(result, _Counted):
                    frames.append(_store(writer, result))
                elif isinstance(result, EncodingError):
                    raise with_all_undecodable(result, source.files, options)
                elif isinstance(result, CorpdbError):
                    raise result
                else:
                    options.unmarked += result.unmarked
                    for note in result.notes:
                        options.note(note)
                    advance(1)
        results.unpersist()
    return frames
