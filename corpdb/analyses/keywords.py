"""Keywords: what a subcorpus has more or less of than its reference."""

import os
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import numpy as np
import polars as pl

from corpdb.analyses.collocates import Measures
from corpdb.analyses.ranking import ranked
from corpdb.counting.selection import Selection
from corpdb.counting.sides import across, within
from corpdb.counting.words import Columns, Words
from corpdb.errors import DataError, UsageError
from corpdb.options import (
    MAX_RESAMPLES,
    SEED,
    About,
    Attribute,
    Level,
    MinFreq,
    NgramLength,
    Seed,
    Top,
    Unit,
    Where,
)
from corpdb.result import Result, command
from corpdb.stats import association
from corpdb.stats.adjust import Adjustment, adjusted
from corpdb.stats.association import Contingency
from corpdb.stats.contrast import pooled_log_ratio_interval
from corpdb.stats.resampling import LEAST_UNITS
from corpdb.stats.sparse import Sparse
from corpdb.stats.two_samples import Test, TwoSamples
from corpdb.store.database import Database

Adjust = Annotated[
    Adjustment, About("Allow for many tests: Benjamini-Hochberg, Holm, or not at all.")
]


@command
def keywords(
    db: Database,
    *,
    target: Annotated[
        str | None, About("A SQL condition for the texts of interest.", "CONDITION")
    ] = None,
    reference: Annotated[
        str | None,
        About("A SQL condition for the texts to compare with. Default: the rest.", "CONDITION"),
    ] = None,
    reference_db: Annotated[
        str | os.PathLike[str] | Database | None,
        About("Take the reference from this database.", "DB", Path),
    ] = None,
    attribute: Attribute = "lower",
    n: NgramLength = 1,
    method: Annotated[
        Test, About("The test. All but robust are for replicating other work.")
    ] = "robust",
    adjust: Adjust = "bh",
    measures: Measures = None,
    where: Where = None,
    unit: Unit = None,
    level: Level = 0.95,
    min_freq: MinFreq = 5,
    resamples: Annotated[
        int, About("Resamples for the bootstrap test.", least=1, most=MAX_RESAMPLES)
    ] = 1000,
    seed: Seed = SEED,
    top: Top = 0,
) -> Result:
    """Find the words that a subcorpus uses more, or less, than the rest.

    The interval and p-value allow for sampling by text; g2 and p_binomial are the usual pooled
    figures. Rows are ranked by the end of the Log Ratio's interval that is nearer to zero, so
    the words that the target avoids come last. --min-freq counts both sides together.

    Example:
        corpdb keywords demo.duckdb --target "year >= 1990" --top 20
        corpdb keywords demo.duckdb --target "party = 'Democratic'" --unit president
    """
    extra = association.chosen_measures(measures)
    with ExitStack() as stack:
        other = reference_db
        if other is not None and not isinstance(other, Database):
            other = Database(
                other, memory=f"{db.resources.memory // 10**6}MB", threads=db.resources.threads
            )
            if other.store is not db.store:
                stack.enter_context(other)
        if other is None or other.store is db.store:
            sides = within(db, target, reference, where, unit, attribute, n, min_freq)
        else:
            both = " and ".join(f"({c})" for c in (where, target) if c is not None) or None
            selections = Selection(db, both, unit), Selection(other, reference, unit)
            sides = across(*(Words(s, attribute, n) for s in selections), min_freq=min_freq)
        selection = sides.selection
        samples = TwoSamples(sides.sizes, sides.in_target, sides.units, db.budget, resamples, seed)
        notes = _checked(samples, method, selection.unit_name)

        def analyse(counts: Sparse) -> Columns:
            t, texts_with = samples.table(counts)
            found: Columns = {
                "hits": t.o11.astype(np.int64),
                "ref_hits": t.o21.astype(np.int64),
                "texts_with": texts_with,
                "ref_texts_with": counts.lengths - texts_with,
            }
            if method != "binomial":
                found["p_value"], found["conf_low"], found["conf_high"] = samples.test(
                    counts, t, method, level
                )
            return found

        table = sides.map(analyse)
    size, ref_size = (np.asarray(sizes.sum()) for sizes in samples.side_sizes)
    cells = (table["hits"].to_numpy(), table["ref_hits"].to_numpy(), size, ref_size, size)
    o11, o21, r1, r2, node = (cell.astype(np.float64) for cell in cells)
    t = Contingency(o11, o21, r1, r2, node, max(len(table), 1))
    g2 = association.g2(t)
    p_binomial = association.TESTS["g2"].p_value(np.abs(g2))
    p, low, high = (
        (p_binomial, *pooled_log_ratio_interval(t, level))
        if method == "binomial"
        else (table[name].to_numpy() for name in ("p_value", "conf_low", "conf_high"))
    )
    columns = {
        "word": table["word"],
        "hits": table["hits"],
        "size": np.full(len(p), size),
        "ref_hits": table["ref_hits"],
        "ref_size": np.full(len(p), ref_size),
        "texts_with": table["texts_with"],
        "ref_texts_with": table["ref_texts_with"],
        "log_ratio": association.log_ratio(t),
        "conf_low": low,
        "conf_high": high,
        "p_value": p,
        "p_adjusted": adjusted(p, adjust),
        "g2": g2,
        "p_binomial": p_binomial,
    }
    columns |= table.select(pl.col("^alphabetical$")).to_dict()
    columns |= {name: np.asarray(f(t), np.float64) for name, f in extra.items()}
    if not len(table):
        notes.append(f"Nothing has {min_freq} hits or more. Try a lower --min-freq.")
    conservative = np.fmax(low, 0) + np.fmin(high, 0)
    info = {
        "rows": len(table),
        "unit": selection.unit_name,
        "target_units": len(samples.side_sizes[0]),
        "reference_units": len(samples.side_sizes[1]),
    }
    return Result(ranked(columns, [-conservative, -g2], top), [*selection.notes, *notes], info)


def _checked(samples: TwoSamples, method: Test, unit: str) -> list[str]:
    """Refuse groups that the test cannot be run on, and say what it allows for."""
    least = {"binomial": 1, "bootstrap": LEAST_UNITS}.get(method, 2)
    for name, sizes in zip(("target", "reference"), samples.side_sizes, strict=True):
        if not len(sizes):
            raise DataError(f"The {name} is empty: its texts have no words.")
        if len(sizes) < least:
            raise DataError(
                f"The {name} is one {unit}, so how much one {unit} differs from the next cannot be "
                "measured. --method binomial takes every word as independent."
                if len(sizes) == 1
                else f"The {name} has {len(sizes)} units ({unit}); the bootstrap needs {least}."
            )
    if not samples.shared or method == "binomial":
        return []
    if method != "robust":
        raise UsageError(
            f"{samples.shared:,} units ({unit}) are on both sides, and {method} needs independent "
            "groups. The default method allows for them."
        )
    return [f"{samples.shared:,} units ({unit}) are on both sides; the inference allows for that."]
