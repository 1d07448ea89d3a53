"""Conditions on tokens and spans, worked out once on a corpus's lexicon."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property, reduce

import numpy as np
import polars as pl

from corpdb.arrays import Bools, Ints
from corpdb.errors import QueryError, UsageError, unknown
from corpdb.query import tree
from corpdb.query.simple import known_forms
from corpdb.query.values import passing
from corpdb.store.blocks import Block, Blocks, Margin, has_heads
from corpdb.store.database import Database

INDEXED_TYPES = 500
FEW_TYPES = 6
"""Up to this many types, comparing every token with each beats a table lookup."""
LONG_RUN = 2000

Check = Callable[[Block, Ints], Bools]


class TokenTest:
    """A condition on tokens: the `types` that may pass, and a `check` if that is not all."""

    def __init__(self, types: Bools, check: Check | None = None) -> None:
        self.types, self.check = types, check

    @cached_property
    def _ids(self) -> Ints:
        return np.flatnonzero(self.types)

    @cached_property
    def commonness(self) -> float:
        """A guess at how many tokens pass, from frequent types having low numbers."""
        return float((1 / (self._ids + 1)).sum())

    def at(self, block: Block, positions: Ints) -> Bools:
        """Whether the token at each position passes."""
        passed = self.types.take(block.types.take(positions))
        if self.check:
            passed[passed] = self.check(block, positions[passed])
        return passed

    def scan(self, block: Block) -> Ints:
        """The positions of all tokens that pass."""
        if not len(self._ids):
            return self._ids
        if block.db.indexed and len(self._ids) <= INDEXED_TYPES:
            positions = block.positions(self._ids)
        elif len(self._ids) <= FEW_TYPES:
            positions = np.flatnonzero(
                reduce(np.logical_or, (block.types == i for i in self._ids.tolist()))
            )
        else:
            positions = np.flatnonzero(self.types.take(block.types))
        return positions[self.check(block, positions)] if self.check else positions

    def longest_run(self, db: Database) -> float:
        """How many tokens in a row can pass in the texts that may be sliced; infinite if very many."""

        def longest(block: Block) -> int:
            fails = np.flatnonzero(~self.types.take(block.types))
            return int(np.diff(fails, prepend=-1, append=len(block.types)).max()) - 1

        if self.types.all():
            return math.inf
        blocks = Blocks(db, margin=lambda: Margin(LONG_RUN))
        slices = (block for block in blocks if block.last - block.first == 1)
        found = max(db.budget.map(longest, slices), default=math.inf)
        return found if found < LONG_RUN else math.inf


def token_test(db: Database, condition: tree.Condition, query: str) -> TokenTest:
    """Resolve a condition. Only those on the head need to look at tokens."""
    everything = np.ones(len(db.lexicon("lower").codes), np.bool_)
    if isinstance(condition, tree.Test):
        return _attribute_test(db, condition, query, everything)
    if isinstance(condition, tree.Not):
        inner = token_test(db, condition.condition, query)
        if inner.check is None:
            return TokenTest(~inner.types)
        return TokenTest(everything, lambda block, positions: ~inner.at(block, positions))
    join = np.logical_and if isinstance(condition, tree.AllOf) else np.logical_or
    types = plain = everything if join is np.logical_and else ~everything
    parts = condition.conditions
    forms = [
        c.pattern
        for c in parts
        if isinstance(c, tree.Test) and c == tree.Test("lower", c.pattern, "l")
    ]
    if len(forms) == len(parts) > 1 and join is np.logical_or:
        values, codes = db.lexicon("lower")
        return TokenTest(values.is_in(forms).fill_null(False).to_numpy().take(codes))
    checked: list[TokenTest] = []
    for part in parts:
        test = token_test(db, part, query)
        types = join(types, test.types)
        if test.check:
            checked.append(test)
        else:
            plain = join(plain, test.types)
    tests = [TokenTest(plain), *checked]

    def check(block: Block, positions: Ints) -> Bools:
        passed: Bools = reduce(join, (test.at(block, positions) for test in tests))
        return passed

    return TokenTest(types, check if checked else None)


def _attribute_test(db: Database, test: tree.Test, query: str, everything: Bools) -> TokenTest:
    *steps, name = test.attribute.split(".")
    if set(steps) - {"head"}:
        steps, name = [], test.attribute
    if steps and not has_heads(db):
        raise QueryError("This corpus has no syntactic heads.", query, test.at)
    try:
        attribute = db.attribute(name)
    except UsageError as error:
        raise QueryError(str(error), query, test.at) from None
    if attribute == "word" and "c" in test.flags:
        attribute = "lower"
    values, codes = db.lexicon(attribute)
    if attribute == "lower" and test.flags == "l" and not test.negated:
        types = codes == known_forms(db, [test.pattern]).get(test.pattern, -1)
    else:
        language = db.setting("language")
        types = passing(values, test, language, query, attribute == "lower").take(codes)
    if not steps:
        return TokenTest(types)

    def check(block: Block, positions: Ints) -> Bools:
        attached = np.ones(len(positions), np.bool_)
        for _ in steps:
            distance = block.heads.take(positions)
            attached &= distance != 0
            positions = positions + distance
        return np.asarray(attached & types.take(block.types.take(positions)))

    return TokenTest(everything, check)


def spaced_values(db: Database, tokens: Iterable[tree.Token], query: str) -> list[str]:
    """A note on each CQL value that no token has because it is a phrase."""
    notes = []
    for test in (test for token in tokens for test in tree.tests(token.condition)):
        words = test.pattern.split()
        if len(words) < 2 or test.negated or "." in test.attribute:
            continue
        if token_test(db, test, query).types.any():
            continue
        note = f'In CQL a quoted value is one token, and no token is "{test.pattern}".'
        if not all(word.isalnum() for word in words):
            notes.append(f'{note} Give each word its own quotes, as in "of" "course".')
            continue
        flags = f"%{test.flags}" if test.flags else ""
        bare = test.attribute == "word"
        values = (f'"{word}"{flags}' for word in words)
        phrase = " ".join(value if bare else f"[{test.attribute}={value}]" for value in values)
        simple = f", or for any case the simple query '{' '.join(words)}'" if bare else ""
        notes.append(f"{note} For the phrase, use '{phrase}'{simple}.")
    return list(dict.fromkeys(notes))


def span_finder(db: Database, span: tree.Span, query: str) -> Callable[[Block], tuple[Ints, Ints]]:
    """A function that gives the starts and stops of a block's spans that pass, in order.

    `text` (or `doc`) is the text itself with its metadata, unless the corpus has such a span.
    """
    elements = db.span_names()
    whole_texts = span.element in ("text", "doc") and span.element not in elements
    if not whole_texts and span.element not in elements:
        raise QueryError(unknown("span", span.element, [*elements, "text"]), query, span.at)
    names = db.metadata().columns if whole_texts else list(elements[span.element])
    language = db.setting("language")
    tests = []
    for test in span.tests:
        name = "text" if whole_texts and test.attribute == "id" not in names else test.attribute
        if name not in names:
            raise QueryError(unknown(f"<{span.element}> attribute", name, names), query, test.at)
        passing(pl.Series([""]), test, language, query)
        tests.append(replace(test, attribute=name))

    def spans_of(block: Block, attribute: str | None = None) -> pl.DataFrame:
        if not whole_texts:
            return block.spans(span.element, attribute)
        values = db.metadata()[attribute or "text"][block.first : block.last].cast(pl.String)
        texts = pl.DataFrame(
            {"start": block.bounds[:-1], "stop": block.bounds[1:], "value": values}
        )
        return texts.filter(pl.col("stop") > pl.col("start"))

    def find(block: Block) -> tuple[Ints, Ints]:
        found = spans_of(block)
        for test in tests:
            given = spans_of(block, test.attribute)
            values = given["value"].unique()
            matching = values.filter(passing(values, replace(test, negated=False), language, query))
            given = given.filter(pl.col("value").is_in(matching.implode()))
            how: pl._typing.JoinStrategy = "anti" if test.negated else "semi"
            found = found.join(given, ["start", "stop"], how, maintain_order="left")
        if block.cut:
            found = found.filter(pl.col("stop") > 0)
            found = found.select(pl.col("start", "stop").clip(0, block.bounds[-1]))
        return found["start"].to_numpy(), found["stop"].to_numpy()

    return find
