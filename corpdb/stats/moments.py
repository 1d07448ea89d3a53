"""The sums behind the jackknife, for a whole vocabulary at once.

For text i with f hits in n cases, among N cases at the rate p, the shift is
d = (f - p n) / (N - n): how far p moves when the text is left out. sql/node_variances.sql gives
SQL users the same variance; a test holds the two equal.
"""

from dataclasses import dataclass, fields

import numpy as np

from corpdb.arrays import Floats, Ints
from corpdb.stats.sparse import Sparse


@dataclass(frozen=True)
class Moments:
    """For each rate: its texts with any cases, hits, cases, the sum of n², and of d² and d⁴."""

    texts: Floats
    hits: Floats
    size: Floats
    size_squares: Floats
    s2: Floats
    s4: Floats

    @property
    def rate(self) -> Floats:
        """Hits over cases; NaN with no cases."""
        return self.hits / np.where(self.size > 0, self.size, np.nan)

    def take(self, index: Ints) -> "Moments":
        """The moments of some of the rates."""
        return Moments(*(getattr(self, field.name)[index] for field in fields(self)))


def _shifts(
    counts: Sparse, hits: Floats, n: Floats, total: float | Floats, scale: Floats
) -> tuple[Floats, Floats]:
    """Sums of d² and d⁴. Cross-multiplying makes d exactly 0 for a text at the common rate."""
    d = counts.spread(hits)
    d *= n
    d -= counts.hits * total
    d *= scale
    d *= d
    s2 = counts.row_sums(d)
    d *= d
    return s2, counts.row_sums(d)


def inverse_rest(sizes: Floats, total: float | Floats) -> Floats:
    """1 / (N - n), and 0 for a text that is the whole sample."""
    return np.asarray(np.divide(1, total - sizes, out=np.zeros(len(sizes)), where=total > sizes))


class Sample:
    """Texts with fixed sizes, in one or more groups, in which any number of features are counted."""

    def __init__(self, sizes: Ints, groups: Ints | None = None) -> None:
        groups = np.zeros(len(sizes), np.int64) if groups is None else groups

        def sums(values: Floats) -> Floats:
            return np.bincount(groups, values, 1).astype(np.float64)

        self.sizes = sizes.astype(np.float64)
        self.total, self.texts = sums(self.sizes), sums(np.sign(self.sizes))
        self.size_squares = sums(np.square(self.sizes))
        total = self.total[groups]
        inverse = inverse_rest(self.sizes, total)
        self._scale = inverse / np.maximum(total, 1)
        weights = np.square(self.sizes * inverse)
        # A text that is most of its group would swamp the sums of weights, so it is kept apart.
        self._major = 2 * self.sizes > total
        self._weights = weights * ~self._major
        self._major_weight = sums(weights * self._major)
        self._sums = sums(self._weights), sums(np.square(self._weights))

    def moments(self, counts: Sparse, group: Ints | None = None) -> Moments:
        """The moments of each row, from its non-zero counts alone, which lie in its `group`."""
        group = np.zeros(len(counts), np.int64) if group is None else group
        hits, size, texts = counts.totals.astype(np.float64), self.total[group], self.texts[group]
        columns = counts.columns.astype(np.intp)
        total = self.total[0] if len(self.total) == 1 else counts.spread(size)
        s2, s4 = _shifts(counts, hits, self.sizes.take(columns), total, self._scale.take(columns))

        # Texts without hits have d = -p n / (N - n): all texts' share, less that of the others.
        major = self._major_weight[group]
        if major.any():
            major = major * (counts.row_sums(self._major.take(columns)) == 0)
        others = texts - counts.lengths > (major > 0)
        weights = self._weights.take(columns)
        w2 = others * (self._sums[0][group] - counts.row_sums(weights)) + major
        weights *= weights
        w4 = others * (self._sums[1][group] - counts.row_sums(weights)) + major**2
        p2 = np.square(hits / np.maximum(size, 1))
        return self.completed(group, hits, s2 + p2 * w2, s4 + p2 * p2 * w4)

    def completed(self, group: Ints, hits: Floats, s2: Floats, s4: Floats) -> Moments:
        """Moments from the sums that are a feature's own, and those of its group."""
        return Moments(self.texts[group], hits, self.total[group], self.size_squares[group], s2, s4)

    @property
    def nbytes(self) -> int:
        """About the memory that it holds."""
        return 3 * self.sizes.nbytes


def group_moments(groups: Sparse, sizes: Ints) -> Moments:
    """The moments of rows that each list all their texts, with or without hits."""
    n = sizes.take(groups.columns).astype(np.float64)
    hits, size = groups.totals.astype(np.float64), groups.row_sums(n)
    total = groups.spread(size)
    s2, s4 = _shifts(groups, hits, n, total, inverse_rest(n, total) / np.maximum(total, 1))
    texts = groups.row_sums(n > 0).astype(np.float64)
    return Moments(texts, hits, size, groups.row_sums(n * n), s2, s4)
