"""Pooling studies from a table or from corpora."""

import os
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import polars as pl
import scipy

from corpdb.analyses.meta_corpora import Request, corpus_studies, is_corpus, opened
from corpdb.analyses.meta_studies import Studies, table_studies
from corpdb.analyses.meta_tables import (
    Encoding,
    Method,
    bare,
    pooled_table,
    study_table,
    width_notes,
)
from corpdb.arrays import Ints
from corpdb.errors import DataError, UsageError, listing
from corpdb.options import About, Level, Names, Of, Unit, Where, names
from corpdb.result import Result, command
from corpdb.stats import penaloza, pooling
from corpdb.stats.pooling import MAX_LEAVE_ONE_OUT, Pooled

_SCALES = {"logit": " on logits", "log2": " on log2 ratios", "identity": ""}
_USUAL_LEAVE_ONE_OUT = 200
"""With more studies than this, leave-one-out is worked out only when it is to be shown."""


@command
def meta_pool(
    source: Annotated[
        Any, About("A table of studies, or one or more corpus databases.", "TABLE|DB...", list[str])
    ],
    *,
    hits: Annotated[str | None, About("A table's column of hits.", "COL")] = None,
    size: Annotated[str | None, About("A table's column of sample sizes.", "COL")] = None,
    estimate: Annotated[str | None, About("A table's column of estimates.", "COL")] = None,
    se: Annotated[str | None, About("A table's column of standard errors.", "COL")] = None,
    study: Annotated[str | None, About("A table's column of study names.", "COL")] = None,
    query: Annotated[str | None, About("What to count in the databases.", "QUERY")] = None,
    of: Of = None,
    where: Where = None,
    unit: Unit = None,
    by: Annotated[
        Names, About("What divides a database into studies, or a table into subgroups.", "A,B", str)
    ] = None,
    compare: Annotated[
        str | None, About("Pool the log ratio between two values of this column.", "COL")
    ] = None,
    groups: Annotated[Names, About("The two values to compare, A over B.", "A,B", str)] = None,
    subgroup: Annotated[Names, About("Also pool within each value of this.", "COL", str)] = None,
    show: Annotated[
        Literal["pooled", "studies", "leave-one-out"], About("Which table to give.")
    ] = "pooled",
    method: Method = "robust",
    level: Level = 0.95,
    encoding: Encoding = None,
) -> Result:
    """Pool studies, corpora or parts of a corpus into one estimate.

    The interval allows for real differences between the studies, and the common-effect interval
    stands beside it. A corpus enters with its effective size, and no text counts twice.

    Example:
        corpdb meta pool demo.duckdb --query government --by party
        corpdb meta pool demo.duckdb --query shall --of 'shall|will' --by century --show studies
    """
    several = isinstance(source, list | tuple) and not any(isinstance(s, dict) for s in source)
    sources = list(source) if several else [source]
    for_tables = {"hits": hits, "size": size, "estimate": estimate, "se": se, "study": study}
    for_corpora = {"query": query, "of": of, "where": where, "unit": unit, "compare": compare}
    sides: list[str] = []
    if groups and not compare:
        raise UsageError("--groups chooses the values for --compare COL, which is not given.")
    if _are_corpora(sources):
        _refuse_options(for_tables, "a table of studies")
        if query is None:
            raise UsageError("Say what to count in the databases with --query.")
        request = Request(query, of, where, unit, names(by), compare, names(groups))
        with ExitStack() as stack:
            dbs = [opened(each, stack) for each in sources]
            studies, sides = corpus_studies(dbs, request, names(subgroup))
    else:
        from corpdb.readers.tables import read_table

        if query is not None:
            _refuse_missing(sources[0])
        _refuse_options(for_corpora, "corpus databases")
        table = read_table(sources[0], encoding=encoding)
        within = names([*names(subgroup), *names(by)])
        studies = table_studies(table, (hits, size), (estimate, se), study, within)
    if sides:
        studies.notes.append(
            f"Estimates are log2 of the rate in {sides[0]} over that in {sides[1]}."
        )
    result = _pooled(studies, method == "penaloza", level, show)
    result.info |= {"groups": sides} if sides else {}
    return result


def _refuse_missing(source: object) -> None:
    from corpdb.readers.tables import is_url

    named = isinstance(source, str | os.PathLike) and not is_url(source)
    if named and not Path(str(source)).expanduser().exists():
        raise DataError("There is no such database.", source)


def _are_corpora(sources: list[Any]) -> bool:
    if not sources:
        raise UsageError("Give a table of studies, or one or more corpus databases.")
    others = [each for each in sources if not is_corpus(each)]
    if others and len(sources) > 1:
        _refuse_missing(others[0])
        place = 1 + next(at for at, each in enumerate(sources) if each is others[0])
        raise UsageError(
            f"Source {place} of {len(sources)} is not a corpus database. Give one table that has "
            "all the studies, or only databases."
        )
    return not others


def _refuse_options(options: dict[str, Any], purpose: str) -> None:
    if given := [f"--{name}" for name, value in options.items() if value is not None]:
        raise UsageError(f"{listing(given)} can be used only with {purpose}.")


def _as_samples(studies: Studies) -> None:
    """Give each estimate the sample size that its error implies, as the paper does."""
    p, se = studies.effects, studies.errors
    if studies.scale != "identity" or not ((p > 0) & (p < 1)).all():
        raise UsageError(
            "--method penaloza pools only proportions between 0 and 1. Leave it out for these."
        )
    studies.sizes = p * (1 - p) / se**2
    studies.hits = p * studies.sizes


def _fit(studies: Studies, rows: Ints, paper: bool, level: float) -> Pooled:
    if paper and studies.hits is not None and studies.sizes is not None:
        p, margin = penaloza.accumulate(
            studies.hits[rows].tolist(), studies.sizes[rows].tolist(), level
        )
        return bare((p, p - margin, p + margin), (p, p - margin, p + margin), len(rows))
    return pooling.pool(
        studies.effects[rows], studies.errors[rows], level, studies.scale == "logit"
    )


def _subgroup_test(fits: list[Pooled]) -> dict[str, float]:
    """Wald's test that the subgroups' estimates agree, if each rests on three studies or more."""
    if len(fits) < 2 or any(fit.studies < 3 or not fit.se > 0 for fit in fits):
        return {}
    between = pooling.pool([fit.estimate for fit in fits], [fit.se for fit in fits])
    p_value = float(scipy.special.chdtrc(len(fits) - 1, between.q))
    return {"subgroup_q": between.q, "subgroup_p_value": p_value}


def _pooled(studies: Studies, paper: bool, level: float, show: str) -> Result:
    if paper and studies.hits is None:
        _as_samples(studies)
    count, notes = len(studies.labels), studies.notes
    everything = np.arange(count)
    members: dict[str, list[int]] = {}
    for row, name in enumerate(studies.subgroups or ()):
        members.setdefault(name, []).append(row)
    sets = [everything, *map(np.array, members.values())]
    fits = [_fit(studies, rows, paper, level) for rows in sets]
    test = _subgroup_test(fits[1:])
    if test:
        notes.append(
            f"Difference between subgroups: Q = {test['subgroup_q']:.4g} on {len(members) - 1} "
            f"df, p = {test['subgroup_p_value']:.3g}."
        )

    def shown(found: list[Pooled]) -> list[Pooled]:
        logits = studies.scale == "logit" and not paper
        return [fit.as_proportions() for fit in found] if logits else found

    model = "as one sample" if paper else f"by random effects{_SCALES[studies.scale]} (REML)"
    derivations = [
        f"{len(rows):,} pooled {model}: {listing((studies.labels[row] for row in rows), 20)}"
        for rows in sets
    ]
    table = pooled_table(shown(fits), subgroup=["all", *members])
    details = {
        "pooled": table.hstack([pl.Series("derivation", derivations)]),
        "studies": study_table(studies, fits[0].tau2, paper, level),
    }
    if show == "leave-one-out" and not 1 < count <= MAX_LEAVE_ONE_OUT:
        raise UsageError(f"Leave-one-out takes 2 to {MAX_LEAVE_ONE_OUT:,} studies, not {count:,}.")
    if show == "leave-one-out" or 1 < count <= _USUAL_LEAVE_ONE_OUT:
        without = (
            [_fit(studies, np.delete(everything, row), paper, level) for row in range(count)]
            if paper
            else pooling.leave_one_out(
                studies.effects, studies.errors, level, studies.scale == "logit"
            )
        )
        details["leave_one_out"] = pooled_table(shown(without), study=studies.labels)
    if count == 1:
        notes.append("There is only one study, so nothing is pooled.")
    return Result(
        details[show.replace("-", "_")],
        [*notes, *width_notes(fits[0])],
        {"scale": "identity" if paper else studies.scale, **test},
        details,
    )
