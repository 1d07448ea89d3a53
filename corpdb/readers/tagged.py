"""Text in which every token carries its tag, as in `The/at jury/nn`. A line is a sentence."""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from corpdb.arrays import Ints, offsets
from corpdb.errors import DataError
from corpdb.readers.base import Options, Part, spans_between
from corpdb.readers.files import File, Passage, blocks, lines_of, origin, text_rows
from corpdb.readers.sentences import sentence_ends
from corpdb.readers.slices import expand
from corpdb.readers.tokeniser import chunked

SEPARATORS = ("/", "_", "|")


def usual_separator(text: str, share: float) -> str | None:
    """The separator that stands inside more than this share of a text's first tokens."""
    chunks = text[:5000].split()
    counts = {mark: sum(mark in chunk[1:-1] for chunk in chunks) for mark in SEPARATORS}
    best = max(counts, key=counts.__getitem__)
    return best if counts[best] > share * len(chunks) else None


def _types(chunks: pl.Series, separator: str, names: list[str]) -> pl.DataFrame:
    """Split at the last separators, since a word may hold some too. Misfits become null."""
    mark = pl.escape_regex(separator)
    fields = (f"(?P<{name}>.+)" if name == "word" else f"(?P<{name}>.+?)" for name in names)
    fields = (field.replace("?P<_>", "?:") for field in fields)
    return chunks.str.extract_groups(f"^{mark.join(fields)}$").struct.unnest()


def _sentences(part: Part, lines: Ints, options: Options) -> pl.DataFrame:
    """The lines of each text, or nothing if they are wrapped, with most stops inside a line."""
    bounds = offsets(part.lengths)
    ends = sentence_ends(part, bounds, options.language)
    text, inside = np.searchsorted(bounds, ends, "right") - 1, ~np.isin(ends, lines)
    wrapped = np.bincount(text, np.where(inside, 1, -1), len(bounds)) > 0
    found = spans_between("s", lines)
    return found.filter(~wrapped[np.searchsorted(bounds, found["start"].to_numpy(), "right") - 1])


def read(files: Iterable[File], options: Options) -> Iterator[Part]:
    """Read word/TAG files."""
    names = list(options.columns or ("word", "pos"))
    separator = options.separator
    for block in blocks(files, options, lambda text: text.rfind("\n") + 1):
        found = (usual_separator(passage.pieces[0], 0.5) for passage in block)
        separator = separator or next(filter(None, found), None)
        yield _part(block, separator or "/", names, options)


def _part(block: list[Passage], separator: str, names: list[str], options: Options) -> Part:
    lines, first_lines = lines_of(block)
    chunks, codes, chunk_bounds = chunked(lines.str.replace_all(r"[\s--[ ]]", " "))
    chunks = chunks.str.strip_chars_end(" ")
    filled = chunks != ""
    types = _types(chunks.filter(filled), separator, names)
    tokens, starts = expand(np.arange(len(types), dtype=np.int32), filled.to_numpy(), codes)
    edges = starts[chunk_bounds].astype(np.int64)
    if types["word"].has_nulls():
        at = int(types["word"].is_null().to_numpy()[tokens].argmax())
        line = int(np.searchsorted(edges, at, "right")) - 1
        index = int(np.searchsorted(first_lines, line, "right")) - 1
        raise DataError(
            f"The token {chunks.filter(filled)[int(tokens[at])][:40]!r} is not of the form "
            f"{separator.join(names)}. Mend it, or set --separator or --columns.",
            block[index].file.source,
            block[index].line + line - int(first_lines[index]),
        )
    texts = text_rows([origin(passage.file) for passage in block])
    part = Part(texts, np.diff(edges[first_lines]), types, tokens, continues=block[0].continues)
    paragraphs = spans_between("p", edges[first_lines], edges[1:][np.diff(edges) == 0])
    part.spans = pl.concat([paragraphs, _sentences(part, edges, options)])
    return part
