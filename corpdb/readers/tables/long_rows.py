"""The rows of a long count table as whole numbers, read a batch at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import polars as pl

from corpdb.arrays import Bools, Ints, sum_by
from corpdb.errors import DataError
from corpdb.readers.tables.cells import Cells, Rows
from corpdb.readers.tables.counts import labels
from corpdb.readers.tables.table import Table, unnamed
from corpdb.readers.tables.totals import without_totals
from corpdb.readers.tables.values import counts


@dataclass(frozen=True)
class Roles:
    """What each column of a long table is for."""

    text: list[str]
    feature: str
    hits: str
    size: str
    baseline: str | None
    others: list[str]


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


class Reading:
    """The rows of a long table as whole numbers, and the names behind those."""

    def __init__(self, first: Table, batches: Iterator[Table], roles: Roles) -> None:
        self.first, self.roles = first, roles
        self._texts, self._features, self._baselines = _Numbering(), _Numbering(), _Numbering()
        self._about: list[pl.DataFrame] = []
        self._varying: set[str] = set()
        self.notes = list(first.notes)
        self._hits = 0
        whole = map(self._without_total, filter(len, chain([first], batches)))
        self.cells = Cells(map(self._numbered, filter(len, whole)))
        self.ids, self.features = self._texts.values(), self._features.values()
        self.baselines = self._baselines.values().to_list() or [roles.size]
        self._merge_about()
        self.varying = [c for c in roles.others if c in self._varying]
        about = self._about[0].sort("(text)").drop("(text)", *self.varying, strict=False)
        blank = {unnamed(i) for i in range(first.frame.width)}
        self.about = about.drop([c.name for c in about if c.name in blank and not c.count()])

    def _without_total(self, batch: Table) -> Table:
        """Drop a last row that has gaps, and the sum of all rows before it."""
        roles = self.roles
        needed = filter(None, map(batch.find, (*roles.text, roles.feature, roles.size)))
        if all(batch.frame[column][-1] is not None for column in needed):
            return batch
        rest = without_totals(batch, {batch.column(roles.hits): self._hits})
        self.notes += rest.notes[len(batch.notes) :]
        return rest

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
        self._hits += int(part["hits"].sum())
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

    def sums(self, group: str, length: int, feature: int | None = None) -> Ints:
        """The hits in each `text`, `slot` or `feature`: all, or those of one feature."""
        found = np.zeros(length, np.int64)
        for rows in self.rows("hits"):
            own = slice(None) if feature is None else rows["feature"] == feature
            found += sum_by(rows[group][own], rows["hits"][own], length)
        return found

    def _keep(self, column: str, wanted: Bools) -> None:
        """Keep the rows of some texts or features, which are numbered anew."""
        numbers = wanted.cumsum() - 1

        def renumbered(rows: Rows) -> Rows:
            own = wanted[rows[column]]
            rows[column] = numbers[rows[column]]
            return {name: values[own] for name, values in rows.items()}

        self.cells = Cells(map(renumbered, self.cells.read()))

    def keep_features(self, wanted: Bools) -> None:
        """Drop the other features."""
        self._keep("feature", wanted)
        self.features = self.features.filter(wanted)

    def drop_text(self, text: int) -> None:
        """Drop a text, and the features that only it has."""
        wanted = np.arange(len(self.ids)) != text
        self._keep("text", wanted)
        self.ids = self.ids.filter(wanted)
        self.about = self.about.filter(wanted) if self.about.width else self.about
        used = np.zeros(len(self.features), np.bool_)
        for rows in self.cells.read("feature"):
            used[rows["feature"]] = True
        if not used.all():
            self.keep_features(used)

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
