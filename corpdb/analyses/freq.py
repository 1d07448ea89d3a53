"""Frequency lists of words and n-grams."""

from typing import Annotated, Literal, NamedTuple

import numpy as np
import polars as pl

from corpdb.analyses.ranking import ranked
from corpdb.arrays import Ints
from corpdb.counting.selection import Selection, with_groups
from corpdb.counting.words import STEP_ROWS, Columns, Words
from corpdb.options import (
    About,
    Attribute,
    Level,
    MinFreq,
    Names,
    NgramLength,
    Per,
    Top,
    Unit,
    Where,
    names,
)
from corpdb.result import Result, command
from corpdb.stats import intervals
from corpdb.stats.moments import Sample
from corpdb.stats.sparse import Sparse
from corpdb.store.database import Database, kept

LEADING = 250
"""How many of the most frequent words have their variances kept in memory."""

By = Annotated[Names, About("Make a list for each group of these columns.", "A,B", str)]
Method = Annotated[
    Literal["robust", "binomial"], About("How the interval allows for sampling by text.")
]


@command
def freq(
    db: Database,
    *,
    attribute: Attribute = "lower",
    n: NgramLength = 1,
    by: By = None,
    where: Where = None,
    unit: Unit = None,
    method: Method = "robust",
    level: Level = 0.95,
    per: Per = None,
    min_freq: MinFreq = 5,
    top: Top = 0,
) -> Result:
    """List words by frequency, each with its interval and its number of texts.

    With --by there is a list for each group, and --min-freq and --top apply within it.

    Example:
        corpdb freq demo.duckdb --top 20
        corpdb freq demo.duckdb --by party --top 5
    """
    selection = Selection(db, where, unit, names(by))
    words, groups = Words(selection, attribute, n), selection.groups(names(by))
    plain = where is None and not (selection.unit or names(by)) and n == 1 and words.stored
    if plain and 0 < top <= LEADING and db.indexed:
        table, rows, sample = _leading(db, min_freq)
    else:
        table, rows, sample = _counted(words, groups.codes, min_freq, 0 if names(by) else top)
    if top:
        place = np.arange(len(table)) - np.searchsorted(table["group"], table["group"])
        table = table.filter(place < top) if names(by) else table.head(top)
    group, hits, s2, s4 = (table[name].to_numpy() for name in ("group", "hits", "s2", "s4"))
    inferred = {
        name: np.empty(len(table)) for name in ("estimate", "conf_low", "conf_high", "n_eff")
    }
    for start in range(0, len(table), STEP_ROWS):
        some = slice(start, start + STEP_ROWS)
        m = sample.completed(group[some], hits[some].astype(np.float64), s2[some], s4[some])
        _, n_eff, df = intervals.robust(m) if method == "robust" else intervals.binomial(m)
        bounds = intervals.wilson(m.rate, n_eff, intervals.critical(level, df))
        scaled = [rate * (per or 1) for rate in (m.rate, *bounds)]
        for column, figures in zip(inferred.values(), (*scaled, n_eff), strict=True):
            column[some] = figures
    listed = {
        "word": table["word"],
        "hits": table["hits"],
        "size": sample.total.astype(np.int64)[group],
        "texts_with": table["texts_with"],
        **inferred,
    }
    notes = list(selection.notes)
    if method == "robust" and (sample.texts == 1)[group].any():
        notes.append(f"A list from one {selection.unit_name} has no intervals.")
    if not rows:
        notes.append(f"Nothing has {min_freq} hits or more. --min-freq 1 lists everything.")
    values = groups.values[table["group"]] if names(by) else pl.DataFrame()
    info = {
        "rows": rows,
        "by": values.columns,
        "unit": selection.unit_name,
        "baseline": words.baseline,
    }
    return Result(with_groups(pl.DataFrame(listed), values), notes, info)


class _Listed(NamedTuple):
    """Each group's words in order, with the moments that are their own."""

    table: pl.DataFrame
    rows: int
    """How many there are before `top`."""
    sample: Sample


def _counted(words: Words, groups: Ints, min_freq: int, top: int) -> _Listed:
    merge, group_of, _ = words.selection.cells(groups)
    sample = Sample(merge.sums(words.sizes()), group_of)

    def moments(counts: Sparse) -> Columns:
        item, group, counts = merge(counts).split(group_of)
        enough = np.flatnonzero(counts.totals >= min_freq)
        item, group, counts = item[enough], group[enough], counts.take(enough)
        m = sample.moments(counts, group)
        whole = {"hits": counts.totals, "texts_with": counts.lengths}
        return {"item": item, "group": group.astype(np.int32), "s2": m.s2, "s4": m.s4, **whole}

    table, rows = words.most_frequent(moments, min_freq, top)
    columns = {name: table.drop_in_place(name) for name in table.columns}
    keys = [columns["group"].to_numpy()] if groups.any() else []
    return _Listed(ranked(columns, [*keys, -columns["hits"].to_numpy()], 0), rows, sample)


@kept
def _leading(db: Database, min_freq: int) -> _Listed:
    selection = Selection(db)
    return _counted(Words(selection), selection.groups([]).codes, min_freq, LEADING)


@command
def ngrams(
    db: Database,
    *,
    attribute: Attribute = "lower",
    n: NgramLength = 2,
    by: By = None,
    where: Where = None,
    unit: Unit = None,
    method: Method = "robust",
    level: Level = 0.95,
    per: Per = None,
    min_freq: MinFreq = 5,
    top: Top = 0,
) -> Result:
    """List sequences of words by frequency, each with its interval and its number of texts.

    No sequence crosses punctuation or the end of a sentence or text.

    Example:
        corpdb ngrams demo.duckdb --n 3 --top 20
    """
    listed = freq(**locals())
    listed.info["analysis"] = "ngrams"
    return listed
