"""How evenly words are spread."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
import polars as pl

from corpdb.analyses.ranking import ranked
from corpdb.arrays import offsets
from corpdb.counting.selection import Selection
from corpdb.counting.words import Columns, Words, joined
from corpdb.errors import DataError, UsageError, unknown
from corpdb.options import (
    MAX_RESAMPLES,
    SEED,
    About,
    Attribute,
    Level,
    MinFreq,
    Names,
    NgramLength,
    Seed,
    Top,
    Unit,
    Where,
    names,
)
from corpdb.result import Result, command
from corpdb.stats.dispersion import MEASURES, Spread, average_reduced_frequency
from corpdb.stats.resampling import LEAST_UNITS, percentile_interval
from corpdb.stats.sparse import Merge, Sparse
from corpdb.store.database import Database

ALL = [*MEASURES, "arf"]
SPELLINGS = {name.replace("_", ""): name for name in ALL} | {"d": "juilland_d"}


@command
def dispersion(
    db: Database,
    *,
    measures: Annotated[
        Names, About(f"Any of {', '.join(ALL)}, or all.", "A,B", str)
    ] = "range,dp,dp_norm,juilland_d",
    by: Annotated[
        Names, About("The parts are the groups of these columns. Default: texts.", "A,B", str)
    ] = None,
    attribute: Attribute = "lower",
    n: NgramLength = 1,
    resamples: Annotated[
        int,
        About("Give bootstrap intervals from this many resamples.", least=0, most=MAX_RESAMPLES),
    ] = 0,
    where: Where = None,
    unit: Unit = None,
    level: Level = 0.95,
    min_freq: MinFreq = 5,
    seed: Seed = SEED,
    top: Top = 0,
) -> Result:
    """Measure how evenly each word is spread over the texts, or over groups of them.

    For dp, dp_norm and d_kl, 0 is even; for range, juilland_d and d_a, 1 is. arf is the frequency
    reduced for clumping. The most frequent words come first.

    Example:
        corpdb dispersion demo.duckdb --top 20
        corpdb dispersion demo.duckdb --by president --measures dp,d_a --resamples 200 --top 10
    """
    wanted = _chosen(measures, db.has_tokens and n == 1)
    if "arf" in wanted:
        db.need_tokens("ARF")
        if n > 1:
            raise UsageError("ARF is for single words; leave it out with --n.")
    selection = Selection(db, where, unit, names(by))
    words = Words(selection, attribute, n)
    cells, group, _ = selection.cells(selection.groups(names(by)).codes)
    sizes = cells.sums(words.sizes())
    parts = Merge(group if names(by) else np.arange(len(sizes)))
    part_sizes = parts.sums(sizes)
    present = part_sizes[part_sizes > 0]
    if len(present) < 2:
        kind = ", ".join(names(by)) or selection.unit_name
        raise DataError(f"Dispersion needs two or more parts, and there is only one {kind}.")
    if resamples and np.count_nonzero(sizes) < LEAST_UNITS:
        raise DataError(
            f"Resampling needs {LEAST_UNITS} or more sampling units ({selection.unit_name})."
        )
    functions = {name: MEASURES[name] for name in wanted if name != "arf"}

    def resampled(counts: Sparse) -> Iterator[Spread]:
        """Units are drawn within each group; ungrouped, each unit drawn is a part."""
        generator, usable = np.random.default_rng(seed), np.flatnonzero(sizes)
        first, last = (
            np.searchsorted(group[usable], group[usable], side) for side in ("left", "right")
        )
        for _ in range(resamples):
            drawn = np.bincount(usable[generator.integers(first, last)], minlength=len(sizes))
            times = drawn.take(counts.columns)
            if names(by):
                weighted = Sparse(counts.bounds, counts.columns, counts.hits * times, counts.width)
                drawn_sizes = parts.sums(sizes * drawn)
                yield Spread(
                    parts(weighted.keep(times > 0)), drawn_sizes, drawn_sizes[drawn_sizes > 0]
                )
            else:
                columns, hits = np.repeat(counts.columns, times), np.repeat(counts.hits, times)
                repeated = Sparse(offsets(counts.row_sums(times)), columns, hits, counts.width)
                yield Spread(repeated, sizes, np.repeat(sizes, drawn))

    def measured(counts: Sparse) -> Columns:
        counts = cells(counts)
        spread = Spread(parts(counts), part_sizes, present)
        columns: Columns = {"hits": counts.totals, "texts_with": counts.lengths}
        draws = np.array([[f(draw) for f in functions.values()] for draw in resampled(counts)])
        for i, (name, function) in enumerate(functions.items()):
            columns[name] = function(spread)
            if resamples:
                columns[f"{name}_low"], columns[f"{name}_high"] = percentile_interval(
                    draws[:, i].T, level
                )
        return columns

    most_rows = db.budget.memory // 400 // max(1, resamples * len(functions))

    def in_parts(counts: Sparse) -> Columns:
        parts = np.array_split(np.arange(len(counts)), len(counts) // max(most_rows, 1) + 1)
        return joined([measured(counts.take(rows)) for rows in parts])

    table, rows = words.most_frequent(in_parts, min_freq, top)
    if "arf" in wanted:
        table = table.join(_arf(words), "word", "left")
    notes = [] if rows else [f"Nothing has {min_freq} hits or more. --min-freq 1 lists everything."]
    info = {"rows": rows, "measures": wanted, "parts": len(present), "unit": selection.unit_name}
    return Result(
        ranked(table.to_dict(), [-table["hits"].to_numpy()], top), [*selection.notes, *notes], info
    )


def _chosen(measures: Names, with_arf: bool) -> list[str]:
    wanted = []
    for name in names(measures):
        key = name.lower().replace("_", "").replace("-", "")
        if key != "all" and key not in SPELLINGS:
            raise UsageError(unknown("measure", name, [*ALL, "all"]))
        wanted += [SPELLINGS[key]] if key != "all" else ALL if with_arf else list(MEASURES)
    return names(wanted)


def _arf(words: Words) -> pl.DataFrame:
    """ARF over the selected words, with the texts in the order of their import."""
    stretches = words.db.budget.map(words.selected_codes, words.selection.blocks())
    values = average_reduced_frequency(stretches, words.totals(), int(words.sizes().sum()))
    return pl.DataFrame({"word": words.values, "arf": values}).filter(words.listed)
