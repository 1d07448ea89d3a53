"""CQL, as CQP and Sketch Engine users type it, parsed into a tree."""

import re
from dataclasses import replace
from functools import cache
from itertools import accumulate
from typing import Any

import lark

from corpdb.errors import QueryError
from corpdb.query import tree

MAX_NESTING = 40
MAX_REPEAT = 1000

GRAMMAR = r"""
start: query ";"?
query: choice (relation (choice | bare_span))*
!relation: "!"? ("within" | "containing")
bare_span: NAME
choice: sequence ("|" sequence)*
sequence: item+
?item: atom | atom QUANTIFIER -> repeat
?atom: "[" any_of? "]" -> token
     | value -> word
     | "(" query ")"
     | "<" NAME span_tests "/>" -> whole
     | "<" NAME span_tests ">" -> open
     | "</" NAME ">" -> close
span_tests: (test "&"?)*
any_of: all_of ("|" all_of)*
all_of: condition ("&" condition)*
?condition: test | "!" condition -> negation | "(" any_of ")"
test: NAME OPERATOR value
value: STRING FLAGS?

OPERATOR: "==" | "!==" | "!=" | "="
QUANTIFIER: /[?*+]|\{\s*\d+\s*\}|\{\s*\d*\s*,\s*\d*\s*\}/
STRING: /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'/s
FLAGS: /%[a-z]+/
NAME: /[^\W\d][\w.:-]*/
%ignore /\s+/
"""

EXPECTED = {"STRING": 'a "quoted" value', "NAME": "a name", "OPERATOR": "= or !="}


@cache
def _parser() -> lark.Lark:
    return lark.Lark(GRAMMAR, parser="lalr")


def parse(query: str) -> tree.Node:
    """Parse CQL, or point at the place where that fails."""
    try:
        parsed = _parser().parse(query)
    except lark.UnexpectedInput as error:
        raise _explained(query, error) from None
    if _depth(query) > MAX_NESTING:
        raise QueryError(f"A query can nest at most {MAX_NESTING} deep.", query)
    try:
        node: tree.Node = _Builder(query).transform(parsed)
    except lark.exceptions.VisitError as error:
        raise error.orig_exc from None
    return node


def _depth(query: str) -> int:
    """A bound on the tree's depth: brackets, runs of negations and chained relations."""
    bare = re.sub(_parser().get_terminal("STRING").pattern.to_regexp(), "", query)
    brackets = max(accumulate((c == "(") - (c == ")") for c in f" {bare}"))
    negations = sum(run.count("!") - 1 for run in re.findall(r"![\s!]*", bare))
    return brackets + negations + len(re.findall("within|containing", bare))


def _explained(query: str, error: lark.UnexpectedInput) -> QueryError:
    ended = isinstance(error, lark.UnexpectedToken) and error.token.type == "$END"
    at = len(query) if ended else error.pos_in_stream or 0
    names = getattr(error, "accepts", None) or getattr(error, "allowed", None) or ()
    patterns = {terminal.name: terminal.pattern for terminal in _parser().terminals}
    wanted = sorted(
        EXPECTED.get(name) or patterns[name].value
        for name in names
        if name in EXPECTED or (name in patterns and patterns[name].type == "str")
    )
    if ended:
        problem = "The query ends too soon."
    elif query[at] in "\"'" and query[at] not in query[at + 1 :]:
        problem = "This quotation mark is never closed."
    elif query[at] in "“”‘’":
        problem = 'CQL takes straight quotation marks (").'
    else:
        problem = "The query cannot be read here."
    return QueryError(f"{problem} Expected one of: {'  '.join(wanted)}", query, at)


@lark.v_args(inline=True)
class _Builder(lark.Transformer[lark.Token, Any]):
    def __init__(self, text: str) -> None:
        super().__init__()
        self.text = text

    def start(self, query: tree.Node) -> tree.Node:
        return query

    def query(self, node: tree.Node, *rest: Any) -> tree.Node:
        for (relation, negated), other in zip(rest[::2], rest[1::2], strict=True):
            if isinstance(other, tree.Span) and other.part == "open":
                other = replace(other, part="whole")
            node = tree.Filter(node, relation, other, negated)
        return node

    def relation(self, *words: lark.Token) -> tuple[str, bool]:
        return str(words[-1]), len(words) > 1

    def bare_span(self, name: lark.Token) -> tree.Span:
        return self.whole(name, ())

    def choice(self, *items: tree.Node) -> tree.Node:
        return items[0] if len(items) == 1 else tree.Choice(items)

    def sequence(self, *items: tree.Node) -> tree.Node:
        """An opening tag and its closing tag stand for the same span, as in CQP."""
        done: list[tree.Node] = []
        opened: dict[str, int] = {}
        pairs = 0
        for item in items:
            done.append(item)
            if not isinstance(item, tree.Span):
                continue
            if item.part == "open":
                opened[item.element] = len(done) - 1
            elif item.part == "close" and item.element in opened:
                first = opened[item.element]
                opened = {name: i for name, i in opened.items() if i < first}
                tag, pairs = done[first], pairs + 1
                assert isinstance(tag, tree.Span)
                if pairs > MAX_NESTING:
                    raise QueryError("The query has too many pairs of tags.", self.text, item.at)
                inside = tree.Sequence(tuple(done[first:]))
                done[first:] = [tree.Filter(inside, "within", replace(tag, part="whole"))]
        return done[0] if len(done) == 1 else tree.Sequence(tuple(done))

    def repeat(self, item: tree.Node, quantifier: lark.Token) -> tree.Repeat:
        spelled = {"?": "0,1", "*": "0,", "+": "1,"}.get(quantifier, quantifier.strip("{}"))
        bounds = [part.strip()[:9] for part in spelled.split(",")]
        least, most = int(bounds[0] or 0), int(bounds[-1]) if bounds[-1] else None
        if not least <= (MAX_REPEAT if most is None else most) <= MAX_REPEAT:
            problem = f"A repetition goes from fewer to more, and up to {MAX_REPEAT}."
            raise QueryError(problem, self.text, quantifier.start_pos or 0)
        return tree.Repeat(item, least, most)

    def token(self, condition: tree.Condition | None = None) -> tree.Token:
        return tree.Token(condition or tree.AllOf(()))

    def word(self, value: tree.Test) -> tree.Token:
        return tree.Token(value)

    def whole(self, name: lark.Token, tests: tuple[tree.Test, ...]) -> tree.Span:
        return tree.Span(str(name), "whole", tests, name.start_pos or 0)

    def open(self, name: lark.Token, tests: tuple[tree.Test, ...]) -> tree.Span:
        return replace(self.whole(name, tests), part="open")

    def close(self, name: lark.Token) -> tree.Span:
        return replace(self.whole(name, ()), part="close")

    def span_tests(self, *tests: tree.Test) -> tuple[tree.Test, ...]:
        return tests

    def any_of(self, *conditions: tree.Condition) -> tree.Condition:
        return conditions[0] if len(conditions) == 1 else tree.AnyOf(conditions)

    def all_of(self, *conditions: tree.Condition) -> tree.Condition:
        return conditions[0] if len(conditions) == 1 else tree.AllOf(conditions)

    def negation(self, condition: tree.Condition) -> tree.Not:
        return tree.Not(condition)

    def test(self, name: lark.Token, operator: lark.Token, value: tree.Test) -> tree.Test:
        return replace(
            value,
            attribute=str(name),
            flags=value.flags + "l" * operator.endswith("=="),
            negated=operator.startswith("!"),
            at=name.start_pos or 0,
        )

    def value(self, string: lark.Token, flags: lark.Token | None = None) -> tree.Test:
        if flags and set(flags[1:]) - set("cdl"):
            problem = "The flags are %c (any case), %d (any accents) and %l (literal)."
            raise QueryError(problem, self.text, flags.start_pos or 0)
        pattern = re.sub(r"(?s)\\(.)", lambda m: m[1] if m[1] in "\"'" else m[0], string[1:-1])
        at = string.start_pos or 0
        return tree.Test("word", pattern, flags[1:] if flags else "", at=at, pattern_at=at + 1)
