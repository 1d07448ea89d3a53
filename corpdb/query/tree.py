"""What a query means, before it meets a corpus. `at` is a place in the query's text."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Test:
    """An attribute's value matches a regular expression from end to end."""

    __test__ = False

    attribute: str
    pattern: str
    flags: str = ""
    negated: bool = False
    at: int = 0
    pattern_at: int = 0


@dataclass(frozen=True)
class Not:
    """The condition fails."""

    condition: "Condition"


@dataclass(frozen=True)
class AllOf:
    """Every condition holds. With none, any token will do."""

    conditions: tuple["Condition", ...]


@dataclass(frozen=True)
class AnyOf:
    """At least one condition holds."""

    conditions: tuple["Condition", ...]


Condition = Test | Not | AllOf | AnyOf


@dataclass(frozen=True)
class Token:
    """One token."""

    condition: Condition


@dataclass(frozen=True)
class Span:
    """A whole span, or the point where one opens or closes."""

    element: str
    part: Literal["whole", "open", "close"]
    tests: tuple[Test, ...] = ()
    at: int = 0


@dataclass(frozen=True)
class Sequence:
    """One item after another."""

    items: tuple["Node", ...]


@dataclass(frozen=True)
class Choice:
    """Any one of the items."""

    items: tuple["Node", ...]


@dataclass(frozen=True)
class Repeat:
    """An item `least` to `most` times; None is no limit."""

    item: "Node"
    least: int
    most: int | None


@dataclass(frozen=True)
class Filter:
    """The matches of `item` that lie within a match of `other`, or contain one."""

    item: "Node"
    relation: Literal["within", "containing"]
    other: "Node"
    negated: bool = False


Node = Token | Span | Sequence | Choice | Repeat | Filter


def children(node: Node) -> tuple[Node, ...]:
    """The nodes directly below one."""
    match node:
        case Sequence(items) | Choice(items):
            return items
        case Repeat(item):
            return (item,)
        case Filter(item, _, other):
            return (item, other)
    return ()


def tests(condition: Condition) -> list[Test]:
    """All the tests in a condition."""
    if isinstance(condition, Test):
        return [condition]
    parts = (condition.condition,) if isinstance(condition, Not) else condition.conditions
    return [test for part in parts for test in tests(part)]


def can_be_empty(node: Node) -> bool:
    """Whether a match could have no tokens."""
    match node:
        case Span():
            return node.part != "whole"
        case Sequence(items):
            return all(map(can_be_empty, items))
        case Choice(items):
            return any(map(can_be_empty, items))
        case Repeat(item, least):
            return least == 0 or can_be_empty(item)
    return False


def steps(node: Node) -> int:
    """The size of a query with its repetitions written out; an open one counts as 30."""
    below = sum(map(steps, children(node)))
    if isinstance(node, Repeat):
        return below * max(1, node.least + 30 if node.most is None else node.most)
    return max(1, below)
