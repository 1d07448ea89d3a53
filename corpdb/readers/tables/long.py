"""Count tables with a row for each text and feature, read a batch at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import polars as pl

from corpdb.arrays import Ints, sum_by
from corpdb.errors import DataError, UsageError, listing, unknown
from corpdb.readers.tables.counts import (
    ROW_SUMS,
    SIZE_NAMES,
    Counts,
    Request,
    above_size,
    id_columns,
    labels,
    size_name,
    sizes_from,
)
from corpdb.readers.tables.metadata import described, keyed, match_rows
from corpdb.readers.tables.table import Table, unnamed
from corpdb.readers.tables.values import counts, numeric_share

FEATURE_NAMES = ("feature", "term", "word", "token", "lemma", "ngram", "item", "variable")
COUNT_NAMES = ("hits", "count", "counts", "frequency", "freq", "n", "value")


def looks_long(table: Table) -> bool:
    """Whether one column is named as features are, and one as counts are."""
    feature = table.find(*FEATURE_NAMES)
    if feature is None or table.find(*COUNT_NAMES) is None:
        return False
    return numeric_share(table.frame[feature]) < 1


@dataclass(frozen=True)
class _Roles:
    """What each column of a long table is for."""

    text: list[str]
    feature: str
    hits: str
    size: str
    baseline: str | None
    others: list[str]


def _roles(table: Table, request: Request) -> _Roles:
    feature, hits = (
        table.column(given) if given else table.find(*usual)
        for given, usual in (
            (request.feature_column, FEATURE_NAMES),
            (request.count_column, COUNT_NAMES),
        )
    )
    size = size_name(table, request, request.size) if request.size else table.find(*SIZE_NAMES)
    baseline = table.find("baseline")
    taken = [feature, hits, size, baseline]
    text = id_columns(table, request, taken)
    free = [c for c in table.frame.columns if c not in (*taken, *text, unnamed(0))]
    text = text or free[:1]
    free = [c for c in free if c not in text]
    numeric = [c for c in free if numeric_share(table.frame[c]) > 0.5]
    wordy = [c for c in free if c not in (*numeric, *map(table.find, request.levels))]
    feature = feature or (wordy[0] if len(wordy) == 1 else None)
    hits = hits or (numeric[0] if len(numeric) == 1 else None)
    if not text or feature is None or hits is None:
        option = (
            "--text" if not text else "--feature-column" if feature is None else "--count-column"
        )
        raise UsageError(
            f"A long table has a column each for the text, the feature and the count. Name one "
            f"with {option}: {table.name} has {listing(table.frame.columns, 20)}."
        )
    others = [c for c in free if c not in (feature, hits)]
    return _Roles(text, feature, hits, size or ROW_SUMS, baseline, others)


class _Numbering:
    """Numbers for strings, in the order of their first appearance."""

    def __init__(self) -> None:
        self.values = pl.Series("value", [], pl.String)

    def __call__(self, values: pl.Series) -> Ints:
        distinct = values.unique(maintain_order=True).alias("value")
        new = distinct.filter(~distinct.is_in(self.values.implode()))
        self.values = pl.concat([self.values, new], rechunk=True)
        known = self.values.to_frame().with_row_index("code")
        found = values.to_frame("value").join(known, "value", "left", maintain_order="left")
        return found["code"].cast(pl.Int32).to_numpy()


class _Reading:
    """The rows of a long table as whole numbers, and the names behind those."""

    def __init__(self, first: Table, batches: Iterator[Table], roles: _Roles) -> None:
        self.first = first
        texts, features, baselines = _Numbering(), _Numbering(), _Numbering()
        cells, about, varying = [], [], set()
        for batch in chain([first], batches):
            if not len(batch):
                continue
            text = texts(labels(batch, [batch.column(c) for c in roles.text], "id"))
            part = {
                "text": text,
                "feature": features(labels(batch, [batch.column(roles.feature)], "feature")),
                "hits": counts(batch, roles.hits),
                "line": batch.lines,
            }
            if first.find(roles.size):
                part["size"] = counts(batch, roles.size)
            if roles.baseline:
                part["baseline"] = baselines(
                    labels(batch, [batch.column(roles.baseline)], "baseline")
                )
            cells.append(pl.DataFrame(part))
            steady = [c for c in roles.others if c not in varying and batch.find(c)]
            rows = batch.frame.select(pl.Series("(text)", text), *(batch.frame[c] for c in steady))
            varying |= _varying(rows)
            about.append(rows.unique("(text)", keep="first"))
        self.cells = pl.concat(cells, rechunk=True)
        self.ids, self.features = texts.values, features.values
        self.baselines = baselines.values.to_list() or [roles.size]
        if not roles.baseline:
            self.cells = self.cells.with_columns(baseline=pl.lit(0, pl.Int32))
        rows = pl.concat(about, how="diagonal_relaxed")
        self.varying = [c for c in roles.others if c in varying | _varying(rows)]
        rows = rows.unique("(text)", keep="first").sort("(text)")
        self.about = rows.drop("(text)", *self.varying, strict=False)

    def error(self, message: str, row: int) -> DataError:
        return replace(self.first, lines=self.cells["line"].to_numpy()).error(message, row)

    def names(self, row: int) -> tuple[str, str]:
        """The feature and the text of a row."""
        return self.features[self.cells["feature"][row]], self.ids[self.cells["text"][row]]

    def constant(self, values: Ints, groups: Ints, length: int, problem: str) -> Ints:
        """The one value in each group, or -1 for a group with no rows."""
        found = np.full(length, -1, np.int64)
        found[groups[::-1]] = values[::-1]
        for row in np.flatnonzero(found[groups] != values)[:1].tolist():
            raise self.error(problem.format(*self.names(row)), row)
        return found


def _varying(rows: pl.DataFrame) -> set[str]:
    """The columns that have several values in one text."""
    texts = rows["(text)"].n_unique() if rows.width > 1 else 0
    return {c for c in rows.columns[1:] if rows.n_unique(["(text)", c]) > texts}


def _uncounted(meta: Table, ids: pl.Series) -> pl.Series:
    """The ids in the metadata that the counts do not have."""
    meta, key = keyed(meta, ids)
    spare = np.ones(len(meta), np.bool_)
    rows = match_rows(ids, None, meta, key)
    spare[rows[rows >= 0]] = False
    return meta.strings(key).filter(spare).drop_nulls().unique(maintain_order=True).alias(ids.name)


def long_counts(first: Table, batches: Iterator[Table], request: Request) -> Counts:
    """Counts from a table with a row for each text and feature."""
    roles = _roles(first, request)
    read = _Reading(first, batches, roles)
    cells, ids, notes = read.cells, read.ids, list(first.notes)
    text, feature, hits, baseline = (
        cells[c].to_numpy() for c in ("text", "feature", "hits", "baseline")
    )
    pairs = pl.Series(feature.astype(np.int64) << 32 | text)
    if (np.diff(np.sort(pairs.to_numpy())) == 0).any():
        row = (~pairs.is_first_distinct()).arg_true()[0]
        problem = "{!r} has a second row for {!r}. Give each pair one row.".format(*read.names(row))
        raise read.error(problem, row)
    own = read.constant(baseline, feature, len(read.features), "{!r} had another baseline before.")

    metadata, doubts = described(
        replace(first, frame=read.about), read.about.columns, np.arange(len(ids))
    )
    texts = ids.to_frame("text").with_columns(metadata)
    kinds = len(read.baselines)
    slots = text.astype(np.int64) * kinds + baseline
    if "size" in cells.columns:
        problem = "The size of {1!r} differs from that in an earlier row."
        sizes = read.constant(cells["size"].to_numpy(), slots, len(ids) * kinds, problem)
    elif roles.size == ROW_SUMS or request.meta is None:
        sizes = sum_by(slots, hits, len(ids) * kinds)
        notes.append("Each text's size is the sum of its counts. --size names a column of sizes.")
    else:
        # A text with no hits has no row in a long table, and must not drop out of the rates.
        silent = _uncounted(request.meta, ids)
        if len(silent):
            notes.append(
                f"With a size and no counts, these texts have no hits: {listing(silent, 5)}."
            )
            texts = pl.concat([texts, silent.to_frame("text")], how="diagonal")
        sizes = np.repeat(sizes_from(request.meta, roles.size, texts["text"]), kinds)
    for row in np.flatnonzero(hits > sizes[slots])[:1].tolist():
        raise read.error(
            above_size(*read.names(row), hits[row], sizes[slots[row]], roles.size), row
        )
    if read.varying:
        notes.append(f"Left out, since they vary within a text: {listing(read.varying)}.")

    features = pl.DataFrame(
        {"feature": read.features, "baseline": pl.Series(read.baselines).gather(own)}
    )
    cells = cells.select("feature", "text", "hits")
    if request.features:
        for name in request.features:
            if name not in read.features:
                raise UsageError(f"{first.name}: {unknown('feature', name, read.features)}")
        wanted = read.features.is_in(list(request.features)).to_numpy()
        features = features.filter(wanted)
        cells = cells.with_columns(feature=(wanted.cumsum() - 1)[feature]).filter(wanted[feature])
    by_name = {
        name: sizes[i::kinds]
        for i, name in enumerate(read.baselines)
        if name in features["baseline"]
    }
    return Counts(texts, features, by_name, cells, not request.features, notes + doubts)
