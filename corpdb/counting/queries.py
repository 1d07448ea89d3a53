"""Hits and cases of queries in each row of a selection."""

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from corpdb.arrays import Ints
from corpdb.counting.selection import Selection
from corpdb.counting.stored import feature_rows
from corpdb.errors import DataError, QueryError, UsageError, listing, unknown
from corpdb.folding import fold, folded
from corpdb.query.matcher import Matcher
from corpdb.query.simple import known_forms
from corpdb.stats.sparse import Sparse
from corpdb.store.blocks import Block, Margin
from corpdb.store.database import Database

Tally = tuple[Ints, Ints]


class Counted(NamedTuple):
    """A row of `hits` per query, the name of its baseline, and each baseline's sizes."""

    hits: Sparse
    baselines: list[str]
    sizes: dict[str, Ints]

    def first(self) -> tuple[Ints, Ints]:
        """Hits and cases of the first query, with zeros."""
        return self.hits.dense()[0], self.sizes[self.baselines[0]]


def saved_query(db: Database, name: str) -> tuple[str, str | None]:
    """The query and baseline behind a saved feature; any other query stands for itself."""
    for feature in db.named_features().rows(named=True) if db.has_tokens else ():
        if feature["feature"] == name:
            own = feature["baseline"] in ("words", "tokens")
            return feature["query"], None if own else feature["baseline"].removeprefix("of ")
    return name, None


def matcher(selection: Selection, query: str) -> Matcher:
    """Compile a query or a saved feature, and add what there is to say of it to the notes."""
    compiled = Matcher(selection.db, saved_query(selection.db, query)[0])
    selection.notes += [note for note in compiled.notes if note not in selection.notes]
    return compiled


def count(selection: Selection, queries: Sequence[str], of: str | None = None) -> Counted:
    """Count queries against a baseline: `of`, or else each query's own."""
    db = selection.db
    if not queries:
        raise UsageError("Give at least one query.")
    queries = [unicodedata.normalize("NFC", query) for query in queries]
    if not db.has_tokens:
        return _count_features(selection, queries, of and unicodedata.normalize("NFC", of))
    # Single words need no search: their counts are stored.
    plain = {q for q in queries if q.isalnum() and of is None and selection.parts is None}
    words = sorted(plain - set(db.named_features()["feature"]))
    forms = folded(words, db.setting("language"))
    known = known_forms(db, forms.values()) if forms else {}
    stored = {query: known[form] for query, form in forms.items() if form in known}
    rows = (
        [selection.picked(feature_rows(db, np.array(list(stored.values()), np.int64)))]
        if stored
        else []
    )
    baselines = dict.fromkeys(stored, "words")
    sizes = {"words": selection.sizes("words")} if stored else {}
    for query in queries:
        if query not in baselines:
            own = saved_query(db, query)[1]
            hits, baselines[query], size = _search(selection, query, own if of is None else of)
            rows.append(Sparse.from_dense(hits[None]))
            sizes[baselines[query]] = size
    place = {query: i for i, query in enumerate(baselines)}
    found = Sparse.stack(rows, len(selection)).take(np.array([place[query] for query in queries]))
    return Counted(found, [baselines[query] for query in queries], sizes)


def _search(selection: Selection, query: str, of: str | None) -> tuple[Ints, str, Ints]:
    """Hits, the baseline's name and its sizes."""
    db = selection.db
    wanted = matcher(selection, query)
    cases = None if of is None else matcher(selection, of)

    def in_block(block: Block) -> tuple[Tally, Tally, Tally]:
        starts = wanted.find(block).starts
        if cases is None:
            marks = starts[~db.word_types().take(block.types.take(starts))]
            tallied = selection.tally(block, starts)
            return tallied, tallied, selection.tally(block, marks)
        first, last = cases.find(block)
        hit = np.searchsorted(starts, last) > np.searchsorted(starts, first)
        return (
            selection.tally(block, starts),
            selection.tally(block, first[hit]),
            selection.tally(block, first),
        )

    blocks = selection.blocks(lambda: Margin(wanted.reach() + (cases.reach() if cases else 0)))
    tallies = zip(*db.budget.map(in_block, blocks), strict=True)
    matches, hits, third = map(selection.total, tallies)
    if cases:
        if not third.any():
            problem = f"The baseline {of!r} has no matches, so there is no rate."
            raise DataError(" ".join([problem, *cases.notes]))
        if matches.any() and not hits.any():
            raise UsageError(
                f"{query!r} has {matches.sum():,} matches, but none starts inside a match of "
                f"{of!r}. The baseline has to include the hits: for a choice between forms, "
                f"use --of '{query}|{of}'."
            )
        return hits, f"of {of}", third
    baseline = "tokens" if 2 * third.sum() > matches.sum() else "words"
    size = selection.sizes(baseline)
    if (hits > size).any():
        selection.notes.append(
            f"In {np.count_nonzero(hits > size):,} texts {query!r} has more matches than there are "
            "words, and counts once per word. --of '[]' makes all tokens the baseline."
        )
    return np.minimum(hits, size), baseline, size


def _count_features(selection: Selection, queries: Sequence[str], of: str | None) -> Counted:
    """In a database of counts a query is a feature's name, and `a|b` is their sum."""
    db = selection.db
    sums = _feature_sums(
        selection, queries if of is None or of in db.baselines() else [*queries, of]
    )
    ids = np.array([i for features, _ in sums for i in features], np.int64)
    parts = selection.picked(feature_rows(db, ids))
    if len(ids) > len(sums):
        query_of = parts.spread(np.repeat(np.arange(len(sums)), [len(f) for f, _ in sums]))
        parts = Sparse.from_cells(query_of, parts.columns, parts.hits, (len(sums), parts.width))
    hits = parts.take(np.arange(len(queries)))
    baselines = [baseline for _, baseline in sums[: len(queries)]]
    sizes = {baseline: selection.sizes(baseline) for baseline in baselines}
    if of is not None:
        size = (
            selection.sizes(of)
            if of in db.baselines()
            else parts.take(np.array([len(queries)])).dense()[0]
        )
        if len(sums) > len(queries):
            for query, (features, _) in zip(queries, sums, strict=False):
                _check_baseline(selection, query, features, of, sums[-1][0])
        # A text that was imported without the feature has no count of it, which is not zero.
        named = {b: f"of {of}" if len(sizes) == 1 else f"of {of} ({b})" for b in sizes}
        baselines = [named[baseline] for baseline in baselines]
        sizes = {named[baseline]: np.where(own > 0, size, 0) for baseline, own in sizes.items()}
    for baseline, size in sizes.items():
        theirs = hits.spread(np.array(baselines) == baseline)
        for cell in np.flatnonzero(theirs & (hits.hits > size[hits.columns]))[:1]:
            query, row = queries[hits.rows()[cell]], int(hits.columns[cell])
            advice = f" For a choice between them, use --of '{query}|{of}'." if of else ""
            raise DataError(
                f"In {selection.frame['text'][row]}, {query!r} has {hits.hits[cell]:,} hits but there "
                f"are only {size[row]:,} cases ({baseline}).{advice}"
            )
    return Counted(hits, baselines, sizes)


def _check_baseline(
    selection: Selection, query: str, ids: list[int], of: str, cases: list[int]
) -> None:
    """Counts alone cannot show that one feature is part of another, except for word forms."""
    if set(ids) <= set(cases):
        return
    if not len(selection.db.named_features()):
        raise UsageError(f"The baseline has to include the hits: use --of '{query}|{of}'.")
    selection.notes.append(
        f"{query!r} is taken to be a part of {of!r}. For a choice between them, use --of '{query}|{of}'."
    )


def _feature_sums(selection: Selection, queries: Sequence[str]) -> list[tuple[list[int], str]]:
    """The feature ids in each query, and their common baseline."""
    db = selection.db
    spelled = {query: [query, *(part.strip() for part in query.split("|"))] for query in queries}
    asked = sorted({name for parts in spelled.values() for name in parts})
    named = db.named_features()
    found = named.filter(pl.col("feature").is_in(asked)).select("feature", "feature_id", "baseline")
    known = {name: (i, baseline) for name, i, baseline in found.rows()}
    missing = [name for name in asked if name not in known]
    if missing:
        language = db.setting("language")
        forms = folded(missing, language)
        any_case = named.with_columns(feature=fold(named["feature"], language)).unique(
            "feature", keep="none"
        )
        close = {
            f: (i, b) for f, i, b in any_case.select("feature", "feature_id", "baseline").rows()
        }
        for form, i in known_forms(db, forms.values()).items():
            close[form] = i, "words" if db.features()["listed"][i] else "tokens"
        known |= {name: close[form] for name, form in forms.items() if form in close}
    sums = []
    for query in queries:
        parts = [query] if query in known else spelled[query][1:]
        for part in parts:
            if part in known or (not len(named) and part.isalnum()):
                continue
            if any(sign in part for sign in '[<"* '):
                db.need_tokens(f"The query {query!r}")
            raise QueryError(unknown("feature", part, named["feature"]))
        features = dict(known[part] for part in parts if part in known)
        baselines = set(features.values()) or {"words"}
        if len(baselines) > 1:
            raise UsageError(
                f"{query!r} adds features of different baselines: {listing(sorted(baselines))}."
            )
        sums.append((list(features), baselines.pop()))
    return sums
