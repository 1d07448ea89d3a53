"""A table's rows, matched with the texts that they describe."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
import polars as pl

from corpdb.arrays import Ints
from corpdb.errors import DataError, listing
from corpdb.readers.tables.table import ID_NAMES, Table, as_text, plain, tidy, unnamed
from corpdb.readers.tables.values import typed, typed_column

SUFFIX = r"(?i)\.[a-z][a-z0-9]{0,6}(\.gz)?$"
FOLDER = "^[^/]*/"


def _forms(names: pl.Series) -> list[pl.Series]:
    """Names as they are and, if that differs, without their suffix."""
    names = names.str.replace_all("\\", "/", literal=True)
    bare = names.str.replace(SUFFIX, "")
    return [names] if bare.equals(names) else [names, bare]


def _stems(names: pl.Series) -> pl.Series:
    return pl.concat([form.str.replace("^.*/", "") for form in _forms(names)])


def _pairings(names: list[pl.Series], keys: list[pl.Series]) -> Iterator[tuple[pl.Series, ...]]:
    """Pairs to compare, the most exact first. Only one side loses folders, so a/x is not b/x."""
    yield from product(names, keys)
    short_names, short_keys = names, keys
    while short_names or short_keys:
        short_names, short_keys = (
            [form.str.replace(FOLDER, "") for form in forms if form.str.contains(FOLDER).any()]
            for forms in (short_names, short_keys)
        )
        yield from product(short_names, keys)
        yield from product(names, short_keys)


def refuse_repeats(table: Table, keys: pl.Series, kind: str = "id", advice: str = "") -> None:
    """Raise an error at the first row whose key an earlier row has."""
    for row in (~keys.is_first_distinct() & keys.is_not_null()).arg_true():
        first = table.place((keys == keys[row]).arg_true()[0])
        also = "" if first == table.place(row) else f" (first on {first})"
        raise table.error(f"The {kind} {keys[row]!r} is repeated{also}.{advice}", row)


def match_rows(ids: pl.Series, files: pl.Series | None, table: Table, key: str) -> Ints:
    """For each text, the row whose `key` names it, or -1."""
    keys = table.strings(key)
    names = [ids] if files is None else [ids, *_forms(files)]
    if files is None and ids.str.contains(SUFFIX).any():
        names = _forms(ids)
    rows, free = np.full(len(ids), -1), np.ones(len(keys), np.bool_)
    for name, form in _pairings(names, [keys, *_forms(keys)]):
        if not free.any() or (rows >= 0).all():
            break
        left = name.to_frame("key").with_row_index("text").filter(rows < 0)
        right = form.to_frame("key").with_row_index("row").filter(free)
        right = right.join(left, "key", "semi", maintain_order="left")
        refuse_repeats(table.take(right["row"].to_numpy()), right["key"])
        pairs = left.join(right, "key", maintain_order="left")
        for row in pairs["row"].filter(pairs["row"].is_duplicated()):
            both = ids.gather(pairs.filter(row=row)["text"])
            raise table.error(
                f"{keys[row]!r} fits several texts: {listing(both)}. Write the whole id.", row
            )
        rows[pairs["text"].to_numpy()] = pairs["row"].to_numpy()
        free[pairs["row"].to_numpy()] = False
    return rows


def _known(ids: pl.Series, files: pl.Series | None) -> pl.Series:
    return _stems(tidy(ids if files is None else pl.concat([ids, files]))).unique()


def key_scores(table: Table, ids: pl.Series, files: pl.Series | None = None) -> dict[str, int]:
    """For each column that could name these texts, how many it names."""
    known = _known(ids, files).implode()
    scores = {}
    for place, name in enumerate(table.frame.columns):
        stems = _stems(table.strings(name))
        found = stems.filter(stems.is_in(known)).n_unique()
        # A number in some other column, such as an age, equals a numbered id by chance.
        chance = place and plain(name) not in ID_NAMES and stems.str.contains(r"^\d+$").all()
        if found and not (chance and stems.is_duplicated().any()):
            scores[name] = found
    return scores


def with_first_row(table: Table, ids: pl.Series, files: pl.Series | None = None) -> Table:
    """A table whose header is really its first row, with that row back and plain column names."""
    names = table.frame.columns
    if table.separator is None or plain(names[0]) in ID_NAMES or len(names) < 2:
        return table
    is_id = _stems(pl.Series(names[:1])).is_in(_known(ids, files).implode()).any()
    recurs = re.search(r"\d", names[0]) and (table.frame[names[1]] == names[1]).any()
    if not (is_id or recurs):
        return table
    first = {name: [None if name == unnamed(i) else name] for i, name in enumerate(names)}
    frame = pl.concat([pl.DataFrame(first, table.frame.schema), table.frame])
    frame.columns = [
        "text",
        *(["category"] if len(names) == 2 else map(unnamed, range(1, len(names)))),
    ]
    note = f"{table.name} has no header, so its columns are called {listing(frame.columns)}."
    lines = np.concatenate([table.lines[:1] - 1 if len(table) else [1], table.lines])
    return replace(table, frame=frame, lines=lines, notes=[*table.notes, note])


def keyed(table: Table, ids: pl.Series, files: pl.Series | None = None) -> tuple[Table, str]:
    """The table with a true header, and its column that names most of these texts."""
    table = with_first_row(table, ids, files)
    scores = key_scores(table, ids, files)
    if not len(table):
        raise DataError("The table has a header and no rows.", table.name)
    if not scores:
        likely = table.find(*ID_NAMES) or table.frame.columns[0]
        raise DataError(
            f"No column holds the texts' ids or file names. The texts are {listing(ids, 3)}; "
            f"the column {likely!r} has {listing(table.strings(likely).drop_nulls(), 3)}.",
            table.name,
        )
    named = [name for name in scores if plain(name) in ID_NAMES]
    digits = ids.str.contains(r"^\d+$").all()
    return table, max(named if named and digits else scores, key=lambda c: (scores[c], c in named))


def described(table: Table, columns: Sequence[str], rows: Ints) -> tuple[pl.DataFrame, list[str]]:
    """These columns as typed metadata at these rows (-1 for none), and notes on doubtful ones."""
    index = pl.Series(rows).set(pl.Series(rows < 0), None)
    found: dict[str, pl.Series] = {}
    notes = []
    for name in columns:
        column = table.frame[name]
        if not (column.dtype.is_numeric() or column.dtype in (pl.Date, pl.Datetime, pl.Boolean)):
            column = as_text(column)
        # Rows that name no text help to tell day from month, but cannot make numbers into text.
        values = typed_column(column, table.decimal, not table.has_types)[0].gather(index)
        values, doubt = typed_column(values, table.decimal, not table.has_types)
        if doubt:
            notes.append(f"{table.name}: The column {name!r} is kept as text: {doubt}.")
        if _are_day_numbers(values):
            notes.append(
                f"{table.name}: The column {name!r} seems to hold a spreadsheet's day numbers. "
                "They stay numbers; for dates, format the cells as dates and save again."
            )
        notes += _near_twins(values, table.name)
        own = name
        if name.lower() == "text":
            own = "text_label"
            notes.append(f"{table.name}: The column {name!r} is called {own}; text is the id.")
        if own.lower() in found:
            raise DataError(f"Two columns are called {own!r}, apart from case.", table.name)
        found[own.lower()] = values.alias(own)
    return pl.DataFrame(list(found.values())), notes


def _are_day_numbers(values: pl.Series) -> bool:
    named = "date" in values.name.lower() and values.dtype.is_integer() and values.count() > 0
    return named and bool(values.is_between(10_000, 60_000).all())


def _near_twins(values: pl.Series, source: str) -> list[str]:
    """Point out labels that differ only in case, width or a final stop."""
    if values.dtype != pl.String or len(labels := values.drop_nulls().unique()) > 200:
        return []
    keys = labels.str.normalize("NFKC").str.to_lowercase().str.strip_chars_end(".")
    twins = labels.filter(keys.is_duplicated()).sort()
    if not len(twins):
        return []
    return [f"{source}: In {values.name!r}, these count as different: {listing(map(repr, twins))}."]


def overlaid(old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """`old` with the columns of `new`, row by row. Where `new` has no value, the old one stays."""
    known = {name.lower(): name for name in old.columns}
    for column in new:
        name = known.get(column.name.lower(), column.name)
        if name in old.columns and (old[name].is_not_null() & column.is_null()).any():
            before = old[name]
            if not column.count():
                continue
            if before.dtype != column.dtype and not (
                before.dtype.is_numeric() and column.dtype.is_numeric()
            ):
                before, column = as_text(before), as_text(column)
            column = pl.select(pl.coalesce(column, before)).to_series()
        old = old.with_columns(column.alias(name))
    return old


def spelled(frame: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """A frame in which the columns that a user has named are spelled in the user's way."""
    wanted = {plain(name): name for name in names if name not in frame.columns}
    return frame.rename({c: wanted.pop(plain(c), c) for c in frame.columns if c != "text"})


def mismatches(
    table: Table, key: str, names: pl.Series, rows: Ints, kind: str = "text"
) -> list[str]:
    """Notes on the rows that name nothing, and on what has no row."""
    spare = np.ones(len(table), np.bool_)
    spare[rows[rows >= 0]] = False
    keys, lacking = table.strings(key).filter(spare).fill_null("(empty)"), names.filter(rows < 0)
    notes = []
    if len(keys):
        many = "1 row matches" if len(keys) == 1 else f"{len(keys):,} rows match"
        notes.append(f"{table.name}: {many} no {kind}: {listing(keys, 5)}.")
    if len(lacking):
        many = f"1 {kind} has" if len(lacking) == 1 else f"{len(lacking):,} {kind}s have"
        notes.append(f"{table.name}: {many} no row: {listing(lacking, 5)}.")
    return notes


def metadata_for(
    ids: pl.Series, table: Table, files: pl.Series | None = None, key: str | None = None
) -> tuple[pl.DataFrame, list[str]]:
    """The table's other columns with a row for each text, and notes."""
    if key is None:
        table, key = keyed(table, ids, files)
    rows = match_rows(tidy(ids), files if files is None else tidy(files), table, key)
    frame, notes = described(table, [name for name in table.frame.columns if name != key], rows)
    return frame, [*table.notes, *notes, *mismatches(table, key, ids, rows)]


def join_metadata(
    texts: pl.DataFrame, table: Table, files: pl.Series | None = None
) -> tuple[pl.DataFrame, list[str]]:
    """Typed metadata: those in `texts`, overlaid with the table's. Also notes on what is unmatched.

    A row names a text by its id or its file, with or without suffix and folder.
    """
    frame, notes = metadata_for(texts["text"], table, files)
    return overlaid(typed(texts), frame), notes
