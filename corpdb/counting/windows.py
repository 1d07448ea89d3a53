"""The words around a query's matches. Punctuation takes no place in a window.

Places here are ranks: they count a block's words, not its tokens.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from corpdb.arrays import Bools, Ints, ranges
from corpdb.counting.tallies import Items, Piece, Tallies, spool_for, totals
from corpdb.counting.words import Words
from corpdb.query.matcher import Matcher, Matches
from corpdb.store.blocks import Block, Margin

Sizes = tuple[Ints, Ints]


class Window(NamedTuple):
    """Some stretches of a selection: their size in each row, and the hits of the candidates."""

    sizes: Ints
    counts: Tallies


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
    words = block.words if len(block.words) else block.bounds
    opens, start, stop, closes = _reach(block, found, left, right, None)
    # A place is out of range only on a side that has no words, which the last line rules out.
    first, last = words.take(opens, mode="clip"), words.take(closes - 1, mode="clip")
    starts = other.starts
    before = np.searchsorted(starts, found.starts) > np.searchsorted(starts, first)
    after = np.searchsorted(starts, last, "right") > np.searchsorted(starts, found.stops)
    return np.asarray((before & (opens < start)) | (after & (closes > stop)))


def _stretches(reach: list[Ints], sides: list[str]) -> Iterator[tuple[str, Ints]]:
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
    for name in ("node", "both", *sides):
        a, b = spans[name]
        yield name, ranges(a, np.maximum(b - a, 0))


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
    blocks = selection.blocks(lambda: Margin(node.reach(), max(left, right)))
    spool = spool_for(words.db.budget)

    def in_block(block: Block) -> tuple[Sizes, dict[str, tuple[Sizes, Piece]]]:
        found = node.find(block)
        bounds, rows = selection.runs(block)
        if not selection.picked.changes_nothing:
            found = found.where(selection.rows_at(block, found.starts) >= 0)
        limits, selected = block.rank(bounds.clip(*block.own) if block.cut else bounds), rows >= 0
        counted = {}
        for name, places in _stretches(_reach(block, found, left, right, within), sides):
            edges = np.searchsorted(places, limits)
            codes = words.codes_of(block, places[edges[0] : edges[-1]])
            sizes = edges[1:] - edges[:-1]
            del places
            counted[name] = (rows[selected], sizes[selected]), Piece.of(codes, rows, sizes, spool)
        return selection.tally(block, found.starts), counted

    matches, counted = zip(*node.resources.map(in_block, blocks), strict=True)
    joint = totals([found["both"][1] for found in counted], len(words.values))
    codes = np.flatnonzero((joint >= min_freq) & words.listed)
    candidates = Items.among(codes, len(joint))

    def window(name: str) -> Window:
        sizes, pieces = zip(*(found[name] for found in counted), strict=True)
        counts = Tallies(pieces, candidates, len(selection), blocks.sliced)
        return Window(selection.total(sizes), counts)

    return Surroundings(
        selection.total(matches),
        codes,
        window("node"),
        {name: window(name) for name in sides or ["both"]},
    )
