"""Text as a terminal shows it: its width in cells, and no character that acts as a command."""

import re
from itertools import accumulate

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str, keep: str = "") -> str:
    """Spell out control characters, such as the escape in `\\x1b[2J`, except those in `keep`."""
    return _CONTROL.sub(lambda found: found[0] if found[0] in keep else ascii(found[0])[1:-1], text)


def width(text: str) -> int:
    """The cells that text takes: two for a wide character, none for a combining one."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _letters(text: str) -> list[str]:
    """Characters, each with its combining marks."""
    if text.isascii():
        return list(text)
    from rich.cells import split_graphemes

    return [text[start:end] for start, end, _ in split_graphemes(text)[0]]


def _fitting(letters: list[str], room: int) -> list[str]:
    """As many of the first letters as fit."""
    ends = accumulate(map(width, letters))
    return [letter for letter, end in zip(letters, ends, strict=True) if end <= room]


def clip(text: str, most: int, at: str = "end") -> str:
    """Shorten text to `most` cells, with an ellipsis at its `start`, `middle` or `end`."""
    if width(text) <= most:
        return text
    letters, before = _letters(text), {"start": 0, "middle": most // 2, "end": most - 1}[at]
    tail = _fitting(letters[::-1], most - 1 - before)[::-1] if at != "end" else []
    return "".join([*_fitting(letters, before), "…", *tail])


def wrap(text: str, most: int, hang: str = "") -> list[str]:
    """Break text into lines of `most` cells, at spaces where it can. Lines keep their indent."""
    lines = []
    for paragraph in text.split("\n"):
        if width(paragraph) <= most:
            lines.append(paragraph)
            continue
        indent = " " * min(len(paragraph) - len(paragraph.lstrip(" ")), most // 2)
        line, follow, gap = indent, indent + hang, ""
        for word in paragraph.lstrip(" ").split(" "):
            if gap and width(f"{line} {word}") > most:
                lines.append(line.rstrip())
                line, gap = follow, ""
            line, gap = line + gap, " "
            for piece in [word] if width(line + word) <= most else _letters(word):
                if width(line + piece) > most:
                    lines.append(line)
                    line = follow
                line += piece
        lines.append(line)
    return lines


def pad(text: str, cells: int, align: str) -> str:
    """Fill text up to a width. `align` is `<`, `>` or `^`."""
    room = max(0, cells - width(text))
    before = {"<": 0, ">": room, "^": room // 2}[align]
    return " " * before + text + " " * (room - before)
