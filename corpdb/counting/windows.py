"""The words around a query's matches. Punctuation takes no place in a window."""

from typing import NamedTuple

import numpy as np

from corpdb.arrays import Bools, Ints, offsets, ranges, run_starts, tally
from corpdb.counting.selection import Selection
from corpdb.counting.words import Words
from corpdb.query.matcher import Matcher, Matches
from corpdb.stats.sparse import Sparse
from corpdb.store.blocks import Block


class Window(NamedTuple):
    """The words in some stretches of a selection: how many per row, and which."""

    sizes: Ints
    counts: Sparse
    """A row for each code in `Surroundings.codes`."""


class Surroundings(NamedTuple):
    """A node's matches per row, the codes seen near it, its own words, and each side's window."""

    matches: Ints
    codes: Ints
    node: Window
    sides: dict[str, Window]


def _reach(block: Block, found: Matches, left: int, right: int, within: str | None) -> list[Ints]:
    """Counted in words: where each match's window opens, the match starts and stops, and it closes."""
    words, breaks = block.words, block.breaks(within)

    def rank(positions: Ints) -> Ints:
        return np.searchsorted(words, positions.astype(words.dtype))

    start, stop, limits = rank(found.starts), rank(found.stops), rank(breaks)
    floor = limits[np.searchsorted(breaks, found.starts, "right") - 1]
    ceiling = limits[np.searchsorted(breaks, found.stops)]
    return [np.maximum(start - left, floor), start, stop, np.minimum(stop + right, ceiling)]


def near(block: Block, found: Matches, other: Matches, left: int, right: int) -> Bools:
    """Which matches have a match of `other` starting in their window."""
    edges = np.append(block.words, block.bounds[-1])
    opens, start, stop, closes = _reach(block, found, left, right, None)
    before = np.searchsorted(other.starts, found.starts) > np.searchsorted(
        other.starts, edges[opens]
    )
    after = np.searchsorted(other.starts, edges[closes - 1], "right") > np.searchsorted(
        other.starts, found.stops
    )
    return np.asarray((before & (opens < start)) | (after & (closes > stop)))


def _stretches(
    block: Block, found: Matches, left: int, right: int, within: str | None, joint: bool
) -> dict[str, Ints]:
    """The positions in the node and in each window. Each position is counted once per window.

    A window stops at the next match, because what lies beyond that is in the next match's window.
    """
    opens, start, stop, closes = _reach(block, found, left, right, within)
    previous = np.append(0, stop[:-1])[: len(stop)]
    opens = np.maximum(opens, previous)
    closes = np.minimum(closes, np.append(start[1:], len(block.words)))
    spans = {"node": [(np.maximum(start, previous), stop)]}
    if joint:
        opens = np.maximum(opens, np.append(0, closes[:-1])[: len(stop)])
        spans["both"] = [(opens, start), (stop, closes)]
    else:
        spans |= {"left": [(opens, start)]} if left else {}
        spans |= {"right": [(stop, closes)]} if right else {}
    positions = {}
    for name, pairs in spans.items():
        first, last = (np.column_stack(ends).ravel() for ends in zip(*pairs, strict=True))
        positions[name] = block.words.take(ranges(first, np.maximum(last - first, 0)))
    return positions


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
    selection: Selection = words.selection
    resources, blocks = words.db.resources, selection.blocks()
    sides = ["left"] * bool(left) + ["right"] * bool(right) if separate else []

    def in_block(
        block: Block,
    ) -> tuple[tuple[Ints, Ints], dict[str, tuple[Ints, Ints, tuple[Ints, Ints]]]]:
        found = node.find(block)
        found = found.where(selection.rows_at(block, found.starts) >= 0)
        places = _stretches(block, found, left, right, within, True)
        places |= _stretches(block, found, left, right, within, False) if separate else {}
        counted = {}
        for name, positions in places.items():
            rows = selection.rows_at(block, positions)
            keys = words.codes_at(block, positions).astype(np.int64) << 32 | rows
            keys, hits = tally(keys if selection.picked.changes_nothing else keys[rows >= 0])
            counted[name] = keys, hits.astype(np.int32), selection.tally(block, positions)
        return selection.tally(block, found.starts), counted

    matches, counted = zip(*resources.map(in_block, blocks), strict=True)
    totals = np.zeros(len(words.values), np.int64)
    for keys, hits, _ in (found["both"] for found in counted):
        first = run_starts(keys >> 32)
        totals[keys[first] >> 32] += np.add.reduceat(hits, first, dtype=np.int64)
    codes = np.flatnonzero((totals >= min_freq) & words.listed)

    def window(name: str) -> Window:
        """Join the blocks. Each is in order of code, so its cells go straight to their place."""
        parts = [found.pop(name) for found in counted]
        first = [np.searchsorted(keys, codes << 32) for keys, _, _ in parts]
        lengths = [
            np.searchsorted(p[0], codes + 1 << 32) - f for p, f in zip(parts, first, strict=True)
        ]
        bounds = offsets(np.sum(lengths, axis=0))
        columns, hits = np.empty((2, bounds[-1]), np.int32)
        filled = bounds[:-1].copy()
        for (keys, counts, _), start, length in zip(parts, first, lengths, strict=True):
            source = ranges(start, length)
            target = source + np.repeat(filled - start, length)
            columns[target], hits[target] = keys.take(source), counts.take(source)
            filled += length
        sizes = selection.total([tallied for _, _, tallied in parts])
        return Window(sizes, Sparse(bounds, columns, hits, len(selection)))

    windows = {name: window(name) for name in sides or ["both"]}
    return Surroundings(selection.total(matches), codes, window("node"), windows)
