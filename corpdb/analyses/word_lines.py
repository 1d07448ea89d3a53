"""Samples of concordance lines for many words, from two passes over the tokens."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from corpdb.analyses.kwic import drawn, read_stretches, sample_notes
from corpdb.arrays import Ints, offsets
from corpdb.counting.queries import matcher
from corpdb.counting.selection import Selection
from corpdb.counting.windows import near
from corpdb.query.matcher import Matches
from corpdb.query.simple import known_forms
from corpdb.result import Result
from corpdb.store.blocks import Block, Margin


def word_lines(
    selection: Selection, words: Sequence[str], node: str | None, span: int, sample: int, seed: int
) -> list[Result]:
    """For each lower-cased word, what `kwic` gives for it, or for `node` with it as collocate."""
    db = selection.db
    query = None if node is None else matcher(selection, node)
    ids, codes = known_forms(db, words), db.lexicon("lower").codes
    listed = np.isin(codes, list(ids.values()))
    blocks = selection.blocks(
        lambda: Margin(query.reach() + span + 1, span) if query else Margin(span + 1)
    )

    def selected(block: Block, found: Matches) -> Matches:
        found = found.where(block.owned(found.starts))
        return found.where(selection.rows_at(block, found.starts) >= 0)

    def search(block: Block) -> list[Ints]:
        """For each word, a row of starts and a row of stops."""
        places = np.flatnonzero(listed.take(block.types))
        nodes = None if query is None else selected(block, query.find(block))
        if nodes is None:
            places = selected(block, Matches(places, places)).starts
        forms, hits = codes.take(block.types.take(places)), []
        for word in words:
            starts = places[forms == ids.get(word, -1)]
            found = Matches(starts, starts + 1)
            if nodes is not None:
                found = nodes.where(near(block, nodes, found, span, span))
            hits.append(np.array(found, np.int32))
        return hits

    found = list(db.resources.map(search, blocks))
    bounds = [offsets(np.array([hits[i].shape[1] for hits in found])) for i in range(len(words))]
    chosen = [drawn(int(ends[-1]), sample, seed) for ends in bounds]
    stretches = {"left": (-span, -1), "match": (0, 0), "right": (1, span)}

    def lines(numbered: tuple[int, Block]) -> pl.DataFrame:
        at, block = numbered
        hits = [
            own[:, picks[(picks >= ends[at]) & (picks < ends[at + 1])] - ends[at]]
            for own, picks, ends in zip(found[at], chosen, bounds, strict=True)
        ]
        starts, stops = np.hstack(hits, dtype=np.int64)
        text = read_stretches(block, starts, stops - starts, "word", stretches, query is not None)
        return text.with_columns(
            text=db.metadata()["text"].gather(block.first + block.text_of(starts)),
            word=np.repeat(np.arange(len(words)), [own.shape[1] for own in hits]),
        )

    table = pl.concat(db.resources.map(lines, enumerate(blocks)))
    return [
        Result(
            table.filter(word=i).select("text", *stretches),
            [*selection.notes, *sample_notes(node or word, len(chosen[i]), int(bounds[i][-1]))],
        )
        for i, word in enumerate(words)
    ]
