"""Count tables with a row for each text and feature, read a batch at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import polars as pl

from corpdb.arrays import Bools, Ints, sum_by
from corpdb.errors import DataError, UsageError, listing, unknown
from corpdb.readers.tables.cells import Cells, Rows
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
        self._kind = pl.Categorical(pl.Categories.random())
        self._new = [pl.Series("value", [], self._kind)]
        self._numbers = np.zeros(0, np.int32)
        """For each of Polars' codes, which come in no set order, its number or -1."""
        self.count = 0

    def __call__(self, values: pl.Series) -> Ints:
        runs = values.rle().struct.unnest()
        coded = runs["value"].cast(self._kind)
        codes = coded.to_physical().to_numpy()
        if (lacking := int(codes.max()) + 1 - len(self._numbers)) > 0:
            self._numbers = np.pad(self._numbers, (0, lacking + self.count), constant_values=-1)
        new = coded.filter(self._numbers.take(codes) < 0).unique(maintain_order=True)
        self._numbers[new.to_physical().to_numpy()] = np.arange(len(new)) + self.count
        self._new.append(new)
        self.count += len(new)
        return np.repeat(self._numbers.take(codes), runs["len"].to_numpy())

    def values(self) -> pl.Series:
        return pl.concat(self._new, rechunk=True).cast(pl.String)


class _Reading:
    """The rows of a long table as whole numbers, and the names behind those."""

    def __init__(self, first: Table, batches: Iterator[Table], roles: _Roles) -> None:
        self.first, self.roles = first, roles
        self._texts, self._features, self._baselines = _Numbering(), _Numbering(), _Numbering()
        self._about: list[pl.DataFrame] = []
        self._varying: set[str] = set()
        self.cells = Cells(map(self._numbered, filter(len, chain([first], batches))))
        self.ids, self.features = self._texts.values(), self._features.values()
        self.baselines = self._baselines.values().to_list() or [roles.size]
        self._merge_about()
        self.varying = [c for c in roles.others if c in self._varying]
        about = self._about[0].sort("(text)").drop("(text)", *self.varying, strict=False)
        blank = {unnamed(i) for i in range(first.frame.width)}
        self.about = about.drop([c.name for c in about if c.name in blank and not c.count()])

    def _numbered(self, batch: Table) -> Rows:
        roles = self.roles
        text = self._texts(labels(batch, [batch.column(c) for c in roles.text], "id"))
        part = {
            "text": text,
            "feature": self._features(labels(batch, [batch.column(roles.feature)], "feature")),
            "hits": counts(batch, roles.hits),
            "line": batch.lines,
            "baseline": np.zeros_like(text),
        }
        if self.first.find(roles.size):
            part["size"] = counts(batch, roles.size)
        if roles.baseline:
            named = labels(batch, [batch.column(roles.baseline)], "baseline")
            part["baseline"] = self._baselines(named)
        steady = [c for c in roles.others if c not in self._varying and batch.find(c)]
        rows = batch.frame.select(pl.Series("(text)", text), *(batch.frame[c] for c in steady))
        self._about.append(self._per_text(rows))
        # In a table that is sorted by feature, every batch describes the same texts again.
        if sum(map(len, self._about)) > 2 * self._texts.count:
            self._merge_about()
        return part

    def _per_text(self, rows: pl.DataFrame) -> pl.DataFrame:
        self._varying |= _varying(rows)
        return rows.unique("(text)", keep="first")

    def _merge_about(self) -> None:
        self._about = [self._per_text(pl.concat(self._about, how="diagonal_relaxed"))]

    def error(self, message: str, line: int) -> DataError:
        return replace(self.first, lines=np.array([line])).error(message, 0)

    def names(self, rows: Rows, row: int) -> tuple[str, str]:
        """The feature and the text of a row."""
        return self.features[int(rows["feature"][row])], self.ids[int(rows["text"][row])]

    def rows(self, *names: str) -> Iterator[Rows]:
        """Batches in the table's order. `slot` numbers the pairs of a text and a baseline."""
        for rows in self.cells.read("feature", "text", "baseline", "line", *names):
            yield rows | {"slot": rows["text"] * len(self.baselines) + rows["baseline"]}

    def refuse_repeats(self) -> None:
        """Raise an error at the first row whose text and feature an earlier row has."""
        repeats = []
        for rows in self.cells.by_feature(np.arange(len(self.features)), "text", "line"):
            pairs = rows["feature"] << 32 | rows["text"]
            if (np.diff(np.sort(pairs)) == 0).any():
                row = (~pl.Series(pairs).is_first_distinct()).arg_true()[0]
                repeats.append((rows["line"][row], *self.names(rows, row)))
        if repeats:
            line, feature, text = min(repeats)
            problem = f"{feature!r} has a second row for {text!r}. Give each pair one row."
            raise self.error(problem, line)

    def constant(self, column: str, group: str, length: int, problem: str) -> Ints:
        """The one value of a column in each group, or -1 for a group with no rows."""
        found = np.full(length, -1, np.int64)
        for rows in self.rows(column):
            values, groups = rows[column], rows[group]
            new = np.flatnonzero(found.take(groups) < 0)[::-1]
            found[groups[new]] = values[new]
            for row in np.flatnonzero(found.take(groups) != values)[:1].tolist():
                raise self.error(problem.format(*self.names(rows, row)), rows["line"][row])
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


def _only(wanted: Bools, cells: Cells) -> Iterator[Rows]:
    """The cells of some features, which are numbered anew."""
    numbers = wanted.cumsum() - 1
    for rows in cells.read("feature", "text", "hits"):
        kept = wanted[rows["feature"]]
        rows["feature"] = numbers[rows["feature"]]
        yield {name: column[kept] for name, column in rows.items()}


def long_counts(first: Table, batches: Iterator[Table], request: Request) -> Counts:
    """Counts from a table with a row for each text and feature."""
    roles = _roles(first, request)
    read = _Reading(first, batches, roles)
    cells, ids, notes = read.cells, read.ids, list(first.notes)
    kinds = len(read.baselines)
    read.refuse_repeats()
    own = read.constant(
        "baseline", "feature", len(read.features), "{!r} had another baseline before."
    )

    metadata, doubts = described(
        replace(first, frame=read.about), read.about.columns, np.arange(len(ids))
    )
    texts = ids.to_frame("text").with_columns(metadata)
    if first.find(roles.size):
        problem = "The size of {1!r} differs from that in an earlier row."
        sizes = read.constant("size", "slot", len(ids) * kinds, problem)
    elif roles.size == ROW_SUMS or request.meta is None:
        sizes = np.zeros(len(ids) * kinds, np.int64)
        for rows in read.rows("hits"):
            sizes += sum_by(rows["slot"], rows["hits"], len(sizes))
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
    for rows in read.rows("hits"):
        hits, size = rows["hits"], sizes.take(rows["slot"])
        for row in np.flatnonzero(hits > size)[:1].tolist():
            problem = above_size(*read.names(rows, row), hits[row], size[row], roles.size)
            raise read.error(problem, rows["line"][row])
    if read.varying:
        notes.append(f"Left out, since they vary within a text: {listing(read.varying)}.")

    features = pl.DataFrame(
        {"feature": read.features, "baseline": pl.Series(read.baselines).gather(own)}
    )
    if request.features:
        for name in request.features:
            if name not in read.features:
                raise UsageError(f"{first.name}: {unknown('feature', name, read.features)}")
        wanted = read.features.is_in(list(request.features)).to_numpy()
        features = features.filter(wanted)
        cells = Cells(_only(wanted, cells))
    by_name = {
        name: sizes[i::kinds]
        for i, name in enumerate(read.baselines)
        if name in features["baseline"]
    }
    return Counts(texts, features, by_name, cells, not request.features, notes + doubts)
