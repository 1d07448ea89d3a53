"""The tables that `meta ask` and `meta pool` have in common."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np
import polars as pl
import scipy

from corpdb.analyses.meta_studies import Studies
from corpdb.options import About
from corpdb.stats import penaloza, pooling
from corpdb.stats.pooling import Pooled

Method = Annotated[
    Literal["robust", "penaloza"],
    About("robust allows for studies that differ; penaloza uses the paper's formulas."),
]
Encoding = Annotated[str | None, About("The file's encoding. Default: UTF-8.", "NAME")]

POOLED = {name: pl.Int64 if name == "studies" else pl.Float64 for name in Pooled._fields[:-1]}


def bare(interval: Sequence[Any], common: Sequence[Any], studies: int) -> Pooled:
    """A result with an estimate and bounds, but no model of how studies differ."""
    return Pooled._make((*interval[:3], *common[:3], studies, *[np.nan] * 7))


def pooled_table(fits: Sequence[Pooled], **labels: Sequence[str | None]) -> pl.DataFrame:
    """A row for each fit, after columns of text."""
    columns = zip(POOLED.items(), zip(*fits, strict=True) if fits else [()] * 14, strict=False)
    return pl.DataFrame(
        [
            *(pl.Series(name, values, pl.String) for name, values in labels.items()),
            *(pl.Series(name, values, kind) for (name, kind), values in columns),
        ]
    )


def study_table(studies: Studies, tau2: float, paper: bool, level: float) -> pl.DataFrame:
    """Each study with its own interval, its weight, and its effect on the scale of the analysis."""
    effects, errors, hits, sizes = studies.effects, studies.errors, studies.hits, studies.sizes
    z, weights = scipy.special.ndtri((1 + level) / 2), pooling.weights(errors, tau2)
    if paper and hits is not None and sizes is not None:
        z, weights, effects = penaloza.z_value(level), sizes / sizes.sum(), hits / sizes
        errors = np.sqrt(effects * (1 - effects) / sizes)
    shown = effects + np.array([[0], [-z], [z]]) * errors
    if studies.scale == "logit" and not paper:
        shown = scipy.special.expit(shown)
    return pl.DataFrame(
        {
            "study": pl.Series(studies.labels, dtype=pl.String),
            "subgroup": pl.Series(studies.subgroups or [None] * len(effects), dtype=pl.String),
            **({} if hits is None else {"hits": hits, "size": sizes}),
            **dict(zip(("estimate", "conf_low", "conf_high"), shown, strict=True)),
            "weight": weights,
            "effect": effects,
            "se": errors,
        }
    )


def width_notes(fit: Pooled) -> list[str]:
    """What two or three studies cannot show."""
    if fit.studies > 3 or not fit.tau2 >= 0:
        return []
    if fit.tau2 == 0:
        return [
            f"The {fit.studies} studies agree, but so few can agree by chance: "
            "if they really differ much, the interval is too narrow."
        ]
    return [
        f"The {fit.studies} studies may differ, and so few say little about how much studies vary: "
        "the interval is wide. The common-effect interval holds only if they share one true value."
    ]
