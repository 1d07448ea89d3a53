"""Corpus statistics that allow for sampling by text."""

from corpdb.corpus import Corpus
from corpdb.errors import CorpdbError, DataError, QueryError, UsageError
from corpdb.result import Result
from corpdb.stats.p_squared import p_squared
from corpdb.version import __version__

open = Corpus

__all__ = [
    "CorpdbError",
    "Corpus",
    "DataError",
    "QueryError",
    "Result",
    "UsageError",
    "__version__",
    "open",
    "p_squared",
]
