"""The matcher against a brute-force one, on random corpora and queries."""

import contextlib
import random
import re
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpdb import QueryError
from corpdb.batch import SPAN_VALUES, Batch
from corpdb.query import conditions
from corpdb.query.matcher import Matcher
from corpdb.store import blocks
from corpdb.store.writer import writing


def random_text(rng):
    """Tokens as (word, pos, head's index), and sentences as (start, stop, kind)."""
    length = rng.choice([0, 1, 4, 9, 14])
    tokens = [
        (rng.choice(["a", "A", "b", "ab"]), rng.choice(["N", "V", None]), rng.randrange(length))
        for _ in range(length)
    ]
    edges = sorted({0, length, *rng.choices(range(length + 1), k=3)})
    return tokens, [
        (a, b, rng.choice(["q", "d", None])) for a, b in pairwise(edges) if rng.random() < 0.85
    ]


@pytest.fixture(scope="module")
def corpora(new_corpus):
    made = []
    for seed in range(3):
        rng = random.Random(seed)
        texts = [random_text(rng) for _ in range(8)]
        starts = np.cumsum([0] + [len(tokens) for tokens, _ in texts])
        rows = [
            (word, pos, head - i)
            for tokens, _ in texts
            for i, (word, pos, head) in enumerate(tokens)
        ]
        spans = [
            ("s", a + int(at), b + int(at), "kind", kind)
            for at, (_, found) in zip(starts, texts, strict=False)
            for a, b, kind in found
        ]
        table, values = (
            pl.DataFrame(rows, ["word", "pos", "head"], orient="row"),
            pl.DataFrame(spans, SPAN_VALUES, orient="row"),
        )
        ids = pl.DataFrame({"text": list("abcdefgh")})
        batch = Batch(
            ids,
            np.diff(starts),
            table.drop("head"),
            np.arange(len(rows)),
            table["head"].to_numpy(),
            values[:, :3],
            values.drop_nulls(),
        )
        corpus = new_corpus(f"random{seed}")
        with writing(corpus) as writer:
            writer.declare("tokens")
            writer.add_batch(batch)
        made.append((corpus, texts, starts))
    return made.__getitem__


# A query is its CQL and a function from (text, start) to every place where it can stop.
def condition(cql, holds):
    return f"[{cql}]", lambda text, i: {i + 1} if i < len(text[0]) and holds(text[0], i) else set()


def head_is(tokens, i, word):
    return tokens[i][2] != i and tokens[tokens[i][2]][0] == word


def sentence(cql, kinds):
    return cql, lambda text, i: {b for a, b, kind in text[1] if a == i and kind in kinds}


def sequence(first, second):
    return f"({first[0]}) ({second[0]})", lambda text, i: {
        k for j in first[1](text, i) for k in second[1](text, j)
    }


def choice(first, second):
    return f"({first[0]}) | ({second[0]})", lambda text, i: first[1](text, i) | second[1](text, i)


def repeat(item, times):
    sign, least, most = times

    def stops(text, i):
        found, now = set(), {i}
        for count in range(most + 1):
            found |= now if count >= least else set()
            now = {k for j in now for k in item[1](text, j)}
        return found

    return f"({item[0]}){sign}", stops


def shortest(query, text):
    found = ((i, query[1](text, i) - {i}) for i in range(len(text[0])))
    return [(i, min(stops)) for i, stops in found if stops]


def related(item, relation, other):
    def stops(text, i):
        inside = relation.endswith("within")
        return {
            j
            for j in sorted(item[1](text, i))[:1]
            if any(
                a <= i and j <= b if inside else i <= a and b <= j for a, b in shortest(other, text)
            )
            != relation.startswith("!")
        }

    return f"({item[0]}) {relation} ({other[0]})", stops


ANY_KIND = ("q", "d", None)
ATOMS = [
    condition("", lambda t, i: True),
    condition('word="a"', lambda t, i: t[i][0] == "a"),
    condition('word="A"%c', lambda t, i: t[i][0] in "aA"),
    condition('word="a?b"', lambda t, i: t[i][0] in ("b", "ab")),
    condition('pos!="N"', lambda t, i: t[i][1] != "N"),
    condition(
        'pos="V" | !(word="b" | word="a")', lambda t, i: t[i][1] == "V" or t[i][0] in ("A", "ab")
    ),
    condition('pos="N" & head.word="b"', lambda t, i: t[i][1] == "N" and head_is(t, i, "b")),
    condition('word="A" | !head.word="a"', lambda t, i: t[i][0] == "A" or not head_is(t, i, "a")),
    sentence("<s/>", ANY_KIND),
    sentence('<s kind="q"/>', ("q",)),
    sentence('<s kind!="q"/>', ("d", None)),
    ("<s>", lambda text, i: {a for a, _, _ in text[1] if a == i}),
    ("</s>", lambda text, i: {b for _, b, _ in text[1] if b == i}),
]
TIMES = [("?", 0, 1), ("*", 0, 15), ("+", 1, 15), ("{2}", 2, 2), ("{0,2}", 0, 2), ("{2,}", 2, 17)]
queries = st.recursive(
    st.sampled_from(ATOMS),
    lambda inner: (
        st.builds(sequence, inner, inner).filter(lambda q: q[0] != "(<s>) (</s>)")
        | st.builds(choice, inner, inner)
        | st.builds(repeat, inner, st.sampled_from(TIMES))
        | st.builds(
            related,
            inner,
            st.sampled_from(["within", "containing", "!within", "!containing"]),
            inner.filter(lambda q: q[0] != "<s>"),
        )
    ),
    max_leaves=5,
)


@settings(max_examples=500)
@given(queries, st.integers(0, 2), st.sampled_from([10, 1000]))
def test_matches_equal_brute_force(corpora, query, which, block_tokens):
    corpus, texts, starts = corpora(which)
    try:
        matcher = Matcher(corpus, query[0])
    except QueryError as error:
        assert re.search("no tokens at all|steps", str(error))
        assert re.search(r"[?*+]|\{|</?s>", query[0])
        return
    wanted = []
    for at, text in zip(starts, texts, strict=False):
        for i, j in shortest(query, text):
            if not wanted or wanted[-1][1] < at + j:
                wanted.append((at + i, at + j))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blocks, "BLOCK_TOKENS", block_tokens)
        patch.setattr(blocks, "LEAST_MARGIN", 1)
        found = [
            (i + b.offset, j + b.offset)
            for b in blocks.Blocks(corpus, margin=lambda: blocks.Margin(matcher.reach()))
            for i, j in zip(*matcher.find(b), strict=True)
            if i in range(*b.own)
        ]
    assert found == wanted


@pytest.fixture(scope="module")
def long_text(new_corpus):
    """One text, with spans that nest, overlap and leave gaps."""
    rng, corpus, length = random.Random(1), new_corpus("long"), 300
    words = pl.DataFrame(
        {"word": rng.choices(["a", "A", "b", "ab"], k=length), "pos": rng.choices("NV", k=length)}
    )
    heads = np.array([rng.randint(max(-3, -i), min(3, length - 1 - i)) for i in range(length)])
    spans = [
        ("s", start, min(start + rng.randint(1, 6), length), "kind", rng.choice("qd"))
        for start in sorted(rng.sample(range(length), 90))
    ]
    values = pl.DataFrame(spans, SPAN_VALUES, orient="row")
    ids, tokens = pl.DataFrame({"text": ["one"]}), np.arange(length)
    with writing(corpus) as writer:
        writer.declare("tokens")
        writer.add_batch(
            Batch(ids, np.array([length]), words, tokens, heads, values[:, :3], values)
        )
    return corpus


@settings(max_examples=200)
@given(queries)
def test_slices_of_a_long_text_have_its_matches(long_text, query):
    try:
        matcher = Matcher(long_text, query[0])
    except QueryError:
        return
    whole = matcher.find(blocks.Block(long_text, 0, 1))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blocks, "BLOCK_TOKENS", 50)
        patch.setattr(conditions, "LONG_RUN", 12)
        # The least margin that the query asks for, which is less than it gets.
        margin, found = int(min(matcher.reach(), 300)), []
    for start in range(0, 300, 50):
        held = range(max(start - margin, 0), min(start + 50 + margin, 300))
        block = blocks.Block(long_text, 0, 1, blocks.Cut(range(start, start + 50), held))
        matches = matcher.find(block)
        found += (np.array(matches.where(block.owned(matches.starts))).T + block.offset).tolist()
    assert found == np.array(whole).T.tolist()


@pytest.mark.parametrize(
    ("query", "sliced"),
    [
        ('"a" []{0,3} "b"', True),
        ('"a" []* "b" within <s/>', True),
        ('[head.word="a"] within <text/>', True),
        ('"a"+ "b"', True),
        ('"a" []* "b"', False),
        ('("a" "b")+', False),
        ("<text/>", False),
    ],
)
def test_a_text_is_sliced_where_matches_have_a_longest(long_text, monkeypatch, query, sliced):
    monkeypatch.setattr(blocks, "BLOCK_TOKENS", 50)
    monkeypatch.setattr(conditions, "LONG_RUN", 12)
    margin = blocks.Margin(Matcher(long_text, query).reach())
    assert blocks.Blocks(long_text, margin=lambda: margin).sliced == sliced


PIECES = [
    *"[]()<>/{}|&!=*+?,;%\"'\\ ",
    "word",
    "pos",
    "head.",
    "s",
    "within",
    "containing",
    '"a"',
    "%c",
    "2",
    "<s/>",
    "é",
    "\0",
]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_string_is_a_query_or_a_query_error(corpora, query):
    corpus = corpora(0)[0]
    with contextlib.suppress(QueryError):
        starts, stops = Matcher(corpus, query).find(next(iter(blocks.Blocks(corpus))))
        assert (starts < stops).all()
