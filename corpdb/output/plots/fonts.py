"""Fonts for whatever scripts a result's labels are in."""

from contextlib import suppress

import polars as pl
from matplotlib import font_manager

from corpdb.result import Result

FONT = "DejaVu Sans"


def fonts_for(result: Result) -> tuple[list[str], set[str]]:
    """Installed font families that have the labels' characters, and the characters that none has."""
    families = [FONT]
    usual = font_manager.get_font(font_manager.findfont(FONT))
    missing = {
        c for c in _characters(result) if c.isprintable() and not usual.get_char_index(ord(c))
    }
    paths = font_manager.findSystemFonts() if missing else []
    for path in sorted(paths, key=lambda path: ("Sans" not in path, "Regular" not in path, path)):
        with suppress(OSError, RuntimeError):
            font = font_manager.get_font(path)
            found = {character for character in missing if font.get_char_index(ord(character))}
            if found and font.scalable:
                font_manager.fontManager.addfont(path)
                families.append(font.family_name)
                missing -= found
    return families, missing


def _characters(result: Result) -> set[str]:
    """What the labels of a figure may hold, beyond ASCII."""
    texts = [str(result.info)]
    for table in (result.table, *result.details.values()):
        for column in table.select(pl.col(pl.String)):
            texts += [column.name, *column.filter(column.str.contains(r"[^ -~]")).head(2000)]
    return set("".join(texts))
