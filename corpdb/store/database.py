"""An open corpus: its texts, features and lexicon, read once and then kept."""

import os
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from functools import wraps
from pathlib import Path
from types import TracebackType
from typing import Any, Concatenate, NamedTuple, ParamSpec, Self, TypeVar

import numpy as np
import polars as pl

from corpdb.arrays import Bools, Ints, offsets
from corpdb.errors import DataError, UsageError, unknown
from corpdb.resources import Resources
from corpdb.store.connection import Store
from corpdb.store.instance import shedding

P = ParamSpec("P")
T = TypeVar("T")

INDEXED_BYTES_PER_TOKEN = 30
ALIASES = {"lc": "lower", "tag": "pos", "xpos": "pos"}


def kept(
    function: Callable[Concatenate["Database", P], T],
) -> Callable[Concatenate["Database", P], T]:
    """Keep what a function reads from a database until the database changes."""

    @wraps(function)
    def keeping(db: "Database", /, *args: P.args, **kwargs: P.kwargs) -> T:
        db.store.connection  # noqa: B018  Reopening drops what another process has outdated.
        key: Hashable = (function, args, *kwargs.items())
        return db.store.cache.get(key, lambda: function(db, *args, **kwargs))

    return keeping


class Lexicon(NamedTuple):
    """The values of one token attribute."""

    values: pl.Series
    codes: Ints
    """For each type, its place in `values`. A type with no value has a null there."""


class Database:
    """A corpus in a file. Texts are numbered from 0 in the order of their import."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        create: bool = False,
        memory: str | None = None,
        threads: int | None = None,
    ) -> None:
        self.path = Path(path).expanduser()
        self.store = Store.at(self.path, Resources.parse(memory, threads))
        self._created = None
        if create and not self.path.exists():
            self.store.release()
            self.store.create()
            self._created = self.setting("revision")
        self.store.connection  # noqa: B018  Refuse a wrong file now.

    def close(self) -> None:
        """Let go of the file, so that others can write to it. A later call reopens it."""
        self.store.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        if kind and self._created and self._created == self.setting("revision"):
            self.close()
            self.path.unlink()
        self.close()

    def __repr__(self) -> str:
        return f"<corpdb corpus {str(self.path)!r}>"

    @property
    def resources(self) -> Resources:
        """The budget of memory and threads."""
        return self.store.resources

    @property
    def budget(self) -> Resources:
        """What analyses work with: fewer threads, where the memory is too little for all."""
        return self.resources.affordable()

    @property
    def indexed(self) -> bool:
        """Whether indexes in memory will pay: the corpus is in repeated use, and they fit."""
        if self.store.analyses < 2 or self.store.writing:
            return False
        return self._extent() * INDEXED_BYTES_PER_TOKEN <= self.store.cache.budget

    def _extent(self) -> int:
        """Its tokens, or its counts if it has none."""
        return int(self.text_bounds()[-1]) or self.cells()

    @kept
    def cells(self) -> int:
        """How many counts are stored."""
        return int(self.store.read("select count(*) from corpdb_counts").item())

    def scan(self, sql: str, values: Sequence[Any] = ()) -> pl.DataFrame:
        """Read a piece of a large table, without letting such pieces pile up in DuckDB."""
        found = self.store.read(sql, values)
        if not self.store.writing:
            with suppress(DataError):  # Another query is using the memory.
                self.store.run(shedding(self.resources, self.resources.spare // 16))
        return found

    @kept
    def setting(self, key: str) -> str | None:
        """`kind` (`tokens` or `counts`; None while empty), `language` or `revision`."""
        found = self.store.read("select value from corpdb_info where key = ?", [key])
        return found.item() if len(found) else None

    @property
    def has_tokens(self) -> bool:
        """False for a database of counts."""
        return self.setting("kind") != "counts"

    def need_tokens(self, purpose: str) -> None:
        """Refuse work that cannot be done on counts."""
        if not self.has_tokens:
            raise UsageError(
                f"{purpose} needs tokens, and {self.path.name} holds only per-text counts. "
                "Import the texts themselves with `corpdb import`."
            )

    @kept
    def levels(self) -> list[str]:
        """The metadata columns of the genre hierarchy, from the top down."""
        return self.store.read("select name from corpdb_levels order by depth")["name"].to_list()

    @kept
    def text_index(self) -> pl.DataFrame:
        """A row per text: `text_id` and `tokens`."""
        return self.store.read("select text_id, tokens from corpdb_texts order by text_id")

    @kept
    def text_bounds(self) -> Ints:
        """Where each text starts among all tokens, and where the last one ends."""
        return offsets(self.text_index()["tokens"].to_numpy())

    @kept
    def text_numbers(self) -> Ints:
        """For each stored `text_id`, the number of its text."""
        ids = self.text_index()["text_id"].to_numpy()
        numbers = np.full(ids[-1] + 1 if len(ids) else 0, -1, np.int32)
        numbers[ids] = np.arange(len(ids))
        return numbers

    @kept
    def metadata(self) -> pl.DataFrame:
        """A row per text: its id in `text`, then its metadata."""
        return self.store.read(
            "select texts.* from texts inner join corpdb_texts as ids on texts.text = ids.text "
            "order by ids.text_id"
        )

    @kept
    def baselines(self) -> list[str]:
        """The names under which sizes are stored."""
        found = self.store.read("select distinct baseline from corpdb_sizes order by 1")
        return found["baseline"].to_list()

    @kept
    def sizes(self, baseline: str) -> Ints:
        """Each text's size in a stored baseline; 0 where it has none."""
        found = self.store.read(
            "select text_id, size from corpdb_sizes where baseline = ?", [baseline]
        )
        sizes = np.zeros(len(self.text_index()), np.int64)
        sizes[self.text_numbers()[found["text_id"].to_numpy()]] = found["size"].to_numpy()
        return sizes

    def _by_id(self, table: str, key: str, columns: str) -> pl.DataFrame:
        """Columns of a table with row i for id i. Ids freed by `remove` are rows of nulls."""
        found = self.store.read(f"select {key}, {columns} from {table}").rechunk()
        if not len(found) or (found[key].is_sorted() and found[key][-1] == len(found) - 1):
            return found.drop(key)
        ids = pl.int_range(found[key].to_numpy().max() + 1, dtype=pl.Int32, eager=True)
        return ids.to_frame(key).join(found, key, "left", maintain_order="left").drop(key)

    @kept
    def features(self) -> pl.DataFrame:
        """Row i is feature i: its name in `feature`, and whether lists show it in `listed`."""
        listed = "attribute = 'stored' or (attribute = 'lower' and baseline = 'words')"
        found = self._by_id("corpdb_features", "feature_id", f"feature, {listed} as listed")
        return found.with_columns(pl.col("listed").fill_null(False))

    @kept
    def named_features(self) -> pl.DataFrame:
        """Stored and saved features: `feature_id`, `attribute`, `feature`, `baseline`, `query`."""
        return self.store.read("from corpdb_features where attribute != 'lower' order by 1")

    @kept
    def annotations(self) -> list[str]:
        """The token attributes that the corpus came with, besides the word."""
        return self.store.read("select name from corpdb_attributes order by slot")["name"].to_list()

    def attributes(self) -> list[str]:
        """All token attributes."""
        return ["word", "lower", *self.annotations()]

    def attribute(self, name: str) -> str:
        """The corpus's own name for a token attribute."""
        known = {attribute.lower(): attribute for attribute in self.attributes()}
        found = known.get(name.lower()) or known.get(ALIASES.get(name.lower(), ""))
        if found is None:
            raise UsageError(unknown("token attribute", name, known.values()))
        return found

    @kept
    def lexicon(self, attribute: str) -> Lexicon:
        """The values of a token attribute, and each type's value."""
        if attribute == "lower":
            codes = self._by_id("corpdb_types", "type_id", "feature_id")["feature_id"]
            return Lexicon(self.features()["feature"], codes.fill_null(0).to_numpy())
        slot = 0 if attribute == "word" else self.annotations().index(attribute) + 1
        column = f"annotation[{slot}]" if slot else "word"
        forms = self._by_id("corpdb_types", "type_id", f"{column} as value")
        if not self.annotations():  # A type is then just a word.
            return Lexicon(forms["value"], np.arange(len(forms), dtype=np.int32))
        values = forms.unique(maintain_order=True).with_row_index("code")
        coded = forms.join(values, "value", "left", nulls_equal=True, maintain_order="left")
        return Lexicon(values["value"].rechunk(), coded["code"].cast(pl.Int32).to_numpy())

    @kept
    def word_types(self) -> Bools:
        """For each type, whether it is a word."""
        listed: Bools = self.features()["listed"].to_numpy()[self.lexicon("lower").codes]
        return listed

    @kept
    def span_names(self) -> dict[str, dict[str, Any]]:
        """Each kind of span, with its attributes and their SQL types."""
        found: dict[str, dict[str, Any]] = {}
        for element, attribute, kind in self.store.read(
            "select element, attribute, type from corpdb_span_names order by all"
        ).rows():
            found.setdefault(element, {}).update({attribute: kind} if attribute else {})
        return found
