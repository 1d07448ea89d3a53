"""Looking at what a database holds, and taking things out of it."""

from typing import Annotated

import numpy as np
import polars as pl

from corpdb.counting.saved import forget
from corpdb.counting.selection import Selection, with_groups
from corpdb.errors import UsageError, listing, unknown
from corpdb.options import About, Top, Where
from corpdb.result import Result, command
from corpdb.store.database import Database
from corpdb.store.writer import writing


def _stored_sizes(db: Database) -> list[str]:
    return ["words", "tokens", "sentences"] if db.has_tokens else db.baselines()


@command
def info(db: Database) -> Result:
    """Say what a database holds: its size, columns, attributes, spans and features.

    Example:
        corpdb info demo.duckdb
    """
    named = db.named_features()
    sizes = {name: int(db.sizes(name).sum()) for name in _stored_sizes(db)}
    facts = {
        "holds": db.setting("kind") or "nothing yet",
        "texts": f"{len(db.text_index()):,}",
        **{f"size in {name}": f"{size:,}" for name, size in sizes.items()},
        "word types": f"{db.features()['listed'].sum():,}" if db.has_tokens else "",
        "language": db.setting("language") or "",
        "levels": ", ".join(db.levels()),
        "columns": ", ".join(db.metadata().columns),
        "attributes": ", ".join(db.attributes()) if db.has_tokens else "",
        **{f"span <{name}>": ", ".join(found) or "-" for name, found in db.span_names().items()},
        "features": listing(named["feature"], 20),
        "saved results": ", ".join(
            db.store.read("select name from corpdb_results order by 1")["name"]
        ),
        "format version": db.setting("format_version") or "",
    }
    rows = [(item, value) for item, value in facts.items() if value]
    return Result(
        pl.DataFrame(rows, ["item", "value"], orient="row"),
        info={"texts": len(db.text_index()), "sizes": sizes},
    )


@command
def texts(db: Database, *, where: Where = None, top: Top = 0) -> Result:
    """List the texts with their sizes and metadata.

    Example:
        corpdb texts demo.duckdb --where "year >= 2020"
    """
    chosen = np.unique(Selection(db, where).texts) if len(db.metadata()) else np.zeros(0, np.int64)
    shown = chosen[: top or None]
    metadata = db.metadata()[shown]
    table = metadata.select("text").hstack(
        [
            pl.Series("size" if name == "text" else name, db.sizes(name)[shown])
            for name in _stored_sizes(db)
        ]
    )
    return Result(
        with_groups(table, metadata.drop("text"), table.width), info={"rows": len(chosen)}
    )


@command
def remove(
    db: Database,
    *,
    where: Annotated[
        str | None, About("Remove the texts that meet this SQL condition.", "CONDITION")
    ] = None,
    feature: Annotated[str | None, About("Remove this saved feature.", "NAME")] = None,
) -> Result:
    """Take texts, or a saved feature, out of a database.

    The file is then rewritten, so that nothing of them is left in it.

    Example:
        corpdb remove demo.duckdb --where "year < 1800"
    """
    if where is None and feature is None:
        raise UsageError("Say what to remove, with --where or --feature.")
    saved = db.named_features().filter(pl.col("attribute") == "saved")["feature"]
    if feature is not None and feature not in saved:
        raise UsageError(unknown("saved feature", feature, saved))
    ids = pl.Series("text", [], pl.String)
    if where is not None:
        selection = Selection(db, where)
        if selection.parts:
            raise UsageError(
                f"Only whole texts can be removed, and {listing(selection.parts.values.columns)} "
                "belongs to spans within them. Analyses can leave those out with --where."
            )
        ids = selection.frame["text"]
    with writing(db, compact=True) as writer:
        writer.remove(ids)
        if feature is not None:
            forget(db, feature)
    return Result(pl.DataFrame({"removed": [len(ids)], "texts": [len(db.text_index())]}))
