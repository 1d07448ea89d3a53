"""NLTK, with its frequency list and its index of positions already built."""

from collections import Counter
from functools import cache
from sys import intern

from job import MIN_FREQ, SPAN, keyed, serve, texts
from nltk import BigramAssocMeasures, ConcordanceIndex, FreqDist


@cache
def words():
    """Empty strings between the texts keep a window inside its own."""
    found = [""] * SPAN
    for row in texts():
        found += [*map(intern, row["words"].split()), *[""] * SPAN]
    return found


@cache
def frequencies():
    return FreqDist(Counter(filter(None, words())))


@cache
def positions():
    return ConcordanceIndex(words())


def top(count):
    best = dict(frequencies().most_common(count))
    return lambda: keyed(best, hits=best.values())


def collocates(node):
    tokens, counts, near = words(), frequencies(), []
    for at in positions().offsets(node):
        near += tokens[at - SPAN : at + SPAN + 1]
    hits = Counter(near)
    del hits[node], hits[""]
    # Overlapping windows can hold a word more often than the corpus does.
    size, total, score = hits.total(), counts.N(), BigramAssocMeasures.likelihood_ratio
    scores = {
        word: score(min(n, counts[word]), (size, counts[word]), total)
        for word, n in hits.items()
        if n >= MIN_FREQ
    }
    ranked = sorted(scores, key=scores.get, reverse=True)
    return lambda: keyed(ranked, hits=[hits[word] for word in ranked])


serve(globals())
