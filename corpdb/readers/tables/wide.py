"""Count tables with a row for each text, or a column for each."""

import shlex
from dataclasses import replace
from pathlib import PurePath

import numpy as np
import polars as pl

from corpdb.arrays import Ints
from corpdb.errors import DataError, UsageError, listing
from corpdb.readers.tables.cells import Cells
from corpdb.readers.tables.counts import (
    ROW_SUMS,
    Counts,
    Request,
    above_size,
    id_columns,
    is_row_numbers,
    labels,
    likely_sizes,
    no_size,
    size_name,
    sizes_from,
    sizes_note,
)
from corpdb.readers.tables.kinds import MANY_COLUMNS, column_kinds
from corpdb.readers.tables.metadata import described, refuse_repeats
from corpdb.readers.tables.table import Table, from_cells
from corpdb.readers.tables.totals import false_total, without_totals
from corpdb.readers.tables.values import CODE, count_matrix, counts, end_to_end, numeric_share

HEADER = "(header)"


def label_column(table: Table) -> str:
    """In a transposed table, the column that names the rows: the first that is not numbers."""
    columns = table.frame.columns
    ends = [*columns[:3], columns[-1]]
    return next((c for c in ends if numeric_share(table.frame[c]) < 0.5), columns[0])


def turned(table: Table, request: Request) -> Table:
    """A transposed table as a wide one, with the ids in its first column."""
    label = table.column(request.feature_column) if request.feature_column else label_column(table)
    names = labels(table, [label], "feature")
    refuse_repeats(table, names, "feature")
    ids = [c for c in table.frame.columns if c != label and not is_row_numbers(table, c)]
    if not ids:
        raise DataError("There is no column of counts beside the features' names.", table.name)
    frame = from_cells(end_to_end(table, ids), names.to_list())
    return replace(
        table,
        frame=frame.insert_column(0, pl.Series(HEADER, ids)),
        lines=np.full(len(ids), table.lines[0] - 1),
        column_lines=dict(zip(names, table.lines.tolist(), strict=True)),
    )


def _ids(table: Table, request: Request, notes: list[str]) -> tuple[pl.Series, list[str]]:
    """The texts' ids, and the columns that they come from."""
    columns = [HEADER] if table.column_lines else id_columns(table, request)
    frame = table.frame
    if not columns:
        levels = [table.find(name) for name in request.levels]
        distinct = {
            c.name: c.n_unique()
            for c in frame[:, :50]
            if c.dtype == pl.String and (numeric_share(c) < 0.5 or c.str.contains(CODE).any())
        }
        # A level is the id only where nothing else can be, in a table with a row per genre.
        likely = [
            c
            for c, n in distinct.items()
            if n == len(frame) or (n > len(frame) / 2 and c not in levels)
        ]
        columns = sorted(likely, key=lambda c: c in levels)[:1]
        if columns:
            notes.append(f"The ids are in {columns[0]!r}. --text names another column.")
    if not columns:
        stem = PurePath(table.name).stem if table.unit == "line" else "row"
        notes.append(f"No column holds ids, so the texts are called {stem}-1, {stem}-2 and so on.")
        return f"{stem}-" + pl.int_range(1, len(frame) + 1, eager=True).cast(pl.String), []
    ids = labels(table, columns, "id")
    if ids.n_unique() < len(ids):
        others = [c for c in frame[:, :50] if c.name not in columns and c.n_unique() * 4 < len(c)]
        fixes = [c.name for c in others if frame.n_unique([*columns, c.name]) == len(frame)]
        both = f" If it takes two columns, use --text {','.join([*columns, *fixes[:1]])}."
        usual = " Each text needs an id of its own, in the column that --text names."
        refuse_repeats(table, ids, advice=both if fixes else usual)
    return ids, columns


def _default_size(table: Table, request: Request, notes: list[str]) -> str:
    if request.size is not None:
        return size_name(table, request, request.size)
    found = likely_sizes(table, request)
    if len(found) != 1:
        kind = "column" if table.column_lines is None else "row"
        raise no_size(table, kind, (c for c in table.frame.columns if c != HEADER))
    notes.append(sizes_note(found[0]))
    return found[0]


def _count_columns(
    table: Table, columns: list[str], sizes: Ints | None, request: Request
) -> list[str]:
    """The columns to import when none were asked for. Refuses to guess where it could be wrong."""
    kinds = column_kinds(table, columns, sizes)
    doubtful = [c for c, kind in kinds.items() if kind == "either"]
    if doubtful and request.meta_columns is None:
        raise UsageError(
            f"{table.name}: {listing(map(repr, doubtful))} could be counts or metadata, such as a "
            f"year or an age. For metadata, add --meta-columns {shlex.quote(','.join(doubtful))}; "
            "for counts, --meta-columns ''. Or name the counts with --features."
        )
    return [c for c, kind in kinds.items() if kind != "metadata"]


def _asked(table: Table, request: Request) -> dict[str, tuple[str, str | None]]:
    """For each feature that was asked for: its column, and its own size if it has one."""
    asked: dict[str, tuple[str, str | None]] = {}
    for item in request.features:
        name, _, size = (
            (item, "", "") if table.find(item) or "=" not in item else item.rpartition("=")
        )
        asked[name] = table.column(name), size_name(table, request, size) if size else None
    return asked


def wide_counts(table: Table, request: Request) -> Counts:
    """Counts from a table with a row for each text."""
    table = without_totals(table)
    notes = list(table.notes)
    ids, id_names = _ids(table, request, notes)
    if problem := false_total(ids):
        raise table.error(problem, len(ids) - 1)
    asked = _asked(table, request)
    own_sizes = [size for _, size in asked.values()]
    default = "" if asked and all(own_sizes) else _default_size(table, request, notes)
    sizes: dict[str, Ints] = {}
    for name in dict.fromkeys(size or default for size in own_sizes or [None]):
        if table.find(name):
            sizes[name] = counts(table, name)
        elif request.meta is not None and name != ROW_SUMS:
            sizes[name] = sizes_from(request.meta, name, ids)

    levels = [table.find(name) for name in request.levels]
    used = {*id_names, *sizes} - set(levels)
    rest = [c for c in table.frame.columns if c not in used]
    rest = rest[1:] if rest and is_row_numbers(table, rest[0]) else rest
    not_counts = {*levels, *map(table.column, request.meta_columns or ())}
    advice = ""
    if not asked:
        free = [c for c in rest if c not in not_counts]
        asked = {c: (c, None) for c in _count_columns(table, free, sizes.get(default), request)}
        kind = "row" if table.column_lines else "column"
        advice = f" If the {kind} is metadata, name it with --meta-columns."
    if not asked:
        raise DataError(
            "No column holds counts. If a row is a feature and a column is a text, use --layout "
            "transposed.",
            table.name,
        )
    columns = [column for column, _ in asked.values()]
    features = pl.DataFrame(
        {"feature": list(asked), "baseline": [size or default for _, size in asked.values()]}
    )
    hits = count_matrix(table, columns, advice)
    for name in features["baseline"].unique(maintain_order=True):
        own = (features["baseline"] == name).to_numpy()
        if name not in sizes:
            sizes[name] = hits[own].sum(0)
        for i, row in np.argwhere((hits > sizes[name]) & own[:, None])[:1].tolist():
            problem = above_size(columns[i], ids[row], hits[i, row], sizes[name][row], name)
            raise table.error(problem + advice, row, columns[i])

    counted = set(columns)
    others = [c for c in rest if c not in counted]
    if request.features and (table.column_lines or len(others) > MANY_COLUMNS):
        kinds = column_kinds(table, [c for c in others if c not in not_counts], None)
        others = [c for c in others if kinds.get(c) != "counts"]
    metadata, doubts = described(table, others, np.arange(len(table)))
    if not request.features and (others or not table.column_lines):
        kept = f" Kept as metadata: {listing(others)}." if others else ""
        notes.append(f"Read as counts: {listing(columns)}.{kept} --features changes that.")
    feature, text = np.nonzero(hits)
    cells = Cells([{"feature": feature, "text": text, "hits": hits[feature, text]}])
    texts = ids.to_frame("text").with_columns(metadata)
    return Counts(texts, features, sizes, cells, exhaustive=False, notes=notes + doubts)
