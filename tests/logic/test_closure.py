from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpdb import DataError
from corpdb.logic import closure
from corpdb.logic.closure import Classes, Horn
from corpdb.logic.index import Index
from corpdb.logic.model import KnowledgeBase, Rule, Statement

NAMES = "abcdef"
WORLDS = [frozenset(world) for size in range(7) for world in combinations(NAMES, size)]

sides = st.frozensets(st.sampled_from(NAMES), min_size=1, max_size=2)
rule_sets = st.lists(st.builds(Rule, sides, sides), max_size=8)


def cases(rules, properties):
    """Every kind of individual that the rules allow and that has these properties."""
    allowed = (w for w in WORLDS if all(r.head <= w for r in rules if r.body <= w))
    return {world for world in allowed if properties <= world}


@given(rule_sets, sides, sides)
def test_entailment_is_truth_in_every_model(rules, body, head):
    proof = Horn(rules).proof(body, head)
    assert (proof is not None) == (cases(rules, body) <= cases(rules, head))
    known = set(body)
    for rule in proof or ():
        assert rule.body <= known
        known |= rule.head
    assert proof is None or head <= known


@settings(max_examples=150)
@given(rule_sets, st.lists(sides, min_size=1, max_size=8), sides)
def test_classes_are_the_sets_of_cases(rules, members, other):
    classes = Classes(Horn(rules), members)
    for one in members:
        for two in [*members, other]:
            mine, theirs = cases(rules, one), cases(rules, two)
            assert (classes[one] == classes.find(two)) == (mine == theirs)
            assert classes.entails(classes[one], two) == (mine <= theirs)


@given(rule_sets, st.lists(st.tuples(sides, sides, st.integers(0, 2)), max_size=5))
def test_a_statement_clashes_when_no_model_has_its_cases(rules, given_statements):
    statements = [Statement(head, body, hits=hits, size=2) for head, body, hits in given_statements]
    clashing = {id(clash.item) for clash in Index(KnowledgeBase([*rules, *statements])).clashes}
    assert clashing == {
        id(s)
        for s in statements
        if s.proportion < 1 and not cases(rules, s.body) - cases(rules, s.head)
    }


def test_a_long_cycle_is_one_class():
    rules = [Rule([f"p{i}"], [f"p{(i + 1) % 20_000}"]) for i in range(20_000)]
    classes = Classes(Horn(rules), [rule.body for rule in rules[::10]])
    assert {classes[member] for member in classes.members} == {0}
    assert len(Horn(rules).proof(frozenset(["p1"]), frozenset(["p0"]))) == 19_999


def test_masks_past_the_memory_limit_are_refused(monkeypatch):
    monkeypatch.setattr(closure, "MAX_MASK_BITS", 1000)
    rules = [Rule([f"p{i}"], [f"p{i + 1}"]) for i in range(100)]
    with pytest.raises(DataError, match="Split the knowledge base"):
        Classes(Horn(rules), [rule.body for rule in rules])
