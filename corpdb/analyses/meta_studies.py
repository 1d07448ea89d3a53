"""Studies to pool, and how a table gives them."""

from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from corpdb.arrays import Bools, Floats
from corpdb.counting.selection import MISSING
from corpdb.errors import DataError, UsageError, listing
from corpdb.stats import pooling

if TYPE_CHECKING:
    from corpdb.readers.tables import Table

LABELS = (
    *("study", "subcorpus", "text", "source"),
    *("author", "authors", "authorname", "name", "corpus", "id"),
)
COUNT_COLUMNS = (("hits", "size"), ("xi", "ni"), ("events", "total"))
ESTIMATE_COLUMNS = (("estimate", "se"), ("yi", "sei"), ("log_ratio", "log_ratio_se"))


@dataclass
class Studies:
    """Independent studies. On the `logit` scale they have counts, which may be fractional."""

    labels: list[str]
    effects: Floats
    errors: Floats
    scale: str
    """What the effects are: `logit`, `log2` (a ratio's) or `identity` (as they were given)."""
    subgroups: list[str] | None = None
    hits: Floats | None = None
    sizes: Floats | None = None
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of_counts(cls, labels: list[str], hits: Floats, sizes: Floats) -> "Studies":
        """Studies of a proportion."""
        return cls(labels, *pooling.logits(hits, sizes), "logit", hits=hits, sizes=sizes)


def is_rate_table(table: "Table") -> bool:
    """Whether `rate` made a table."""
    return all(map(table.find, ("subcorpus", "hits", "size"))) or all(
        map(table.find, ("depth", "hits", "size"))
    )


def _refuse_first(table: "Table", wrong: Bools, problem: str, *columns: Floats) -> None:
    for row in np.flatnonzero(wrong)[:1].tolist():
        raise table.error(problem.format(*(column[row] for column in columns)), row)


def _counts(table: "Table", hits: str, size: str) -> tuple[Floats, Floats]:
    from corpdb.readers.tables.values import counts

    yes, total = (counts(table, name).astype(np.float64) for name in (hits, size))
    _refuse_first(table, yes > total, "The hits, {:.0f}, exceed the size, {:.0f}.", yes, total)
    return yes, total


def _lowest(table: "Table") -> Bools:
    """The rows of a rate table that hold no other row."""
    from corpdb.readers.tables.values import counts

    if table.find("depth"):
        depth = counts(table, "depth")
        return np.asarray(depth == depth.max())
    paths = table.strings("subcorpus").fill_null("").to_list()
    parents = {path[:at] for path in paths for at, sign in enumerate(path) if sign == "/"}
    return np.array([path not in parents and (path != "all" or len(paths) == 1) for path in paths])


def corpus_rows(table: "Table", notes: list[str]) -> tuple["Table", Floats, Floats]:
    """The rows of a rate table that are separate sets of texts, with their effective counts."""
    from corpdb.readers.tables.numerals import is_missing
    from corpdb.readers.tables.values import numbers

    if not len(table):
        raise DataError("The table has no rows.", table.name)
    lowest = _lowest(table)
    if table.find("depth") and table.find("texts"):
        texts, roots = numbers(table, "texts"), numbers(table, "depth") == 0
        if roots.any() and texts[lowest].sum() > texts[roots].sum():
            raise DataError(
                "Its groups add up to more texts than the whole has, so some texts or units are in "
                "several of them. Such groups are not separate studies.",
                table.name,
            )
    if not lowest.all():
        notes.append(
            f"Only the lowest level counts: {(~lowest).sum():,} of {len(table):,} rows are above "
            "it, and hold the same texts."
        )
        table = table.take(lowest)
    hits, sizes = _counts(table, "hits", "size")
    usable = sizes > 0
    if table.find("n_eff"):
        usable &= ~is_missing(table.strings("n_eff")).to_numpy()
    if not usable.all():
        lines = listing(map(table.place, np.flatnonzero(~usable).tolist()))
        notes.append(f"Left out, with one text or no cases: {lines}.")
        table, hits, sizes = table.take(usable), hits[usable], sizes[usable]
    if not table.find("n_eff"):
        return table, hits, sizes
    n_eff = numbers(table, "n_eff")
    _refuse_first(table, n_eff <= 0, "n_eff is {:g}, which is not positive.", n_eff)
    notes.append("Each rate enters with its effective size, n_eff.")
    return table, hits / sizes * n_eff, n_eff


def _pair(
    table: "Table", given: tuple[str | None, str | None], usual: tuple[tuple[str, str], ...]
) -> tuple[str, str] | None:
    """Two columns, as named by the user or else by custom."""
    for defaults in usual:
        one, two = (
            table.column(name) if name else table.find(default)
            for name, default in zip(given, defaults, strict=True)
        )
        if one and two:
            return one, two
    return None


def _labels(table: "Table", column: str | None, notes: list[str]) -> list[str]:
    places = [table.place(row) for row in range(len(table))]
    if column is None:
        return places
    labels = [name or place for name, place in zip(table.strings(column), places, strict=True)]
    times = Counter(labels)
    if repeated := [name for name, count in times.items() if count > 1]:
        notes.append(
            f"Several rows share a name in {column!r}: {listing(repeated, 3)}. Each row counts as "
            "a study, which is right only if they sampled different cases."
        )
    return [
        name if times[name] == 1 else f"{name} ({place})"
        for name, place in zip(labels, places, strict=True)
    ]


def _without_repeats(table: "Table", label: str | None, notes: list[str]) -> "Table":
    """A named study that is there twice, cell for cell, is one study."""
    if label is None:
        return table
    cells = pl.DataFrame(list(map(table.strings, table.frame.columns)))
    first = cells.select(pl.struct(pl.all()).is_first_distinct()).to_series()
    keep = (first | table.strings(label).is_null()).to_numpy()
    if keep.all():
        return table
    lines = listing(map(table.place, np.flatnonzero(~keep).tolist()))
    notes.append(f"Left out, as a copy of an earlier row: {lines}.")
    return table.take(keep)


def _estimates(table: "Table", estimate: str, se: str) -> tuple[Floats, Floats]:
    from corpdb.readers.tables.values import numbers

    effects, errors = numbers(table, estimate), numbers(table, se)
    least, most = pooling.SE_RANGE
    _refuse_first(table, errors <= 0, "The standard error {:g} is not positive.", errors)
    _refuse_first(
        table,
        (errors < least) | (errors > most) | (np.abs(effects) > pooling.MAX_EFFECT),
        f"{{:g}} with the standard error {{:g}} is outside {least:g} to {most:g}. Use other units.",
        effects,
        errors,
    )
    return effects, errors


def table_studies(
    table: "Table",
    counts: tuple[str | None, str | None],
    estimates: tuple[str | None, str | None],
    study: str | None,
    subgroup: list[str],
) -> Studies:
    """A study for each row, from the columns of hits and sizes or of estimates and errors."""
    if any(counts) and any(estimates):
        raise UsageError("Give --hits and --size, or --estimate and --se, but not both pairs.")
    counted = None if any(estimates) else _pair(table, counts, COUNT_COLUMNS)
    estimated = None if counted or any(counts) else _pair(table, estimates, ESTIMATE_COLUMNS)
    notes = list(table.notes)
    label = table.column(study) if study else table.find(*LABELS)
    table = _without_repeats(table, label, notes)
    if estimated:
        if table.find("depth") and len(table):
            table = table.take(_lowest(table))
            notes.append("Only the rows of the greatest depth count: the others hold their texts.")
        _refuse_shared_groups(table)
        effects, errors = _estimates(table, *estimated)
        scale = "log2" if estimated[0] == "log_ratio" else "identity"
        studies = Studies(_labels(table, label, notes), effects, errors, scale)
    elif counted:
        if is_rate_table(table) and counted == (table.find("hits"), table.find("size")):
            table, hits, sizes = corpus_rows(table, notes)
        else:
            hits, sizes = _counts(table, *counted)
            _refuse_first(table, sizes == 0, "The size is 0. A study needs at least one case.")
        _refuse_several_queries(table)
        studies = Studies.of_counts(_labels(table, label, notes), hits, sizes)
    else:
        raise UsageError(
            f"{table.name}: Name its columns with --hits and --size, or with --estimate and --se. "
            f"It has: {listing(table.frame.columns, 20)}."
        )
    if not len(table):
        raise DataError("The table has no studies to pool.", table.name)
    if subgroup:
        values = zip(*(table.strings(name).fill_null(MISSING) for name in subgroup), strict=True)
        studies.subgroups = list(map("/".join, values))
    studies.notes = notes
    return studies


def _refuse_several_queries(table: "Table") -> None:
    """A table from `rate` or `counts` has a row for each query in the same texts."""
    texts = table.find("subcorpus", "text")
    if not (texts and table.find("query") and table.find("size")):
        return
    columns = {"query": "query", "texts": texts, "size": "size"}
    rows = pl.DataFrame({name: table.strings(column) for name, column in columns.items()})
    if len(rows.unique(["query", "texts"])) > rows["texts"].n_unique():
        queries = listing(map(repr, rows["query"].unique(maintain_order=True)))
        raise DataError(
            f"The rates of {queries} come from the same texts, so they are not separate studies. "
            "Pool one query at a time.",
            table.name,
        )
    for row in (~rows.select(pl.struct(pl.all()).is_first_distinct()).to_series()).arg_true():
        raise table.error(
            f"{rows['texts'][row]!r} is here twice with the same size, so these are the same "
            "texts. Keep one of the rows.",
            row,
        )


def _refuse_shared_groups(table: "Table") -> None:
    """In a table from `compare`, pairs that have a group in common have its texts in common."""
    if not all(map(table.find, ("a", "b", "estimate_a", "estimate_b"))):
        return
    sides = [
        pl.DataFrame({"group": table.strings(side), "rate": table.strings(f"estimate_{side}")})
        for side in "ab"
    ]
    both = pl.concat(sides)
    if len(shared := both.filter(both.is_duplicated())["group"].unique(maintain_order=True)):
        raise DataError(
            f"Several of these contrasts use the texts of {listing(shared)}, so they are not "
            "separate studies. Pool a contrast with `meta pool DB --compare COL`.",
            table.name,
        )
