"""Answer one call from R, whether it comes through a pipe or from this process."""

import os
import traceback
from collections.abc import Callable
from contextlib import ExitStack, chdir, redirect_stdout
from io import BytesIO, StringIO
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import polars as pl

from corpdb.commands import load, takes_database
from corpdb.corpus import Corpus
from corpdb.errors import CorpdbError, DataError, QueryError, UsageError
from corpdb.output import terminal
from corpdb.rbridge import results, serial
from corpdb.rbridge.arguments import arguments
from corpdb.rbridge.incoming import Handle, fields, plain, unpack
from corpdb.stats.p_squared import p_squared
from corpdb.version import __version__

KEPT_CORPORA = 3
"""How many corpora keep their caches between calls."""
SCREEN_DPI = 200
CONDITIONS = {
    QueryError: "corpdb_query_error",
    UsageError: "corpdb_usage_error",
    DataError: "corpdb_data_error",
}


class Call(ExitStack):
    """One call. When it ends, the corpora that it opened are unlocked."""

    _kept: ClassVar[dict[Path, Corpus]] = {}

    def corpus(self, handle: object, create: bool = False) -> Corpus:
        """Open a corpus until the call ends."""
        if not isinstance(handle, Handle):
            raise UsageError('The first argument is a corpus, as from cdb_open("corpus.duckdb").')
        corpus = Corpus(handle.path, create=create, memory=handle.memory, threads=handle.threads)
        self.callback(corpus.close)
        self._kept.pop(corpus.path, None)
        self._kept[corpus.path] = corpus
        if len(self._kept) > KEPT_CORPORA:
            del self._kept[next(iter(self._kept))]
        return corpus

    def opened(self, value: Any) -> Any:
        """An argument, with any corpus in it opened."""
        if isinstance(value, list):
            return list(map(self.opened, value))
        return self.corpus(value) if isinstance(value, Handle) else value


def _run(call: Call, command: pl.Series, values: Any) -> serial.Written:
    name, given = command.item(), fields(values)
    function = load(name)
    first = [call.corpus(given.pop("db"))] if takes_database(function) else []
    rest = {key: call.opened(value) for key, value in arguments(name, given).items()}
    return results.written(function(*first, **rest))


def _open(call: Call, db: Handle, create: pl.Series) -> None:
    call.corpus(db, create.item())


def _save(call: Call, db: Any, result: Any, name: pl.Series) -> None:
    call.corpus(db).save(results.restored(result), name.item())


def _p_squared(call: Call, p_values: pl.Series, tests: pl.Series) -> pl.Series:
    return pl.Series(np.atleast_1d(p_squared(p_values.to_numpy().reshape(plain(tests), -1))))


def _text(call: Call, result: Any, width: pl.Series) -> str | None:
    """What the command line would print, or None for a result that has been changed."""
    whole = results.restored(result)
    if whole.info.get("modified"):
        return None
    shown, room = terminal.first_rows(whole), max(40, plain(width))
    notes = filter(None, [terminal.cut_note(shown), *whole.notes])
    return "\n".join(
        [terminal.table_text(shown, room), *(terminal.note_text(n, room) for n in notes)]
    )


def _plot(call: Call, result: Any, file: Any, kind: Any) -> dict[str, Any]:
    """Save the figure, or else give it as pixels. Also the notes that drawing added."""
    from PIL import Image

    drawn = results.restored(result)
    before = len(drawn.notes)
    try:
        figure = drawn.plot(plain(file), plain(kind))
    except (LookupError, TypeError, ValueError, pl.exceptions.PolarsError):
        if not drawn.info.get("modified"):
            raise
        raise UsageError(
            "This figure needs the whole result, and the data frame has been changed. Plot the "
            "result as it came, or use as.data.frame() and R's own graphics."
        ) from None
    image = None
    if file is None:
        png = BytesIO()
        figure.savefig(png, format="png", dpi=SCREEN_DPI)
        pixels = np.asarray(Image.open(png).convert("RGBA")).view("<i4")[:, :, 0]
        shape = serial.integers(np.array(pixels.shape), {})
        image = serial.integers(pixels, {"dim": shape, "class": "nativeRaster"})
    return {"image": image, "notes": drawn.notes[before:]}


OPERATIONS: dict[str, Callable[..., Any]] = {
    "run": _run,
    "open": _open,
    "save": _save,
    "p_squared": _p_squared,
    "text": _text,
    "plot": _plot,
}


def _value(request: bytes) -> Any:
    version, folder, operation, given = unpack(request)
    if version.item() != __version__:
        raise UsageError(
            f"The R package is version {version.item()}, and corpdb is {__version__}. "
            "Run `corpdb install-r`, and restart R."
        )
    # Standard output is not R's console, so a command must not take it for one.
    with chdir(plain(folder) or os.curdir), redirect_stdout(StringIO()), Call() as call:
        return OPERATIONS[operation.item()](call, **fields(given))


def failure(error: BaseException) -> bytes:
    """The reply that makes R signal a condition."""
    # DuckDB turns an interrupt into an error of its own.
    if isinstance(error, KeyboardInterrupt) or str(error) == "Query interrupted":
        return serial.dumps({"interrupted": True})
    if isinstance(error, OSError):
        error = DataError(f"{error.strerror or error}.", error.filename)
    elif isinstance(error, MemoryError):
        error = DataError("There is not enough memory. Try a lower `memory` in cdb_open.")
    if isinstance(error, CorpdbError):
        classes = [name for kind, name in CONDITIONS.items() if isinstance(error, kind)]
        return serial.dumps({"message": str(error), "classes": classes})
    trace = "".join(traceback.format_tb(error.__traceback__))
    message = f"corpdb failed unexpectedly. {type(error).__name__}: {error}"
    return serial.dumps({"message": message, "classes": "corpdb_internal_error", "trace": trace})


def answer(request: bytes) -> bytes:
    """The serialised reply to a serialised request."""
    try:
        return serial.dumps({"value": _value(request)})
    except BaseException as error:
        return failure(error)
