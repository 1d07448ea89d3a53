"""Concordances."""

import re
from typing import Annotated

import numpy as np
import polars as pl

from corpdb.arrays import Ints, ranges
from corpdb.counting.queries import matcher
from corpdb.counting.selection import Selection, with_groups
from corpdb.counting.windows import near
from corpdb.options import SEED, About, Names, Query, Seed, Top, Where, names
from corpdb.result import Result, command
from corpdb.store.blocks import Block
from corpdb.store.database import Database

MAX_CONTEXT = 1000
NEIGHBOUR = re.compile(r"([lr])([1-9]\d{0,2})", re.IGNORECASE)


@command
def kwic(
    db: Database,
    query: Query,
    *,
    left: Annotated[int, About("Tokens of context on the left.", least=0, most=MAX_CONTEXT)] = 5,
    right: Annotated[int, About("Tokens of context on the right.", least=0, most=MAX_CONTEXT)] = 5,
    columns: Annotated[
        Names,
        About("Metadata or span attributes to show. Default: the corpus's levels.", "A,B", str),
    ] = None,
    sort: Annotated[
        Names, About("Sort by left, match, right, a neighbour (L1, R2...) or a column.", "A,B", str)
    ] = None,
    sample: Annotated[int | None, About("Show this many lines, drawn at random.", least=1)] = None,
    collocate: Annotated[
        str | None, About("Keep lines with this query within --left and --right words.", "QUERY")
    ] = None,
    attribute: Annotated[
        str, About("What to show of each token: word, lemma, pos...", "NAME")
    ] = "word",
    where: Where = None,
    seed: Seed = SEED,
    top: Top = 0,
) -> Result:
    """Show the matches of a query in their context.

    Example:
        corpdb kwic demo.duckdb 'in charge of' --sort R1
        corpdb kwic demo.duckdb war --collocate cold --sample 10
    """
    db.need_tokens("A concordance")
    keys, shown = names(sort), db.levels() if columns is None else names(columns)
    places = [k for k in keys if NEIGHBOUR.fullmatch(k) or k.lower() in ("left", "match", "right")]
    shown = [*shown, *(key for key in keys if key not in places)]
    selection = Selection(db, where, columns=shown)
    attribute = db.attribute(attribute)
    node = matcher(db, query)
    partner = None if collocate is None else matcher(db, collocate)
    blocks = selection.blocks()

    def search(block: Block) -> pl.DataFrame:
        found = node.find(block)
        if partner:
            found = found.where(near(block, found, partner.find(block), left, right))
        rows = selection.rows_at(block, found.starts)
        hits = {
            "start": found.starts + block.offset,
            "length": (found.stops - found.starts).astype(np.int32),
            "row": rows,
        }
        return pl.DataFrame({name: values[rows >= 0] for name, values in hits.items()})

    hits = pl.concat(db.resources.map(search, blocks))
    matches = len(hits)
    if sample is not None and sample < matches:
        hits = hits[np.sort(np.random.default_rng(seed).choice(matches, sample, replace=False))]
    rows = len(hits)

    def lines(
        hits: pl.DataFrame, attribute: str, stretches: dict[str, tuple[int, int]]
    ) -> pl.DataFrame:
        def in_block(block: Block) -> pl.DataFrame:
            first, last = np.searchsorted(starts, block.offset + block.bounds[[0, -1]])
            return _stretches(
                block,
                starts[first:last] - block.offset,
                lengths[first:last],
                attribute,
                stretches,
                partner is not None,
            )

        starts, lengths = hits["start"].to_numpy(), hits["length"].to_numpy()
        return pl.concat(db.resources.map(in_block, blocks))

    order = None
    if keys:
        text = (
            lines(hits, "lower", _sort_stretches(places, left, right)) if places else pl.DataFrame()
        )
        values = [
            text[k] if k in places else selection.frame[selection.column(k)].gather(hits["row"])
            for k in keys
        ]
        ranks = pl.DataFrame({str(i): value for i, value in enumerate(values)}).with_row_index()
        order = ranks.sort(*ranks.columns[1:], "index", nulls_last=True)["index"].head(top or rows)
        hits = hits[order.sort()]
    hits = hits.head(top or rows)
    text_numbers = selection.texts[hits["row"]]
    table = pl.DataFrame(
        {
            "text": selection.frame["text"].gather(hits["row"]),
            "position": hits["start"] - db.text_bounds()[text_numbers] + 1,
            **lines(
                hits, attribute, {"left": (-left, -1), "match": (0, 0), "right": (1, right)}
            ).to_dict(),
        }
    )
    own = [name for name in dict.fromkeys(map(selection.column, shown)) if name != "text"]
    table = with_groups(table, selection.frame.select(own)[hits["row"]], 1) if own else table
    notes = [] if matches else [f"No hits for {query!r}."]
    if rows < matches:
        notes.append(f"A random sample of {rows:,} of the {matches:,} hits.")
    texts = pl.DataFrame({"text": db.metadata()["text"], "tokens": db.text_index()["tokens"]})
    return Result(
        table if order is None else table[order.rank("ordinal") - 1],
        notes,
        {"rows": rows, "hits": matches, "columns": own},
        {"texts": texts[np.unique(selection.texts)] if where else texts},
    )


def _sort_stretches(keys: list[str], left: int, right: int) -> dict[str, tuple[int, int]]:
    """What each sort key reads. The left context is read outwards from the match."""
    whole = {"left": (-1, -max(left, 1)), "match": (0, 0), "right": (1, max(right, 1))}
    found = {}
    for key in keys:
        place = NEIGHBOUR.fullmatch(key)
        step = int(place[2]) * (-1 if place[1] in "lL" else 1) if place else 0
        found[key] = (step, step) if place else whole[key.lower()]
    return found


def _stretches(
    block: Block,
    starts: Ints,
    lengths: Ints,
    attribute: str,
    wanted: dict[str, tuple[int, int]],
    in_words: bool,
) -> pl.DataFrame:
    """Tokens around each match as text, cut off at the ends of its text.

    A stretch gives its first and last token: -1 is just before the match, 1 just after it, and
    (0, 0) is the match itself. With `in_words`, punctuation takes no place at the far end.
    """
    values, codes = block.db.lexicon(attribute)
    text = block.text_of(starts)
    low, high, stops = block.bounds[text], block.bounds[text + 1], starts + lengths
    columns = {}
    for name, (first, last) in wanted.items():
        backwards = last < first < 0
        first, last = (last, first) if backwards else (first, last)
        begin, end = starts, stops
        if first or last:
            edge = starts if last < 0 else stops - 1
            begin, end = np.clip(edge + first, low, high), np.clip(edge + last + 1, low, high)
            if in_words and first <= last and (last == -1 or first == 1):
                words = np.concatenate([[0], block.words, block.bounds[-1:]])
                if first == 1:
                    end = np.clip(
                        words.take(np.searchsorted(block.words, stops) + last, mode="clip") + 1,
                        stops,
                        high,
                    )
                else:
                    begin = np.clip(
                        words.take(np.searchsorted(block.words, starts) + 1 + first, mode="clip"),
                        low,
                        starts,
                    )
        sizes = np.maximum(end - begin, 0)
        columns[name] = pl.repeat("", len(starts), eager=True)
        if sizes.any():
            line = pl.Series(np.repeat(np.arange(len(starts)), sizes)).set_sorted()
            tokens = values.gather(codes.take(block.types.take(ranges(begin, sizes)))).fill_null(
                "_"
            )
            token = pl.col("token").reverse() if backwards else pl.col("token")
            joined = (
                pl.DataFrame({"line": line, "token": tokens})
                .group_by("line", maintain_order=True)
                .agg(token)
            )
            columns[name] = columns[name].scatter(joined["line"], joined["token"].list.join(" "))
    return pl.DataFrame(columns)
