"""The lines of many words at once are those that `kwic` gives for each."""

import random

import pytest

from corpdb.analyses.word_lines import word_lines
from corpdb.counting.selection import Selection
from corpdb.store import blocks

WORDS = ["a", "b", "rare", "cat", "absent"]


@pytest.mark.parametrize("block_tokens", [150, 10**6])
@pytest.mark.parametrize("where", [None, "text not in ('t0', 't4')"])
@pytest.mark.parametrize("node", [None, "cat", '"a" []{0,2} "cat"'])
def test_they_are_those_of_kwic(corpus, monkeypatch, block_tokens, where, node):
    rng = random.Random(1)
    tokens = [*"aAbbcdefg,,..", "cat"] * 9 + ["rare"]
    lengths = [40, 0, 900, 3, 60, 120]
    corpus.import_texts({f"t{i}": rng.choices(tokens, k=n) for i, n in enumerate(lengths)})
    options = {"left": 3, "right": 3, "where": where, "sample": 12, "seed": 5}
    expected = [
        corpus.kwic(node or word, collocate=word if node else None, **options) for word in WORDS
    ]
    monkeypatch.setattr(blocks, "BLOCK_TOKENS", block_tokens)
    monkeypatch.setattr(blocks, "LEAST_MARGIN", 1)
    found = word_lines(Selection(corpus, where), WORDS, node, 3, 12, 5)
    assert any(len(lines) == 12 for lines in found)
    for lines, alone in zip(found, expected, strict=True):
        assert lines.table.rows() == alone.table.select("text", "left", "match", "right").rows()
        assert lines.notes == alone.notes
