"""Counts that are set aside and read back, against a plain count."""

from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from corpdb.counting.tallies import Items, Piece, Sequences, Tallies
from corpdb.resources import Resources
from corpdb.spool import Spool

ROWS = [0, 1, 70_000]
BUDGETS = st.sampled_from([Resources(4000, 2), Resources.parse()])


def blocks_of(*columns):
    return st.lists(st.lists(st.tuples(*map(st.sampled_from, columns))), min_size=1, max_size=3)


def cells(pages):
    return [
        ((*np.atleast_1d(codes[item]), row), hits)
        for codes, counts in pages
        for item, row, hits in zip(counts.rows(), counts.columns, counts.hits, strict=True)
    ]


@given(blocks_of([0, 3, 4, 99_999], [-1, *ROWS]), BUDGETS, st.sampled_from([0, 40, 10**6]))
def test_words(blocks, resources, room):
    spool, wanted = Spool(room), np.array([0, 4, 7, 99_999])
    pieces = [
        Piece.of(*np.array(block, np.int32).reshape(-1, 2).T, np.ones(len(block), int), spool)
        for block in blocks
    ]
    found = Tallies(pieces, Items.among(wanted, 100_000), ROWS[-1] + 1, sliced=True)
    plain = Counter(c for block in blocks for c in block if c[0] in wanted and c[1] >= 0)
    assert cells(found.pages(resources)) == sorted(plain.items())


@given(blocks_of(*[[0, 2**31 - 1]] * 4, ROWS), BUDGETS, st.integers(1, 2))
def test_ngrams_too_wide_for_one_number(blocks, resources, min_freq):
    sequences = Sequences(4, 5, resources)
    tables = (np.array(block, np.int32).reshape(-1, 5).T for block in blocks)
    pieces = [sequences.count(list(table[:4]), table[4]) for table in tables]
    plain = Counter(cell for block in blocks for cell in block)
    totals = Counter(cell[:4] for cell in plain.elements())
    assert sorted(cells(sequences.pages(pieces, ROWS[-1] + 1, min_freq))) == sorted(
        (cell, hits) for cell, hits in plain.items() if totals[cell[:4]] >= min_freq
    )
