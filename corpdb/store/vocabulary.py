"""Whole numbers for features and types, given out as an import meets them."""

from functools import cached_property

import numpy as np
import polars as pl

from corpdb.arrays import Bools, Ints
from corpdb.errors import DataError
from corpdb.folding import fold, is_word
from corpdb.store.database import Database

RESERVED = ("text", "position", "lower", "is_word", "head")


def _find(wanted: pl.DataFrame, known: pl.DataFrame) -> pl.DataFrame:
    """`wanted` with the other columns of `known`, null where it is not known."""
    return wanted.join(known, wanted.columns, "left", nulls_equal=True, maintain_order="left")


class Vocabulary:
    """The features and types of a database during one transaction."""

    def __init__(self, db: Database) -> None:
        self.store = db.store
        self.language = db.setting("language")
        self.annotations = list(db.annotations())
        self._next = self.store.read(
            "select (select coalesce(max(feature_id) + 1, 0) from corpdb_features) as feature_id, "
            "(select coalesce(max(type_id) + 1, 0) from corpdb_types) as type_id"
        ).row(0, named=True)
        self._features: dict[str, pl.DataFrame] = {}

    @cached_property
    def _types(self) -> pl.DataFrame:
        slots = "".join(f', annotation[{i + 1}] as "{i}"' for i in range(len(self.annotations)))
        return self.store.read(f"select type_id, feature_id, word{slots} from corpdb_types")

    def _numbered(self, rows: pl.DataFrame, key: str) -> pl.DataFrame:
        first = self._next[key]
        self._next[key] += len(rows)
        return rows.with_columns(pl.int_range(first, first + len(rows), dtype=pl.Int32).alias(key))

    def feature_ids(
        self,
        names: pl.Series,
        attribute: str,
        baseline: str | None = None,
        query: str | None = None,
    ) -> Ints:
        """The id of each feature, adding those that are new.

        `attribute` is `stored`, `saved` or `lower`. A lower-cased form needs no `baseline`.
        """
        if attribute not in self._features:
            self._features[attribute] = self.store.read(
                "select feature, feature_id from corpdb_features where attribute = ?", [attribute]
            )
        wanted = names.to_frame("feature")
        found = _find(wanted, self._features[attribute])
        unseen = found["feature_id"].is_null()
        new = self._numbered(wanted.filter(unseen).unique(maintain_order=True), "feature_id")
        own = pl.when(is_word(new["feature"])).then(pl.lit("words")).otherwise(pl.lit("tokens"))
        self.store.insert(
            "corpdb_features",
            new.with_columns(
                attribute=pl.lit(attribute),
                baseline=own if baseline is None else pl.lit(baseline),
                query=pl.lit(query, pl.String),
            ),
        )
        self._features[attribute] = pl.concat([self._features[attribute], new])
        return found["feature_id"].fill_null(_find(wanted, new)["feature_id"]).to_numpy()

    def encode(self, types: pl.DataFrame, tokens: Ints) -> tuple[Ints, Ints, Bools]:
        """For each row of a batch's `types`: its type id, its feature id, and if it is a word."""
        known = self._types
        for name in types.columns:
            if name.lower() in RESERVED:
                raise DataError(f"A token attribute cannot be called {name!r}. Rename it.")
            if name != "word" and name not in self.annotations:
                known = known.with_columns(
                    pl.lit(None, pl.String).alias(str(len(self.annotations)))
                )
                self.annotations.append(name)
                self.store.run(
                    "insert into corpdb_attributes values (?, ?)", [len(self.annotations), name]
                )
        slots = {
            str(i): types[name] if name in types.columns else pl.lit(None, pl.String)
            for i, name in enumerate(self.annotations)
        }
        wanted = types.select("word", **slots)
        found = _find(wanted, known)
        # Frequent forms get low numbers, which keeps their counts together in the file.
        uses = pl.Series(np.bincount(tokens, minlength=len(types)))
        unseen = wanted.with_columns(uses=uses).filter(found["type_id"].is_null() & (uses > 0))
        new = unseen.sort("uses", descending=True, maintain_order=True).drop("uses")
        new = self._numbered(new.unique(maintain_order=True), "type_id")
        new = new.with_columns(
            feature_id=self.feature_ids(fold(new["word"], self.language), "lower")
        )
        annotation = {"annotation": pl.concat_list(list(slots))} if slots else {}
        self.store.insert("corpdb_types", new.select("type_id", "feature_id", "word", **annotation))
        self._types = pl.concat([known, new.select(known.columns)])
        added = _find(wanted, new)
        type_ids, feature_ids = (
            found[key].fill_null(added[key]).fill_null(0).to_numpy()
            for key in ("type_id", "feature_id")
        )
        return type_ids, feature_ids, is_word(types["word"]).to_numpy()
