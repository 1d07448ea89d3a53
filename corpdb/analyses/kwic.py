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
from corpdb.store.blocks import Block, Margin
from corpdb.store.database import Database, kept

MAX_CONTEXT = 1000
MANY_LINES = 20_000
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
    keys = [re.sub(r"^(\d+)([lrLR])$", r"\2\1", key) for key in names(sort)]  # AntConc writes 1R.
    shown = db.levels() if columns is None else names(columns)
    places = [k for k in keys if NEIGHBOUR.fullmatch(k) or k.lower() in ("left", "match", "right")]
    shown = [*shown, *(key for key in keys if key not in places)]
    selection = Selection(db, where, columns=shown)
    attribute = db.attribute(attribute)
    node = matcher(selection, query)
    partner = None if collocate is None else matcher(selection, collocate)
    shown_stretches = {"left": (-left, -1), "match": (0, 0), "right": (1, right)}
    sort_stretches = _sort_stretches(places, left, right)

    def margin() -> Margin:
        context = max(left, right, *(abs(last) for _, last in sort_stretches.values()))
        tokens = node.reach() + context + (partner.reach() if partner else 0)
        return Margin(tokens, max(left, right) if partner else 0)

    blocks = selection.blocks(margin)

    def search(block: Block) -> tuple[Ints, Ints, Ints]:
        found = node.find(block)
        found = found.where(block.owned(found.starts))
        if partner:
            found = found.where(near(block, found, partner.find(block), left, right))
        rows = selection.rows_at(block, found.starts)
        starts, stops = found.where(rows >= 0)
        return starts + block.offset, (stops - starts).astype(np.int32), rows[rows >= 0]

    found = zip(*node.resources.map(search, blocks), strict=True)
    hits = pl.DataFrame(
        dict(zip(("start", "length", "row"), map(np.concatenate, found), strict=True))
    )
    matches = len(hits)
    if sample is not None and sample < matches:
        hits = hits[drawn(matches, sample, seed)]
    rows = len(hits)

    def lines(
        hits: pl.DataFrame, attribute: str, stretches: dict[str, tuple[int, int]]
    ) -> pl.DataFrame:
        def in_block(block: Block) -> pl.DataFrame:
            first, last = np.searchsorted(starts, np.add(block.own, block.offset))
            return read_stretches(
                block,
                starts[first:last] - block.offset,
                lengths[first:last],
                attribute,
                stretches,
                partner is not None,
            )

        starts, lengths = hits["start"].to_numpy(), hits["length"].to_numpy()
        return pl.concat(db.budget.sharing(len(hits) > MANY_LINES).map(in_block, blocks))

    order = None
    if keys:
        text = lines(hits, "lower", sort_stretches) if places else pl.DataFrame()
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
            **lines(hits, attribute, shown_stretches).to_dict(),
        }
    )
    own = [name for name in dict.fromkeys(map(selection.column, shown)) if name != "text"]
    table = with_groups(table, selection.frame.select(own)[hits["row"]], 1) if own else table
    notes = [*selection.notes, *sample_notes(query, rows, matches)]
    texts = pl.DataFrame({"text": db.metadata()["text"], "tokens": db.text_index()["tokens"]})
    return Result(
        table if order is None else table[order.rank("ordinal") - 1],
        notes,
        {"rows": rows, "hits": matches, "columns": own},
        {"texts": texts[np.unique(selection.texts)] if where else texts},
    )


def drawn(matches: int, sample: int, seed: int) -> Ints:
    """In order, the numbers of the matches that a sample shows."""
    if sample >= matches:
        return np.arange(matches)
    return np.sort(np.random.default_rng(seed).choice(matches, sample, replace=False))


def sample_notes(query: str, rows: int, matches: int) -> list[str]:
    """Say so if there are no matches, or more than are shown."""
    if rows < matches:
        return [f"A random sample of {rows:,} of the {matches:,} hits."]
    return [] if matches else [f"No hits for {query!r}."]


def _sort_stretches(keys: list[str], left: int, right: int) -> dict[str, tuple[int, int]]:
    """What each sort key reads. The left context is read outwards from the match."""
    whole = {"left": (-1, -max(left, 1)), "match": (0, 0), "right": (1, max(right, 1))}
    found = {}
    for key in keys:
        place = NEIGHBOUR.fullmatch(key)
        step = int(place[2]) * (-1 if place[1] in "lL" else 1) if place else 0
        found[key] = (step, step) if place else whole[key.lower()]
    return found


def read_stretches(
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
    if not len(starts):
        return pl.DataFrame(schema=dict.fromkeys(wanted, pl.String))
    values, codes = block.db.lexicon(attribute)
    text = block.text_of(starts)
    low, high, stops = block.bounds[text], block.bounds[text + 1], starts + lengths
    tokens, sizes = [], []
    for first, last in wanted.values():
        backwards = last < first < 0
        begin, end = starts, stops
        if first or last:
            edge = starts if first < 0 or last < 0 else stops - 1
            begin, end = (
                (edge + last, edge + first + 1) if backwards else (edge + first, edge + last + 1)
            )
        if in_words and first <= last and (last == -1 or first == 1):
            words = np.concatenate([[0], block.words, block.bounds[-1:]])
            if first == 1:
                end = words.take(block.rank(stops) + last, mode="clip") + 1
            else:
                begin = words.take(block.rank(starts) + 1 + first, mode="clip")
        begin, end = np.maximum(begin, low), np.minimum(end, high)
        sizes.append(np.maximum(end - begin, 0))
        tokens.append(-ranges(1 - end, sizes[-1]) if backwards else ranges(begin, sizes[-1]))
    # No token holds a line end, so all stretches are joined as one string and then cut apart.
    found = codes.take(block.types.take(np.concatenate(tokens)))
    marked = np.insert(found, np.cumsum(np.concatenate(sizes)), len(values))
    pieces = _with_line_end(block.db, attribute).gather(marked).to_frame("token")
    cut = (
        pl.col("token")
        .str.join(" ")
        .str.split("\n")
        .explode(empty_as_null=False)
        .str.strip_chars(" ")
    )
    joined, count = pieces.select(cut).to_series(), len(starts)
    return pl.DataFrame({name: joined.slice(i * count, count) for i, name in enumerate(wanted)})


@kept
def _with_line_end(db: Database, attribute: str) -> pl.Series:
    return db.lexicon(attribute).values.fill_null("_").extend_constant("\n", 1).rechunk()
