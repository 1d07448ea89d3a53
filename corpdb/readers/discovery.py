"""Which files under the given paths are texts, and which reader reads them."""

import os
import re
import unicodedata
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from corpdb.errors import DataError, listing
from corpdb.readers.archives import ARCHIVES, members, readable
from corpdb.readers.base import Options
from corpdb.readers.files import File, printable
from corpdb.readers.tagged import usual_separator

_SUFFIXES = {
    "text": ".txt .text",
    "conllu": ".conllu .conllup .conll .cupt",
    "vertical": ".vert .vrt .vertical",
    "tei": ".xml .tei",
    "table": ".csv .tsv .xlsx .xlsm .xls .ods .parquet .json .jsonl .ndjson",
    "other": ".pdf .doc .docx .odt .rtf .epub .pages .ppt .pptx .htm .html .yaml .yml .toml "
    ".png .jpg .jpeg .gif .svg .tif .tiff .wav .mp3 .mp4 .duckdb .wal .db .sqlite .ini .lnk .bak "
    ".tmp .log .py .pyc .ipynb .r .rmd .rds .rdata .rproj .sh .exe .css .js .dtd .rng .rnc .xsd "
    ".xsl .odd .zip .tar .tgz .7z .rar",
}
FORMATS = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_NOT_TEXT = re.compile(
    r"(?:^|/)(?:\.|__MACOSX/|~\$)|~$|(?:^|/)(?:(?i:read[ _-]?me(?:[._-][^/]*)?"
    r"|(?:licen[cs]e|copying)(?:\.\w+)?|(?:cats|metadata)\.txt)"
    r"|(?:CONTENTS|CHANGELOG|CHANGES|CITATION|CONTRIBUTING|MANIFEST|NOTICE)(?:\.\w+)?)$"
)
_FIELDS_LINE = re.compile(r"\S+(?:\t\S+)+")
_CONLLU_LINE = re.compile(r"(?m)^1\t(?:[^\t\n]*\t){8}[^\t\n]*$")


def _nfc(name: str) -> str:
    return unicodedata.normalize("NFC", printable(name))


def _walk(
    folder: str, prefix: str, root: str, seen: set[str], skipped: list[str]
) -> Iterator[File]:
    """The files below a folder. One that is linked twice is read once."""
    seen.add(os.path.realpath(folder))
    with readable(folder), os.scandir(folder) as entries:
        found = deque(sorted(entries, key=os.DirEntry.is_symlink))
    while found:
        entry = found.popleft()  # Let go, since it will hold all that `stat` tells.
        name = prefix + _nfc(entry.name)
        if entry.is_file():
            yield File(entry.path, name, root, entry.stat().st_size)
        elif (
            not entry.is_dir()
            or entry.name.startswith((".", "__MACOSX"))
            or os.path.realpath(entry.path) in seen
        ):
            skipped.append(name)
        else:
            yield from _walk(entry.path, f"{name}/", root, seen, skipped)


def _unpacked(path: Path, stack: ExitStack, skipped: list[str]) -> list[File]:
    """An archive's files. A folder that holds all of them counts as the imported folder."""
    found = []
    for member, size, opener in members(path, stack):
        parts = [part for part in re.split(r"[/\\]", _nfc(member)) if part not in ("", ".", "..")]
        if opener and parts and not _NOT_TEXT.search("/".join(parts)):
            found.append((parts, size, opener))
        else:
            skipped.append("/".join(parts))
    root = re.sub(r"(?i)(\.tar)?\.\w+$", "", _nfc(path.name))
    tops = {parts[0] if len(parts) > 1 else None for parts, _, _ in found}
    top = tops.pop() if len(tops) == 1 else None
    return [
        File(f"{path}/{'/'.join(parts)}", "/".join(parts[bool(top) :]), top or root, size, opener)
        for parts, size, opener in found
    ]


def _sniffed(file: File, named: str) -> str:
    """The format of a file whose suffix, such as .txt or .xml, is used for several."""
    start = b""
    with suppress(DataError):
        start = next(file.pieces(20_000), b"")
    wide = start[:2] in (b"\xff\xfe", b"\xfe\xff")
    text = start.decode("utf-16" if wide else "utf-8-sig", "replace").replace("\r", "\n")
    lines = [
        line for line in text.split("\n") if line.strip() and not re.match(r"\s*<.*>\s*$", line)
    ]
    tabbed = sum(bool(re.match(r"[^\s<]+\t\S", line)) for line in lines)
    if named == "text" and _CONLLU_LINE.search(text) and re.match(r"\s*(#|1[\t-])", text):
        return "conllu"
    if text.lstrip().startswith("<") and tabbed > len(lines) / 2:
        return "vertical"
    if (
        named == "text"
        and sum(map(bool, map(_FIELDS_LINE.fullmatch, lines))) > 0.95 * len(lines) > 7
    ):
        return "vertical"
    if named == "text" and re.match(r"\s*<(\?xml|TEI)\b", text):
        return "tei"
    tagged = named == "text" and len(text.split()) >= 8 and usual_separator(text, 0.95)
    return "tagged" if tagged and "://" not in text else named


def _format(files: list[File], options: Options) -> str:
    """The reader for files with one suffix."""
    named = FORMATS.get(files[0].suffix, "text")
    if named == "text" and options.separator:
        return "tagged"
    if named not in ("text", "tei"):
        return named
    filled = (file for file in files if file.size)
    votes = Counter(_sniffed(file, named) for _, file in zip(range(5), filled, strict=False))
    return votes.most_common(1)[0][0] if votes else named


def _texts_among(files: list[File], reader: str | None, options: Options) -> tuple[str, list[File]]:
    """The reader for a folder, and its files: those of the format that most of them have."""
    by_suffix: dict[str, list[File]] = defaultdict(list)
    for file in files:
        by_suffix[file.suffix].append(file)
    groups: dict[str, list[File]] = defaultdict(list)
    for same in by_suffix.values():
        groups[_format(same, options)] += same
    groups.pop("other", None)
    if not groups:
        return reader or "text", []

    def weight(name: str) -> tuple[bool, bool, int, int]:
        size = sum(file.size for file in groups[name])
        return name == reader, name != "table", len(groups[name]), size

    best = max(groups, key=weight)
    return reader or best, sorted(groups[best], key=lambda file: file.name)


def discover(
    paths: Sequence[Path], reader: str | None, meta: Path | None, options: Options, stack: ExitStack
) -> list[tuple[str, list[File]]]:
    """Files to read, each run of them with its reader. What is left out goes into the notes."""
    found: list[tuple[str, list[File]]] = []
    skipped: list[str] = []
    loose: list[File] = []

    def is_text(file: File) -> bool:
        is_meta = meta and file.source.endswith(meta.name) and _same(file, meta)
        return not (is_meta or _NOT_TEXT.search(file.name))

    for path in dict.fromkeys(paths):
        with readable(path):
            if not path.exists():
                raise DataError("There is no such file or folder.", path)
            if path.is_dir():
                files = list(_walk(str(path), "", _nfc(path.resolve().name), set(), skipped))
            elif not path.is_file():
                raise DataError("This is a pipe or a device. Save it as a file first.", path)
            elif path.name.lower().endswith(ARCHIVES):
                files = _unpacked(path, stack, skipped)
            else:
                root = _nfc(path.absolute().parent.name)
                loose.append(File(str(path), _nfc(path.name), root, path.stat().st_size))
                continue
        name, texts = _texts_among(list(filter(is_text, files)), reader, options)
        if len(texts) < len(files):
            kept = set(map(id, texts))
            skipped += sorted(file.name for file in files if id(file) not in kept)
        found.append((name, texts))
    by_suffix: dict[str, list[File]] = defaultdict(list)
    for file in loose:
        if len(paths) == 1 or is_text(file):
            by_suffix[file.suffix].append(file)
        else:
            skipped.append(file.name)
    for same in by_suffix.values():
        name = _format(same, options)
        if name == "other" and not (reader and len(by_suffix) == 1):
            skipped += [file.name for file in same]
        else:
            found.append((reader or name, same))
    found = [(name, files) for name, files in found if files]
    if not found:
        left = (
            f" These are not in a format that corpdb reads: {listing(skipped)}. Save documents "
            "as plain text, and name an archive itself rather than its folder."
        )
        raise DataError(f"There are no texts here.{left if skipped else ''}", listing(paths))
    for name, files in found:
        if not (reader or options.separator) and name != FORMATS.get(files[0].suffix, "text"):
            options.note(f"Read with --reader {name}, going by the content of {files[0].name}.")
    if skipped:
        options.note(f"Skipped, as not among the texts: {listing(skipped, 12)}.")
    return found


def _same(file: File, path: Path) -> bool:
    return file.opener is None and path.exists() and path.samefile(file.source)
