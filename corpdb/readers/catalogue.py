"""The texts of an import taken together: distinct ids, and metadata from where their files are."""

import re

import polars as pl

from corpdb.errors import DataError, UsageError, listing
from corpdb.readers.files import SUFFIXES


def _place(row: dict[str, object]) -> str:
    line = f", {row.get('@unit') or 'line'} {row['@line']}" if row["@line"] else ""
    return f"{row['@file']}{line}"


def refuse_repeats(texts: pl.DataFrame) -> None:
    """Raise an error that says where two texts with one id are."""
    if texts["text"].n_unique() == len(texts):
        return
    repeated = texts.filter(pl.col("text").is_duplicated())
    name = repeated["text"][0]
    first, second = repeated.filter(text=name).head(2).to_dicts()
    others = repeated["text"].n_unique() - 1
    more = f" Other ids are repeated too ({others:,})." if others else ""
    fix = (
        "Choose the ids with --text-id, and keep each text in one piece."
        if first["@file"] == second["@file"]
        else "Rename one, or import the folder that holds both."
    )
    raise DataError(
        f"The id {name!r} is repeated: {_place(first)} and {_place(second)}.{more} {fix}"
    )


def name_regex(pattern: str) -> re.Pattern[str]:
    """Compile a pattern such as `{year}-{author}`. `*` and `{_}` match what is not wanted."""
    regex = ""
    for piece in re.split(r"(\{[^{}]*\}|\*)", pattern):
        name = piece[1:-1].strip()
        if piece == "*" or (piece.startswith("{") and name in ("", "_")):
            regex += "[^/]*?"
        elif piece.startswith("{") and piece.endswith("}"):
            field, _, width = name.partition(":")
            size = f"{{{width}}}" if width.isdecimal() else "+?"
            regex += f"(?P<{field}>[^/]{size})"
        else:
            regex += pl.escape_regex(piece)
    try:
        compiled = re.compile(f"(?:^|/){regex}$")
        pl.Series([""]).str.contains(compiled.pattern)
    except (re.error, OverflowError, pl.exceptions.PolarsError):
        compiled = None
    if not compiled or not compiled.groupindex or "text" in map(str.lower, compiled.groupindex):
        raise UsageError(
            "--name-pattern needs distinct column names other than text in braces, such as "
            f"'{{year}}-{{author}}', not {pattern!r}."
        )
    return compiled


def with_name_fields(texts: pl.DataFrame, pattern: str) -> pl.DataFrame:
    """Add the columns that a pattern finds in file names, or in the ids of texts with no file."""
    names = texts["text"]
    if "@name" in texts.columns:
        paths = texts["@name"]
        if not re.search(r"\.\w+$", pattern):
            paths = paths.str.extract(f"^{SUFFIXES.pattern}$")
        names = paths.fill_null(names)
    fields = names.str.extract_groups(name_regex(pattern).pattern).struct.unnest()
    misfits = names.filter(fields.to_series().is_null()).unique(maintain_order=True)
    if len(misfits):
        raise DataError(f"These names do not fit --name-pattern {pattern}: {listing(misfits)}.")
    given = {name.lower() for name in fields.columns}
    return texts.drop(name for name in texts.columns if name.lower() in given).hstack(fields)


def with_folder_levels(texts: pl.DataFrame) -> pl.DataFrame:
    """Where folders are nested, add `folder_1`, `folder_2`... for a hierarchy."""
    if "@name" not in texts.columns or not texts["@name"].str.contains("/.*/").any():
        return texts
    folders = texts["@name"].str.split("/").list.reverse().list.slice(1).list.reverse()
    depth = int(folders.list.len().fill_null(0).to_numpy().max())
    levels = {f"folder_{i + 1}": folders.list.get(i, null_on_oob=True) for i in range(depth)}
    return texts.with_columns(**levels)
