"""Collocations, tested by resampling texts."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Annotated, Literal

import numpy as np
import polars as pl

from corpdb.analyses.ranking import ranked
from corpdb.arrays import Floats, Ints
from corpdb.counting.queries import matcher
from corpdb.counting.selection import Selection
from corpdb.counting.windows import Surroundings, Window, surroundings
from corpdb.counting.words import Columns, Words, joined
from corpdb.errors import UsageError, unknown
from corpdb.options import (
    SEED,
    About,
    Attribute,
    Level,
    MinFreq,
    Query,
    Resamples,
    Seed,
    Top,
    Unit,
    Where,
)
from corpdb.progress import progress
from corpdb.resources import Resources, trim_heaps
from corpdb.result import Result, command
from corpdb.stats import association, contrast
from corpdb.stats.association import Contingency, Measure, MeasureNames, Significance
from corpdb.stats.p_squared import from_evidence
from corpdb.stats.resampling import LEAST_UNITS, Resampler, percentile_interval
from corpdb.stats.sparse import Merge, Sparse
from corpdb.store.database import Database

MAX_SPAN = 1000
STEP_VALUES = 150_000
"""Candidates times resamples in one step of arithmetic: enough to keep threads from queueing."""
BYTES_PER_VALUE = 1200
"""A thread's budget for each value in a step, most of which goes to the batch around it."""

Measures = Annotated[
    MeasureNames, About(f"More measures: {', '.join(association.MEASURES)}, or all.", "A,B", str)
]


@command
def collocates(
    db: Database,
    query: Query,
    *,
    left: Annotated[int, About("Words to the left of the node.", least=0, most=MAX_SPAN)] = 5,
    right: Annotated[int, About("Words to the right of the node.", least=0, most=MAX_SPAN)] = 5,
    sides: Annotated[
        Literal["joint", "separate"], About("One window, or left and right tested apart.")
    ] = "joint",
    within: Annotated[
        str | None, About("End windows at the edges of this span, such as s.", "SPAN")
    ] = None,
    attribute: Attribute = "lower",
    resamples: Resamples = 1000,
    test: Annotated[
        Literal["g2", "chi2", "fisher", "t_score", "z_score"], About("The test behind p and p².")
    ] = "g2",
    measures: Measures = None,
    intervals: Annotated[
        MeasureNames, About("Measures to give with a bootstrap interval.", "A,B", str)
    ] = None,
    where: Where = None,
    unit: Unit = None,
    level: Level = 0.95,
    min_freq: MinFreq = 5,
    seed: Seed = SEED,
    top: Top = 0,
) -> Result:
    """Find the words that keep company with a query, across texts and not just in a few.

    p2 is Lijffijt and Säily's p²: at most 0.01 when 99% of resampled corpora give p ≤ 0.01.
    p_binomial is the usual pooled p-value. The interval is for log_ratio. --resamples 0 gives
    the classic table, whose interval takes every word as independent.

    Example:
        corpdb collocates demo.duckdb war --top 20
        corpdb collocates demo.duckdb 'teacher|teachers' --sides separate --within s
    """
    db.need_tokens("Finding collocates")
    if not left + right:
        raise UsageError("The window is empty: --left and --right are both 0.")
    element = within and within.strip("</> ")
    if element is not None and element not in db.span_names():
        raise UsageError(unknown("span", element, db.span_names()))
    bootstrapped = association.chosen_measures(intervals)
    if bootstrapped and not resamples:
        raise UsageError("--intervals needs resamples, and --resamples is 0.")
    shown = association.chosen_measures(["g2", test, "log_dice", "log_ratio"])
    shown |= association.chosen_measures(measures) | bootstrapped
    selection = Selection(db, where, unit)
    words = Words(selection, attribute)
    found = surroundings(
        words, matcher(selection, query), left, right, element, sides == "separate", min_freq
    )
    sizes = words.sizes()
    units = selection.cells(
        np.where(np.bincount(selection.units, sizes)[selection.units] > 0, 0, -1)
    ).merge

    frequency = words.totals()[found.codes] - found.node.counts.totals
    rest = int(sizes.sum() - found.node.sizes.sum())
    pooled = {
        side: _table(w.counts.totals, frequency, w.sizes.sum(), rest, found.matches.sum(), found)
        for side, w in found.sides.items()
    }
    notes = [*selection.notes, *_emptiness(query, found, min_freq)]
    resampled = None
    if resamples and units.width < LEAST_UNITS:
        notes.append(
            f"p² is null, and so are the intervals: resampling needs {LEAST_UNITS} or more sampling "
            f"units ({selection.unit_name}), and there are {units.width}."
        )
    elif resamples and len(found.codes):
        bootstrap = _Bootstrap(found, pooled, association.TESTS[test], bootstrapped, level)
        resampled = bootstrap.run(words, units, _resampler(db, units.width, resamples, seed))
        if not db.indexed:
            trim_heaps()

    parts: list[Columns] = []
    evidence, p_value = association.TESTS[test]
    unknowns = np.full(len(found.codes), np.nan)
    for (side, t), window in zip(pooled.items(), found.sides.values(), strict=True):
        values = {
            name: np.broadcast_to(f(t), unknowns.shape).astype(np.float64)
            for name, f in shown.items()
        }
        bounds = {f"{name}_{end}": unknowns for name in bootstrapped for end in ("low", "high")}
        inferred = {"p2": unknowns, "conf_low": unknowns, "conf_high": unknowns, **bounds}
        if resampled:
            inferred = resampled[side]
        elif not resamples:
            inferred["conf_low"], inferred["conf_high"] = contrast.pooled_log_ratio_interval(
                t, level
            )
        part: Columns = {
            "word": found.codes,
            "side": np.full(len(unknowns), len(parts)),
            "direction": np.sign(t.cross).astype(np.int64) + 1,
            "hits": window.counts.totals,
            "expected": t.e11,
            "frequency": frequency,
            "texts_with": _units_with(window, units, db.budget),
            "g2": values["g2"],
            "p_binomial": p_value(evidence(t)),
            "p2": inferred["p2"],
            **{name: values[name] for name in ("log_dice", "log_ratio")},
        }
        parts.append(part | inferred | values)
    columns = joined(parts)
    if db.indexed and len(parts) == 1:
        columns["alphabetical"] = words.alphabetical(found.codes)
    labels = {
        "word": words.labels(columns["word"][:, None]),
        "side": pl.Series(list(pooled)).gather(columns["side"]),
        "direction": pl.Series(["repelled", "neither", "attracted"]).gather(columns["direction"]),
    }
    order = [columns["p2"], -columns["conf_low"]] if resampled else [-columns["g2"]]
    info = {
        "rows": len(columns["word"]),
        "hits": int(found.matches.sum()),
        "units": units.width,
        "unit": selection.unit_name,
        "method": "bootstrap" if resamples else "binomial",
    }
    return Result(ranked({**columns, **labels}, order, top), notes, info)


def _table(
    hits: Ints, frequency: Ints, window: Ints, rest: Ints | int, node: Ints, found: Surroundings
) -> Contingency:
    """`frequency` and `rest` count everything but the node's own tokens."""
    cells = (hits, frequency - hits, window, rest - window, node)
    o11, o21, r1, r2, matches = (np.asarray(cell, np.float64) for cell in cells)
    return Contingency(o11, o21, r1, r2, matches, max(1, len(found.codes)))


def _resampler(db: Database, units: int, resamples: int, seed: int) -> Resampler:
    """Weights in memory are kept for later calls. Those in a file would pile up unseen."""
    fresh = Resampler(units, resamples, seed, db.budget)
    key = (Resampler, units, resamples, seed)
    return fresh if fresh.spools else db.store.cache.get(key, lambda: fresh)


def _units_with(window: Window, units: Merge, resources: Resources) -> Ints:
    """In how many units each candidate is in the window."""
    counts = window.counts
    if not (units.adds or counts.sliced) or not len(counts.cells):
        return counts.cells
    return np.concatenate([units(page).lengths for _, page in counts.pages(resources)])


def _emptiness(query: str, found: Surroundings, min_freq: int) -> list[str]:
    if not found.matches.any():
        return [f"No hits for {query!r}, so it has no collocates."]
    if not len(found.codes):
        return [f"Nothing occurs {min_freq} times near {query!r}. Try a lower --min-freq."]
    return []


@dataclass
class _Bootstrap:
    """p² and intervals for every candidate and side, from all four cells in every resample."""

    found: Surroundings
    pooled: dict[str, Contingency]
    test: Significance
    measures: dict[str, Measure]
    level: float

    def run(self, words: Words, units: Merge, resampler: Resampler) -> dict[str, dict[str, Floats]]:
        """For each side, the columns that resampling gives, in the order of the candidates."""
        found = self.found
        margins = [words.sizes() - found.node.sizes, found.matches]
        margins += [window.sizes for window in found.sides.values()]
        rest, node, *windows = resampler.sums(units(Sparse.from_dense(np.array(margins))))
        parts: dict[str, list[dict[str, Floats]]] = {side: [] for side in found.sides}
        values = min(STEP_VALUES, resampler.resources.portion(BYTES_PER_VALUE))
        step, first = max(1, values // resampler.resamples), 0
        with progress("Resampling", len(found.codes)) as advance:
            for counts in _gathered(words, found.codes, resampler):
                last = first + len(counts)
                in_node = found.node.counts.between(first, last)
                own = np.flatnonzero(in_node.lengths)
                tables = [counts, in_node.take(own)]
                tables += [window.counts.between(first, last) for window in found.sides.values()]
                frequency, in_nodes, *in_windows = resampler.sums_of(list(map(units, tables)))
                frequency[own] -= in_nodes
                steps = [slice(start, start + step) for start in range(0, len(counts), step)]
                for side, hits, size in zip(found.sides, in_windows, windows, strict=True):
                    direction = np.sign(self.pooled[side].cross[first:last, None])
                    cells = (hits, frequency, size, rest, node)
                    parts[side] += resampler.resources.map(
                        partial(self._summary, cells, direction), steps
                    )
                del tables, frequency, in_windows, hits, cells
                advance(len(counts))
                first = last
        return {
            side: {name: np.concatenate([part[name] for part in made]) for name in made[0]}
            for side, made in parts.items()
        }

    def _summary(
        self, cells: tuple[Ints, Ints, Ints, Ints, Ints], direction: Floats, rows: slice
    ) -> dict[str, Floats]:
        """A resample with no node, or one that points the other way, counts as p = 1."""
        table, direction = (
            _table(cells[0][rows], cells[1][rows], *cells[2:], self.found),
            direction[rows],
        )
        evidence = self.test.evidence(table)
        evidence *= table.cross * direction > 0
        columns = {"p2": from_evidence(evidence, self.test.p_value)}
        for name, measure in {"conf": association.log_ratio, **self.measures}.items():
            values = np.array(np.broadcast_to(measure(table), evidence.shape), np.float64)
            columns[f"{name}_low"], columns[f"{name}_high"] = percentile_interval(
                values, self.level
            )
        return columns


def _gathered(words: Words, codes: Ints, resampler: Resampler) -> Iterator[Sparse]:
    """The candidates' counts in the whole selection, in order. Batches are larger where each means
    reading the weights again.
    """
    most_cells = resampler.resources.spare // (300 if resampler.spools else 1600)
    most_rows = max(1, most_cells // resampler.resamples)
    waiting: list[Sparse] = []
    for load in chain(words.batches(wanted=codes), [None]):
        waiting += [load().counts] if load else []
        rows, cells = sum(map(len, waiting)), sum(len(counts.hits) for counts in waiting)
        if load is None or rows >= most_rows or cells >= most_cells:
            counts, waiting = Sparse.stack(waiting, len(words.selection)), []
            for start in range(0, rows, 2 * most_rows):
                yield counts.take(np.arange(start, min(start + 2 * most_rows, rows)))
