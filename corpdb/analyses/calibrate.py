"""How well the intervals and tests keep their promises on the user's own corpus."""

from collections.abc import Iterator
from typing import Annotated, Any, get_args

import numpy as np
import polars as pl

from corpdb.analyses.rate import adjusted
from corpdb.arrays import Bools, Floats, Ints
from corpdb.counting.hierarchy import NodeCounts
from corpdb.counting.queries import Counted
from corpdb.counting.selection import Cells, Selection
from corpdb.counting.words import Words
from corpdb.errors import DataError, UsageError
from corpdb.options import (
    SEED,
    About,
    Attribute,
    IntervalMethod,
    Level,
    Names,
    Seed,
    Unit,
    Where,
    names,
)
from corpdb.progress import progress
from corpdb.result import Result, command
from corpdb.stats import intervals
from corpdb.stats.contrast import Rates
from corpdb.stats.homogeneity import homogeneity
from corpdb.stats.moments import Sample
from corpdb.stats.sparse import Merge, Sparse
from corpdb.stats.trend import fit
from corpdb.stats.two_samples import Test, TwoSamples
from corpdb.store.database import Database

MOST_UNITS = 5000
LEAST_UNITS = 20
LEAST_EXPECTED = 5
LEAST_HITS = 20
FIT_WORDS, FIT_DRAWS = 30, 10
"""`wallis-fit` searches once per interval, so it is tried on fewer."""
BATCH_CELLS = 1_000_000
TREND_CELLS = 60_000
"""Few enough for the arrays of a fit to stay in the processor's cache."""
SPLIT_BYTES_PER_CELL = 100
THINNED = 1 / 3
COLUMNS = pl.Schema(
    {"check": pl.String(), "method": pl.String(), "design": pl.String()}
    | dict.fromkeys(("words", "trials"), pl.Int64())
    | dict.fromkeys(("coverage", "worst_tenth", "false_05", "false_001", "power"), pl.Float64())
)
Row = dict[str, Any]
PValues = dict[tuple[str, str], Floats]
"""For each check and method, a p-value per word."""


@command
def calibrate(
    db: Database,
    *,
    texts: Annotated[
        Names, About("The sizes of the samples that intervals are tried on.", "A,B", str)
    ] = "10,30,100",
    draws: Annotated[int, About("Samples of each size.", least=1, most=10_000)] = 150,
    splits: Annotated[
        int, About("Random splits for each test and design.", least=1, most=10_000)
    ] = 20,
    words: Annotated[
        int, About("Try at most this many words, picked at random.", least=1, most=5000)
    ] = 300,
    attribute: Attribute = "lower",
    where: Where = None,
    unit: Unit = None,
    level: Level = 0.95,
    seed: Seed = SEED,
) -> Result:
    """Check on this corpus how often intervals hold the truth and tests cry wolf.

    Intervals: texts are drawn with replacement, and the whole corpus's rate is the truth.
    coverage is the mean over words, and worst_tenth the mean over the tenth that fare worst.
    Tests: texts are split at random, so nothing truly differs. false_05 and false_001 are the
    shares of words called significant, and power the share found at 0.05 once one side's hits
    are thinned to a third.

    Example:
        corpdb calibrate demo.duckdb --draws 50 --splits 5 --words 100
    """
    sample_sizes = names(
        texts if isinstance(texts, str) else [str(t) for t in np.atleast_1d(texts or [])]
    )
    if not all(t.isdecimal() and 2 <= int(t) <= 1000 for t in sample_sizes):
        raise UsageError(f"texts must be whole numbers from 2 to 1,000, not {texts!r}.")
    selection = Selection(db, where, unit)
    generator = np.random.default_rng(seed)
    hits, sizes = _pool(Words(selection, attribute), words, generator)
    t = len(sizes)
    designs = [
        (10, 10),
        (10, 100),
        (30, 30),
        (t // 2, t - t // 2),
        (max(t // 20, 5), t - max(t // 20, 5)),
    ]
    designs = [(a, b) for a, b in dict.fromkeys(designs) if a + b <= t]
    rows: list[Row] = []
    with progress("Calibrating", len(sample_sizes) + len(designs)) as advance:
        for size in map(int, sample_sizes):
            rows += _coverage(db, hits, sizes, generator.integers(t, size=(draws, size)), level)
            advance(1)
        for design in designs:
            rows += _error_rates(db, hits, sizes, design, splits, generator)
            advance(1)
    order = pl.col("check").cast(pl.Enum(["interval", "keywords", "homogeneity", "trend"]))
    table = pl.DataFrame(rows, COLUMNS).sort(order, maintain_order=True)
    return Result(table, selection.notes, {"unit": selection.unit_name, "units": t})


def _pool(words: Words, most: int, generator: np.random.Generator) -> tuple[Ints, Ints]:
    """A table of words by units to draw from, and the units' sizes."""
    units = words.selection.cells().merge
    sizes = units.sums(words.sizes())
    usable = np.flatnonzero(sizes)
    if len(usable) < LEAST_UNITS:
        raise DataError(
            f"Calibration needs {LEAST_UNITS} or more sampling units "
            f"({words.selection.unit_name}); there are {len(usable)}."
        )
    picked = np.isin(np.arange(len(sizes)), generator.permutation(usable)[:MOST_UNITS])
    totals = words.totals()
    # Half from the words that small samples can test, and half from all that the corpus can.
    pools = (
        np.flatnonzero(totals >= least) for least in (LEAST_EXPECTED * len(usable) / 10, LEAST_HITS)
    )
    common, any_ = map(generator.permutation, pools)
    codes = np.array(list(dict.fromkeys([*common[: most // 2], *any_]))[:most], np.int64)
    if not len(codes):
        raise DataError(f"Calibration needs words with {LEAST_HITS} or more hits; there are none.")
    hits = np.zeros((len(codes), int(picked.sum())), np.int64)
    order = np.argsort(codes)
    for load in words.batches(wanted=codes[order]):
        items, counts = load()
        hits[order[np.searchsorted(codes[order], items[:, 0])]] = Merge.picking(picked)(
            units(counts)
        ).dense()
    return hits, sizes[picked]


def _coverage(db: Database, hits: Ints, sizes: Ints, drawn: Ints, level: float) -> Iterator[Row]:
    """Each draw is a node of a hierarchy, and goes through the same SQL and code as `rate`."""
    truth = hits.sum(axis=1) / sizes.sum()
    usable = np.flatnonzero(truth * sizes.mean() * drawn.shape[1] >= LEAST_EXPECTED)

    def covered(rows: Ints, draws: Ints, methods: list[str]) -> Bools:
        columns = draws.ravel()
        counted = Counted(
            Sparse.from_dense(hits[rows][:, columns]), [""] * len(rows), {"": sizes[columns]}
        )
        cells = np.arange(len(columns))
        nodes = [Cells(Merge(cells), cells // draws.shape[1], cells)]
        counts = NodeCounts(db, counted, nodes, len(draws))
        sums, m, true = counts.sums(True), counts.moments(), np.repeat(truth[rows], len(draws))
        found = []
        for method in methods:
            (_, n_eff, df), _ = adjusted(counts, sums, m, method)
            low, high = intervals.wilson(m.rate, n_eff, intervals.critical(level, df))
            found.append(((low <= true) & (true <= high)).reshape(len(rows), -1))
        return np.array(found)

    if not len(usable):
        return
    quick = [method for method in get_args(get_args(IntervalMethod)[0]) if method != "wallis-fit"]
    batches = np.array_split(usable, min(len(usable), len(usable) * drawn.size // BATCH_CELLS + 1))
    results = [*np.hstack([covered(rows, drawn, quick) for rows in batches])]
    results.append(covered(usable[:FIT_WORDS], drawn[:FIT_DRAWS], ["wallis-fit"])[0])
    for method, held in zip([*quick, "wallis-fit"], results, strict=True):
        by_word = np.sort(held.mean(axis=1))
        yield {
            "check": "interval",
            "method": method,
            "design": f"{drawn.shape[1]} texts",
            "words": len(held),
            "trials": held.size,
            "coverage": by_word.mean(),
            "worst_tenth": by_word[: max(1, len(held) // 10)].mean(),
        }


def _p_values(table: Ints, samples: TwoSamples, groups: Ints, x: Floats) -> PValues:
    """Every test of each word in a table: between the sides, among `groups`, and along `x`."""
    counts, n = Sparse.from_dense(table), samples.sizes
    pooled = samples.table(counts)[0]
    p = {("keywords", test): samples.test(counts, pooled, test, 0.95)[0] for test in get_args(Test)}
    each = [
        Rates.of(Sample(n[groups == g]).moments(Merge.picking(groups == g)(counts)))
        for g in range(3)
    ]
    rates = Rates(*np.transpose(each, (1, 2, 0)))
    p["homogeneity", "robust"] = homogeneity(rates, Sample(n).moments(counts)).p_value
    batches = np.array_split(table, min(len(table), table.size // TREND_CELLS + 1))
    fits = (fit(x, batch, n, np.arange(len(n))) for batch in batches)
    p["trend", "robust"] = np.concatenate([line.p_value for line in fits])
    return p


def _error_rates(
    db: Database,
    hits: Ints,
    sizes: Ints,
    design: tuple[int, int],
    splits: int,
    generator: np.random.Generator,
) -> Iterator[Row]:
    """Run every test on random splits of one design: as they are, and with one side thinned."""
    first = np.arange(sum(design)) < design[0]
    # For homogeneity, the second side is split again.
    groups = np.where(first, 0, 1 + np.arange(len(first)) % 2)
    tried = np.zeros(len(hits), np.bool_)
    alone = db.resources.sharing(False)

    def drawn() -> Iterator[tuple[TwoSamples, Floats, Ints, Ints]]:
        """All the drawing is done here, in order, so that threads change no result."""
        for split in range(splits):
            columns = generator.permutation(len(sizes))[: len(first)]
            null = hits.take(columns, axis=1)
            rows = null.sum(axis=1) >= LEAST_HITS
            tried[rows] = True
            null = null[rows]
            thinned = null.copy()
            thinned[:, : design[0]] = generator.binomial(null[:, : design[0]], THINNED)
            x = generator.random(len(first)) - first
            if rows.any():
                samples = TwoSamples(sizes[columns], first, np.arange(len(x)), alone, 1000, split)
                yield samples, x, null, thinned

    def tested(split: tuple[TwoSamples, Floats, Ints, Ints]) -> list[PValues]:
        samples, x, *tables = split
        return [_p_values(table, samples, groups, x) for table in tables]

    room = len(hits) * len(first) * SPLIT_BYTES_PER_CELL * db.resources.threads
    found: dict[tuple[str, str], tuple[list[Floats], list[Floats]]] = {}
    for both in db.resources.sharing(room < db.resources.memory // 2).map(tested, drawn()):
        for i, p in enumerate(both):
            for key, values in p.items():
                found.setdefault(key, ([], []))[i].append(values)
    for (check, method), results in found.items():
        null_p, thinned_p = map(np.concatenate, results)
        a, b, c = np.bincount(groups)
        label = {"homogeneity": f"{a}, {b} and {c}", "trend": f"{a} then {b + c}"}
        yield {
            "check": check,
            "method": method,
            "design": label.get(check, f"{a} against {b + c}"),
            "words": int(tried.sum()),
            "trials": len(null_p),
            "false_05": np.mean(null_p <= 0.05),
            "false_001": np.mean(null_p <= 0.001),
            "power": np.mean(thinned_p <= 0.05),
        }
