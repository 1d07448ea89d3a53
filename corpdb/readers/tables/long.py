"""Count tables with a row for each text and feature."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from corpdb.arrays import Ints
from corpdb.errors import UsageError, listing, unknown
from corpdb.readers.tables.counts import (
    ROW_SUMS,
    SIZE_NAMES,
    Counts,
    Request,
    above_size,
    id_columns,
    is_size_name,
    likely_sizes,
    no_size,
    size_name,
    sizes_from,
    sizes_note,
)
from corpdb.readers.tables.long_rows import Reading, Roles
from corpdb.readers.tables.metadata import described, keyed, match_rows
from corpdb.readers.tables.table import Table, unnamed
from corpdb.readers.tables.totals import LABEL, false_total, left_out
from corpdb.readers.tables.values import numeric_share

FEATURE_NAMES = ("feature", "term", "word", "token", "lemma", "ngram", "item", "variable")
COUNT_NAMES = ("hits", "count", "counts", "frequency", "freq", "n", "value")


def looks_long(table: Table) -> bool:
    """Whether one column is named as features are, and one as counts are."""
    feature = table.find(*FEATURE_NAMES)
    if feature is None or table.find(*COUNT_NAMES) is None:
        return False
    return numeric_share(table.frame[feature]) < 1


def _size(table: Table, request: Request, taken: list[str | None]) -> str | None:
    """The column of sizes, in the table or the metadata. Of the table's own, the likeliest."""
    if request.size:
        return size_name(table, request, request.size)
    if (own := table.find(*SIZE_NAMES)) and own not in taken:
        return own  # Whatever it holds, so that bad cells are refused.
    found = likely_sizes(table, request, taken)
    if len(found) > 1 and request.meta is not None and not table.find(found[0]):
        raise no_size(request.meta, "column", found)
    return found[0] if found else None


def _roles(table: Table, request: Request) -> Roles:
    feature, hits = (
        table.column(given) if given else table.find(*usual)
        for given, usual in (
            (request.feature_column, FEATURE_NAMES),
            (request.count_column, COUNT_NAMES),
        )
    )
    size = _size(table, request, [feature, hits])
    baseline = table.find("baseline")
    taken = [feature, hits, size, baseline]
    text = id_columns(table, request, taken)
    free = [c for c in table.frame.columns if c not in (*taken, *text, unnamed(0))]
    text = text or free[:1]
    free = [c for c in free if c not in text]
    numeric = [c for c in free if numeric_share(table.frame[c]) > 0.5]
    wordy = [c for c in free if c not in (*numeric, *map(table.find, request.levels))]
    feature = feature or (wordy[0] if len(wordy) == 1 else None)
    hits = hits or (numeric[0] if len(numeric) == 1 else None)
    if not text or feature is None or hits is None:
        option = (
            "--text" if not text else "--feature-column" if feature is None else "--count-column"
        )
        raise UsageError(
            f"A long table has a column each for the text, the feature and the count. Name one "
            f"with {option}: {table.name} has {listing(table.frame.columns, 20)}."
        )
    others = [c for c in free if c not in (feature, hits)]
    return Roles(text, feature, hits, size or ROW_SUMS, baseline, others)


def _uncounted(meta: Table, ids: pl.Series) -> pl.Series:
    """The ids in the metadata that the counts do not have."""
    meta, key = keyed(meta, ids)
    spare = np.ones(len(meta), np.bool_)
    rows = match_rows(ids, None, meta, key)
    spare[rows[rows >= 0]] = False
    return meta.strings(key).filter(spare).drop_nulls().unique(maintain_order=True).alias(ids.name)


def _drop_total_text(read: Reading) -> None:
    """Leave out a text that is labelled as a total, and has as many hits as all the others."""
    labelled = read.ids.str.contains(f"^(?:{LABEL.pattern})$").to_numpy()
    if not labelled.any():
        return
    sums = read.sums("text", len(read.ids))
    for text in np.flatnonzero(labelled & (2 * sums == sums.sum()) & (sums > 0))[-1:].tolist():
        read.notes.append(f"{read.first.name}: {left_out(read.ids[text])}")
        read.drop_text(text)
        return
    if problem := false_total(read.ids):
        last = len(sums) - 1
        raise read.error(
            problem, next(n for r in read.rows() for n in r["line"][r["text"] == last])
        )


def _own_sizes(read: Reading, request: Request) -> tuple[str, Ints]:
    """The name and values of the sizes, in a table with no column of them.

    A feature such as `total` that is at least the sum of the rest in every text is no feature.
    """
    slots = len(read.ids) * len(read.baselines)
    sums, totals = read.sums("slot", slots), read.sums("feature", len(read.features))
    largest = np.flatnonzero(2 * totals >= max(1, totals.sum())).tolist()
    for feature in (i for i in largest if is_size_name(read.features[i])):
        name, own = read.features[feature], read.sums("slot", slots, feature)
        if (2 * own >= sums).all() and (own < sums).any() and name not in request.features:
            read.keep_features(np.arange(len(read.features)) != feature)
            if request.size is None:
                read.notes.append(sizes_note(name))
                return name, own
            read.notes.append(f"Left out {name!r}, which is at least the sum of the rest.")
            sums -= own
            break
    read.notes.append("Each text's size is the sum of its counts. --size names a column of sizes.")
    return ROW_SUMS, sums


def long_counts(first: Table, batches: Iterator[Table], request: Request) -> Counts:
    """Counts from a table with a row for each text and feature."""
    roles = _roles(first, request)
    read = Reading(first, batches, roles)
    read.refuse_repeats()
    _drop_total_text(read)
    ids, notes, kinds = read.ids, read.notes, len(read.baselines)
    if request.size is None and roles.size not in (ROW_SUMS, first.find("size")):
        notes.append(sizes_note(roles.size))

    metadata, doubts = described(
        replace(first, frame=read.about), read.about.columns, np.arange(len(ids))
    )
    texts = ids.to_frame("text").with_columns(metadata)
    if first.find(roles.size):
        problem = "The size of {1!r} differs from that in an earlier row."
        sizes = read.constant("size", "slot", len(ids) * kinds, problem)
    elif roles.size == ROW_SUMS or request.meta is None:
        name, sizes = _own_sizes(read, request)
        read.baselines = read.baselines if roles.baseline else [name]
    else:
        # A text with no hits has no row in a long table, and must not drop out of the rates.
        silent = _uncounted(request.meta, ids)
        if len(silent):
            notes.append(
                f"With a size and no counts, these texts have no hits: {listing(silent, 5)}."
            )
            texts = pl.concat([texts, silent.to_frame("text")], how="diagonal")
        sizes = np.repeat(sizes_from(request.meta, roles.size, texts["text"]), kinds)
    for rows in read.rows("hits"):
        hits, size = rows["hits"], sizes.take(rows["slot"])
        for row in np.flatnonzero(hits > size)[:1].tolist():
            problem = above_size(*read.names(rows, row), hits[row], size[row], roles.size)
            raise read.error(problem, rows["line"][row])
    if read.varying:
        notes.append(f"Left out, since they vary within a text: {listing(read.varying)}.")

    own = read.constant(
        "baseline", "feature", len(read.features), "{!r} had another baseline before."
    )
    if request.features:
        for name in request.features:
            if name not in read.features:
                raise UsageError(f"{first.name}: {unknown('feature', name, read.features)}")
        wanted = read.features.is_in(list(request.features)).to_numpy()
        own = own[wanted]
        read.keep_features(wanted)
    features = pl.DataFrame(
        {"feature": read.features, "baseline": pl.Series(read.baselines).gather(own)}
    )
    by_name = {
        name: sizes[i::kinds]
        for i, name in enumerate(read.baselines)
        if name in features["baseline"]
    }
    return Counts(texts, features, by_name, read.cells, not request.features, notes + doubts)
