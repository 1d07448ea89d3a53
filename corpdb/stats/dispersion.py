"""How evenly words spread over the parts of a corpus.

A part has the share w of the corpus, the share s of a word's hits, and the rate r. Every measure
is computed from the parts that have hits.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from corpdb.arrays import Floats, Ints, run_starts
from corpdb.stats.sparse import Sparse


@dataclass(frozen=True)
class Spread:
    """Words' counts in parts of these `sizes`. `present` lists the sizes of all parts with cases;
    in a resample, it and `counts` have a part as often as it was drawn.
    """

    counts: Sparse
    sizes: Ints
    present: Ints

    @cached_property
    def hits(self) -> Floats:
        """Each word's frequency; NaN for 0."""
        return np.where(self.counts.totals > 0, self.counts.totals, np.nan)

    @cached_property
    def w(self) -> Floats:
        """For each cell, its part's share of the corpus."""
        return np.asarray((self.sizes / self.present.sum()).take(self.counts.columns))

    @cached_property
    def s(self) -> Floats:
        """For each cell, its share of the word's hits."""
        return self.counts.hits * self.counts.spread(1 / self.hits)

    @cached_property
    def r(self) -> Floats:
        """For each cell, its rate over the word's overall rate."""
        return self.s / self.w

    @cached_property
    def dp(self) -> Floats:
        """Half the sum of |s - w|, which is 1 less the overlap of the two distributions."""
        overlap = self.counts.row_sums(np.minimum(self.s, self.w))
        return np.asarray(np.maximum(1 - overlap, 0) + 0 * self.hits)


def range_(x: Spread) -> Floats:
    """The share of parts that have the word."""
    return x.counts.lengths / len(x.present)


def dp(x: Spread) -> Floats:
    """Gries's deviation of proportions: 0 is even."""
    return x.dp


def dp_norm(x: Spread) -> Floats:
    """DP / (1 - min w), after Lijffijt and Gries: 0 is even."""
    return np.asarray(x.dp / (1 - x.present.min() / x.present.sum()))


def juilland_d(x: Spread) -> Floats:
    """1 - sd(r) / (mean(r) sqrt(t - 1)), with the population sd: 1 is even."""
    t, total = len(x.present), x.counts.row_sums(x.r) + 0 * x.hits
    return np.asarray(
        1 - np.sqrt(np.maximum(t * x.counts.row_sums(x.r * x.r) / total**2 - 1, 0) / (t - 1))
    )


def d_a(x: Spread) -> Floats:
    """Burch, Egbert and Biber's 1 - mean |r_i - r_j| / (2 mean(r)), from sorted rates: 1 is even."""
    counts = x.counts
    falling = x.r[np.lexsort((-x.r, counts.rows()))]
    before = np.arange(len(falling)) - counts.spread(counts.bounds[:-1])
    total = counts.row_sums(falling) + 0 * x.hits
    return np.asarray(2 * counts.row_sums(before * falling) / total / (len(x.present) - 1))


def d_kl(x: Spread) -> Floats:
    """K / (1 + K), with K the sum of s log2(s/w): 0 is even."""
    k = np.maximum(x.counts.row_sums(x.s * np.log2(x.r)), 0) + 0 * x.hits
    return np.asarray(k / (1 + k))


MEASURES: dict[str, Callable[[Spread], Floats]] = {
    f.__name__.rstrip("_"): f for f in (range_, dp, dp_norm, juilland_d, d_a, d_kl)
}


def average_reduced_frequency(stretches: Iterable[Ints], totals: Ints, length: int) -> Floats:
    """Savický and Hlaváčová's ARF for each code, from the corpus's `length` words in order.

    With v = length/frequency, it is the sum of min(gap, v)/v. The first gap wraps round.
    """
    v = length / np.maximum(totals, 1)
    first, last = np.full((2, len(totals)), -1)
    # Short gaps are added and long ones counted, so that no rounding depends on the stretches.
    short, long = np.zeros((2, len(totals)), np.int64)
    done = 0
    for codes in stretches:
        keys = np.sort(codes.astype(np.int64) << 32 | np.arange(len(codes)))
        code, place = keys >> 32, (keys & 0xFFFFFFFF) + done
        starts = run_starts(code)
        seen, gaps = code[starts], np.diff(place, prepend=0)
        gaps[starts] = np.where(last[seen] < 0, 0, place[starts] - last[seen])
        capped = gaps >= v[code]
        short[seen] += np.add.reduceat(gaps * ~capped, starts)
        long[seen] += np.add.reduceat(capped, starts, dtype=np.int64)
        first[seen] = np.where(first[seen] < 0, place[starts], first[seen])
        last[seen] = np.maximum.reduceat(place, starts)
        done += len(codes)
    return np.asarray(long + (short + np.minimum(first + length - last, v)) / v)
