"""The bootstrap over texts: how often each text is drawn, and the counts that follow."""

from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from corpdb.arrays import Floats, Ints, cuts
from corpdb.resources import Resources
from corpdb.stats.sparse import Sparse

LEAST_UNITS = 10
"""With fewer, a resample too often repeats the sample for its verdict to mean much."""
STREAM = 25
"""Resamples drawn from one generator. Changing it changes what a seed gives."""
TASK_CELLS = 100_000

Weights = NDArray[np.uint8]


class Resampler:
    """`resamples` draws of `units` units with replacement, fixed by the seed alone."""

    def __init__(
        self, units: int, resamples: int, seed: int, resources: Resources, stream: int = 0
    ) -> None:
        self.units, self.resamples, self.resources = units, resamples, resources
        self._seed = [seed, stream]
        self._step = STREAM * max(1, resources.memory // 10 // (STREAM * max(units, 1)))

    @property
    def nbytes(self) -> int:
        """The memory that its first weights take, which it keeps."""
        return self.units * min(self._step, self.resamples)

    @property
    def redraws(self) -> bool:
        """Whether the weights are too many to keep, so that each call to `sums` draws most again."""
        return self._step < self.resamples

    def draws(self, first: int) -> Weights:
        """How often each unit is drawn, in the resamples from `first` to the end of its stream."""
        generator = np.random.default_rng([*self._seed, first // STREAM])
        drawn = np.empty((min(STREAM, self.resamples - first), self.units), np.uint8)
        for row in drawn:
            row[:] = np.bincount(
                generator.integers(self.units, size=self.units), minlength=self.units
            )
        return drawn

    def _weights(self, first: int) -> Weights:
        last = min(first + self._step, self.resamples)
        weights, starts = np.empty((self.units, last - first), np.uint8), range(first, last, STREAM)
        for start, drawn in zip(starts, self.resources.map(self.draws, starts), strict=True):
            weights[:, start - first : start - first + len(drawn)] = drawn.T
        return weights

    @cached_property
    def _first_weights(self) -> Weights:
        return self._weights(0)

    def _all_weights(self) -> Iterator[Weights]:
        yield self._first_weights
        yield from map(self._weights, range(self._step, self.resamples, self._step))

    def sums(self, counts: Sparse) -> Ints:
        """Each row's exact total in every resample."""
        from corpdb.stats.kernels import weighted_sums

        # The compiled loop checks no index.
        assert counts.bounds[-1] == len(counts.columns) and counts.width == self.units
        kind = np.int32 if counts.totals.max(initial=0) < 2**31 // 32 else np.int64
        bounds = counts.bounds.astype(np.int64)
        columns, hits = (
            counts.columns.astype(np.int32, copy=False),
            counts.hits.astype(kind, copy=False),
        )

        def add(weights: Weights, out: Ints, rows: tuple[int, int]) -> None:
            weighted_sums(bounds[rows[0] : rows[1] + 1], columns, hits, weights, out[slice(*rows)])

        parts: list[Ints] = []
        for weights in self._all_weights():
            parts.append(np.zeros((len(counts), weights.shape[1]), kind))
            list(self.resources.map(partial(add, weights, parts[-1]), cuts(bounds, TASK_CELLS)))
        return parts[0] if len(parts) == 1 else np.hstack(parts)


def percentile_interval(values: Floats, level: float) -> tuple[Floats, Floats]:
    """The central `level` of each row, by order statistics, leaving out NaN. Sorts in place."""
    values.sort(axis=1)
    rows, usable = np.arange(len(values)), np.full(len(values), values.shape[1])
    holes = np.flatnonzero(np.isnan(values[:, -1]))
    usable[holes] -= np.isnan(values[holes]).sum(axis=1)
    tail = np.maximum(np.floor((usable + 1) * (1 - level) / 2 + 1e-9).astype(np.int64) - 1, 0)
    return values[rows, tail], values[rows, usable - 1 - tail]
