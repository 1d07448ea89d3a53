"""A rate over time, or over any other number."""

from typing import Annotated

import numpy as np
import polars as pl

from corpdb.arrays import Floats
from corpdb.counting.queries import count
from corpdb.counting.selection import Selection
from corpdb.errors import DataError
from corpdb.options import About, Level, Of, Per, Query, Unit, Where
from corpdb.result import Result, command
from corpdb.stats.intervals import critical
from corpdb.stats.trend import fit
from corpdb.store.database import Database

BAND_POINTS = 101
DAYS_PER_YEAR = 365.2425


@command
def trend(
    db: Database,
    query: Query,
    *,
    over: Annotated[str, About("A column of numbers or dates. Dates count in years.", "COL")],
    of: Of = None,
    where: Where = None,
    unit: Unit = None,
    level: Level = 0.95,
    per: Per = None,
) -> Result:
    """Fit a rate against a numeric or date column, with errors that allow for texts.

    The slope is the change in log odds per unit of the column. The first and last estimates are
    the fitted rates at its two ends.

    Example:
        corpdb trend demo.duckdb shall --of 'shall|will' --over year --unit president
    """
    selection = Selection(db, where, unit, [over])
    over = selection.column(over)
    x = _numbers(selection.frame[over])
    counted = count(selection, [query], of)
    hits, sizes = counted.first()
    used, units = (sizes > 0) & np.isfinite(x), selection.units
    notes = list(selection.notes)
    if missing := np.count_nonzero(sizes[~used]):
        notes.append(f"Texts with no {over} are left out: {missing:,}.")
    x, hits, sizes, units = x[used], hits[used], sizes[used], units[used]
    clusters = len(np.unique(units))
    if len(np.unique(x)) < 2:
        raise DataError(f"A trend needs texts with two or more different values of {over}.")
    if clusters < 3:
        raise DataError(
            f"A trend needs three or more sampling units ({selection.unit_name}); there are {clusters}."
        )
    line = fit(x, hits[None], sizes, units)
    note = None
    if not hits.any():
        note = "no hits"
    elif np.isnan(line.slope[0]):
        note = f"no finite slope: all hits lie at one end of {over}"
    elif np.isnan(line.se[0]):
        note = f"no interval: the slope rests on one {selection.unit_name}"
    grid = np.linspace(x.min(), x.max(), BAND_POINTS)
    estimate, low, high = (values * (per or 1) for values in line.band(grid, level))
    half = critical(level, line.df) * line.se
    table = pl.DataFrame(
        {
            "query": [query],
            "over": [over],
            "texts": [clusters],
            "hits": [int(hits.sum())],
            "size": [int(sizes.sum())],
            "slope": line.slope,
            "conf_low": line.slope - half,
            "conf_high": line.slope + half,
            "se": line.se,
            "df": line.df,
            "p_value": line.p_value,
            "first": grid[:1],
            "first_estimate": estimate[:1],
            "last": grid[-1:],
            "last_estimate": estimate[-1:],
            "note": pl.Series([note], dtype=pl.String),
        }
    )
    details = {
        "band": pl.DataFrame({"x": grid, "estimate": estimate, "conf_low": low, "conf_high": high}),
        "units": pl.DataFrame(
            {"text": selection.frame["text"].filter(used), "x": x, "hits": hits, "size": sizes}
        ),
    }
    baseline = counted.baselines[0].removeprefix("of ")
    info = {"over": over, "method": "HC3", "unit": selection.unit_name, "baseline": baseline}
    return Result(table, notes, info, details)


def _numbers(column: pl.Series) -> Floats:
    """A column as floats, with dates as years and NaN where it is missing."""
    if column.dtype in (pl.Date, pl.Datetime):
        column = column.cast(pl.Datetime("ms")).dt.epoch("s") / (86_400 * DAYS_PER_YEAR) + 1970
    numbers = column.cast(pl.Float64, strict=False)
    other = column.filter(numbers.is_null()).drop_nulls()
    if len(other):
        raise DataError(f"A trend needs numbers or dates, and {column.name} has {other[0]!r}.")
    return numbers.to_numpy()
