"""Slow, plain versions of the statistics, and a way to ask R, for tests to compare against."""

import io
import math
import subprocess

import numpy as np
import polars as pl
from scipy import optimize, stats


def ask_r(rscript, code, table):
    """Run R code on `table` as `d`; its last value, a data frame, comes back."""
    script = (
        'd <- read.csv(file("stdin")); '
        f"out <- suppressMessages({{ {code} }}); "
        "write.csv(format(out, digits = 15), row.names = FALSE, quote = FALSE)"
    )
    done = subprocess.run(
        [rscript, "-e", script], input=table.write_csv(), text=True, capture_output=True
    )
    assert done.returncode == 0, done.stderr
    return pl.read_csv(io.StringIO(done.stdout.replace(" ", "")))


def wilson(p, n, z):
    half = z * math.sqrt(p * (1 - p) / n + z * z / (4 * n * n))
    return [(p + z * z / (2 * n) + sign * half) / (1 + z * z / n) for sign in (-1, 1)]


def robust(hits, sizes):
    """(p, n_eff, df), by really leaving out each text in turn."""
    pairs = [(int(f), int(n)) for f, n in zip(hits, sizes, strict=True) if n]
    t, total, size = len(pairs), sum(f for f, _ in pairs), sum(n for _, n in pairs)
    p = total / size
    df = max(1, size**2 / sum(n * n for _, n in pairs) - 1)
    if all(f * size == total * n for f, n in pairs):
        return p, size, df
    squares = np.array([((total - f) / (size - n) - p) ** 2 for f, n in pairs])
    variance = (t - 1) / t * squares.sum()
    spread = (squares**2).sum() - squares.sum() ** 2 / t
    if spread > 0:
        df = min(df, max(2, 2 * squares.sum() ** 2 / spread))
    return p, min(size, p * (1 - p) / variance), df


def robust_interval(hits, sizes, level=0.95, extra_df=0):
    p, n_eff, df = robust(hits, sizes)
    df = min(df + extra_df, np.count_nonzero(sizes) - 1)
    return wilson(p, n_eff, stats.t.isf((1 - level) / 2, df))


def newcombe(a, b, level=0.95, extra_df=0):
    """The interval for the difference between two (hits, sizes) samples."""
    (p1, *_), (p2, *_) = robust(*a), robust(*b)
    (l1, u1), (l2, u2) = (robust_interval(*side, level, extra_df) for side in (a, b))
    return p1 - p2 - math.hypot(p1 - l1, u2 - p2), p1 - p2 + math.hypot(u1 - p1, p2 - l2)


def two_sample_p(a, b):
    """The larger of the score test's p and the α at which Newcombe's interval touches zero."""
    gap = robust(*a)[0] - robust(*b)[0]
    if gap == 0:
        return 1.0
    hits, sizes = np.concatenate([a[0], b[0]]), np.concatenate([a[1], b[1]])
    e, t, m = hits - sizes * hits.sum() / sizes.sum(), len(hits), len(a[0])
    drawn = t * sum(a[1]) / sizes.sum()  # As many texts of the mean size as make up the group.
    sd = math.sqrt(drawn * (t - drawn) / (t - 1) * e.var())
    skew = stats.skew(e) * (t - 2 * drawn) / (t - 2) * math.sqrt((t - 1) / (drawn * (t - drawn)))
    shuffled = stats.pearson3(skew, scale=sd)
    score = 2 * min(shuffled.cdf(e[:m].sum()), shuffled.sf(e[:m].sum()))

    def nearer_end(log_alpha):
        low, high = newcombe(a, b, 1 - math.exp(log_alpha), 3)
        return low if gap > 0 else -high

    if nearer_end(-25) > 0:
        return score
    return max(score, math.exp(optimize.brentq(nearer_end, -25, -1e-12, xtol=1e-12)))


def p_squared(p_values):
    """The talk's loop."""
    falling, n, i = sorted(p_values, reverse=True), len(p_values), 1
    while i <= n and falling[i - 1] >= i / n:
        i += 1
    return min(falling[i - 2], i / n) if i > 1 else i / n


def g2(o11, o12, o21, o22):
    n = o11 + o12 + o21 + o22
    cells = [(o11, o12, o21), (o12, o11, o22), (o21, o22, o11), (o22, o21, o12)]
    total = sum(o * math.log(o * n / ((o + row) * (o + column))) for o, row, column in cells if o)
    return math.copysign(max(2 * total, 0), o11 * o22 - o12 * o21)


def import_table(corpus, hits, sizes, **metadata):
    """Make a database of counts with features f0, f1... from a table of features by texts."""
    features = {f"f{i}": row for i, row in enumerate(np.atleast_2d(hits))}
    ids = [f"t{i:04d}" for i in range(len(sizes))]
    table = pl.DataFrame({"text": ids, "n": sizes, **features, **metadata})
    corpus.import_counts(table, text="text", size="n", features=list(features))
    return corpus
