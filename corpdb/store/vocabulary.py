"""Whole numbers for features and types, given out as an import meets them."""

from functools import cached_property

import numpy as np
import polars as pl

from corpdb.arrays import Bools, Ints, sum_by
from corpdb.errors import DataError
from corpdb.folding import fold, is_word
from corpdb.store.database import Database

RESERVED = ("text", "position", "lower", "is_word", "head")
TYPES_AT_ONCE = 500_000
"""The parts of a huge text each list their own types, which makes millions of rows."""


class _Index:
    """Ids by string."""

    SLOTS = 2**21

    def __init__(self, keys: pl.Series, ids: pl.Series) -> None:
        self._known = pl.DataFrame({"key": keys, "id": ids})
        self._slots = self._slots_of(keys)

    def _slots_of(self, keys: pl.Series) -> Ints:
        return keys.hash().to_numpy().astype(np.int32) & (self.SLOTS - 1)

    def ids(self, keys: pl.Series) -> Ints:
        """Each key's id, or -1."""
        # Most known strings are ruled out by their hashes, which is far quicker than by the join.
        wanted = np.zeros(self.SLOTS, np.bool_)
        wanted[self._slots_of(keys)] = True
        near = self._known.filter(wanted.take(self._slots))
        found = keys.to_frame("key").join(near, "key", "left", maintain_order="left")
        return found["id"].fill_null(-1).to_numpy(writable=True)

    def add(self, keys: pl.Series, ids: Ints) -> None:
        """Give ids to distinct keys that have none."""
        # Copied, so that they do not keep the strings of their whole batch alive.
        self._known.vstack(pl.DataFrame({"key": keys + "", "id": ids}), in_place=True)
        if self._known.n_chunks() > 16:
            self._known = self._known.rechunk()
        self._slots = np.concatenate([self._slots, self._slots_of(keys)])


def _unseen(keys: pl.Series, ids: Ints) -> tuple[Ints, Ints]:
    """The rows that have no id, and for each of them the first row with its key."""
    rows = np.flatnonzero(ids < 0)
    unseen = pl.DataFrame({"key": keys.gather(rows), "row": rows})
    return rows, unseen.select(pl.col("row").first().over("key")).to_series().to_numpy()


def _keys(types: pl.DataFrame) -> pl.Series:
    """One string for each type, which stays the same when a column of nulls is added."""
    if types.width == 1:
        return types.to_series()
    joined = pl.concat_str(pl.all().fill_null("\n"), separator="\t").str.strip_chars_end("\t\n")
    return types.select(joined).to_series()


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
        self._features: dict[str, _Index] = {}

    @cached_property
    def _types(self) -> _Index:
        slots = "".join(f', annotation[{i + 1}] as "{i}"' for i in range(len(self.annotations)))
        known = self.store.read(f"select type_id, word{slots} from corpdb_types")
        return _Index(_keys(known.drop("type_id")), known["type_id"])

    @cached_property
    def _type_features(self) -> Ints:
        """For each type id, the id of its lower-cased form."""
        known = self.store.read("select type_id, feature_id from corpdb_types")
        features = np.zeros(self._next["type_id"], np.int32)
        features[known["type_id"].to_numpy()] = known["feature_id"].to_numpy()
        return features

    def _numbers(self, key: str, count: int) -> Ints:
        self._next[key] += count
        return np.arange(self._next[key] - count, self._next[key], dtype=np.int32)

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
            known = self.store.read(
                "select feature, feature_id from corpdb_features where attribute = ?", [attribute]
            )
            self._features[attribute] = _Index(known["feature"], known["feature_id"])
        index = self._features[attribute]
        ids = index.ids(names)
        unseen, first = _unseen(names, ids)
        rows = unseen[unseen == first]
        ids[rows] = self._numbers("feature_id", len(rows))
        ids[unseen] = ids[first]
        new = pl.DataFrame({"feature_id": ids[rows], "feature": names.gather(rows)})
        index.add(new["feature"], ids[rows])
        own = pl.when(is_word(new["feature"])).then(pl.lit("words")).otherwise(pl.lit("tokens"))
        self.store.insert(
            "corpdb_features",
            new.with_columns(
                attribute=pl.lit(attribute),
                baseline=own if baseline is None else pl.lit(baseline),
                query=pl.lit(query, pl.String),
            ),
        )
        return ids

    def _in_slots(self, types: pl.DataFrame) -> pl.DataFrame:
        """`word`, then a column for each of the database's attributes. New ones are added."""
        for name in types.columns:
            if name.lower() in RESERVED:
                raise DataError(f"A token attribute cannot be called {name!r}. Rename it.")
            if name != "word" and name not in self.annotations:
                self.annotations.append(name)
                self.store.run(
                    "insert into corpdb_attributes values (?, ?)", [len(self.annotations), name]
                )
        absent = (name for name in self.annotations if name not in types.columns)
        types = types.with_columns(pl.lit(None, pl.String).alias(name) for name in absent)
        return pl.DataFrame([types[name] for name in ("word", *self.annotations)])

    def encode(self, types: pl.DataFrame, uses: Ints) -> tuple[Ints, Ints, Bools]:
        """For each row of a batch's `types`: its type id, its feature id, and if it is a word.

        `uses` counts each row's tokens. A row that has none is not stored.
        """
        slices = [slice(at, at + TYPES_AT_ONCE) for at in range(0, len(types) or 1, TYPES_AT_ONCE)]
        found = [self._encode(types[part], uses[part]) for part in slices]
        type_ids, feature_ids, words = map(np.concatenate, zip(*found, strict=True))
        return type_ids, feature_ids, words

    def _encode(self, types: pl.DataFrame, uses: Ints) -> tuple[Ints, Ints, Bools]:
        index, features = self._types, self._type_features
        types = self._in_slots(types)
        keys = _keys(types)
        type_ids = index.ids(keys)
        unseen, first = _unseen(keys, type_ids)
        # Frequent forms get low numbers, which keeps their counts together in the file.
        totals = sum_by(first, uses[unseen], len(types))
        rows = np.flatnonzero(totals)
        rows = rows[np.argsort(-totals[rows], kind="stable")]
        type_ids[rows] = ids = self._numbers("type_id", len(rows))
        type_ids[unseen] = type_ids[first]
        index.add(keys.gather(rows), ids)
        new = types[rows]
        forms = self.feature_ids(fold(new["word"], self.language), "lower")
        annotation = {"annotation": pl.concat_list(pl.exclude("word"))} if self.annotations else {}
        self.store.insert(
            "corpdb_types", new.select("word", type_id=ids, feature_id=forms, **annotation)
        )
        self._type_features = features = np.concatenate([features, forms])
        feature_ids = features[type_ids] if len(features) else type_ids
        return type_ids, feature_ids, is_word(types["word"]).to_numpy()
