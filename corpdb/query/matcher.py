"""Finding a query's matches in a block of tokens.

The query is read from right to left. At each point the state is a set of pairs: a position from
which the rest of the query matches, and the earliest place where that match can stop. There is at
most one pair per position, so the shortest match wins and no step backtracks.
"""

import re
import unicodedata
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from corpdb.arrays import Bools, Ints, run_starts
from corpdb.errors import QueryError
from corpdb.query import simple, tree
from corpdb.query.conditions import TokenTest, spaced_values, span_finder, token_test
from corpdb.query.reach import reach
from corpdb.resources import Resources
from corpdb.store.blocks import Block
from corpdb.store.database import Database

MAX_LENGTH = 100_000
MAX_STEPS = 20_000
RARE = 0.02
NEVER = 2**31 - 1
LOOKS_LIKE_CQL = re.compile(r"""^[\s(]*(?:["“\[]\s*\S|</?\w)|\[[\s!(]*(?:\]|[\w.]+\s*!?=)""")


class Matches(NamedTuple):
    """Stretches of tokens, from `starts` up to but not including `stops`, in order of start."""

    starts: Ints
    stops: Ints

    def where(self, keep: Ints | Bools | slice) -> "Matches":
        """Those that a mask, an index or a slice picks."""
        return Matches(self.starts[keep], self.stops[keep])


Rest = Matches | None
"""None where nothing more is needed, so that a match can stop at any position."""


class Matcher:
    """A query, ready to run on any block of one corpus."""

    def __init__(self, db: Database, query: str) -> None:
        db.need_tokens("Searching")
        if len(query) > MAX_LENGTH:
            raise QueryError(f"A query can have at most {MAX_LENGTH:,} characters.")
        if not query.strip():
            raise QueryError("The query is empty.")
        if re.search("[\ud800-\udfff]", query):
            raise QueryError("The query is not valid Unicode. Check the terminal's encoding.")
        self.db, self.query = db, unicodedata.normalize("NFC", query)
        if is_cql := LOOKS_LIKE_CQL.search(self.query):
            from corpdb.query import cql

            self.tree = cql.parse(self.query)
        else:
            self.tree = simple.parse(db, self.query)
        if tree.steps(self.tree) > MAX_STEPS:
            raise QueryError(f"With repetitions written out, a query can have {MAX_STEPS:,} steps.")
        self._tests: dict[tree.Token, TokenTest] = {}
        self._spans: dict[tree.Span, Callable[[Block], tuple[Ints, Ints]]] = {}
        self._resolve(self.tree, alone=True)
        self.notes = spaced_values(db, self._tests, self.query) if is_cql else []
        """What its author should know."""

    def _resolve(self, node: tree.Node, alone: bool) -> None:
        if isinstance(node, tree.Token) and node not in self._tests:
            self._tests[node] = token_test(self.db, node.condition, self.query)
        elif isinstance(node, tree.Span):
            self._spans[node] = span_finder(self.db, node, self.query)
        for child in tree.children(node):
            paired = isinstance(child, tree.Sequence) and isinstance(child.items[0], tree.Span)
            self._resolve(child, alone=isinstance(node, tree.Filter) and not paired)
        if alone and tree.can_be_empty(node):
            raise QueryError(
                "This could match no tokens at all. Make one part obligatory, with + in place of * "
                "or <s/> in place of <s>.",
                self.query,
            )

    @property
    def resources(self) -> Resources:
        """The threads that a search is worth: one, for a rare word in an index."""
        test = self._tests.get(self.tree) if isinstance(self.tree, tree.Token) else None
        return self.db.budget.sharing(not (self.db.indexed and test and test.commonness < RARE))

    def reach(self) -> float:
        """The tokens on either side of any token of a match that it takes to find the match."""
        length, context = reach(self.db, self.tree, lambda t: self._tests[t].longest_run(self.db))
        return 2 * length + context + 1  # An earlier match may hold this one.

    def find(self, block: Block) -> Matches:
        """The shortest match from each position, less those nested in an earlier one."""
        found = self._alone(self.tree, block)
        if isinstance(self.tree, tree.Token):
            return found
        reached = np.maximum.accumulate(found.stops)
        return found.where(run_starts(reached))

    def _alone(self, node: tree.Node, block: Block) -> Matches:
        """A node's own matches. Spans may share a start; the longest then comes first."""
        if isinstance(node, tree.Span):
            starts, stops = self._spans[node](block)
            return Matches(starts, stops).where(np.lexsort((-stops, starts)))
        if isinstance(node, tree.Filter):
            found, other = self._alone(node.item, block), self._alone(node.other, block)
            if node.relation == "within":
                ends = np.append(-1, np.maximum.accumulate(other.stops))
                related = ends[np.searchsorted(other.starts, found.starts, "right")] >= found.stops
            else:
                soonest = np.append(np.minimum.accumulate(other.stops[::-1])[::-1], NEVER)
                related = soonest[np.searchsorted(other.starts, found.starts)] <= found.stops
            return found.where(related != node.negated)
        before = self._before(node, None, block)
        assert before is not None
        if isinstance(node, tree.Token):
            return before
        return _in_one_text(before.where(before.stops > before.starts), block)

    def _before(self, node: tree.Node, rest: Rest, block: Block) -> Rest:
        """The state once `node` is put in front of what gave `rest`."""
        if rest is not None and not len(rest.starts):
            return rest
        match node:
            case tree.Token():
                if rest is None:
                    return self._run([node], block)
                skip = int(rest.starts[0] == 0)
                moved = Matches(rest.starts[skip:] - 1, rest.stops[skip:])
                return moved.where(np.flatnonzero(self._tests[node].at(block, moved.starts)))
            case tree.Sequence(items):
                todo = list(items)
                while todo:
                    run: list[tree.Token] = []
                    while rest is None and todo and isinstance(last := todo[-1], tree.Token):
                        run.insert(0, last)
                        todo.pop()
                    rest = self._run(run, block) if run else self._before(todo.pop(), rest, block)
                return rest
            case tree.Choice(items):
                branches = [self._before(item, rest, block) for item in items]
                found = [branch for branch in branches if branch is not None]
                if len(found) < len(branches):
                    return None
                return _shortest(Matches(*map(np.concatenate, zip(*found, strict=True))))
            case tree.Repeat(item, least, most):
                if rest is not None and most != least:
                    rest = self._optional(item, None if most is None else most - least, rest, block)
                for _ in range(least):
                    rest = self._before(item, rest, block)
                return rest
            case tree.Span(_, "open" | "close" as part):
                points = self._spans[node](block)[part == "close"]
                joined = _followed(Matches(points, points), rest)
                # At the edge of a text, the tag has to belong to the text of the match.
                wrong_side = (joined.stops > joined.starts) == (part == "close")
                return joined.where(~(wrong_side & np.isin(joined.starts, block.bounds)))
        return _followed(self._alone(node, block), rest)

    def _run(self, tokens: list[tree.Token], block: Block) -> Matches:
        """Match adjacent tokens by scanning for the rarest and checking the others."""
        tests = sorted(enumerate(self._tests[t] for t in tokens), key=lambda t: t[1].commonness)
        starts = tests[0][1].scan(block) - tests[0][0]
        first, last = np.searchsorted(starts, [0, block.bounds[-1] - len(tokens) + 1])
        starts = starts[first:last]
        for shift, test in tests[1:]:
            starts = starts[test.at(block, starts + shift)]
        return Matches(starts, starts + len(tokens))

    def _optional(self, item: tree.Node, times: int | None, rest: Matches, block: Block) -> Matches:
        """Put `item` in front of `rest` up to `times` times, or any number of times."""
        best = np.full(block.bounds[-1] + 1, NEVER, np.int32)
        best[rest.starts] = rest.stops
        if times is None and isinstance(item, tree.Token):
            # The least stop in the rest of each run of passing tokens.
            fails = np.ones(len(best), np.int64)
            fails[self._tests[item].scan(block) + 1] = 0
            best = np.minimum.accumulate((np.cumsum(fails) << 32 | best)[::-1])[::-1].astype(
                np.int32
            )
        else:
            for _ in range(NEVER if times is None else times):
                further = self._before(item, rest, block)
                assert further is not None
                rest = further.where(np.flatnonzero(further.stops < best.take(further.starts)))
                rest = _in_one_text(rest, block) if times is None else rest
                if not len(rest.starts):
                    break
                best[rest.starts] = rest.stops
        starts = np.flatnonzero(best != NEVER)
        return Matches(starts, best.take(starts).astype(np.int64))


def _in_one_text(found: Matches, block: Block) -> Matches:
    ends = np.append(block.bounds, block.bounds[-1])[block.text_of(found.starts) + 1]
    return found.where(found.stops <= ends)


def _shortest(found: Matches) -> Matches:
    """Sort by start, and keep the earliest stop for each."""
    pairs = np.sort(found.starts << 32 | found.stops)
    pairs = pairs[run_starts(pairs >> 32)]
    return Matches(pairs >> 32, pairs & 0xFFFFFFFF)


def _followed(found: Matches, rest: Rest) -> Matches:
    """Extend stretches by `rest` where it goes on from their stop, and drop the others."""
    if rest is None:
        return _shortest(found)
    index = np.minimum(np.searchsorted(rest.starts, found.stops), len(rest.starts) - 1)
    return _shortest(
        Matches(found.starts, rest.stops[index]).where(rest.starts[index] == found.stops)
    )
