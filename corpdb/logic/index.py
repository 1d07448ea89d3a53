"""A knowledge base arranged for reasoning, with the places where it contradicts itself."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from corpdb.errors import listing
from corpdb.logic.closure import Classes, Horn
from corpdb.logic.model import (
    SHARE_TOLERANCE,
    Conjunction,
    Item,
    KnowledgeBase,
    Partition,
    Statement,
    cited,
    spelled,
)


@dataclass(eq=False)
class Quantity:
    """One proportion, as first spelled, and all that is stated of it under any spelling."""

    head: Conjunction
    body: Conjunction
    population: int
    """The class of the body."""
    event: int
    """The class of the body and the head together."""
    statements: list[Statement] = field(default_factory=list)
    shares: list[tuple[Partition, float]] = field(default_factory=list)


class Clash(NamedTuple):
    """An item that cannot be true together with the rest."""

    item: Statement | Partition
    reason: str
    against: Partition | None = None
    entailment: tuple[Conjunction, Conjunction] | None = None


class Index:
    """Statements by the quantity that they estimate, and partitions by their whole."""

    def __init__(self, base: KnowledgeBase) -> None:
        self.base = base
        self.horn = Horn(base.all_rules())
        spellings = [(item.head, item.body) for item in base.statements]
        spellings += [(part, item.whole) for item in base.partitions for part in item.shares]
        self.classes = Classes(
            self.horn, (each for head, body in spellings for each in (body, body | head, head))
        )
        self.quantities: dict[tuple[int | None, int | None], Quantity] = {}
        self.about: dict[int | None, list[Quantity]] = {}
        """The quantities of each population."""
        self.partitions: dict[int | None, list[Partition]] = {}
        self.parts: dict[str, list[tuple[Conjunction, Partition]]] = defaultdict(list)
        """Each part, under the first of its properties that is not the whole's."""
        for statement in base.statements:
            self._quantity(statement.head, statement.body).statements.append(statement)
        for partition in base.partitions:
            self.partitions.setdefault(self.classes[partition.whole], []).append(partition)
            for part, share in partition.shares.items():
                self._quantity(part, partition.whole).shares.append((partition, share))
                self.parts[min(part - partition.whole or part)].append((part, partition))

    def _quantity(self, head: Conjunction, body: Conjunction) -> Quantity:
        key = self.classes[body], self.classes[body | head]
        if key not in self.quantities:
            self.quantities[key] = Quantity(head, body, *key)
            self.about.setdefault(key[0], []).append(self.quantities[key])
        return self.quantities[key]

    def _empty(self) -> Iterator[tuple[int, Partition]]:
        """For each partition, a mask of the conjunctions that lie in two of its parts."""
        for partition in self.base.partitions:
            once = twice = 0
            for part in partition.shares:
                mask = self.classes.below(part)
                twice |= once & mask
                once |= mask
            if twice:
                yield twice, partition

    def _overlap(
        self, item: Statement | Partition, cases: Conjunction, partition: Partition
    ) -> Clash:
        place = self.classes[cases]
        one, two, *_ = (part for part in partition.shares if self.classes.entails(place, part))
        reason = (
            f"It says that some cases are {spelled(cases)}, and these would be in two parts of a "
            f"partition: {spelled(one)} and {spelled(two)}."
        )
        return Clash(item, reason, partition, (cases, one | two))

    def _clashes(self, quantity: Quantity, empty: list[tuple[int, Partition]]) -> Iterator[Clash]:
        head, body = quantity.head, quantity.body
        if quantity.population == quantity.event:
            for statement in quantity.statements:
                if statement.denies_all:
                    head, body = statement.head, statement.body
                    reason = (
                        f"It says that some {spelled(body)} lack {spelled(head)}, but "
                        f"{spelled(body)} -> {spelled(head)} is entailed."
                    )
                    yield Clash(statement, reason, entailment=(body, head))
        for mask, partition in empty:
            if mask >> quantity.event & 1:
                for statement in quantity.statements:
                    if statement.denies_none or mask >> quantity.population & 1:
                        yield self._overlap(statement, statement.body | statement.head, partition)
                yield from (
                    self._overlap(own, body | head, partition) for own, _ in quantity.shares
                )
        for partition, share in quantity.shares[1:]:
            first, first_share = quantity.shares[0]
            if abs(share - first_share) > SHARE_TOLERANCE:
                reason = f"It gives {spelled(head)} the share {share:g}, not {first_share:g}."
                yield Clash(partition, reason, first)

    def _rival_wholes(self) -> Iterator[Clash]:
        """The same parts make the same whole, so they cannot have other shares of it."""
        seen: dict[frozenset[int], tuple[Partition, dict[int, float]]] = {}
        for partition in self.base.partitions:
            shares = {self.classes[part]: share for part, share in partition.shares.items()}
            first, first_shares = seen.setdefault(frozenset(shares), (partition, shares))
            if any(abs(shares[part] - first_shares[part]) > SHARE_TOLERANCE for part in shares):
                example = spelled(partition.whole | next(iter(partition.shares)))
                reason = (
                    "The same parts have other shares elsewhere. A part lies wholly inside its "
                    f"partition: for a part of this population only, write {example}."
                )
                yield Clash(partition, reason, first)

    @cached_property
    def clashes(self) -> list[Clash]:
        """The first clash of each item that has one. With none, the base is consistent."""
        empty = list(self._empty())
        found: dict[int, Clash] = {}
        for quantity in self.quantities.values():
            for clash in self._clashes(quantity, empty):
                found.setdefault(id(clash.item), clash)
        for clash in self._rival_wholes():
            found.setdefault(id(clash.item), clash)
        return list(found.values())

    def opponents(self, clash: Clash) -> str:
        """The partition and the rules that an item clashes with."""
        rules = self.horn.proof(*clash.entailment) if clash.entailment else None
        against: list[Item] = [clash.against] if clash.against else []
        return listing(map(cited, [*against, *(rules or [])]), 20)

    def explain(self, clash: Clash) -> str:
        """A clash in words."""
        opponents = self.opponents(clash)
        return f"{cited(clash.item)}: {clash.reason}" + (f" See {opponents}." if opponents else "")
