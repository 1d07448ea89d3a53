"""The words around a query's matches. Punctuation takes no place in a window.

Places here are ranks: they count a block's words, not its tokens.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from corpdb.arrays import Bools, Ints, offsets, ranges, run_starts, tally
from corpdb.counting.words import Words
from corpdb.query.matcher import Matcher, Matches
from corpdb.stats.sparse import Sparse
from corpdb.store.blocks import Block


class _Seen(NamedTuple):
    """The words in one block's part of a window, as cells of a code and a row."""

    codes: Ints
    """In order, each once."""
    totals: Ints
    bounds: Ints
    """Where each code's cells begin, and the last one's end."""
    rows: Ints
    hits: Ints
    sizes: tuple[Ints, Ints]


class Window:
    """Some stretches of a selection: their size in each row, and the hits of the candidates."""

    def __init__(self, sizes: Ints, blocks: list[_Seen], place: Ints, candidates: int) -> None:
        """`place` gives each code's number among the candidates, or `candidates` if it is none."""
        self.sizes, self._blocks = sizes, [(place.take(seen.codes), seen) for seen in blocks]
        totals, lengths = np.zeros((2, candidates + 1), np.int64)
        for index, seen in self._blocks:
            totals[index] += seen.totals
            lengths[index] += seen.bounds[1:] - seen.bounds[:-1]
        self.totals, self.lengths = totals[:-1], lengths[:-1]

    @cached_property
    def counts(self) -> Sparse:
        """The candidates' hits in each row."""
        bounds = offsets(self.lengths)
        columns, hits = np.empty((2, bounds[-1]), np.int32)
        filled = bounds[:-1].copy()
        while self._blocks:
            index, seen = self._blocks.pop(0)
            wanted = np.flatnonzero(index < len(filled))
            index, first, lengths = index[wanted], seen.bounds[wanted], np.diff(seen.bounds)[wanted]
            source = ranges(first, lengths)
            target = source + np.repeat(filled[index] - first, lengths)
            columns[target], hits[target] = seen.rows.take(source), seen.hits.take(source)
            filled[index] += lengths
        return Sparse(bounds, columns, hits, len(self.sizes))


class Surroundings(NamedTuple):
    """A node's matches per row, the candidates' codes, its own words, and each side's window."""

    matches: Ints
    codes: Ints
    node: Window
    sides: dict[str, Window]


def _reach(block: Block, found: Matches, left: int, right: int, within: str | None) -> list[Ints]:
    """Where each match's window opens, the match starts and stops, and the window closes."""
    breaks = block.breaks(within)
    start, stop, limits = block.rank(found.starts), block.rank(found.stops), block.rank(breaks)
    starts_before, stops_by = (
        np.searchsorted(found.starts, breaks),
        np.searchsorted(found.stops, breaks, "right"),
    )
    floor = np.repeat(limits[:-1], starts_before[1:] - starts_before[:-1])
    ceiling = np.repeat(limits[1:], stops_by[1:] - stops_by[:-1])
    return [np.maximum(start - left, floor), start, stop, np.minimum(stop + right, ceiling)]


def near(block: Block, found: Matches, other: Matches, left: int, right: int) -> Bools:
    """Which matches have a match of `other` starting in their window."""
    edges = np.append(block.words, block.bounds[-1])
    opens, start, stop, closes = _reach(block, found, left, right, None)
    starts = other.starts
    before = np.searchsorted(starts, found.starts) > np.searchsorted(starts, edges[opens])
    after = np.searchsorted(starts, edges[closes - 1], "right") > np.searchsorted(
        starts, found.stops
    )
    return np.asarray((before & (opens < start)) | (after & (closes > stop)))


def _stretches(reach: list[Ints], sides: list[str]) -> dict[str, Ints]:
    """The words in the node, the joint window and each of `sides`, each word once.

    A window stops at the next match, because what lies beyond that is in the next match's window.
    """
    opens, start, stop, closes = reach
    np.maximum(opens[1:], stop[:-1], out=opens[1:])
    np.minimum(closes[:-1], start[1:], out=closes[:-1])
    own, first, last = (
        start.copy(),
        np.empty(2 * len(start), np.int64),
        np.empty(2 * len(start), np.int64),
    )
    np.maximum(start[1:], stop[:-1], out=own[1:])
    first[::2], first[1::2], last[::2], last[1::2] = opens, stop, start, closes
    np.maximum(opens[1:], closes[:-1], out=first[2::2])
    spans = {
        "node": (own, stop),
        "both": (first, last),
        "left": (opens, start),
        "right": (stop, closes),
    }
    return {
        name: ranges(a, np.maximum(b - a, 0))
        for name, (a, b) in spans.items()
        if name in ("node", "both", *sides)
    }


def surroundings(
    words: Words,
    node: Matcher,
    left: int,
    right: int,
    within: str | None,
    separate: bool,
    min_freq: int,
) -> Surroundings:
    """Count the items with `min_freq` hits in the joint window: in the node, and on each side."""
    selection = words.selection
    sides = ["left"] * bool(left) + ["right"] * bool(right) if separate else []

    def in_block(block: Block) -> tuple[tuple[Ints, Ints], dict[str, _Seen]]:
        found = node.find(block)
        bounds, rows = selection.runs(block)
        if not selection.picked.changes_nothing:
            found = found.where(selection.rows_at(block, found.starts) >= 0)
        # Rows are numbered within the block, so that a key mostly fits 32 bits and sorts faster.
        limits, low = block.rank(bounds), int(rows[rows >= 0].min(initial=len(selection)))
        bits = max(int(rows.max(initial=0)) - low, 0).bit_length()
        kind: type[np.signedinteger[Any]] = (
            np.int32 if len(words.values) << bits < 2**31 else np.int64
        )
        counted = {}
        for name, places in _stretches(_reach(block, found, left, right, within), sides).items():
            edges = np.searchsorted(places, limits)
            sizes = edges[1:] - edges[:-1]
            keys = words.codes_of(block, places).astype(kind, copy=False) << bits
            keys |= np.repeat((rows - low).astype(kind), sizes)
            if not selection.picked.changes_nothing:
                keys = keys[np.repeat(rows >= 0, sizes)]
            keys, hits = tally(keys)
            codes = keys >> bits
            first = run_starts(codes)
            counted[name] = _Seen(
                codes.take(first),
                np.add.reduceat(hits, first),
                np.append(first, len(keys)),
                ((keys & (1 << bits) - 1) + low).astype(np.int32, copy=False),
                hits.astype(np.int32),
                (rows[rows >= 0], sizes[rows >= 0]),
            )
        return selection.tally(block, found.starts), counted

    matches, counted = zip(*node.resources.map(in_block, selection.blocks()), strict=True)
    totals = np.zeros(len(words.values), np.int64)
    for found in counted:
        totals[found["both"].codes] += found["both"].totals
    codes = np.flatnonzero((totals >= min_freq) & words.listed)
    place = np.full(len(totals), len(codes), np.int32)
    place[codes] = np.arange(len(codes))

    def window(name: str) -> Window:
        blocks = [found[name] for found in counted]
        return Window(selection.total([seen.sizes for seen in blocks]), blocks, place, len(codes))

    return Surroundings(
        selection.total(matches),
        codes,
        window("node"),
        {name: window(name) for name in sides or ["both"]},
    )
