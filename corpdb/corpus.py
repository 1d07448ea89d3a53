"""The object that Python users hold."""

import os
from typing import TYPE_CHECKING

from corpdb.analyses.annotate import annotate
from corpdb.analyses.calibrate import calibrate
from corpdb.analyses.collocates import collocates
from corpdb.analyses.compare import compare
from corpdb.analyses.counts import counts, save_feature
from corpdb.analyses.dispersion import dispersion
from corpdb.analyses.export import export
from corpdb.analyses.freq import freq, ngrams
from corpdb.analyses.import_counts import import_counts
from corpdb.analyses.import_texts import import_texts
from corpdb.analyses.keywords import keywords
from corpdb.analyses.kwic import kwic
from corpdb.analyses.manage import info, remove, texts
from corpdb.analyses.meta import meta_store
from corpdb.analyses.rate import rate
from corpdb.analyses.report import report
from corpdb.analyses.sql import save, sql
from corpdb.analyses.trend import trend
from corpdb.store.database import Database

if TYPE_CHECKING:
    from sqlalchemy import Engine


class Corpus(Database):
    """A corpus in a DuckDB file, with every command as a method."""

    import_texts = import_texts
    import_counts = import_counts
    annotate = annotate
    remove = remove
    info = info
    texts = texts
    export = export
    rate = rate
    counts = counts
    save_feature = save_feature
    compare = compare
    trend = trend
    freq = freq
    ngrams = ngrams
    dispersion = dispersion
    kwic = kwic
    collocates = collocates
    keywords = keywords
    calibrate = calibrate
    meta_store = meta_store
    sql = sql
    save = save
    report = report

    @property
    def engine(self) -> "Engine":
        """A SQLAlchemy engine on this corpus, read-only."""
        from corpdb.store.engine import make_engine

        return make_engine(self)


def open(
    path: str | os.PathLike[str],
    *,
    create: bool = False,
    memory: str | None = None,
    threads: int | None = None,
) -> Corpus:
    """Open a corpus, or with `create` make one where there is none.

    While it is open others can read the file but not write to it. `memory` (such as "4GB") and
    `threads` bound the work and never change a result.
    """
    return Corpus(path, create=create, memory=memory, threads=threads)
