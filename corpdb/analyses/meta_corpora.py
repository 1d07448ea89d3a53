"""Corpora as studies: rates and contrasts with their effective sizes, and no text twice."""

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from corpdb.analyses.meta_studies import Studies
from corpdb.analyses.rate import rate
from corpdb.counting.queries import count
from corpdb.counting.selection import MISSING, Selection
from corpdb.errors import DataError, UsageError, listing
from corpdb.options import Names
from corpdb.store.connection import is_database
from corpdb.store.database import Database
from corpdb.store.scripts import identifier, literal

TELLING_LENGTH = 50
"""From this many tokens on, two texts with the same words are the same text under any id."""

_WORD_BAGS = """
    select counts.text_id, sum((hash(features.feature) >> 24) * counts.hits::hugeint)::varchar as bag
    from corpdb_counts as counts inner join corpdb_features as features using (feature_id)
    where features.attribute = 'lower'
    group by counts.text_id
"""


def is_corpus(source: object) -> bool:
    """Whether a source is an open corpus or the path of a database."""
    if isinstance(source, str | os.PathLike):
        return is_database(Path(source).expanduser())
    return isinstance(source, Database)


def opened(source: Any, stack: ExitStack) -> Database:
    """A corpus. One that is opened here is closed with `stack`."""
    return source if isinstance(source, Database) else stack.enter_context(Database(source))


@dataclass
class Request:
    """What to measure in each corpus."""

    query: str
    of: str | None
    where: str | None
    unit: Names
    by: list[str] = field(default_factory=list)
    compare: str | None = None
    groups: list[str] = field(default_factory=list)


class _Group(NamedTuple):
    """The texts of one study."""

    label: str
    db: Database
    values: dict[str, Any]


def _distinct(given: Sequence[Database], notes: list[str]) -> dict[str, Database]:
    """Each database once, under the shortest name that tells it from the others."""
    dbs: list[Database] = []
    for db in given:
        if any(db.path.samefile(other.path) for other in dbs):
            notes.append(f"{db.path} is given twice, and counts once.")
        else:
            dbs.append(db)
    stems = Counter(db.path.stem for db in dbs)
    return {db.path.stem if stems[db.path.stem] == 1 else str(db.path): db for db in dbs}


def _fingerprints(selection: Selection, request: Request) -> pl.DataFrame:
    """For each selected text: its id, its counts for the query and, with tokens, its words."""
    db, counted = selection.db, count(selection, [request.query], request.of)
    rows = pl.DataFrame(
        {
            "text": selection.frame["text"],
            "hits": counted.hits.dense().ravel(),
            "size": counted.sizes[counted.baselines[0]],
        }
    ).hstack(db.text_index()[selection.texts])
    texts = rows.group_by("text", "text_id", "tokens", maintain_order=True).sum()
    texts = texts.filter(pl.col("size") > 0)
    return texts.join(db.store.read(_WORD_BAGS), "text_id") if db.has_tokens else texts


def _shared(one: pl.DataFrame, other: pl.DataFrame) -> tuple[pl.Series, int]:
    """The texts of `other` that are in `one`, and how many more have only the id in common."""
    namesakes = other.join(one, "text", "semi", maintain_order="left")
    if "bag" in one and "bag" in other:
        long = other.filter(pl.col("tokens") >= TELLING_LENGTH).join(one, "bag", "semi")
        same = pl.concat([long, namesakes.join(one, ["text", "bag"], "semi")])
    else:
        same = namesakes.join(one, ["text", "hits", "size"], "semi")
        # Different corpora may number their texts alike, and a few will then agree by chance.
        same = same if 2 * len(same) > len(namesakes) else same.clear()
    return same["text"].unique().sort(), len(namesakes.join(same, "text", "anti"))


def _refuse_shared_texts(selections: list[Selection], request: Request, notes: list[str]) -> None:
    prints = [(each.db.path, _fingerprints(each, request)) for each in selections]
    for (first, one), (second, other) in combinations(prints, 2):
        same, namesakes = _shared(one, other)
        if len(same):
            raise DataError(
                f"{len(same):,} of its texts are also in {first}: {listing(same, 5)}. They would "
                "count as two studies. Leave them out with --where, or remove them from one "
                "database.",
                second,
            )
        if namesakes:
            notes.append(
                f"{first} and {second} have {namesakes:,} text ids in common. The counts differ, "
                "so they are taken as different texts."
            )


def _groups(name: str | None, selection: Selection, by: list[str]) -> list[_Group]:
    """The studies in one database, which must not have a sampling unit in common."""
    if not by:
        return [_Group(name or selection.db.path.stem, selection.db, {})]
    groups = selection.groups(by)
    spread = np.bincount(selection.cells(groups.codes).unit)
    if len(shared := np.flatnonzero(spread > 1)):
        unit = selection.unit_name
        raise DataError(
            f"The same {unit} is in several groups of {','.join(by)}: "
            f"{listing(selection.unit_labels().gather(shared), 5)}. Such groups are not separate "
            f"studies. Choose a --by that keeps each {unit} whole, or use `corpdb compare`.",
            selection.db.path,
        )
    return [
        _Group(f"{name}/{label}" if name else label, selection.db, dict(zip(by, row, strict=True)))
        for label, row in zip(groups.labels(), groups.values.rows(), strict=True)
    ]


def corpus_rates(db: Database, request: Request, notes: list[str]) -> pl.DataFrame:
    """The rows of `rate` at the lowest level."""
    result = rate(
        db, request.query, of=request.of, by=request.by, where=request.where, unit=request.unit
    )
    notes += [f"{db.path.name}: {note}" for note in result.notes]
    return result.table.filter(pl.col("depth") == len(request.by))


def _condition(group: _Group, request: Request, sides: list[str]) -> str:
    def equal(column: str, value: object) -> str:
        return f"{identifier(column)} " + (
            "is null" if value is None else f"= {literal(str(value))}"
        )

    chosen = f"{identifier(request.compare or '')}::varchar in ({', '.join(map(literal, sides))})"
    own = [f"(\n{request.where}\n)"] if request.where else []
    return " and ".join([*own, *(equal(*pair) for pair in group.values.items()), chosen])


def _sides(selections: list[Selection], request: Request) -> list[str]:
    """The two values to compare: as asked, or else the only two that there are."""
    column = request.compare or ""
    values = [each.frame[each.column(column)].drop_nulls().cast(pl.String) for each in selections]
    found = sorted(set(pl.concat(values)))
    sides = request.groups or found
    if len(sides) != 2 or not set(sides) <= set(found):
        raise UsageError(
            f"--compare needs two values of {column}, which has: {listing(found, 20)}. "
            "Choose two with --groups A,B."
        )
    return sides


def _contrast(group: _Group, request: Request, sides: list[str]) -> tuple[float, float]:
    """The log ratio of the first side to the second, and its error; NaN where there is none."""
    from corpdb.analyses.compare import compare

    column, where = request.compare or "", _condition(group, request, sides)
    everything = Selection(group.db, request.where, request.unit, [*request.by, column])
    present = everything.frame[everything.column(column)].filter(everything.meets(where))
    if present.n_unique() < 2:
        return np.nan, np.nan
    [row] = compare(
        group.db, request.query, by=column, of=request.of, where=where, unit=request.unit
    ).rows()
    if row["log_ratio"] is None or not row["log_ratio_se"]:
        return np.nan, np.nan
    return row["log_ratio"] * (1 if str(row["a"]) == sides[0] else -1), row["log_ratio_se"]


def corpus_studies(
    given: Sequence[Database], request: Request, subgroup: list[str]
) -> tuple[Studies, list[str]]:
    """A study for each database or for each group in it, and the two sides of any contrast."""
    notes: list[str] = []
    dbs = _distinct(given, notes)
    if not request.by and len(dbs) == 1:
        request.by = given[0].levels()[:1]
        if request.by in ([], [request.compare]):
            raise UsageError("One database is one study. Say what divides it with --by COL.")
        notes.append(f"Each {request.by[0]} is a study; --by chooses another column.")
    request.by = list({name.lower(): name for name in [*subgroup, *request.by]}.values())
    columns = [*request.by, *filter(None, [request.compare])]
    selections = [Selection(db, request.where, request.unit, columns) for db in dbs.values()]
    if len(dbs) > 1:
        _refuse_shared_texts(selections, request, notes)
    groups = [
        group
        for name, selection in zip(dbs, selections, strict=True)
        for group in _groups(name if len(dbs) > 1 else None, selection, request.by)
    ]
    sides = _sides(selections, request) if request.compare else []
    if sides:
        first, second = np.array([_contrast(group, request, sides) for group in groups]).T
    else:
        rates = pl.concat(
            corpus_rates(db, request, notes).select("estimate", "n_eff") for db in dbs.values()
        )
        first, second = (rates["estimate"] * rates["n_eff"]).to_numpy(), rates["n_eff"].to_numpy()
    usable = np.isfinite(first) & np.isfinite(second)
    cause = "too few texts or hits on one side" if sides else "one text or no cases"
    if not usable.any():
        raise DataError(f"There is nothing to pool: every study has {cause}.")
    if not usable.all():
        left = [group.label for group, used in zip(groups, usable, strict=True) if not used]
        notes.append(f"Left out, with {cause}: {listing(left)}.")
    # Texts with no value may belong to any of the studies, so they are not one of their own.
    unknown = np.array([None in list(group.values.values())[-1:] for group in groups])
    if (usable & unknown).any() and (usable & ~unknown).any():
        notes.append(f"Texts with no {request.by[-1]} are left out.")
        usable &= ~unknown
    groups = [group for group, used in zip(groups, usable, strict=True) if used]
    labels, first, second = [group.label for group in groups], first[usable], second[usable]
    studies = (
        Studies(labels, first, second, "log2")
        if sides
        else Studies.of_counts(labels, first, second)
    )
    if subgroup:
        leading = [list(group.values.values())[: len(subgroup)] for group in groups]
        studies.subgroups = [
            "/".join(MISSING if value is None else str(value) for value in row) for row in leading
        ]
    if not sides:
        notes.append("Each rate enters with its effective size, n_eff.")
    studies.notes = notes
    return studies, sides
