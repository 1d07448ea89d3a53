"""Queries whose per-text counts are kept under a name, for the SQL views."""

import numpy as np
import polars as pl

from corpdb.counting.queries import count, saved_query
from corpdb.counting.selection import Selection
from corpdb.errors import CorpdbError, DataError
from corpdb.store.database import Database
from corpdb.store.writer import Writer


def store_counts(db: Database, writer: Writer, name: str, query: str, of: str | None) -> None:
    """Count a query in every text and keep the counts as the feature `name`."""
    counted = count(Selection(db), [query], of)
    (hits, sizes), baseline = counted.first(), counted.baselines[0]
    text_ids = db.text_index()["text_id"].to_numpy()
    [feature_id] = writer.vocabulary.feature_ids(pl.Series([name]), "saved", baseline, query)
    db.store.run("delete from corpdb_counts where feature_id = ?", [int(feature_id)])
    db.store.run(
        "update corpdb_features set baseline = ?, query = ? where feature_id = ?",
        [baseline, query, int(feature_id)],
    )
    writer.add_counts(np.full(len(hits), feature_id), text_ids, hits)
    if of is not None:
        db.store.run("delete from corpdb_sizes where baseline = ?", [baseline])
        writer.add_sizes(baseline, text_ids, sizes)


def forget(db: Database, name: str) -> None:
    """Delete a saved feature."""
    saved = "from corpdb_features where attribute = 'saved' and feature = ?"
    db.store.run(
        f"delete from corpdb_counts where feature_id in (select feature_id {saved})", [name]
    )
    db.store.run(f"delete {saved}", [name])


def refresh_saved(db: Database, writer: Writer) -> None:
    """Count the saved features again, once an import or new metadata may have changed them."""
    saved = db.named_features().filter(pl.col("attribute") == "saved")["feature"]
    if not len(saved):
        return
    writer.sync()
    for name, (query, of) in {name: saved_query(db, name) for name in saved}.items():
        try:
            store_counts(db, writer, name, query, of)
        except CorpdbError as error:
            raise DataError(
                f"The saved feature {name!r} could no longer be counted: {error}\n"
                f"Drop it first, with `corpdb remove DB --feature {name}`."
            ) from None
