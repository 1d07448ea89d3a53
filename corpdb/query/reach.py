"""How far a query looks, which is how far the slices of a long text have to overlap."""

import math
from collections.abc import Callable
from typing import NamedTuple

from corpdb.query import tree
from corpdb.store.blocks import farthest_head, longest_span
from corpdb.store.database import Database


class Reach(NamedTuple):
    """Upper bounds in tokens, which may be infinite."""

    length: float
    """Of a match."""
    context: float
    """Of what can decide a match, on either side of it."""


def reach(db: Database, node: tree.Node, longest_run: Callable[[tree.Token], float]) -> Reach:
    """The reach of a query in a corpus, given how often each of its tokens can come in a row."""
    below = [reach(db, child, longest_run) for child in tree.children(node)]
    context = max((part.context for part in below), default=0)
    match node:
        case tree.Token(condition):
            steps = max((test.attribute.count(".") for test in tree.tests(condition)), default=0)
            return Reach(1, steps and steps * farthest_head(db))
        case tree.Span(element, "whole"):
            return Reach(longest_span(db, element) if element in db.span_names() else math.inf, 1)
        case tree.Span():
            return Reach(0, 1)
        case tree.Sequence():
            return Reach(sum(part.length for part in below), context)
        case tree.Repeat(tree.Token() as token, _, None):
            return Reach(longest_run(token), context)
        case tree.Repeat(_, _, most):
            times = math.inf if most is None else most
            return Reach(times and below[0].length and times * below[0].length, context)
        case tree.Filter(_, "within", outer, negated):
            item, other = below
            length = item.length if negated else min(item.length, other.length)
            # A span that a slice cuts short still holds all that it held of the slice.
            return Reach(length, context + (0 if isinstance(outer, tree.Span) else other.length))
        case tree.Filter():
            return Reach(below[0].length, context)
    return Reach(max(part.length for part in below), context)
