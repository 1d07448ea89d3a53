"""p² by hand, from integer tokens and a sparse matrix of counts that are already in memory.

The sides differ in how they sum the resamples: dense products, sparse ones, or SciPy's bootstrap.
Dense products are in float32, which is exact for counts below 2**24.
"""

from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from job import JOB, MIN_FREQ, RESAMPLES, SPAN, keyed, serve
from scipy import sparse, special, stats

BATCH = 2000


@cache
def corpus():
    tokens = pl.scan_parquet(Path(JOB["kept"], "tokens.parquet")).filter("is_word")
    tokens = tokens.select(pl.col("text").rle_id(), "lower").collect()
    words = tokens["lower"].unique().sort()
    codes = tokens["lower"].cast(pl.Enum(words)).to_physical().to_numpy().astype(np.int32)
    text = tokens["text"].to_numpy().astype(np.int32)
    counts = sparse.csr_array((np.ones(len(codes), np.float32), (codes, text)))
    return words, codes, text, counts, np.bincount(text)


def windows(node):
    """The candidates, their counts per text in the windows and in all, and both sizes per text."""
    words, codes, text, counts, sizes = corpus()
    at = np.flatnonzero(codes == words.index_of(node))
    inside = np.zeros(len(codes), bool)
    for step in range(-SPAN, SPAN + 1):
        near = np.clip(at + step, 0, len(codes) - 1)
        inside[near[text[near] == text[at]]] = True
    inside[at] = False
    cells = codes[inside], text[inside]
    hits = sparse.csr_array((np.ones(len(cells[0]), np.float32), cells), counts.shape)
    kept = np.flatnonzero(hits.sum(axis=1) >= MIN_FREQ)
    window, nodes = (np.bincount(t, minlength=len(sizes)) for t in (cells[1], text[at]))
    margins = np.array([window, sizes - window - nodes], float)
    return words.gather(kept), hits[kept], counts[kept], margins


def p_values(hits, counts, r1, r2, direction):
    """The p-value of G², or 1 where the association points the other way."""
    o11, both = hits.astype(float), counts.astype(float)
    share = both / (r1 + r2)
    cells = (o11, r1 * share), (both - o11, r2 * share)
    cells += (r1 - o11, r1 - cells[0][1]), (r2 - cells[1][0], r2 - cells[1][1])
    half = sum(o * np.log(np.maximum(o, 1e-300) / np.maximum(e, 1e-300)) for o, e in cells)
    p = special.erfc(np.sqrt(np.maximum(half, 0)))
    return np.where((o11 - cells[0][1]) * direction[:, None] > 0, p, 1)


def squared(p):
    """The least x such that a share of at most x of the p-values lies above x."""
    p = np.sort(p, axis=1)[:, ::-1]
    return np.maximum(p, np.arange(RESAMPLES) / RESAMPLES).min(axis=1).clip(1 / RESAMPLES)


def p2(node):
    words, hits, counts, margins = windows(node)
    observed, units, rng = hits.sum(axis=1), hits.shape[1], np.random.default_rng(1)
    direction = np.sign(observed - counts.sum(axis=1) * margins[0].sum() / margins.sum())

    def weighted(drawn):
        times = [np.bincount(row, minlength=units) for row in np.atleast_2d(drawn)]
        return np.ascontiguousarray(np.transpose(times), np.float32)

    def resampled(weights):
        r1, r2 = margins @ weights
        for start in range(0, len(words), BATCH):
            rows = slice(start, start + BATCH)
            tables = hits[rows], counts[rows]
            if JOB["side"] != "scipy.sparse":
                tables = [table.toarray() for table in tables]
            yield p_values(*(table @ weights for table in tables), r1, r2, direction[rows])

    def statistic(drawn, axis):
        p = np.vstack(list(resampled(weighted(drawn))))
        return p if drawn.ndim > 1 else p[:, 0]

    if JOB["side"] == "scipy.stats.bootstrap":
        options = {"n_resamples": RESAMPLES, "method": "percentile", "rng": rng}
        result = stats.bootstrap([np.arange(units)], statistic, **options)
        found = squared(result.bootstrap_distribution)
    else:
        weights = weighted(rng.integers(units, size=(RESAMPLES, units)))
        found = np.concatenate([squared(p) for p in resampled(weights)])
    return lambda: keyed(words, hits=observed, p2=found)


serve(globals())
