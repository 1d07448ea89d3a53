"""A target and a reference, from one database or two, as one table of counts."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from corpdb.arrays import Bools, Ints, run_starts
from corpdb.counting.selection import Selection
from corpdb.counting.words import Columns, Words, joined
from corpdb.errors import DataError, UsageError, listing
from corpdb.options import Names
from corpdb.stats.sparse import Sparse
from corpdb.store.database import Database

Analyse = Callable[[Sparse], Columns]


class Sides(NamedTuple):
    """Each column's size, side and unit, and a way to run over all words' counts."""

    selection: Selection
    sizes: Ints
    in_target: Bools
    units: Ints
    map: Callable[[Analyse], pl.DataFrame]


def within(
    db: Database,
    target: str | None,
    reference: str | None,
    where: str | None,
    unit: Names,
    attribute: str,
    n: int,
    min_freq: int,
) -> Sides:
    """Both sides from one database."""
    if target is None:
        raise UsageError("""Say which texts are of interest, as in --target "genre = 'news'".""")
    selection = Selection(db, where, unit, conditions=[target, reference])
    inside = selection.meets(target)
    outside = ~inside if reference is None else selection.meets(reference)
    for name, condition, rows in (("target", target, inside), ("reference", reference, outside)):
        if condition is not None and not rows.any():
            raise DataError(
                f"The {name} is empty: no text meets {condition}{selection.hint(condition)}"
            )
    gaps = reference is None and any(column.has_nulls() for column in selection.frame)
    if gaps and (unsure := selection.meets(f"(\n{target}\n) is null")).any():
        selection.notes.append(
            f"The reference includes {len(np.unique(selection.texts[unsure])):,} texts with no value "
            "for the target's condition. --reference can leave them out."
        )
    if not outside.any():
        raise DataError(f"The reference is empty: every text meets {target}")
    if (inside & outside).any():
        shared = selection.frame["text"].filter(inside & outside).unique(maintain_order=True)
        raise DataError(f"The target and the reference overlap: both have {listing(shared, 5)}.")
    words = Words(selection, attribute, n)
    if not selection.unit and selection.parts is None and (inside | outside).all():
        return Sides(
            selection, words.sizes(), inside, selection.units, lambda f: words.map(f, min_freq)
        )
    merge, side, units = selection.cells(np.select([inside, outside], [0, 1], -1))

    def frequent(analyse: Analyse, counts: Sparse) -> Columns:
        counts = merge(counts)
        item = np.flatnonzero(counts.totals >= min_freq)
        return analyse(counts.take(item)) | {"item": item}

    return Sides(
        selection,
        merge.sums(words.sizes()),
        side == 0,
        units,
        lambda f: words.map(lambda counts: frequent(f, counts), min_freq),
    )


def across(*sides: Words, min_freq: int) -> Sides:
    """The target from one database and the reference from another, matched by spelling."""
    merges = [words.selection.cells().merge for words in sides]
    sizes = [merge.sums(words.sizes()) for merge, words in zip(merges, sides, strict=True)]
    marks = [
        w.selection.frame.select("text", size=w.sizes()).filter(pl.col("size") > 0) for w in sides
    ]
    same = marks[0].join(marks[1], ["text", "size"], "semi")["text"]
    if 2 * len(same) > min(map(len, marks)):
        raise DataError(
            f"The target and the reference overlap: both have {listing(same, 5)}, with the same "
            "sizes. Leave those texts out of one side with --target or --reference."
        )
    labels, tables = [], []
    for words, merge in zip(sides, merges, strict=True):
        batches = [load() for load in words.batches()]
        labels.append(
            pl.concat([pl.Series([], dtype=pl.String), *(words.labels(b.codes) for b in batches)])
        )
        tables.append(Sparse.stack([merge(batch.counts) for batch in batches], merge.width))
    every = pl.concat(labels).alias("word")
    listed, row = every.unique().sort(), every.rank("dense").to_numpy().astype(np.int64) - 1
    for words in sides:
        if len(words.db.named_features().filter(pl.col("attribute") == "stored")):
            # A table of counts says nothing about the words that it does not list.
            known = listed.is_in(words.values.implode()).to_numpy()
            row = np.where((row >= 0) & known[row], row, -1)
    width = merges[0].width + merges[1].width
    stacked = Sparse.stack(
        [tables[0], replace(tables[1], columns=tables[1].columns + merges[0].width)], width
    )
    totals = np.bincount(row + 1, stacked.totals, len(listed) + 1)[1:]
    kept = np.flatnonzero((row >= 0) & (totals[row] >= min_freq))
    kept = kept[np.argsort(row[kept], kind="stable")]
    stacked, first = stacked.take(kept), run_starts(row[kept])
    counts = replace(stacked, bounds=np.append(stacked.bounds[first], stacked.bounds[-1]))

    def for_all_words(analyse: Analyse) -> pl.DataFrame:
        batches = [part for _, part in counts.batches()] or [counts]
        table = pl.DataFrame(joined(list(sides[0].db.budget.map(analyse, batches))))
        return table.insert_column(0, listed.gather(row[kept[first]]))

    return Sides(
        sides[0].selection,
        np.concatenate(sizes),
        np.arange(width) < merges[0].width,
        np.arange(width),
        for_all_words,
    )
