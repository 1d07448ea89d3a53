"""Writing files: whole or not at all, and never over a database or an input."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, get_args

import polars as pl

from corpdb.commands import COMMANDS, load
from corpdb.errors import DataError, UsageError
from corpdb.options import Parameter, parameters
from corpdb.output.formats import format_for, write_frame
from corpdb.result import Result
from corpdb.store.connection import is_database

PathLike = str | os.PathLike[str]

_DESCRIPTOR = re.compile(r"/dev/(stdout|stderr|fd/\d+)|/proc/[^/]+/fd/\d+")


def is_stream(path: Path) -> bool:
    """Whether a path is a pipe, a device or an open descriptor, which cannot be renamed over."""
    special = path.exists() and not path.is_file() and not path.is_dir()
    return special or bool(_DESCRIPTOR.fullmatch(str(path)))


def _holds_database(path: Path) -> bool:
    if path.suffix == ".wal" and is_database(path.with_suffix("")):
        return True
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(15) == b"SQLite format 3" or is_database(path)


def _is_input(target: Path, source: Path) -> bool:
    if not (target.exists() and os.path.exists(source)):  # noqa: PTH110  It may be no path at all.
        return os.path.realpath(target) == os.path.realpath(source)
    return target.samefile(source) or target.resolve().is_relative_to(source.resolve())


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise DataError(f"The file cannot be written: {error.strerror or error}.", path) from None


def check_target(path: PathLike, inputs: Iterable[PathLike] = ()) -> Path:
    """Refuse a path that cannot or must not be written. An input may be a folder of files."""
    target = Path(path).expanduser()
    with _writing(target):
        if target.is_dir():
            raise UsageError(f"{target} is a folder. Name a file to write.")
        if any(_is_input(target, Path(source)) for source in inputs):
            raise UsageError(f"{target} is an input of this command. Write to another file.")
        if is_stream(target):
            return target
        if _holds_database(target):
            raise UsageError(f"{target} is a database. Write to another file.")
        folder = target.resolve().parent
        if not folder.is_dir():
            raise UsageError(f"There is no folder {target.parent} to write {target.name} in.")
        if not os.access(folder, os.W_OK) or (target.exists() and not os.access(target, os.W_OK)):
            raise DataError("The file cannot be written: Permission denied.", target)
    return target


@contextmanager
def replacing(path: PathLike, inputs: Iterable[PathLike] = ()) -> Iterator[Path]:
    """Yield a temporary path of the same name, which takes the place of `path` at the end."""
    target = check_target(path, inputs)
    final = None if is_stream(target) else target.resolve()
    with (
        _writing(target),
        tempfile.TemporaryDirectory(prefix=".corpdb-", dir=final and final.parent) as folder,
    ):
        draft = Path(folder) / target.name
        yield draft
        with draft.open("r+b") as written:
            if final is None:
                with target.open("ab") as stream:
                    shutil.copyfileobj(written, stream)
                return
            os.fsync(written.fileno())
        if final.exists():
            shutil.copymode(final, draft)
        draft.replace(final)


def input_paths(declared: Iterable[Parameter], values: Mapping[str, Any]) -> list[str]:
    """The values of a call that may name files which it reads."""
    found: list[Any] = []
    for parameter in declared:
        kind = parameter.about.cli or parameter.type
        names_file = parameter.positional or Path in (kind, *get_args(kind))
        if names_file and parameter.about.metavar not in ("QUERY", "QUERY..."):
            value = values.get(parameter.name)
            found += value if isinstance(value, list) else [value]
    paths = [os.fspath(value) for value in found if isinstance(value, str | os.PathLike)]
    return [path for path in paths if path and "\0" not in path]


def inputs_of(result: Result) -> list[str]:
    """The files that a result was made from."""
    for name, place in COMMANDS.items():
        if place.endswith(f".{result.info.get('analysis')}"):
            read = [p for p in parameters(load(name)) if p.name not in ("output", "plot")]
            return input_paths(read, result.info)
    return []


def write_table(frame: pl.DataFrame, path: PathLike, format: str | None = None) -> None:
    """Write a data frame. Without `format`, the suffix of the path decides."""
    write(Result(frame), path, format)


def write(result: Result, path: PathLike, format: str | None = None) -> None:
    """Write the table of a result. Without `format`, the suffix of the path decides."""
    chosen = format_for(Path(path), format)
    with replacing(path, inputs_of(result)) as draft, draft.open("wb") as file:
        if chosen == "table":
            from corpdb.output.terminal import table_text

            file.write(f"{table_text(result)}\n".encode())
        else:
            write_frame(result.table, file, chosen)
