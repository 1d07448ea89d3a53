"""Frequency lists of words and n-grams."""

from dataclasses import fields
from typing import Annotated, Literal

import numpy as np
import polars as pl

from corpdb.analyses.ranking import ranked
from corpdb.arrays import Ints
from corpdb.counting.selection import Selection, with_groups
from corpdb.counting.words import Columns, Words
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
from corpdb.stats.moments import Moments, Sample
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
        table, rows = _leading(db, min_freq)
    else:
        table, rows = _counted(words, groups.codes, min_freq, 0 if names(by) else top)
    if top:
        place = np.arange(len(table)) - np.searchsorted(table["group"], table["group"])
        table = table.filter(place < top) if names(by) else table.head(top)
    m = Moments(*(table[field.name].to_numpy().astype(np.float64) for field in fields(Moments)))
    _, n_eff, df = intervals.robust(m) if method == "robust" else intervals.binomial(m)
    low, high = intervals.wilson(m.rate, n_eff, intervals.critical(level, df))
    listed = {
        **{name: table[name] for name in ("word", "hits", "size", "texts_with")},
        "estimate": m.rate * (per or 1),
        "conf_low": low * (per or 1),
        "conf_high": high * (per or 1),
        "n_eff": n_eff,
    }
    notes = list(selection.notes)
    if method == "robust" and (m.texts == 1).any():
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


def _counted(words: Words, groups: Ints, min_freq: int, top: int) -> tuple[pl.DataFrame, int]:
    """Each group's words in order, with their moments; and how many there are before `top`."""
    merge, group_of, _ = words.selection.cells(groups)
    sample = Sample(merge.sums(words.sizes()), group_of)

    def moments(counts: Sparse) -> Columns:
        item, group, counts = merge(counts).split(group_of)
        enough = np.flatnonzero(counts.totals >= min_freq)
        item, group, counts = item[enough], group[enough], counts.take(enough)
        m = sample.moments(counts, group)
        whole = {
            "hits": counts.totals,
            "size": m.size.astype(np.int64),
            "texts_with": counts.lengths,
        }
        return {"item": item, "group": group, **vars(m), **whole}

    table, rows = words.most_frequent(moments, min_freq, top)
    return ranked(table.to_dict(), [table["group"].to_numpy(), -table["hits"].to_numpy()], 0), rows


@kept
def _leading(db: Database, min_freq: int) -> tuple[pl.DataFrame, int]:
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
