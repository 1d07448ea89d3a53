"""From whatever a user passes to `import` to batches of texts."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import Any

from corpdb.errors import UsageError
from corpdb.readers.base import Options, Part
from corpdb.readers.decoding import EncodingError
from corpdb.readers.discovery import discover
from corpdb.readers.files import File

READERS = {
    "text": "plain",
    "conllu": "conllu",
    "vertical": "vertical",
    "tei": "tei",
    "tagged": "tagged",
    "table": "rows",
}
"""The module of each reader. It has a function `read(files, options)` that yields parts."""


def with_all_undecodable(
    error: EncodingError, files: list[tuple[str, list[File]]], options: Options
) -> EncodingError:
    """An error that lists every file which cannot be decoded, if there is more than one."""
    places = []
    for file in (file for reader, some in files if reader != "table" for file in some):
        try:
            deque(file.strings(options), maxlen=0)
        except EncodingError as own:
            places.append(file.source + str(own).removeprefix(file.source).partition(":")[0])
    if len(places) < 2:
        return error
    return EncodingError(
        f"{len(places):,} files are not in the expected encoding, which by default is UTF-8. Name "
        "theirs with --encoding NAME or, for some files, --encoding 'GLOB=NAME':\n  "
        + "\n  ".join(places)
    )


def read_files(reader: str, files: list[File], options: Options) -> Iterator[Part]:
    """Read files of one format."""
    yield from import_module(f"corpdb.readers.{READERS[reader]}").read(files, options)


@dataclass
class Source:
    """What there is to import: files by reader, and other things that yield parts."""

    files: list[tuple[str, list[File]]] = field(default_factory=list)
    others: list[Callable[[], Iterator[Part]]] = field(default_factory=list)

    @property
    def size(self) -> int | None:
        """The bytes to read, where that is known."""
        if self.others or any(reader == "table" for reader, _ in self.files):
            return None
        files = [file for _, files in self.files for file in files]
        return None if any(file.compression for file in files) else sum(f.size for f in files)

    def parts(self, options: Options) -> Iterator[Part]:
        """Read everything."""
        try:
            for reader, files in self.files:
                yield from read_files(reader, files, options)
        except EncodingError as error:
            raise with_all_undecodable(error, self.files, options) from None
        for read in self.others:
            yield from read()


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _in_memory(given: Any, options: Options) -> Iterator[Part]:
    from corpdb.readers import objects, rows

    if hasattr(given, "columns") or hasattr(given, "to_polars"):
        return rows.read_source(given, "", None, options)
    if hasattr(given, "items"):
        return objects.read(given.items(), options)
    if objects.is_document(given):
        return objects.read([(1, given)], options)
    if isinstance(given, list) and isinstance(given[0], Mapping):
        return rows.read_source(given, "", None, options)
    if isinstance(given, bytes) or not isinstance(given, Iterable):
        raise UsageError(f"Texts cannot be read from a value of type {type(given).__name__}.")
    return objects.read(enumerate(given, 1), options)


def open_source(
    given: Any, reader: str | None, meta: object, options: Options, stack: ExitStack
) -> Source:
    """Find out what `given` holds. Archives stay open until `stack` closes."""
    from corpdb.readers.tables import is_url

    if isinstance(given, Iterator):
        first = next(given, None)
        rest = [] if first is None else chain([first], given)
        given = list(rest) if first is None or _is_path(first) else rest
    if _is_path(given):
        given = [given]
    if not isinstance(given, list | tuple | set) or not all(map(_is_path, given)):
        return Source(others=[partial(_in_memory, given, options)])
    if not given:
        raise UsageError("Name at least one file, folder or archive.")
    given = sorted(given, key=os.fspath) if isinstance(given, set) else given
    urls, paths = [p for p in given if is_url(p)], [p for p in given if not is_url(p)]
    if options.query and not urls:
        raise UsageError("--query needs a database URL, such as sqlite:///texts.db.")
    source = Source()
    if urls:
        from corpdb.readers.rows import read_source

        source.others = [partial(read_source, url, "", None, options) for url in urls]
    if paths:
        table = Path(str(meta)).expanduser() if _is_path(meta) else None
        expanded = [Path(path).expanduser() for path in paths]
        source.files = discover(expanded, reader, table, options, stack)
    return source
