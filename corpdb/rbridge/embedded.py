"""R inside this process, through rpy2, with the same R package and messages as the worker has."""

import atexit
import os
import signal
import sys
import traceback
import warnings
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from types import FrameType
from typing import Any, TextIO

import numpy as np
import polars as pl

from corpdb.errors import CorpdbError, DataError, UsageError
from corpdb.rbridge import results, serial
from corpdb.rbridge.calls import answer
from corpdb.rbridge.incoming import plain, unpack
from corpdb.rbridge.install import build_into, program
from corpdb.result import Result
from corpdb.store.database import Database

_SOURCE = """function(script) {
  options(warn = 1)
  withRestarts(
    tryCatch(
      { source(script, print.eval = TRUE, keep.source = FALSE); 0L },
      error = function(error) { message("Error: ", conditionMessage(error)); 1L },
      interrupt = function(interrupt) 130L
    ),
    abort = function() 1L
  )
}"""


class _Argument(str):
    """rpy2 would encode R's command line as ASCII."""

    def encode(self, encoding: str = "utf-8", errors: str = "strict") -> bytes:
        return os.fsencode(str(self))


def _rinterface(command_line: Sequence[str] = ()) -> Any:
    """rpy2's low-level interface, with R started: as Rscript would be, given a command line."""
    if "rpy2.rinterface" not in sys.modules:
        program("R")
    try:
        from rpy2 import rinterface
    except Exception as error:  # Its import fails in many ways where it does not suit the R.
        raise CorpdbError(
            f"This needs rpy2, which cannot be loaded ({error}). Install it with `pip install rpy2`,"
            " or for R 4.2 `pip install rpy2==3.5.17`. The R package needs none: `corpdb install-r`."
        ) from None
    if not rinterface.embedded.isinitialized():
        if command_line:
            rinterface.embedded.set_initoptions(tuple(map(_Argument, command_line)))
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Environment variable .* redefined by R")
            rinterface.initr(interactive=not command_line)
    return rinterface


def _raw(data: bytes) -> Any:
    return _rinterface().ByteSexpVector.from_memoryview(memoryview(data))


def _bytes(raw: Any) -> bytes:
    return np.asarray(raw, np.uint8).tobytes()


@cache
def _package() -> Any:
    """The R package's namespace, answered from this process. It need not have been installed."""
    r = _rinterface()
    if not r.evalr("isNamespaceLoaded('corpdb')")[0]:
        library = r.evalr("local({ dir.create(made <- tempfile()); made })")
        build_into(Path(library[0]), embedded=True)
        r.baseenv["loadNamespace"]("corpdb", library)
    r.baseenv["options"](**{"corpdb.transport": _transport()})
    return r.baseenv["asNamespace"]("corpdb")


@cache
def _transport() -> Any:
    """The R function that answers calls. R alone would not keep its Python side alive."""
    atexit.register(_transport.cache_clear)  # rpy2 cannot free it once Python is shutting down.
    return _rinterface().rternalize(lambda request: _raw(answer(_bytes(request))))


def _attach() -> None:
    _package()
    _rinterface().evalr("library(corpdb, lib.loc = dirname(getNamespaceInfo('corpdb', 'path')))")


def _unconverted(value: object) -> Any:
    _package()
    if isinstance(value, Database):
        value.close()
        memory = f"{value.resources.memory // 10**6}MB"
        handle = {
            "path": str(value.store.path),
            "memory": memory,
            "threads": value.resources.threads,
        }
        data = serial.dumps(serial.named_list(handle, {"class": "cdb_corpus"}))
    elif isinstance(value, Result):
        data = serial.dumps(results.written(value))
    elif isinstance(value, pl.DataFrame) or hasattr(value, "__arrow_c_stream__"):
        data = serial.dumps(pl.DataFrame(value))
    else:
        raise UsageError(
            f"to_r takes a result, a data frame or a corpus, not {type(value).__name__}."
        )
    return _rinterface().baseenv["unserialize"](_raw(data))


def to_r(value: Result | pl.DataFrame | Database) -> Any:
    """A result or a data frame as an rpy2 data frame, or a corpus as `cdb_open` would give it."""
    made = _unconverted(value)
    from rpy2 import robjects

    with robjects.default_converter.context() as plain_rules:
        return plain_rules.rpy2py(made)


def from_r(value: Any) -> pl.DataFrame:
    """An R data frame, matrix or quanteda object as a table that the imports and `meta` take."""
    r = _rinterface()
    if not isinstance(value, r.Sexp):
        raise UsageError(f"from_r takes an R object, not {type(value).__name__}.")
    attempt = r.evalr("function(f, x) tryCatch(f(x), corpdb_error = conditionMessage)")
    packed = attempt(_package()["to_bytes"], value)
    if isinstance(packed, r.StrSexpVector):
        raise UsageError(packed[0])
    table = plain(unpack(_bytes(packed)))
    if not isinstance(table, pl.DataFrame):
        raise UsageError("from_r takes a data frame, a matrix or a quanteda object.")
    return table


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext corpdb.rbridge`: `%%R` cells get the `cdb_*` functions, and `-i` takes results."""
    _attach()
    shell.extension_manager.load_extension("rpy2.ipython")
    magics = shell.magics_manager.registry["RMagics"]
    converter = getattr(magics, "options", magics).converter  # rpy2 3.6 moved it.
    for kind in (Result, Database, pl.DataFrame):
        converter.py2rpy.register(kind, _unconverted)


def _interrupt(number: int, frame: FrameType | None) -> None:
    """Stop whichever of corpdb and R is at work. An exception would not get through R."""
    from rpy2.rinterface_lib import openrlib

    if any(caller.f_code is answer.__code__ for caller, _ in traceback.walk_stack(frame)):
        raise KeyboardInterrupt
    openrlib.rlib.R_interrupts_pending = 1


def _show(stream: TextIO, text: str) -> None:
    try:
        print(text, end="", file=stream, flush=True)
    except BrokenPipeError:
        os._exit(0)


def _quit(save: int, status: int, run_last: int) -> None:
    """R's `quit`, whose status rpy2 would lose."""
    _rinterface().embedded.endr(0)
    sys.stdout.flush()
    os._exit(status)


def run_script(script: Path, args: list[str]) -> int:
    """Run an R script as Rscript would, with the package attached. Return its exit status.

    R ends with it, and cannot start again in this process.
    """
    if not script.is_file():
        raise DataError("There is no such script.", script)
    r = _rinterface(["R", "--no-echo", "--no-save", "--no-restore", "--args", *args])
    from rpy2.rinterface_lib import callbacks

    callbacks.consolewrite_print = partial(_show, sys.stdout)
    callbacks.consolewrite_warnerror = partial(_show, sys.stderr)
    callbacks.cleanup = _quit
    _attach()
    signal.signal(signal.SIGINT, _interrupt)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    status = int(r.evalr(_SOURCE)(r.baseenv["rawToChar"](_raw(os.fsencode(script))))[0])
    r.embedded.endr(0)  # This finishes the files of open graphics devices.
    return status
