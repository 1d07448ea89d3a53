"""A query's counts in each text: as a table, or kept in the database under a name."""

import unicodedata
from typing import Annotated

import numpy as np
import polars as pl

from corpdb.analyses.rate import Queries
from corpdb.counting.queries import count, saved_query
from corpdb.counting.saved import store_counts
from corpdb.counting.selection import Selection, with_groups
from corpdb.errors import UsageError
from corpdb.folding import fold
from corpdb.options import About, Names, Of, Query, Unit, Where, names
from corpdb.query.simple import known_forms
from corpdb.result import Result, command
from corpdb.store.database import Database
from corpdb.store.writer import writing


@command
def counts(
    db: Database,
    queries: Queries,
    *,
    of: Of = None,
    by: Annotated[
        Names, About("Span attributes to split texts by, such as speaker.", "A,B", str)
    ] = None,
    where: Where = None,
    unit: Unit = None,
) -> Result:
    """Hits and cases in every text, zeros included, beside the text's metadata.

    This is the table that survey, lme4 and metafor take.

    Example:
        corpdb counts demo.duckdb shall --of 'shall|will' --output shall.csv
    """
    asked = [queries] if isinstance(queries, str) else list(queries)
    selection = Selection(db, where, unit, names(by))
    counted = count(selection, asked, of)
    query, row = np.divmod(np.arange(len(asked) * len(selection)), len(selection))
    table = pl.DataFrame(
        {
            "query": pl.Series(asked).gather(query),
            "text": selection.frame["text"].gather(row),
            "unit": selection.unit_labels().gather(selection.units[row]),
            "hits": counted.hits.dense().ravel(),
            "size": np.concatenate([counted.sizes[name] for name in counted.baselines]),
        }
    )
    table = with_groups(table, selection.frame[row].drop("text"), table.width)
    return Result(table, selection.notes, {"unit": selection.unit_name})


@command
def save_feature(
    db: Database,
    name: Annotated[str, About("The name to keep it under.")],
    query: Query,
    *,
    of: Of = None,
) -> Result:
    """Keep a query's per-text counts under a name.

    The name then works as a query and as a feature in the SQL views. The counts follow later
    imports. Saving under the same name again replaces the feature.

    Example:
        corpdb save-feature demo.duckdb shall_choice shall --of 'shall|will'
    """
    db.need_tokens("Saving a query")
    name = unicodedata.normalize("NFC", name.strip())
    if not name.replace("_", "").replace("-", "").replace(".", "").isalnum():
        raise UsageError(f"A feature's name is made of letters, digits, _, - and ., not {name!r}.")
    if known_forms(db, fold(pl.Series([name]), db.setting("language"))):
        raise UsageError(f"{name!r} is a word in this corpus. Choose a name such as {name}_count.")
    query, own = saved_query(db, query)
    of = own if of is None else saved_query(db, of)[0]
    with writing(db) as writer:
        store_counts(db, writer, name, query, of)
    summed = "sum(hits)::bigint as hits, sum(size)::bigint as size"
    sql = (
        f"select feature, count(*) as texts, {summed} from text_counts where feature = ? group by 1"
    )
    return Result(db.store.read(sql, [name]))
