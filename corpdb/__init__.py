"""Corpus statistics that allow for sampling by text.

Names load on first use, so that the command line can size thread pools before any library starts.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from corpdb.errors import CorpdbError, DataError, QueryError, UsageError
from corpdb.version import __version__

if TYPE_CHECKING:
    from corpdb.analyses.meta import meta_ask, meta_check, meta_entails
    from corpdb.analyses.meta_pool import meta_pool
    from corpdb.corpus import Corpus, open
    from corpdb.logic.model import KnowledgeBase, Partition, Rule, Statement
    from corpdb.result import Result
    from corpdb.stats.association import Contingency
    from corpdb.stats.p_squared import p_squared

_MODULES = {
    "analyses.meta": ("meta_ask", "meta_check", "meta_entails"),
    "analyses.meta_pool": ("meta_pool",),
    "corpus": ("Corpus", "open"),
    "logic.model": ("KnowledgeBase", "Partition", "Rule", "Statement"),
    "result": ("Result",),
    "stats.association": ("Contingency",),
    "stats.p_squared": ("p_squared",),
}
__all__ = [
    "Contingency",
    "CorpdbError",
    "Corpus",
    "DataError",
    "KnowledgeBase",
    "Partition",
    "QueryError",
    "Result",
    "Rule",
    "Statement",
    "UsageError",
    "__version__",
    "meta_ask",
    "meta_check",
    "meta_entails",
    "meta_pool",
    "open",
    "p_squared",
]


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"corpdb.{module}"), name)
    raise AttributeError(f"module 'corpdb' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
