"""What an analysis works on: the selected texts, or parts of texts, with groups and units."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import duckdb
import numpy as np
import polars as pl

from corpdb.arrays import Bools, Ints, sum_by
from corpdb.counting.parts import Parts, SpanColumn, span_columns, split_texts
from corpdb.errors import DataError, UsageError, listing, unknown
from corpdb.options import Names, names
from corpdb.stats.sparse import Merge
from corpdb.store.blocks import Block, Blocks, Margin
from corpdb.store.database import Database, kept

MISSING = "(missing)"
SQL_WORD = re.compile(r"""'(?:[^']|'')*'|"((?:[^"]|"")*)"|([^\W\d]\w*)(?!\w|\s*\()""")


class Groups(NamedTuple):
    """Rows put into groups that are numbered in the order of their values, missing last."""

    codes: Ints
    values: pl.DataFrame

    def labels(self) -> pl.Series:
        """A name for each group: its values, joined by slashes."""
        parts = pl.all().cast(pl.String).fill_null(MISSING)
        return self.values.select(pl.concat_str(parts, separator="/")).to_series()


class Cells(NamedTuple):
    """Rows merged by group and unit, in that order. A unit in two groups has a cell in each."""

    merge: Merge
    group: Ints
    unit: Ints


class Selection:
    """The rows that meet a condition.

    A row is a text. Where a span attribute such as `speaker` is named, it is all of one text that
    has the same value of that attribute.
    """

    def __init__(
        self,
        db: Database,
        where: str | None = None,
        unit: Names = None,
        columns: Sequence[str] = (),
        conditions: Sequence[str | None] = (),
    ) -> None:
        """`columns` and `conditions` announce what will later be grouped by or asked."""
        self.db = db
        db.store.analyses += 1
        self.notes: list[str] = []
        metadata = db.metadata()
        if not len(metadata):
            raise DataError("The database has no texts yet. `corpdb import` adds some.", db.path)
        self._own = {name.lower(): name for name in metadata.columns}
        self._spans = {k: v for k, v in span_columns(db).items() if k not in self._own}
        mentioned = [
            word.lower()
            for condition in (where, *conditions)
            for quoted, bare in SQL_WORD.findall(condition or "")
            if (word := quoted or bare)
        ]
        self.unit = [self.column(name) for name in names(unit)]
        wanted = [*self.unit, *map(self.column, columns)]
        wanted += [self.column(word) for word in mentioned if word in self._spans]
        spans = {name: self._span(name) for name in wanted if name.lower() not in self._own}
        self.parts: Parts | None = split_texts(db, tuple(spans.items())) if spans else None
        self.texts = self.parts.texts if self.parts else np.arange(len(metadata))
        self.frame = metadata[self.texts].hstack(self.parts.values) if self.parts else metadata
        self.picked = Merge(np.arange(len(self.frame)))
        """From all texts or parts to the selected rows."""
        if where is not None:
            keep = self.meets(where)
            if not keep.any():
                raise DataError(f"No text meets the condition: {where}{self.hint(where)}")
            self.picked = Merge.picking(keep)
            self.frame, self.texts = self.frame.filter(keep), self.texts[keep]

    def __len__(self) -> int:
        return len(self.frame)

    def column(self, name: str) -> str:
        """The corpus's own spelling of a metadata column or a span attribute."""
        if name.lower() in self._own:
            return self._own[name.lower()]
        if name.lower() not in self._spans:
            raise UsageError(unknown("column", name, self.choices()))
        return self._spans[name.lower()][0].name

    def choices(self) -> list[str]:
        """The columns that can be named."""
        spans = (found[0] for found in self._spans.values())
        return [*self._own.values(), *(c.name for c in spans if c.name == c.attribute)]

    def _span(self, name: str) -> SpanColumn:
        found = self._spans[name.lower()]
        if len(found) > 1:
            exact = listing(f"{column.element}_{column.attribute}" for column in found)
            raise UsageError(f"Several kinds of span have {name!r}. Choose from: {exact}.")
        return found[0]

    def meets(self, condition: str) -> Bools:
        """Which rows meet a SQL condition. Where it is null, they do not."""
        rows = self.frame
        if "words" not in self._own and "words" in condition.lower() and self.db.has_tokens:
            rows = rows.with_columns(words=self.db.sizes("words")[self.texts])
        key, source, frames = "text", "texts", {}
        if rows is not self.db.metadata():  # Otherwise the stored table is quicker to ask.
            key, source, rows = "corpdb_row", "selected as texts", rows.with_row_index("corpdb_row")
            frames["selected"] = rows
        try:
            found = self.db.store.read(
                f"select {key} from {source} where (\n{condition}\n)", (), **frames
            )
        except (DataError, duckdb.Error) as error:
            reason = str(error.__cause__ or error).splitlines()[0]
            raise UsageError(
                f"The condition {condition!r} cannot be used: {reason}\n"
                "Values go in single quotes, and names with spaces in double quotes, as in "
                "\"text type\" = 'news'. "
                f"The columns are: {listing(self.choices(), 30)}."
            ) from None
        return rows[key].is_in(found.to_series().implode()).to_numpy()

    def hint(self, condition: str) -> str:
        """The values of the columns that a condition names, for when nothing meets it."""
        named = {(quoted or bare).lower() for quoted, bare in SQL_WORD.findall(condition)}
        return "".join(
            f"\n{column.name} is one of: {listing(column.drop_nulls().unique().sort(), 20)}"
            for column in self.frame
            if column.name.lower() in named
        )

    def groups(self, columns: Sequence[str]) -> Groups:
        """Group the rows by these columns; with none, all are one group."""
        if not columns:
            return Groups(np.zeros(len(self), np.int64), pl.DataFrame({"subcorpus": ["all"]}))
        own = tuple(dict.fromkeys(map(self.column, columns)))
        whole = self.parts is None and self.picked.changes_nothing
        return _corpus_groups(self.db, own) if whole else _grouped(self.frame.select(own))

    @property
    def unit_name(self) -> str:
        """What is sampled, for messages and `info`."""
        return ",".join(self.unit) or "text"

    @cached_property
    def units(self) -> Ints:
        """The sampling unit of each row. Where the unit is missing, the text stands in."""
        if not self.unit:
            return np.cumsum(np.diff(self.texts, prepend=self.texts[0]) > 0)
        values = self.frame.select(self.unit)
        missing = values.select(pl.any_horizontal(pl.all().is_null())).to_series()
        if missing.any():
            texts = len(np.unique(self.texts[missing.to_numpy()]))
            self.notes.append(
                f"{self.unit_name} is missing in {texts:,} texts, or in parts of them; "
                "there the text is the unit."
            )
        stand_in = pl.when(missing).then(pl.Series(self.texts))
        return _grouped(values.with_columns(corpdb_text=stand_in)).codes

    def unit_labels(self) -> pl.Series:
        """A name for each unit."""
        if not self.unit and self.parts is None:
            return self.frame["text"]
        first = np.unique(self.units, return_index=True)[1]
        parts = pl.col(self.unit or ["text"]).cast(pl.String)
        label = pl.concat_str(parts, separator="/").fill_null(pl.col("text") + f" {MISSING}")
        return self.frame[first].select(label).to_series()

    def cells(self, groups: Ints | None = None) -> Cells:
        """Merge rows by unit within each group. Rows of group -1 are dropped."""
        codes = np.zeros(len(self), np.int64) if groups is None else groups.astype(np.int64)
        keys, targets = codes << 32 | self.units, np.arange(len(self))
        if (keys[1:] <= keys[:-1]).any():
            keys, targets = np.unique(keys, return_inverse=True)
        dropped = int(np.searchsorted(keys, 0))
        keys = keys[dropped:]
        return Cells(Merge(np.maximum(targets - dropped, -1)), keys >> 32, keys & 0xFFFFFFFF)

    def blocks(self, margin: Callable[[], Margin] = Margin) -> Blocks:
        """The blocks of tokens that hold selected rows."""
        wanted = np.zeros(len(self.db.text_index()), np.bool_)
        wanted[self.texts] = True
        return Blocks(self.db, wanted, margin)

    def runs(self, block: Block) -> tuple[Ints, Ints]:
        """The bounds of a block's stretches of tokens, and the row of each, or -1."""
        if self.parts is None:
            return block.bounds, self.picked.targets[block.first : block.last]
        bounds = self.parts.bounds
        first = np.searchsorted(bounds, block.offset, "right") - 1
        last = np.searchsorted(bounds, block.offset + block.bounds[-1])
        rows = self.picked.targets[self.parts.runs[first:last]]
        return (bounds[first : last + 1] - block.offset).clip(0, block.bounds[-1]), rows

    def rows_at(self, block: Block, positions: Ints) -> Ints:
        """The row of each of these ascending positions, or -1 where it is not selected."""
        bounds, rows = self.runs(block)
        edges = np.searchsorted(positions, bounds.astype(positions.dtype))
        return np.repeat(rows, edges[1:] - edges[:-1])

    def tally(self, block: Block, positions: Ints) -> tuple[Ints, Ints]:
        """Selected rows and how many of these ascending positions each has. Rows may repeat."""
        (bounds, rows), positions = self.runs(block), positions[block.owned(positions)]
        counts = np.diff(np.searchsorted(positions, bounds.astype(positions.dtype)))
        keep = (rows >= 0) & (counts > 0)
        return rows[keep], counts[keep]

    def total(self, tallies: Sequence[tuple[Ints, Ints]]) -> Ints:
        """Add up the tallies of several blocks into one number per row."""
        rows, counts = map(np.concatenate, zip(*tallies, strict=True))
        return sum_by(rows, counts, len(self))

    def sizes(self, baseline: str) -> Ints:
        """Each row's size in a stored baseline."""
        if self.parts is None:
            return self.db.sizes(baseline)[self.texts]

        def count(block: Block) -> tuple[Ints, Ints]:
            cases = block.words if baseline == "words" else np.arange(block.bounds[-1])
            return self.tally(block, cases)

        return self.total(list(self.db.budget.map(count, self.blocks())))


def _grouped(keys: pl.DataFrame) -> Groups:
    values = keys.unique().sort(keys.columns, nulls_last=True)
    numbered = values.with_row_index("corpdb_code")
    found = keys.join(numbered, keys.columns, "left", nulls_equal=True, maintain_order="left")
    return Groups(found["corpdb_code"].to_numpy().astype(np.int64), values)


@kept
def _corpus_groups(db: Database, columns: tuple[str, ...]) -> Groups:
    return _grouped(db.metadata().select(columns))


def with_groups(table: pl.DataFrame, values: pl.DataFrame, at: int = 0) -> pl.DataFrame:
    """Insert metadata columns into a result. One that has a result column's name gets `by_`."""
    taken = {name.lower() for name in table.columns}
    renamed = [c.alias(f"by_{c.name}") if c.name.lower() in taken else c for c in values]
    columns = table.get_columns()
    return pl.DataFrame([*columns[:at], *renamed, *columns[at:]])
