"""What every command returns."""

import inspect
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import wraps
from typing import TYPE_CHECKING, Any, ParamSpec

import numpy as np
import polars as pl

from corpdb.options import parameters
from corpdb.version import __version__

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa
    from matplotlib.figure import Figure

P = ParamSpec("P")


@dataclass(repr=False, eq=False)
class Result:
    """A table, how it was made, and what its reader should know. Missing is null, never NaN."""

    table: pl.DataFrame
    notes: list[str] = field(default_factory=list)
    info: dict[str, Any] = field(default_factory=dict)
    """`analysis`, `version`, every parameter, and facts such as `rows` before `top` cut them."""
    details: dict[str, pl.DataFrame] = field(default_factory=dict)
    """Further tables, such as the band of a trend or the studies behind a pooled rate."""

    def __post_init__(self) -> None:
        self.table = _without_nan(self.table)
        self.details = {name: _without_nan(table) for name, table in self.details.items()}

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, column: str) -> pl.Series:
        return self.table[column]

    def rows(self) -> list[dict[str, Any]]:
        """The table as one dictionary per row."""
        return self.table.to_dicts()

    def to_polars(self) -> pl.DataFrame:
        """The table as a Polars data frame."""
        return self.table

    def to_pandas(self) -> "pd.DataFrame":
        """The table as a pandas data frame."""
        return self.table.to_pandas()

    def to_arrow(self) -> "pa.Table":
        """The table as an Arrow table."""
        return self.table.to_arrow()

    def write(self, path: str | os.PathLike[str], format: str | None = None) -> None:
        """Write the table to a file, whole or not at all. The suffix implies the format."""
        from corpdb.output.files import write

        write(self, path, format)

    def plot(self, path: str | os.PathLike[str] | None = None, kind: str | None = None) -> "Figure":
        """Draw the result, and save it if there is a path (PNG, SVG or PDF)."""
        from corpdb.output.plots import plot

        return plot(self, path, kind)

    def __repr__(self) -> str:
        from corpdb.output.terminal import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from corpdb.output.html import as_html

        return as_html(self)


def _without_nan(table: pl.DataFrame) -> pl.DataFrame:
    mended = [
        pl.Series(column.name, values, nan_to_null=True)
        for column in table.get_columns()
        if column.dtype.is_float() and np.isnan(values := column.to_numpy()).any()
    ]
    if mended:
        table = table.clone()
    for column in mended:
        table.replace_column(table.get_column_index(column.name), column)
    return table


def _recorded(value: Any) -> Any:
    """A parameter as plain data: no data frame, and no URL's credentials or options."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, str):
        return re.sub(r"(?s)^([\w+]+://)(?:.*@)?([^?]*).*", r"\1\2", value)
    if isinstance(value, list | tuple):
        return [_recorded(item) for item in value[:1000]]
    if value is None or isinstance(value, int | float):
        return value
    return getattr(value, "__name__", f"<{type(value).__name__}>")


def command(function: Callable[P, Result]) -> Callable[P, Result]:
    """Check a command's declared parameters, and record them in its result's `info`."""
    signature, declared = inspect.signature(function), parameters(function)

    @wraps(function)
    def checked(*args: P.args, **kwargs: P.kwargs) -> Result:
        given = signature.bind(*args, **kwargs).arguments
        values = {p.name: given.get(p.name, p.default) for p in declared}
        for parameter in declared:
            parameter.check(values[parameter.name])
        result = function(*args, **kwargs)
        recorded = {name: _recorded(value) for name, value in values.items()}
        result.info = {
            "analysis": function.__name__,
            "version": __version__,
            **recorded,
        } | result.info
        return result

    return checked
