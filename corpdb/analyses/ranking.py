"""The last step of every list: put the rows in order and keep the top."""

from collections.abc import Sequence

import polars as pl


def ranked(table: pl.DataFrame, keys: Sequence[pl.Expr], top: int) -> pl.DataFrame:
    """Sort by ascending keys, nulls last and ties by `word`, and keep `top` rows if not 0."""
    ordered = table.lazy().sort([*keys, pl.col("word")], nulls_last=True)
    return (ordered.head(top) if top else ordered).collect()
