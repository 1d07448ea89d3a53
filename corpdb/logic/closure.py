"""What the rules entail: for one conjunction, or for many at once."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator

from corpdb.errors import DataError
from corpdb.logic.model import Conjunction, Rule

MAX_MASK_BITS = 8 * 10**9

Closure = dict[str, Rule | None]
"""Each entailed property, with the rule that first gave it; None for a given one."""


class Horn:
    """Rules, indexed by the properties in their bodies."""

    def __init__(self, rules: list[Rule]) -> None:
        self.rules = rules
        uses = defaultdict(list)
        for rule in rules:
            for name in rule.body:
                uses[name].append(rule)
        self.uses: dict[str, list[Rule]] = dict(uses)

    def closure(self, given: Conjunction, until: Conjunction | None = None) -> Closure:
        """All that `given` entails, in time linear in the rules (Dowling and Gallier's counters).

        It stops early once every property of `until` is there.
        """
        queue = sorted(given)
        found: Closure = dict.fromkeys(queue)
        wanted = None if until is None else set(until - given)
        met: dict[int, int] = defaultdict(int)
        for name in queue:
            if wanted is not None and not wanted:
                break
            for rule in self.uses.get(name, ()):
                if len(rule.body) > 1:
                    met[id(rule)] += 1
                    if met[id(rule)] < len(rule.body):
                        continue
                for new in rule.head if len(rule.head) == 1 else sorted(rule.head):
                    if new not in found:
                        found[new] = rule
                        queue.append(new)
                        if wanted:
                            wanted.discard(new)
        return found

    def proof(self, given: Conjunction, wanted: Conjunction) -> list[Rule] | None:
        """The rules that lead from `given` to `wanted`, in order; None if there are none."""
        found = self.closure(given, wanted)
        if not found.keys() >= wanted:
            return None
        needed, used = set(wanted), {}
        for name, rule in reversed(found.items()):
            if rule is not None and name in needed:
                needed |= rule.body
                used[id(rule)] = rule
        return list(reversed(used.values()))

    def order(self, starts: Iterable[str]) -> list[str]:
        """What the rules can reach from `starts`; outside cycles, bodies come before heads."""
        seen: set[str] = set()
        finished = []
        stack = [(name, False) for name in starts]
        while stack:
            name, done = stack.pop()
            if done:
                finished.append(name)
            elif name not in seen:
                seen.add(name)
                stack.append((name, True))
                for rule in self.uses.get(name, ()):
                    stack.extend([(new, False) for new in rule.head])
        return finished[::-1]


def bits(mask: int) -> Iterator[int]:
    """The places of the ones in a mask, from the lowest."""
    digits = bin(mask)[:1:-1]
    place = digits.find("1")
    while place >= 0:
        yield place
        place = digits.find("1", place + 1)


class Classes:
    """Many conjunctions, sorted into classes of those that the rules make equivalent.

    A closure for each would take the number of conjunctions times the number of rules. Instead
    each property carries a mask with a bit for every conjunction that entails it, and the masks
    flow through the rules together. Two conjunctions are equivalent if their masks are equal.
    A class is named by the place of its first member in `members`.
    """

    def __init__(self, horn: Horn, conjunctions: Iterable[Conjunction]) -> None:
        self.horn = horn
        self.members = list(dict.fromkeys(conjunctions))
        self._masks: dict[str, int] = {}
        self._held = 0
        for place, member in enumerate(self.members):
            bit = 1 << place
            for name in member:
                self._add(name, bit)
        self._spread()
        self._by_mask: dict[int, int] = {}
        self._known: dict[Conjunction, int | None] = {
            member: self._by_mask.setdefault(self.below(member), place)
            for place, member in enumerate(self.members)
        }

    def _add(self, name: str, mask: int) -> bool:
        old = self._masks.get(name, 0)
        new = old | mask if old else mask
        if new == old:
            return False
        self._masks[name] = new
        self._held += new.bit_length() - old.bit_length()
        if self._held > MAX_MASK_BITS:
            raise DataError(
                "The rules tie too many properties to too many statements to reason in 1 GB. "
                "Split the knowledge base by subject."
            )
        return True

    def _spread(self) -> None:
        """Sweep along the rules and back again, until the cycles bring nothing new."""
        order = self.horn.order(self._masks)
        ranks = {name: rank for rank, name in enumerate(order)}
        waiting, direction = set(self._masks), 1
        while waiting:
            heap = sorted(direction * ranks[name] for name in waiting)
            while heap:
                now = heapq.heappop(heap)
                name = order[abs(now)]
                waiting.remove(name)
                for rule in self.horn.uses.get(name, ()):
                    mask = self.below(rule.body)
                    for new in rule.head:
                        if mask and self._add(new, mask) and new not in waiting:
                            waiting.add(new)
                            if direction * ranks[new] > now:
                                heapq.heappush(heap, direction * ranks[new])
            direction = -direction

    def below(self, properties: Conjunction) -> int:
        """A mask of the members that entail all of `properties`."""
        mask = None
        for name in properties:
            own = self._masks.get(name, 0)
            mask = own if mask is None else mask & own
            if not mask:
                break
        return mask or 0

    def entails(self, member: int, properties: Conjunction) -> bool:
        """Whether the member at this place entails `properties`."""
        return bool(self.below(properties) >> member & 1)

    def __getitem__(self, member: Conjunction) -> int:
        found = self._known[member]
        assert found is not None
        return found

    def find(self, properties: Conjunction) -> int | None:
        """The class to which any conjunction is equivalent, if there is one."""
        if properties not in self._known:
            found = self._by_mask.get(self.below(properties))
            if found is not None and self.horn.proof(properties, self.members[found]) is None:
                found = None
            self._known[properties] = found
        return self._known[properties]
