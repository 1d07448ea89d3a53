"""What a knowledge base holds: rules, interval statements and partitions."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from corpdb.errors import DataError
from corpdb.stats import penaloza

MAX_RULES = 1_000_000
MAX_STATEMENTS = 50_000
MAX_NAME = 1_000
MAX_SIZE = 1e15
MIN_MARGIN = 1e-9
SHARE_TOLERANCE = 1e-6

BARE_NAME = re.compile(r"""(?:[^\s()|&∧:,;#"\[\]@±%/<>=+→!¬~-]|-(?!>))+""")

Conjunction = frozenset[str]
"""Properties that hold together."""


def quoted(name: str) -> str:
    """A name as a knowledge base spells it."""
    return name if BARE_NAME.fullmatch(name) else '"' + name.replace('"', '""') + '"'


def spelled(properties: Iterable[str]) -> str:
    """A conjunction as a knowledge base spells it."""
    return " & ".join(map(quoted, sorted(properties)))


def conditional(head: Iterable[str], body: Iterable[str]) -> str:
    """`(head | body)`."""
    return f"({spelled(head)} | {spelled(body)})"


def conjunction(properties: str | Iterable[str]) -> Conjunction:
    """A conjunction from its spelling, such as `"a & b"`, or from a collection of names."""
    if isinstance(properties, str):
        from corpdb.logic.parser import parse_conjunction

        return parse_conjunction(properties)
    if not isinstance(properties, frozenset):
        properties = frozenset(unicodedata.normalize("NFC", name) for name in properties)
    if not properties:
        raise DataError("At least one property is needed.")
    return properties


@dataclass(init=False, slots=True)
class Rule:
    """Whatever has every property of `body` has those of `head`: `Rule("a & b", "c")`."""

    body: Conjunction
    head: Conjunction
    line: int | None = field(compare=False)

    def __init__(
        self, body: str | Iterable[str], head: str | Iterable[str], line: int | None = None
    ) -> None:
        self.body, self.head, self.line = conjunction(body), conjunction(head), line

    def __str__(self) -> str:
        return f"{spelled(self.body)} -> {spelled(self.head)}"


class Figures(NamedTuple):
    """A statement's numbers, as they were given."""

    hits: float | None = None
    size: float | None = None
    estimate: float | None = None
    margin: float | None = None
    conf_low: float | None = None
    conf_high: float | None = None
    level: float | None = None

    def sample(self) -> tuple[float, float]:
        """The proportion and the size of the sample that they describe."""
        hits, size, estimate, margin, low, high, level = self
        level = 0.95 if level is None else level
        if not 0.5 <= level <= 0.999999:
            raise DataError(f"The level {level:g} is not from 0.5 to 0.999999 (50% to 99.9999%).")
        for value in (estimate, low, high):
            if value is not None and not 0 <= value <= 1:
                raise DataError(
                    f"The proportion {value:g} is outside [0, 1]. A percentage needs its % sign."
                )
        if size is not None and not 0 < size <= MAX_SIZE:
            raise DataError(f"The size {size:g} must be above 0 and at most {MAX_SIZE:g}.")
        if margin is not None and not margin > 0:
            raise DataError(f"The margin {margin:g} is not positive.")
        if hits is not None and size is not None:
            if not 0 <= hits <= size:
                raise DataError(f"The hits, {hits:.15g}, are not from 0 to the size, {size:.15g}.")
            return hits / size, size
        if estimate is not None and margin is None and size is not None:
            return estimate, size
        if margin is None and low is not None and high is not None:
            if not low < high:
                raise DataError(f"The lower bound {low:g} is not below the upper bound {high:g}.")
            if estimate is not None and not low <= estimate <= high:
                raise DataError(f"The estimate {estimate:g} is outside [{low:g}, {high:g}].")
            estimate, margin = (low + high) / 2 if estimate is None else estimate, (high - low) / 2
        if estimate is None or margin is None:
            raise DataError(
                "A statement needs hits and size, an estimate and a margin or size, or "
                "conf_low and conf_high."
            )
        if not MIN_MARGIN <= margin < 1:
            raise DataError(
                f"The margin {margin:g} must be at least {MIN_MARGIN:g} and below 1. A "
                "percentage needs its % sign."
            )
        return estimate, penaloza.size(estimate, margin, level)

    def __str__(self) -> str:
        hits, size, estimate, margin, low, high, level = self
        if hits is not None and size is not None:
            return f"{hits:.15g}/{size:.15g}"
        if margin is None and estimate is not None and size is not None:
            return f"{estimate:.6g} of {size:.6g}"
        at = "" if level in (None, 0.95) else f" @ {100 * (level or 0):.10g}%"
        if margin is None:
            return f"[{low:.10g}, {high:.10g}]{at}"
        return f"{estimate:.10g} ± {margin:.10g}{at}"


@dataclass(init=False, slots=True)
class Statement:
    """A study of the share of `body` that has `head`: `Statement("y", "x", hits=24, size=100)`.

    Give `hits` and `size`; `estimate` and `size` (for a corpus rate, its `n_eff`); `estimate` and
    `margin`; or `conf_low` and `conf_high`. A margin or bounds are at `level`, by default 0.95.
    Statements with the same `source` come from the same data.
    """

    head: Conjunction
    body: Conjunction
    figures: Figures
    source: str | None
    proportion: float
    n_eff: float
    line: int | None = field(compare=False)

    def __init__(
        self,
        head: str | Iterable[str],
        body: str | Iterable[str],
        source: str | None = None,
        line: int | None = None,
        **figures: float | None,
    ) -> None:
        self.head, self.body, self.line = conjunction(head), conjunction(body), line
        self.source = " ".join(unicodedata.normalize("NFC", source or "").split()) or None
        self.figures = Figures(**figures)
        self.proportion, self.n_eff = self.figures.sample()
        if not self.n_eff >= 1e-6 or 0 < self.proportion < 1e-15:
            raise DataError(f"{self.figures} is not a proportion that a sample could give.")

    @property
    def denies_all(self) -> bool:
        """Whether it says that some cases lack the head. Bounds that reach 1 do not."""
        bounds_only = self.figures.hits is None and self.figures.estimate is None
        return self.figures.conf_high != 1 if bounds_only else self.proportion < 1

    @property
    def denies_none(self) -> bool:
        """Whether it says that some cases have the head. Bounds that reach 0 do not."""
        bounds_only = self.figures.hits is None and self.figures.estimate is None
        return self.figures.conf_low != 0 if bounds_only else self.proportion > 0

    def __str__(self) -> str:
        source = f" from {quoted(self.source)}" if self.source else ""
        return f"{conditional(self.head, self.body)}: {self.figures}{source}"


@dataclass(init=False)
class Partition:
    """`whole` divides into parts, in exact shares: `Partition("x", {"north": 0.4, "south": 0.6})`.

    Each part lies inside the whole, and no case is in two parts.
    """

    whole: Conjunction
    shares: dict[Conjunction, float]
    line: int | None = field(compare=False)

    def __init__(
        self,
        whole: str | Iterable[str],
        shares: Mapping[str, float] | Iterable[tuple[str | Iterable[str], float]],
        line: int | None = None,
    ) -> None:
        self.whole, self.shares, self.line = conjunction(whole), {}, line
        for name, share in shares.items() if isinstance(shares, Mapping) else shares:
            part = conjunction(name)
            if part in self.shares:
                raise DataError(f"The part {spelled(part)} is listed twice.")
            if not 0 < share < 1:
                raise DataError(f"The share of {spelled(part)}, {share:g}, is not between 0 and 1.")
            self.shares[part] = share
        total = math.fsum(self.shares.values())
        if abs(total - 1) > SHARE_TOLERANCE:
            raise DataError(f"The shares of {spelled(self.whole)} sum to {total:.10g}, not 1.")

    @cached_property
    def rules(self) -> list[Rule]:
        """That each part lies inside the whole."""
        return [Rule(part, self.whole, self.line) for part in self.shares]

    def __str__(self) -> str:
        parts = ", ".join(f"{spelled(part)} {share:.10g}" for part, share in self.shares.items())
        return f"partition {spelled(self.whole)}: {parts}"


Item = Rule | Statement | Partition


def cited(item: Item) -> str:
    """An item with its line, if it has one."""
    return str(item) if item.line is None else f"{item} (line {item.line})"


class KnowledgeBase:
    """Rules, statements and partitions, given as objects or as lines of text."""

    def __init__(self, items: Iterable[Item | str] = (), name: str = "knowledge base") -> None:
        from corpdb.logic.parser import parse_line

        self.name = name
        self.rules: list[Rule] = []
        self.statements: list[Statement] = []
        self.partitions: list[Partition] = []
        parts = 0
        for number, given in enumerate(items, 1):
            item = parse_line(given, name, number) if isinstance(given, str) else given
            if isinstance(item, Rule):
                self.rules.append(item)
            elif isinstance(item, Statement):
                self.statements.append(item)
            elif isinstance(item, Partition):
                self.partitions.append(item)
                parts += len(item.shares)
            elif item is not None:
                raise DataError(f"{item!r:.60} is not a rule, statement or partition.", name)
            if len(self.rules) > MAX_RULES or len(self.statements) + parts > MAX_STATEMENTS:
                raise DataError(
                    f"A knowledge base holds at most {MAX_RULES:,} rules, and {MAX_STATEMENTS:,} "
                    "statements and parts. Split it by subject.",
                    name,
                )

    def items(self) -> list[Item]:
        """The rules, then the partitions, then the statements."""
        return [*self.rules, *self.partitions, *self.statements]

    def all_rules(self) -> list[Rule]:
        """The stated rules, and those that the partitions imply."""
        return self.rules + [rule for partition in self.partitions for rule in partition.rules]

    def properties(self) -> set[str]:
        """Every property that it names."""
        items: list[Rule | Statement] = [*self.all_rules(), *self.statements]
        return set().union(*(item.body for item in items), *(item.head for item in items))

    def __repr__(self) -> str:
        return (
            f"<{self.name}: {len(self.rules):,} rules, {len(self.statements):,} statements, "
            f"{len(self.partitions):,} partitions>"
        )
