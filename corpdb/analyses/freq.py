"""Frequency lists of words and n-grams."""

from typing import Annotated, Literal

import numpy as np
import polars as pl

from corpdb.analyses.ranking import ranked
from corpdb.counting.selection import Selection, with_groups
from corpdb.counting.words import Words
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
from corpdb.store.database import Database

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
    merge, group_of, _ = selection.cells(groups.codes)
    sample = Sample(merge.sums(words.sizes()), group_of)

    def listed(counts: Sparse) -> pl.DataFrame:
        item, group, counts = merge(counts).split(group_of)
        if len(groups.values) > 1:
            enough = np.flatnonzero(counts.totals >= min_freq)
            item, group, counts = item[enough], group[enough], counts.take(enough)
        m = sample.moments(counts, group)
        _, n_eff, df = intervals.robust(m) if method == "robust" else intervals.binomial(m)
        low, high = intervals.wilson(m.rate, n_eff, intervals.critical(level, df))
        return pl.DataFrame(
            {
                "item": item,
                "group": group,
                "hits": counts.totals,
                "size": m.size.astype(np.int64),
                "texts_with": counts.lengths,
                "estimate": m.rate * (per or 1),
                "conf_low": low * (per or 1),
                "conf_high": high * (per or 1),
                "n_eff": n_eff,
            }
        )

    table, rows = words.most_frequent(listed, min_freq, 0 if names(by) else top)
    table = ranked(table, [pl.col("group"), -pl.col("hits")], 0)
    if top:
        table = table.filter(pl.int_range(pl.len()).over("group") < top)
    notes = list(selection.notes)
    if method == "robust" and (sample.texts == 1).any():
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
    return Result(with_groups(table.drop("group"), values), notes, info)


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
