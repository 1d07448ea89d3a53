"""Compressed files and archives. No member is ever written out under its own name."""

import bz2
import gzip
import lzma
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

from corpdb.errors import DataError

MAX_EXPANSION = 200
FREE_EXPANSION = 50_000_000
"""Bytes that may come out of an archive whatever its size."""
PIECE = 100_000

DECOMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".tgz": gzip.open,
    ".bz2": bz2.open,
    ".tbz2": bz2.open,
    ".xz": lzma.open,
    ".txz": lzma.open,
}
ARCHIVES = (".zip", ".tar", ".tgz", ".tbz2", ".txz", ".tar.gz", ".tar.bz2", ".tar.xz")
_DAMAGE = (EOFError, zlib.error, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile)
_UNSUPPORTED = (RuntimeError, UnicodeDecodeError)
"""What zipfile raises for a password, an unknown method or a broken name."""

Opener = Callable[[], IO[bytes]]


@contextmanager
def readable(source: object) -> Iterator[None]:
    """Turn a failure to read a file or an archive into a message."""
    try:
        yield
    except (OSError, *_DAMAGE, *_UNSUPPORTED) as error:
        reason = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise DataError(f"The file cannot be read: {reason}.", source) from None


def _check_expansion(unpacked: int, packed: int, source: object) -> None:
    if unpacked > FREE_EXPANSION + MAX_EXPANSION * packed:
        raise DataError(
            f"This expands to more than {MAX_EXPANSION} times its size, which real text does not. "
            "If you trust it, unpack it and import what comes out.",
            source,
        )


def pieces(stream: IO[bytes], suffix: str, source: object, size: int = PIECE) -> Iterator[bytes]:
    """A stream's bytes, decompressed if its suffix says so."""
    if suffix not in DECOMPRESSORS:
        yield from iter(partial(stream.read, size), b"")
        return
    unpacked = 0
    for piece in iter(partial(DECOMPRESSORS[suffix](stream).read, size), b""):
        unpacked += len(piece)
        _check_expansion(unpacked, stream.tell(), source)
        yield piece


def _zip_name(member: zipfile.ZipInfo) -> str:
    """macOS writes UTF-8 names without the flag that says so."""
    if member.flag_bits & 0x800:
        return member.filename
    try:
        return member.filename.encode("cp437").decode()
    except UnicodeError:
        return member.filename


def members(path: Path, stack: ExitStack) -> list[tuple[str, int, Opener | None]]:
    """The name, size and opener of each file in an archive. A link or a device has no opener."""
    found: list[tuple[str, int, Any]]
    with readable(path):
        if path.suffix.lower() == ".zip":
            folder = stack.enter_context(zipfile.ZipFile(path))
            found = [
                (_zip_name(m), m.file_size, None if link else partial(folder.open, m))
                for m in folder.infolist()
                for link in [m.external_attr >> 28 == 0xA]
                if m.filename and not m.is_dir()
            ]
        else:
            stream: IO[bytes] = stack.enter_context(path.open("rb"))
            if path.suffix.lower() in DECOMPRESSORS:
                # Unpacked once, so that the members can be read in the order of their names.
                packed, stream = stream, stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
                stream.writelines(pieces(packed, path.suffix.lower(), path))
                stream.seek(0)
            tar = stack.enter_context(tarfile.open(fileobj=stream, mode="r:"))  # noqa: SIM115
            found = [
                (m.name, m.size, partial(tar.extractfile, m) if m.isfile() else None)
                for m in tar
                if not m.isdir()
            ]
        _check_expansion(sum(size for _, size, _ in found), path.stat().st_size, path)
    return found
