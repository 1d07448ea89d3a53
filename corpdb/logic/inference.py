"""The search for an interval: direct evidence first, then whatever assumes the least.

Every step leads to a narrower population, or to a weaker head in the same one, except the step to
a wider population, which a path takes at most once. So the search ends, even on cyclic rules.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from corpdb.errors import DataError
from corpdb.logic.closure import Closure
from corpdb.logic.evidence import Arithmetic, Assumption, Evidence, equivalence
from corpdb.logic.index import Index, Quantity
from corpdb.logic.model import Conjunction, Partition, spelled
from corpdb.stats.deriving import exact

MAX_DEPTH = 100
MAX_WORK = 10_000_000
"""Properties and candidates that the search for one answer may look at."""

Allowed = frozenset[str]
NOTHING: Allowed = frozenset()
TIERS = (NOTHING, *map(frozenset, (["independent"], ["unbiased"], ["independent", "unbiased"])))
ASSUMPTIONS = ("unbiased", "independent")

_GOAL_WORK = 100


class SearchLimitError(DataError):
    """A question needs more searching than is allowed."""


class Reasoner:
    """Answers questions about one knowledge base by one method."""

    def __init__(self, index: Index, arithmetic: Arithmetic) -> None:
        self.index, self.classes, self.arithmetic = index, index.classes, arithmetic
        self._answers: dict[tuple[Conjunction, Conjunction, Allowed, bool], Evidence | None] = {}
        self._closures: dict[Conjunction, Closure] = {}
        self._work = self._depth = 0

    def _spend(self, work: int) -> None:
        self._work += work
        if self._work > MAX_WORK or self._depth > MAX_DEPTH:
            raise SearchLimitError(
                f"The search for a derivation passed its limit of {MAX_DEPTH} nested steps or "
                f"{MAX_WORK:,} comparisons. Ask about a nearer population, or assume less.",
                self.index.base.name,
            )

    def _closure(self, given: Conjunction) -> Closure:
        if given not in self._closures:
            self._closures[given] = self.index.horn.closure(given)
            self._spend(len(self._closures[given]))
        return self._closures[given]

    def _entails(self, given: Conjunction, wanted: Conjunction) -> bool:
        place = self.classes.find(given)
        if place is not None:
            return self.classes.entails(place, wanted)
        return self._closure(given).keys() >= wanted

    @cached_property
    def _by_property(self) -> dict[str, list[Quantity]]:
        """Each quantity under one property of its head."""
        found = defaultdict(list)
        for quantity in self.index.quantities.values():
            found[min(quantity.head - quantity.body or quantity.head)].append(quantity)
        return found

    @cached_property
    def _populations(self) -> dict[str, list[int]]:
        """Each class that something is stated of, under one of its properties."""
        found = defaultdict(list)
        for place in dict.fromkeys(q.population for q in self.index.quantities.values()):
            found[min(self.classes.members[place])].append(place)
        return found

    @cached_property
    def _links(self) -> dict[int | None, list[Quantity]]:
        """The quantities of each population whose cases are a population in their turn."""
        about = self.index.about
        return {place: [q for q in about[place] if q.event in about] for place in about}

    def _entailed_populations(self, given: Conjunction) -> list[int]:
        """The populations that hold all of `given`, the narrowest first."""
        closure, members = self._closure(given), self.classes.members
        self._spend(len(closure))
        places = [place for name in closure for place in self._populations.get(name, ())]
        self._spend(len(places))
        places = [place for place in places if closure.keys() >= members[place]]
        return sorted(places, key=lambda p: (self.classes.below(members[p]).bit_count(), p))

    def ask(
        self, head: Conjunction, body: Conjunction, allowed: Allowed = NOTHING, split: bool = True
    ) -> Evidence | None:
        """The best interval for `(head | body)`. Unless `split`, its last step is no product."""
        for tier in TIERS:
            if tier <= allowed:
                key = head, body, tier, split
                if key not in self._answers:
                    self._depth += 1
                    try:
                        self._spend(_GOAL_WORK)
                        self._answers[key] = self._answer(*key)
                    finally:
                        self._depth -= 1
                if found := self._answers[key]:
                    return found
        return None

    def _answer(
        self, head: Conjunction, body: Conjunction, allowed: Allowed, split: bool
    ) -> Evidence | None:
        found = None if allowed else self._direct(head, body)
        return found or self.derived(head, body, allowed, split)

    def _certain(
        self, head: Conjunction, body: Conjunction, value: float, by: Partition | None = None
    ) -> Evidence:
        step = "exact, by a partition" if by else "exact, by the rules"
        return Evidence(head, body, step, exact(value), exact(value), items=[by] if by else [])

    def share(self, quantity: Quantity) -> Evidence | None:
        """The exact value that a partition gives a quantity."""
        for partition, share in quantity.shares:
            return self._certain(quantity.head, quantity.body, share, partition)
        return None

    def _direct(self, head: Conjunction, body: Conjunction) -> Evidence | None:
        """What the rules settle, or else what is stated."""
        if self._entails(body, head):
            return replace(self._certain(head, body, 1), entailments=[(body, head)])
        key = self.classes.find(body), self.classes.find(body | head)
        quantity = self.index.quantities.get(key)
        if quantity is None:
            return self._impossible(head, body)
        if share := self.share(quantity):
            same = equivalence(head, body, quantity.head, quantity.body)
            return replace(share, head=head, body=body, entailments=same)
        return self.arithmetic.stated(head, body, quantity.statements)

    def overlap(self, cases: Conjunction) -> tuple[Partition, Conjunction] | None:
        """A partition, and two parts of it in which these cases would be."""
        if not self.index.parts:
            return None
        closure, seen = self._closure(cases), dict[int, Conjunction]()
        self._spend(len(closure))
        for name in closure:
            for part, partition in self.index.parts.get(name, ()):
                if closure.keys() >= part and seen.setdefault(id(partition), part) != part:
                    return partition, seen[id(partition)] | part
        return None

    def _impossible(self, head: Conjunction, body: Conjunction) -> Evidence | None:
        if not (found := self.overlap(body | head)):
            return None
        return replace(
            self._certain(head, body, 0, found[0]), entailments=[(body | head, found[1])]
        )

    def derived(
        self, head: Conjunction, body: Conjunction, allowed: Allowed = NOTHING, split: bool = True
    ) -> Evidence | None:
        """What follows for `(head | body)` from what is stated of other quantities."""
        routes = list(self._mixtures(head, body, allowed))
        if split:
            routes += self._chains(head, body, allowed)
        if "unbiased" in allowed:
            routes += self._borrowed(head, body, allowed - {"unbiased"})
        if split and "independent" in allowed:
            routes += self._conjunctions(head, body, allowed)
        if len(routes) < 2:
            return routes[0] if routes else None
        assumed = [len(route.assumptions()) for route in routes]
        best = [r for r, count in zip(routes, assumed, strict=True) if count == min(assumed)]
        return self._merged(head, body, best)

    def _merged(self, head: Conjunction, body: Conjunction, routes: list[Evidence]) -> Evidence:
        """Accumulate the routes that have no source in common, those with most sources first."""
        self._spend(sum(len(route.sources) for route in routes))
        for route in routes:
            if not route.sources:
                return route
        used: list[Evidence] = []
        counted: set[object] = set()
        for route in sorted(routes, key=lambda route: -len(route.sources)):
            if counted.isdisjoint(route.sources):
                used.append(route)
                counted |= route.sources
        merged = used[0]
        if len(used) > 1:
            studies = [study for route in used for study in self.arithmetic.studies(route)]
            merged = self.arithmetic.accumulate(head, body, studies)
            merged = replace(merged, step=f"{len(used):,} routes accumulated", parts=used)
        if len(used) < len(routes):
            remark = f"Other routes ({len(routes) - len(used):,}) would count a source again."
            merged = replace(merged, remarks=[*merged.remarks, remark])
        return merged

    def _mixtures(
        self, head: Conjunction, body: Conjunction, allowed: Allowed
    ) -> Iterator[Evidence]:
        for partition in self.index.partitions.get(self.classes.find(body), ()):
            parts = []
            for part in partition.shares:
                found = None if self._entails(body, part) else self.ask(head, part, allowed)
                if found is None:
                    break
                parts.append(found)
            else:
                shares = list(partition.shares.values())
                mixed = self.arithmetic.derive(head, body, "mixture", parts, shares)
                same = [(body, partition.whole), (partition.whole, body)]
                yield replace(mixed, items=[partition], entailments=same)

    def _chains(self, head: Conjunction, body: Conjunction, allowed: Allowed) -> Iterator[Evidence]:
        """P(head | body) = P(middle | body) · P(head | middle), where head -> middle -> body."""
        place, cases = self.classes.find(body), body | head
        # Without assumptions, the second link must be stated of the middle or of its parts.
        stated = (self.index.about if allowed else self._links).get(place, [])
        self._spend(len(stated))
        places = [quantity.event for quantity in stated]
        if allowed or place in self.index.partitions:
            places += self._entailed_populations(cases)
        for middle in map(self.classes.members.__getitem__, dict.fromkeys(places)):
            between = self._entails(cases, middle) and self._entails(middle, body)
            if not between or self._entails(body, middle) or self._entails(middle, head):
                continue
            first = self.ask(middle - body, body, allowed, split=False)
            second = first and self.ask(head - middle, middle, allowed)
            if first and second and not self._is_conjunction(second, middle - body, body):
                chained = self.arithmetic.derive(head, body, "chain", [first, second])
                yield replace(chained, entailments=[(middle, body), (cases, middle)])

    def _is_conjunction(self, link: Evidence, given: Conjunction, body: Conjunction) -> bool:
        """To take (z | x & y) from (z | x) is to assume independence, unless y is a part of x."""
        borrowed = [step for step in link.steps() if step.step == "subpopulation"]
        return any(
            step.body == link.body and self._entails(body, step.parts[0].body) for step in borrowed
        ) and not self._entails(given, body)

    def _borrowed(
        self, head: Conjunction, body: Conjunction, allowed: Allowed
    ) -> Iterator[Evidence]:
        """The intervals of the nearest wider populations that have one."""
        inside, reach = self._closure(body), self._closure(body | head).keys()
        asked = frozenset(name for name in head if name not in inside)
        members, nearer = self.classes.members, 0
        for place in self._entailed_populations(body):
            wider, stated = members[place], self.index.about[place]
            self._spend(len(stated))
            if self.classes.below(wider) & nearer or self.classes.entails(place, body):
                continue
            if not any(q.shares or reach >= q.head for q in stated):
                continue
            found = self.ask(asked, wider, allowed)
            # A head that only the subpopulation has is certainly commoner there.
            if found is None or self._entails(wider | asked, body):
                continue
            nearer |= 1 << place
            text = f"{spelled(body)} is an unbiased part of {spelled(wider)} for {spelled(asked)}"
            yield replace(
                found,
                head=head,
                body=body,
                step="subpopulation",
                parts=[found],
                items=(),
                entailments=[(body, wider), (body | asked, head)],
                assumption=Assumption("unbiased", text),
                remarks=(),
            )

    def _conjunctions(
        self, head: Conjunction, body: Conjunction, allowed: Allowed
    ) -> Iterator[Evidence]:
        """The product of factors that make up the head, and of which none entails another."""
        inside, reach = self._closure(body), self._closure(body | head)
        self._spend(len(reach))
        heads = [q.head for name in reach for q in self._by_property.get(name, ())]
        self._spend(len(heads))
        heads += [frozenset([name]) for name in head]
        known = {}
        for whole in dict.fromkeys(heads):
            factor = frozenset(name for name in whole if name not in inside)
            proper = factor and reach.keys() >= factor and not self._entails(body | factor, head)
            if proper and (found := self.ask(factor, body, allowed)):
                known[factor] = found
        if len(known) < 2 or not self._entails(body.union(*known), head):
            return
        ranked = sorted(known, key=lambda f: (len(known[f].assumptions()), -len(f), sorted(f)))
        if factors := self._cover(head, body, ranked):
            text = f"{' and '.join(map(spelled, factors))} are independent within {spelled(body)}"
            yield replace(
                self.arithmetic.derive(head, body, "conjunction", [known[f] for f in factors]),
                entailments=[
                    (body.union(*factors), head),
                    (body | head, frozenset().union(*factors)),
                ],
                assumption=Assumption("independent", text),
            )

    def _cover(
        self, head: Conjunction, body: Conjunction, factors: list[Conjunction]
    ) -> list[Conjunction] | None:
        """The first choice of factors that entails the head and could be independent."""
        stack: list[tuple[list[Conjunction], int]] = [([], 0)]
        while stack:
            chosen, start = stack.pop()
            if self._entails(body.union(*chosen), head):
                return chosen
            self._spend(_GOAL_WORK * (len(chosen) + 1))
            if start == len(factors):
                continue
            stack.append((chosen, start + 1))
            more = [*chosen, factors[start]]
            if all(
                self._closure(body.union(*more[:at], *more[at + 1 :])).keys().isdisjoint(factor)
                for at, factor in enumerate(more)
            ):
                stack.append((more, start + 1))
        return None
