"""The bootstrap over texts: how often each text is drawn, and the counts that follow."""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from corpdb.arrays import Floats, Ints, cuts
from corpdb.resources import Resources
from corpdb.spool import Spool, Stored
from corpdb.stats.sparse import Sparse

LEAST_UNITS = 10
"""With fewer, a resample too often repeats the sample for its verdict to mean much."""
STREAM = 25
"""Resamples drawn from one generator. Changing it changes what a seed gives."""
TASK_CELLS = 100_000

Weights = NDArray[np.uint8]


class Resampler:
    """`resamples` draws of `units` units with replacement, fixed by the seed alone.

    Each is drawn once. Those that do not fit in memory wait in a temporary file.
    """

    def __init__(
        self, units: int, resamples: int, seed: int, resources: Resources, stream: int = 0
    ) -> None:
        self.units, self.resamples, self.resources = units, resamples, resources
        self._seed = [seed, stream]
        room = resources.spare // 8
        self.spools = units * resamples > room
        """Whether the weights are in the file, so that each call to `sums` has to read them."""
        self.nbytes = 0 if self.spools else units * resamples
        """The memory that it keeps."""
        self._step = resamples
        if self.spools:
            # The compiled loop works on 32 resamples at a time, and hundreds leave few over.
            streams = max(1, room // (STREAM * units))
            self._step = STREAM * (streams // 4 * 4 or streams)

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
    def _all_weights(self) -> list[Stored]:
        spool = Spool(self.nbytes)
        return [spool.put(self._weights(first)) for first in range(0, self.resamples, self._step)]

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

        def part(weights: Weights) -> Ints:
            out = np.zeros((len(counts), weights.shape[1]), kind)
            list(self.resources.map(partial(add, weights, out), cuts(bounds, TASK_CELLS)))
            return out

        parts = [part(stored[:]) for stored in self._all_weights]
        return parts[0] if len(parts) == 1 else np.hstack(parts)

    def sums_of(self, tables: Sequence[Sparse]) -> list[Ints]:
        """The `sums` of several tables, reading the weights once."""
        if not self.spools:
            return [self.sums(table) for table in tables]
        sums = self.sums(Sparse.stack(tables, self.units))
        return np.split(sums, np.cumsum([len(table) for table in tables[:-1]]))


def percentile_interval(values: Floats, level: float) -> tuple[Floats, Floats]:
    """The central `level` of each row, by order statistics, leaving out NaN. Sorts in place."""
    values.sort(axis=1)
    rows, usable = np.arange(len(values)), np.full(len(values), values.shape[1])
    holes = np.flatnonzero(np.isnan(values[:, -1]))
    usable[holes] -= np.isnan(values[holes]).sum(axis=1)
    tail = np.maximum(np.floor((usable + 1) * (1 - level) / 2 + 1e-9).astype(np.int64) - 1, 0)
    return values[rows, tail], values[rows, usable - 1 - tail]
