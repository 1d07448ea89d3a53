"""Changes to a corpus. Everything done in one `writing` block is one transaction."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import polars as pl

from corpdb.arrays import Ints, offsets, ranges, sum_by, tally
from corpdb.batch import Batch
from corpdb.errors import DataError, UsageError, listing, unknown
from corpdb.store.database import Database
from corpdb.store.scripts import public_objects
from corpdb.store.vocabulary import Vocabulary

PER_TEXT = ("texts", "tokens", "counts", "sizes", "spans", "span_values")
SLICE = 2_500_000
"""Tokens in one insert. DuckDB writes them twice if they fill more than a row group."""
RUN = 32
"""Part of the format: sql/token_view.sql reads this many tokens from a row."""


@contextmanager
def writing(db: Database, *, replace: bool = False, compact: bool = False) -> Iterator["Writer"]:
    """Open a transaction. With `replace`, a text may take the place of one with its id."""
    with db.store.transaction(compact=compact or replace):
        writer = Writer(db, replace)
        yield writer
        writer.finish()


class Writer:
    """Adds, changes and removes texts.

    `metadata` and `levels` are written at the end and may be changed until then. A text that
    `metadata` does not list gets nulls.
    """

    def __init__(self, db: Database, replace: bool) -> None:
        self.db, self.store, self.replace = db, db.store, replace
        self.metadata = db.metadata()
        self._former = self.metadata
        self.levels = list(db.levels())
        self.vocabulary = Vocabulary(db)
        self.replaced = 0
        self.dropped_span_attributes: set[str] = set()
        self._old = self.store.read("select text, text_id from corpdb_texts")
        self._new: list[pl.Series] = []
        self._deleted = False
        self._span_names = {(e, a) for e, found in db.span_names().items() for a in (None, *found)}
        self._new_span_names: list[tuple[str, str | None, str]] = []
        self.first_text_id = int(self._old["text_id"].to_numpy().max(initial=-1)) + 1
        self._text_id: int = self.first_text_id

    def declare(self, kind: str, language: str | None = None) -> None:
        """Say what is coming, `tokens` or `counts`, and its language if that is known."""
        held, spoken = self.db.setting("kind"), self.db.setting("language")
        if len(self._old) and held != kind:
            raise UsageError(
                f"{self.db.path.name} holds {held}; {kind} need a database of their own."
            )
        if len(self._old) and language not in (None, spoken):
            raise UsageError(
                f"{self.db.path.name} was imported with --language {spoken or 'not set'}. Its words "
                f"are split and lower-cased in one way, so {language!r} needs another database."
            )
        self.vocabulary.language = language or spoken
        self.store.run("delete from corpdb_info where key in ('kind', 'language')")
        self.store.run(
            "insert into corpdb_info values ('kind', ?), ('language', ?)",
            [kind, self.vocabulary.language],
        )

    def add_texts(self, ids: pl.Series, lengths: Ints | None = None) -> Ints:
        """Register new texts, and return their `text_id`s."""
        lengths = np.zeros(len(ids), np.int64) if lengths is None else lengths
        taken = self._old.join(ids.to_frame("text"), "text", "semi")["text"]
        if len(taken) and not self.replace:
            raise DataError(
                f"The database already has {listing(taken.sort())}. "
                "Use --replace to import over what is there."
            )
        self.replaced += len(taken)
        self.remove(taken)
        text_ids = np.arange(self._text_id, self._text_id + len(ids), dtype=np.int32)
        rows = {"text_id": text_ids, "text": ids, "tokens": lengths}
        self.store.insert("corpdb_texts", pl.DataFrame(rows))
        self._new.append(ids)
        self._text_id += len(ids)
        return text_ids

    def add_sizes(self, baseline: str, text_ids: Ints, sizes: Ints) -> None:
        """Store the texts' sizes in one baseline."""
        self.store.insert("corpdb_sizes", _sizes(baseline, text_ids, sizes))

    def add_counts(self, feature_ids: Ints, text_ids: Ints, hits: Ints) -> None:
        """Store counts, at most one per feature and text. `vocabulary` gives the feature ids."""
        rows = pl.DataFrame({"feature_id": feature_ids, "text_id": text_ids, "hits": hits})
        rows = rows if hits.all() else rows.filter(pl.col("hits") > 0)
        self.store.insert(
            "corpdb_counts",
            rows if rows["feature_id"].is_sorted() else rows.sort("feature_id", "text_id"),
        )

    def add_batch(self, batch: Batch) -> None:
        """Store tokenised texts with their counts. Their metadata go through `add_metadata`."""
        text_ids = self.add_texts(batch.texts["text"], batch.lengths)
        bounds = offsets(batch.lengths)
        self._add_spans("corpdb_spans", batch.spans, text_ids, bounds)
        self._add_spans("corpdb_span_values", batch.span_values, text_ids, bounds)
        sentences = np.sort(batch.spans.filter(pl.col("element") == "s")["start"].to_numpy())
        sizes = {
            "words": self._add_tokens(batch, text_ids, bounds),
            "tokens": batch.lengths,
            "sentences": np.diff(np.searchsorted(sentences, bounds)),
        }
        self.store.insert(
            "corpdb_sizes", pl.concat(_sizes(b, text_ids, n) for b, n in sizes.items())
        )

    def _add_spans(self, table: str, spans: pl.DataFrame, text_ids: Ints, bounds: Ints) -> None:
        """Store spans or their values. Each kind stays together, and in order."""
        names = [name for name in ("element", "attribute") if name in spans.columns]
        kinds = spans.partition_by(names, as_dict=True)
        for name, same in sorted(kinds.items()):
            self._name_span(*name)
            if not (np.diff(same["start"].to_numpy()) > 0).all():
                kinds[name] = same.sort("start", "stop")
        spans = pl.concat([spans.clear(), *(kinds[name] for name in sorted(kinds))])
        starts, stops = spans["start"].to_numpy(), spans["stop"].to_numpy()
        text = np.searchsorted(bounds, starts, "right") - 1
        rows = spans.drop("stop").with_columns(
            text_id=text_ids[text],
            start=(starts - bounds[text]).astype(np.int32),
            length=(stops - starts).astype(np.int32),
        )
        self.store.insert(table, rows.rechunk())

    def _add_tokens(self, batch: Batch, text_ids: Ints, bounds: Ints) -> Ints:
        """Store tokens and their counts, and return how many words each text has.

        It goes a slice at a time, since one text may be huge.
        """
        slices = [slice(at, at + SLICE) for at in range(0, len(batch.tokens), SLICE)]
        uses = np.zeros(len(batch.types), np.int64)
        for part in slices:
            uses += np.bincount(batch.tokens[part], minlength=len(uses))
        type_ids, feature_ids, words = self.vocabulary.encode(batch.types, uses)
        # A key holds a feature, then a text, then whether the feature is a word. Short keys sort
        # twice as fast.
        shift = len(text_ids).bit_length() + 1
        short = int(feature_ids.max(initial=0)) << shift < 2**31
        type_keys = (feature_ids if short else feature_ids.astype(np.int64)) << shift | words
        text_keys = np.arange(len(text_ids), dtype=np.int32) << 1
        found = [(type_keys[:0], bounds[:0])]
        for part in slices:
            tokens = batch.tokens[part].astype(np.intp)
            edges = bounds.clip(part.start, part.stop)
            heads = None if batch.heads is None else batch.heads[part]
            rows = _runs(text_ids, edges - bounds, edges - part.start, type_ids.take(tokens), heads)
            self.store.insert("corpdb_tokens", rows)
            found.append(tally(type_keys.take(tokens) | np.repeat(text_keys, np.diff(edges))))
        keys, hits = found[-1]
        if len(slices) > 1:
            keys, same = np.unique(np.concatenate([k for k, _ in found]), return_inverse=True)
            hits = sum_by(same, np.concatenate([counted for _, counted in found]), len(keys))
        text = ((keys & (1 << shift) - 1) >> 1).astype(np.intp)
        self.add_counts((keys >> shift).astype(np.int32), text_ids.take(text), hits)
        return sum_by(text, hits * (keys & 1).astype(np.int8), len(text_ids))

    def _name_span(self, element: str, attribute: str | None = None, kind: str = "VARCHAR") -> None:
        if (element, attribute) not in self._span_names:
            self._span_names.add((element, attribute))
            self._new_span_names.append((element, attribute, kind))

    def add_metadata(self, rows: pl.DataFrame) -> None:
        """Add the metadata of new texts: `text`, then any columns.

        Names match in any letter case. A column whose types disagree takes the wider, or text.
        A replaced text keeps the values that it is not given anew.
        """
        known = {name.lower(): name for name in self.metadata.columns}
        rows = rows.rename({name: known.get(name.lower(), name) for name in rows.columns})
        old, ids = self.metadata, rows.select("text")
        # The former rows of replaced texts take part in settling the types, and then fill gaps.
        former = self._former.join(ids, "text", "semi").join(old, "text", "anti")
        if len(former):
            old = pl.concat([old, former], how="diagonal_relaxed")
        for name in set(old.columns) & set(rows.columns):
            a, b = old[name], rows[name]
            if a.is_null().all():
                old = old.with_columns(a.cast(b.dtype))
            elif b.is_null().all():
                rows = rows.with_columns(b.cast(a.dtype))
            elif a.dtype != b.dtype and not (a.dtype.is_numeric() and b.dtype.is_numeric()):
                old, rows = (
                    old.with_columns(a.cast(pl.String)),
                    rows.with_columns(b.cast(pl.String)),
                )
        merged = pl.concat([old, rows], how="diagonal_relaxed")
        if len(former):
            merged = merged.group_by("text", maintain_order=True).agg(pl.all().drop_nulls().last())
        self.metadata = merged

    def annotate_spans(self, element: str, key: str, rows: pl.DataFrame) -> None:
        """Give spans new attributes. The first column of `rows` holds values of their `key`."""
        for column in rows[:, 1:]:
            pairs = pl.DataFrame({"key": rows.to_series(0), "value": column})
            matching = (
                "from corpdb_span_values as spans inner join pairs on spans.value = pairs.key "
                "where spans.element = $1 and spans.attribute = $2"
            )
            names = [element, key, column.name]
            self.store.run(
                "delete from corpdb_span_values where element = $1 and attribute = $3 "
                f"and (text_id, start, length) in (select (text_id, start, length) {matching})",
                names,
                pairs=pairs,
            )
            self.store.run(
                "insert into corpdb_span_values "
                f"select element, $3, text_id, start, length, pairs.value::varchar {matching} "
                "and pairs.value is not null order by text_id, start",
                names,
                pairs=pairs,
            )
            kind = self.store.read(
                "select column_type from (describe select value from pairs)", pairs=pairs
            )
            self._name_span(element, column.name, kind.item())

    def remove(self, ids: pl.Series) -> None:
        """Delete texts that were in the database before this transaction."""
        gone = self._old.join(ids.to_frame("text"), "text", "semi")
        if not len(gone):
            return
        self.dropped_span_attributes.update(
            self.store.read(
                "select distinct attribute from corpdb_span_values "
                "where text_id in (select text_id from gone)",
                gone=gone,
            )["attribute"]
        )
        for table in PER_TEXT:
            self.store.run(
                f"delete from corpdb_{table} where text_id in (select text_id from gone)", gone=gone
            )
        self.metadata = self.metadata.join(gone, "text", "anti")
        self._deleted = True

    def set_levels(self, levels: Sequence[str]) -> None:
        """Make these metadata columns the genre hierarchy."""
        known = {name.lower(): name for name in self.metadata.columns}
        for name in levels:
            if name.lower() not in known:
                raise UsageError(unknown("metadata column", name, known.values()))
        self.levels = [known[name.lower()] for name in levels]

    def sync(self) -> None:
        """Write what is pending, so that the database can be read as it will be committed."""
        ids = pl.concat([pl.Series("text", [], pl.String), *self._new])
        if ids.is_duplicated().any():
            repeated = ids.filter(ids.is_duplicated()).unique(maintain_order=True)
            raise DataError(f"Two texts cannot have one id: {listing(repeated)}.")
        schema = dict.fromkeys(("element", "attribute", "type"), pl.String)
        self.store.insert(
            "corpdb_span_names", pl.DataFrame(self._new_span_names, schema, orient="row")
        )
        self._new_span_names.clear()
        # Rebuilt and not altered: DuckDB 1.5 cannot commit an ALTER beside a delete.
        self.store.run(
            'create or replace table texts as select * exclude (" id") '
            'from (select text, text_id as " id" from corpdb_texts) '
            'left join given using (text) order by " id"',
            given=self.metadata.with_columns(pl.col(pl.Null).cast(pl.String)),
        )
        self.store.cache.clear()

    def finish(self) -> None:
        """Write the metadata, drop what only deleted texts used, and renew the views."""
        self.sync()
        self.store.run("delete from corpdb_levels")
        levels = pl.DataFrame({"name": self.levels}, {"name": pl.String})
        self.store.insert("corpdb_levels", levels.with_row_index("depth", 1))
        if self._deleted:
            self.store.run(
                "delete from corpdb_types where type_id not in "
                "(select distinct unnest(type_ids) from corpdb_tokens);"
                "delete from corpdb_features where (attribute = 'lower' and feature_id not in "
                "(select distinct feature_id from corpdb_counts)) or (attribute = 'stored' and baseline "
                "not in (select baseline from corpdb_sizes))"
            )
        self.store.run(public_objects(self.vocabulary.annotations, self.levels))


def _sizes(baseline: str, text_ids: Ints, sizes: Ints) -> pl.DataFrame:
    rows = pl.DataFrame({"text_id": text_ids, "size": sizes.astype(np.int64)})
    return rows.with_columns(baseline=pl.lit(baseline))


def _runs(
    text_ids: Ints, done: Ints, edges: Ints, type_ids: Ints, heads: Ints | None
) -> pl.DataFrame:
    """Rows of corpdb_tokens for the texts between `edges`, of which `done` tokens are stored."""
    import pyarrow as pa

    counts = -(-np.diff(edges) // RUN)
    text, within = np.repeat(np.arange(len(counts)), counts), ranges(0 * counts, counts) * RUN
    cuts = pl.Series(np.append(edges[text] + within, edges[-1])).to_arrow()
    lists = {
        name: pl.Series(pa.LargeListArray.from_arrays(cuts, pl.Series(values).to_arrow()))
        for name, values in (("type_ids", type_ids), ("heads", heads))
        if values is not None
    }
    return pl.DataFrame({"text_id": text_ids[text], "start": done[text] + within, **lists})
