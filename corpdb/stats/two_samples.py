"""Tests of a target against a reference, for many words at once."""

from functools import cached_property
from typing import Literal

import numpy as np
import scipy

from corpdb.arrays import Bools, Floats, Ints, run_starts
from corpdb.resources import Resources
from corpdb.stats import association
from corpdb.stats.association import Contingency
from corpdb.stats.contrast import Contrast, Rates, correlation, pooled_log_ratio_interval
from corpdb.stats.moments import Moments, Sample, inverse_rest
from corpdb.stats.resampling import Resampler
from corpdb.stats.score import hit_powers, size_powers
from corpdb.stats.sparse import Merge, Sparse

Test = Literal["robust", "binomial", "mann-whitney", "welch", "bootstrap"]
BOOTSTRAP_VALUES = 2_000_000


class TwoSamples:
    """Columns with `sizes`, each in the target or else the reference, and each from one unit."""

    def __init__(
        self,
        sizes: Ints,
        in_target: Bools,
        units: Ints,
        resources: Resources,
        resamples: int,
        seed: int,
    ) -> None:
        self.sizes, self.in_target, self.resources = sizes, in_target, resources
        self._bootstrap = resamples, seed
        picks = [in_target & (sizes > 0), ~in_target & (sizes > 0)]
        self.sides = [Merge.picking(pick) for pick in picks]
        self.side_sizes = [sizes[pick] for pick in picks]
        self._size_powers = size_powers(sizes).sum(axis=1)
        self._units = [units[pick] for pick in picks]
        self.shared = int(np.isin(self._units[0], self._units[1]).sum())
        """How many units are on both sides."""

    @cached_property
    def _samples(self) -> list[Sample]:
        return [Sample(own) for own in self.side_sizes]

    def table(self, counts: Sparse) -> tuple[Contingency, Ints]:
        """The pooled counts, and the number of target units with each word."""
        inside = self.in_target.take(counts.columns)
        hits = counts.row_sums(counts.hits * inside).astype(np.float64)
        r1, r2 = (np.asarray(sizes.sum(), np.float64) for sizes in self.side_sizes)
        table = Contingency(hits, counts.totals - hits, r1, r2, r1)
        return table, np.diff(np.searchsorted(np.flatnonzero(inside), counts.bounds))

    def test(
        self, counts: Sparse, table: Contingency, method: Test, level: float
    ) -> tuple[Floats, Floats, Floats]:
        """The p-value, and the bounds of Log Ratio. These are robust under all but `binomial`,
        and are stretched to hold 0 where the test finds no difference.
        """
        if method == "binomial":
            evidence, p_value = association.TESTS["g2"]
            return p_value(evidence(table)), *pooled_log_ratio_interval(table, level)
        sides = [side(counts) for side in self.sides]
        a, b = (sample.moments(side) for sample, side in zip(self._samples, sides, strict=True))
        r = correlation(self._cross(sides, a, b), a, b) if self.shared else np.zeros(len(counts))
        contrast = Contrast(Rates.of(a), Rates.of(b), r)
        if method == "robust":
            p = contrast.p_value(hit_powers(counts, self.sizes), self._size_powers)
        elif method == "mann-whitney":
            p = self._mann_whitney(counts)
        else:
            p = self._welch(sides) if method == "welch" else self._resampled(sides)
        low, high = contrast.log_ratio_interval(level)
        doubtful = p > 1 - level
        return (
            p,
            np.where(doubtful, np.minimum(low, 0), low),
            np.where(doubtful, np.maximum(high, 0), high),
        )

    def _cross(self, sides: list[Sparse], a: Moments, b: Moments) -> Floats:
        """The sum over units of the product of their shifts on the two sides."""
        width = max(units.max() for units in self._units) + 1
        weights, keys, scaled = np.zeros((2, width)), [], []
        for i, (side, units, sizes) in enumerate(
            zip(sides, self._units, self.side_sizes, strict=True)
        ):
            inverse = inverse_rest(sizes.astype(np.float64), sizes.sum())
            weights[i, units] = sizes * inverse
            keys.append(side.rows() * width + units[side.columns])
            scaled.append(side.hits * inverse[side.columns])
        both, first, second = np.intersect1d(
            keys[0], keys[1], assume_unique=True, return_indices=True
        )
        return np.asarray(
            np.bincount(both // width, scaled[0][first] * scaled[1][second], len(a.hits))
            - b.rate * sides[0].row_sums(scaled[0] * weights[1, keys[0] % width])
            - a.rate * sides[1].row_sums(scaled[1] * weights[0, keys[1] % width])
            + a.rate * b.rate * np.sum(weights[0] * weights[1])
        )

    def _mann_whitney(self, counts: Sparse) -> Floats:
        """On per-text rates: the normal approximation, corrected for ties and for continuity."""
        n1, n2 = map(len, self.side_sizes)
        rows, rates = counts.rows(), counts.hits / self.sizes[counts.columns]
        order = np.lexsort((rates, rows))
        tie = np.cumsum((np.diff(rates[order], prepend=-1) != 0) | (np.diff(rows, prepend=-1) != 0))
        first = run_starts(tie)
        tied = np.diff(first, append=len(tie))
        zeros = (n1 + n2 - counts.lengths).astype(np.float64)
        ranks = np.repeat(first + (tied + 1) / 2, tied) + counts.spread(zeros - counts.bounds[:-1])
        inside = self.in_target[counts.columns[order]]
        u = counts.row_sums(ranks * inside) + (n1 - counts.row_sums(inside)) * (zeros + 1) / 2
        ties = np.bincount(rows[first], tied**3.0 - tied, len(counts)) + zeros**3 - zeros
        variance = n1 * n2 / 12 * (n1 + n2 + 1 - ties / ((n1 + n2) * (n1 + n2 - 1)))
        gap = np.maximum(np.abs(u - n1 * (n1 + 1) / 2 - n1 * n2 / 2) - 0.5, 0)
        return np.asarray(scipy.special.erfc(gap / np.sqrt(np.maximum(2 * variance, 1e-300))))

    def _welch(self, sides: list[Sparse]) -> Floats:
        """Welch's t on per-text rates; NaN where neither side varies."""
        means, errors, parts = [], [], []
        for side, sizes in zip(sides, self.side_sizes, strict=True):
            t, rates = len(sizes), side.hits / sizes[side.columns]
            mean = side.row_sums(rates) / t
            squares = side.row_sums((rates - side.spread(mean)) ** 2) + (t - side.lengths) * mean**2
            means.append(mean)
            errors.append(np.where(squares > 1e-24 * mean**2, squares, 0) / (t * (t - 1)))
            parts.append(errors[-1] ** 2 / (t - 1))
        variance = np.where(errors[0] + errors[1] > 0, errors[0] + errors[1], np.nan)
        t_value = np.abs(means[0] - means[1]) / np.sqrt(variance)
        return np.asarray(2 * scipy.special.stdtr(variance**2 / (parts[0] + parts[1]), -t_value))

    @cached_property
    def _resamplers(self) -> list[tuple[Resampler, Floats]]:
        found = []
        alone = Resources(
            self.resources.memory // 2, 1
        )  # Batches of words already share the threads.
        for stream, sizes in enumerate(self.side_sizes):
            resampler = Resampler(len(sizes), *self._bootstrap, alone, stream)
            found.append(
                (resampler, resampler.sums(Sparse.from_dense(sizes[None])).astype(np.float64))
            )
        return found

    def _resampled(self, sides: list[Sparse]) -> Floats:
        """Lijffijt et al. (2016): twice the share of resamples in which the order of the rates
        turns round, a tie counting half, and never below 1/(B + 1).
        """
        resamples = self._bootstrap[0]
        above = np.zeros(len(sides[0]))
        step = max(1, BOOTSTRAP_VALUES // resamples)
        for start in range(0, len(above), step):
            rows = np.arange(start, min(start + step, len(above)))
            a, b = (
                resampler.sums(side.take(rows)) / sizes
                for side, (resampler, sizes) in zip(sides, self._resamplers, strict=True)
            )
            above[rows] = (np.sign(a - b) + 1).sum(axis=1) / 2
        return np.asarray((1 + 2 * np.minimum(above, resamples - above)) / (1 + resamples))
