"""Plain text: a file is a text, and a blank line ends a paragraph."""

import re
from collections.abc import Iterable, Iterator
from functools import partial

import polars as pl

from corpdb.arrays import offsets
from corpdb.readers.base import Options, Part, spans_between
from corpdb.readers.files import File, Passage, blocks, origin, text_rows
from corpdb.readers.tokeniser import tokenise

_BLANK_LINE = re.compile(r"(?s).*\n\s*\n")


def _cut(text: str) -> int:
    """After the last blank line or, in a file that has none, after a line."""
    return found.end() if (found := _BLANK_LINE.match(text)) else text.rfind("\n") + 1


def from_strings(texts: pl.DataFrame, strings: pl.Series | list[str], options: Options) -> Part:
    """Tokenise a string for each of `texts`."""
    types, tokens, lengths, breaks = tokenise(strings, options.language)
    paragraphs = spans_between("p", offsets(lengths), breaks)
    return Part(texts, lengths, types, tokens, spans=paragraphs, complete=True)


def _part(options: Options, block: list[Passage]) -> Part:
    texts = text_rows([origin(passage.file) for passage in block])
    part = from_strings(texts, [passage.text for passage in block], options)
    part.continues, part.complete = block[0].continues, block[-1].complete
    return part


def read(files: Iterable[File], options: Options) -> Iterator[Part]:
    """Read plain text files."""
    return options.resources.map(partial(_part, options), blocks(files, options, _cut))
