"""Every command, by its name on the command line. Each is imported on first use."""

from collections.abc import Callable
from importlib import import_module
from inspect import signature

from corpdb.result import Result

COMMANDS = {
    "demo": "demo.demo",
    "import": "import_texts.import_texts",
    "import-counts": "import_counts.import_counts",
    "annotate": "annotate.annotate",
    "remove": "manage.remove",
    "info": "manage.info",
    "texts": "manage.texts",
    "export": "export.export",
    "rate": "rate.rate",
    "counts": "counts.counts",
    "save-feature": "counts.save_feature",
    "compare": "compare.compare",
    "trend": "trend.trend",
    "freq": "freq.freq",
    "ngrams": "freq.ngrams",
    "dispersion": "dispersion.dispersion",
    "kwic": "kwic.kwic",
    "collocates": "collocates.collocates",
    "keywords": "keywords.keywords",
    "calibrate": "calibrate.calibrate",
    "meta ask": "meta.meta_ask",
    "meta entails": "meta.meta_entails",
    "meta check": "meta.meta_check",
    "meta store": "meta.meta_store",
    "meta pool": "meta_pool.meta_pool",
    "sql": "sql.sql",
    "report": "report.report",
}
CREATING = {"import", "import-counts"}
"""The commands that create their database where there is none."""


def load(name: str) -> Callable[..., Result]:
    """The function behind a command."""
    module, function = COMMANDS[name].split(".")
    found: Callable[..., Result] = getattr(import_module(f"corpdb.analyses.{module}"), function)
    return found


def takes_database(function: Callable[..., Result]) -> bool:
    """Whether a command's first parameter is an open database."""
    return next(iter(signature(function).parameters), None) == "db"
