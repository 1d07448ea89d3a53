"""Which values of a lexicon pass a test. Regular expressions run here, in linear time."""

import re

import polars as pl

from corpdb.arrays import Bools
from corpdb.errors import QueryError
from corpdb.folding import fold
from corpdb.query.tree import Test

SPECIAL = re.compile(r"[\\.^$*+?()\[\]{}|]")
ESCAPE = re.compile(r"(\\[pPxuU]\{[^}]*\}|\\.|\(\?[A-Za-z-]+)", re.DOTALL)


def _bare(values: pl.Series) -> pl.Series:
    return values.str.normalize("NFD").str.replace_all(r"\p{Mn}", "")


def passing(
    values: pl.Series, test: Test, language: str | None, query: str, folded: bool = False
) -> Bools:
    """For each value, whether it passes. A null matches no pattern.

    `folded` says that the values are lower-cased already.
    """
    literal = "l" in test.flags or not SPECIAL.search(test.pattern)
    parts = [test.pattern] if literal else ESCAPE.split(test.pattern)
    plain = pl.Series(parts[::2], dtype=pl.String)
    if "c" in test.flags:
        plain, values = fold(plain, language), values if folded else fold(values, language)
    if "d" in test.flags:
        plain, values = _bare(plain), _bare(values)
    parts[::2] = plain.to_list()
    pattern = "".join(parts)
    if literal:
        found = values == pattern
    else:
        try:
            pl.Series([""]).str.contains(pattern)  # By itself, so that brackets must balance.
            found = values.str.contains(f"(?{'i' * ('c' in test.flags)}s)^(?:{pattern})$")
        except pl.exceptions.ComputeError as error:
            reason = re.search(r"(?m)^error: (.*)", str(error))
            raise QueryError(
                f"This is not a usable regular expression ({reason[1] if reason else 'too large'}). "
                "A backslash makes a sign stand for itself.",
                query,
                test.pattern_at,
            ) from None
    passed: Bools = found.fill_null(False).to_numpy()
    return ~passed if test.negated else passed
