"""Whole numbers for features and types, given out as an import meets them."""

from functools import cached_property

import numpy as np
import polars as pl

from corpdb.arrays import Bools, Ints, sum_by
from corpdb.errors import DataError
from corpdb.folding import fold, is_word
from corpdb.store.database import Database

RESERVED = ("text", "position", "lower", "is_word", "head")


class _Index:
    """Ids by string. A look-up costs the same however many strings are known."""

    def __init__(self, keys: pl.Series, ids: pl.Series) -> None:
        self._kind = pl.Categorical(pl.Categories.random())
        # Polars forgets a set of categories once no series has it.
        self._alive = pl.Series([""], dtype=self._kind)
        self.ids = np.zeros(0, np.int32)
        """For each code, its id, or -1."""
        codes = self.codes(keys)
        self.ids[codes] = ids.to_numpy()

    def codes(self, keys: pl.Series) -> Ints:
        """Each key's place in `ids`, which grows to hold new keys."""
        codes = keys.cast(self._kind).to_physical().to_numpy().astype(np.int64)
        if len(codes) and (needed := int(codes.max()) + 1) > len(self.ids):
            more = np.full(needed * 5 // 4 - len(self.ids), -1, np.int32)
            self.ids = np.concatenate([self.ids, more])
        return codes

    def unseen(self, codes: Ints) -> tuple[Ints, Ints, Ints]:
        """The rows that have no id, the first row of each such key, and each row's key."""
        rows = np.flatnonzero(self.ids[codes] < 0)
        _, first, key = np.unique(codes[rows], return_index=True, return_inverse=True)
        return rows, rows[first], key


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
        codes = index.codes(names)
        rows = np.sort(index.unseen(codes)[1])
        index.ids[codes[rows]] = ids = self._numbers("feature_id", len(rows))
        new = pl.DataFrame({"feature_id": ids, "feature": names.gather(rows)})
        own = pl.when(is_word(new["feature"])).then(pl.lit("words")).otherwise(pl.lit("tokens"))
        self.store.insert(
            "corpdb_features",
            new.with_columns(
                attribute=pl.lit(attribute),
                baseline=own if baseline is None else pl.lit(baseline),
                query=pl.lit(query, pl.String),
            ),
        )
        return index.ids[codes]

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
        index, features = self._types, self._type_features
        types = self._in_slots(types)
        codes = index.codes(_keys(types))
        unseen, rows, key = index.unseen(codes)
        # Frequent forms get low numbers, which keeps their counts together in the file.
        totals = sum_by(key, uses[unseen], len(rows))
        rows = rows[np.lexsort((rows, -totals))][: np.count_nonzero(totals)]
        index.ids[codes[rows]] = ids = self._numbers("type_id", len(rows))
        new = types[rows]
        forms = self.feature_ids(fold(new["word"], self.language), "lower")
        annotation = {"annotation": pl.concat_list(pl.exclude("word"))} if self.annotations else {}
        self.store.insert(
            "corpdb_types", new.select("word", type_id=ids, feature_id=forms, **annotation)
        )
        self._type_features = features = np.concatenate([features, forms])
        type_ids = index.ids[codes]
        feature_ids = features[type_ids] if len(features) else type_ids
        return type_ids, feature_ids, is_word(types["word"]).to_numpy()
