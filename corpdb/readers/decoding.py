"""Bytes into text: the one place where an encoding is applied. Nothing is guessed."""

import codecs
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache

import webencodings

from corpdb.errors import DataError, UsageError


class EncodingError(DataError):
    """A file is not in the encoding that it was read with."""


@cache
def _codec(encoding: str | None) -> webencodings.Encoding:
    """An encoding by its web label, or by Python's name for it (`latin-1`, `cp850`)."""
    if found := webencodings.lookup(encoding or "utf-8"):
        return found
    try:
        info = codecs.lookup(encoding or "")
        "".encode(info.name)  # Python also calls zlib and base64 codecs.
    except (LookupError, ValueError):
        raise UsageError(
            f"There is no encoding {encoding!r}. Some names: utf-8, windows-1252, latin-1, "
            "macintosh, windows-1251, big5, gbk, shift_jis."
        ) from None
    return webencodings.lookup(info.name) or webencodings.Encoding(info.name, info)


def _refusal(error: UnicodeDecodeError, source: object, lines_before: int = 0) -> EncodingError:
    before = error.object[: error.start]
    breaks = before.count(b"\n") or before.count(b"\r")
    name = "the named encoding" if error.encoding == "charmap" else error.encoding.upper()
    return EncodingError(
        f"Byte 0x{error.object[error.start]:02X} is not text in {name}. Name the "
        "file's encoding with --encoding, such as --encoding windows-1252.",
        source,
        lines_before + breaks + 1,
    )


def _clean(text: str, source: object, compose: bool, lines_before: int = 0) -> str:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        raise EncodingError(
            "There is a NUL character, so this is either not text or UTF-16 with no byte-order "
            "mark. For the latter, use --encoding utf-16le or --encoding utf-16be.",
            source,
            lines_before + text.count("\n", 0, text.index("\0")) + 1,
        )
    return unicodedata.normalize("NFC", text) if compose else text


def decode(data: bytes, source: object, encoding: str | None = None, compose: bool = True) -> str:
    """Text with LF line ends, in NFC if `compose`.

    A byte-order mark wins over `encoding`, whose default is UTF-8.
    """
    try:
        text, _ = webencodings.decode(data, _codec(encoding), errors="strict")
    except UnicodeDecodeError as error:
        raise _refusal(error, source) from None
    return _clean(text, source, compose)


def decode_blocks(
    blocks: Iterable[bytes], source: object, encoding: str | None = None, compose: bool = True
) -> Iterator[str]:
    """What `decode` gives, for a file too big to hold: piece by piece, cut at line ends."""
    lines, rest = 0, ""
    try:
        for piece in webencodings.iter_decode(blocks, _codec(encoding), errors="strict")[0]:
            # A final CR waits, since its LF may open the next piece.
            cut = piece.rfind("\n") + 1 or piece.rfind("\r", 0, -1) + 1
            if not cut:
                rest += piece
                continue
            text, rest = _clean(rest + piece[:cut], source, compose, lines), piece[cut:]
            lines += text.count("\n")
            yield text
    except UnicodeDecodeError as error:
        raise _refusal(error, source, lines) from None
    if rest:
        yield _clean(rest, source, compose, lines)
