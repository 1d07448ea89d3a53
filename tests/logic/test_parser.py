import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from corpdb import DataError, QueryError
from corpdb.logic import model, parser
from corpdb.logic.model import KnowledgeBase, Partition, Rule, Statement
from corpdb.logic.parser import parse_line, parse_question


def read(text):
    return parse_line(text, "a.kb", 7)


@pytest.mark.parametrize(
    "figures",
    [
        "0.24 ± 0.084",
        ".24+-.084  # a comment, with +- in it",
        "24% +/- 8.4%",
        "24\xa0% ± 8,4\u202f%",
        "0,24 ± 0,084 @ 95%",
        "2.4e-1 ± 0.084 @ 0.95",
        "[0.156, 0.324]",
        "[0.156,0.324] @ 95",
        "[0,156; 0,324]",
        "[0,156, 0,324]",
        "[15.6%, 32.4%]",
    ],
)
def test_spellings_of_one_interval(figures):
    statement = read(f"(y|x):{figures}")
    assert (statement.proportion, statement.n_eff) == approx((0.24, 1.96**2 * 0.1824 / 0.084**2))


@pytest.mark.parametrize(
    "counts", ["2400/10000", "2,400 / 10,000", "2.400/10.000", "2 400/10\xa0000"]
)
def test_thousands_separators(counts):
    assert read(f"(y | x): {counts}") == Statement("y", "x", hits=2400, size=10000)


@pytest.mark.parametrize(
    ("text", "item"),
    [
        ("  # nothing", None),
        ("a&b->c", Rule(["a", "b"], ["c"])),
        ("non-finite ∧ 007 → NA & हिन्दी", Rule(["non-finite", "007"], ["NA", "हिन्दी"])),
        ('"press: ""A""" -> “b c”', Rule(['press: "A"'], ["b c"])),
        ("cafe\u0301 -> partition", Rule(["café"], ["partition"])),
        ("partition & a -> b", Rule(["partition", "a"], ["b"])),
        ("partition x: a 0,4, b 60%", Partition("x", {"a": 0.4, "b": 0.6})),
        ("Partition x: x & a 1/3; x & b 2/3", Partition("x", {"x & a": 1 / 3, "x & b": 2 / 3})),
        (
            "(y | x): 1/2 from Li & Ng (2020) # p. 3",
            Statement("y", "x", "Li & Ng (2020)", hits=1, size=2),
        ),
    ],
)
def test_items(text, item):
    assert read(text) == item


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a & -> b", "line 7, column 5: Expected a property"),
        ("a b -> c", "line 7, column 3: Expected '&' or '->', found 'b'"),
        ("(y | x) 0.2 ± 0.1", "column 9: Expected ':'"),
        ("(y | x): 0.2", "column 13: Expected '±', found nothing"),
        ("(y | !x): 1/2", "column 6: Expected a property"),
        ("(y | x): 0.5 ± 0.2%", "column 10: Write % on both"),
        ("(y | x): 2.5/10", "column 10: Counts are whole numbers"),
        ("(y | x): 2/10.5", "column 10: Counts are whole numbers"),
        ("(y | x): -2/10", "column 10: Counts are whole numbers"),
        ("(y | x): 1/2 Smith", "column 14: Expected 'from SOURCE'"),
        ("(y | x): 24 ± 3", r"line 7: The proportion 24 is outside \[0, 1\]"),
        ("(y | x): [-0.1, 0.3]", "The proportion -0.1 is outside"),
        ("(y | x): 0.2 ± 0", "The margin 0 is not positive"),
        ("(y | x): 0.2 ± -0.1", "The margin -0.1 is not positive"),
        ("(y | x): 0.2 ± 3", "The margin 3 must be"),
        ("(y | x): [0.3, 0.2]", "The lower bound 0.3 is not below"),
        ("(y | x): [0.2, 0.3] @ 100%", "The level 1 is not"),
        ("(y | x): 12/10", "The hits, 12, are not from 0 to the size, 10"),
        ("(y | x): 0/0", "The size 0 must be above 0"),
        ("partition x: a 0.4, b 0.5", "line 7: The shares of x sum to 0.9, not 1"),
        ("partition x: a 1.5, b -0.5", "The share of a, 1.5, is not between"),
        ("partition x: a 0.5, a 0.5", "The part a is listed twice"),
        ("a" * 1001 + " -> b", "at most 1,000 characters"),
        ("a & " * (parser.MAX_LINE // 4) + "a -> b", "at most 1,000,000 characters"),
    ],
    ids=lambda value: value[:24],
)
def test_faults_are_named(text, message):
    with pytest.raises(DataError, match=message):
        read(text)


def test_a_question_may_have_brackets():
    assert parse_question("(a & b | x)") == parse_question("b&a|x") == ({"a", "b"}, {"x"})
    with pytest.raises(QueryError, match="Column 3"):
        parse_question("y x")


def test_a_base_past_the_limit_is_refused_as_it_is_read():
    statement = Statement("y", "x", hits=1, size=2)
    with pytest.raises(DataError, match=f"{model.MAX_STATEMENTS:,} statements"):
        KnowledgeBase(iter(lambda: statement, None))


names = st.text(min_size=1, max_size=6).map(lambda name: unicodedata.normalize("NFC", name))
sides = st.frozensets(names, min_size=1, max_size=3)
shares = st.integers(1, 99).map(lambda n: n / 100)
figures = st.one_of(
    st.builds(lambda a, b: {"hits": a, "size": a + b}, st.integers(0, 10**9), st.integers(1, 99)),
    st.fixed_dictionaries({"estimate": shares, "margin": shares}),
    st.fixed_dictionaries({"conf_low": st.just(0), "conf_high": shares, "level": st.just(0.9)}),
)
items = st.one_of(
    st.builds(Rule, sides, sides),
    st.builds(lambda h, b, s, f: Statement(h, b, s, **f), sides, sides, st.none() | names, figures),
    st.builds(
        lambda whole, parts: Partition(whole, zip(parts, [0.25, 0.75], strict=True)),
        sides,
        st.sets(sides, min_size=2, max_size=2),
    ),
)


@settings(max_examples=200)
@given(items)
def test_what_is_written_is_read_back(item):
    assert read(str(item)) == item


@settings(max_examples=300)
@given(
    items, st.integers(0, 60), st.integers(0, 3), st.text('()|&:,;[]@±%/#"->.09e x\t', max_size=3)
)
def test_a_damaged_line_is_read_or_refused_with_its_place(item, at, cut, inserted):
    text = str(item)
    try:
        found = read(text[:at] + inserted + text[at + cut :])
    except DataError as error:
        assert str(error).startswith("a.kb, line 7")
    else:
        assert not isinstance(found, Statement) or (0 <= found.proportion <= 1 and found.n_eff > 0)
