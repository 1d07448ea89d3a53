"""Pooling beside metafor, a large knowledge base beside a tenth of it (CPU time), and coverage."""

import json
import random
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit, logit

from corpdb.analyses.meta import meta_ask, meta_check
from corpdb.analyses.meta_pool import meta_pool
from corpdb.stats.penaloza import accumulate
from corpdb.stats.pooling import pool_counts

TABLES = sorted((Path(__file__).parents[3] / "shared/data/metadat").glob("*.csv"))
METAFOR = """
suppressMessages(library(metafor))
timed <- function(work, times) {
  work()
  min(replicate(3, sum(system.time(for (i in seq_len(times)) work())[1:2]) / times))
}
cat(jsonlite::toJSON(auto_unbox = TRUE, digits = NA, lapply(commandArgs(TRUE), function(file) {
  d <- read.csv(file)
  fit <- function() rma(measure = "PLO", xi = xi, ni = ni, data = d, test = "adhoc")
  list(estimate = transf.ilogit(coef(fit())[[1]]), rma = timed(fit, 30),
       leave1out = timed(function() leave1out(fit()), 1))
})))
"""


def seconds(work, *args, times=1, rounds=3, **options):
    """The time of one call, in the quickest of some rounds."""
    spent = []
    for _ in range(rounds):
        start = time.process_time()
        for _ in range(times):
            work(*args, **options)
        spent.append((time.process_time() - start) / times)
    return min(spent)


def pooling(folder):
    """`pool_counts` does the work of `rma`; `meta_pool` adds the table and leave-one-out."""
    (folder / "fit.R").write_text(METAFOR)
    run = subprocess.run(["Rscript", folder / "fit.R", *TABLES], capture_output=True, check=True)
    for table, theirs in zip(TABLES, json.loads(run.stdout), strict=True):
        frame = pl.read_csv(table).select("xi", "ni")
        hits, sizes = frame.to_numpy().T
        assert abs(pool_counts(hits, sizes).estimate - theirs["estimate"]) < 1e-5
        for task, ours, peer in (
            ("pool_counts / rma", seconds(pool_counts, hits, sizes, times=200), theirs["rma"]),
            ("meta_pool / leave1out", seconds(meta_pool, frame, times=10), theirs["leave1out"]),
        ):
            row = {"corpdb_ms": 1000 * ours, "metafor_ms": 1000 * peer, "ratio": peer / ours}
            yield {"table": table.stem, "task": task, **row}


def knowledge_base(shape, rules):
    """Rules under which the last property entails p0, with a statement for every tenth."""
    rng, lines = random.Random(1), []
    for i in range(1, rules + 1):
        if shape == "chain":
            lines.append(f"p{i} -> p{i - 1}")
        elif shape == "taxonomy" or i % 2 == 0:
            lines.append(f"p{i} -> p{rng.randrange(0, i, 1 if shape == 'taxonomy' else 2)}")
        else:
            a, b, c = (rng.randrange(0, rules, 2) for _ in range(3))
            lines.append(f"p{a} & p{b} -> p{c}" if i % 20 == 1 else f"p{i} -> p{a}")
    lines += [
        f"(y{rng.randrange(rules // 100)} | p{rng.randrange(rules)}): {rng.randint(25, 35)}/100"
        for _ in range(rules // 10 - 1)
    ]
    rng.shuffle(lines)
    return "\n".join([*lines, "(z | p0): 30/100"])


def reasoning(folder):
    """Each call reads the file, checks its consistency and answers."""
    for shape in ("taxonomy", "chain", "cycles"):
        times = {"ask": [], "check": []}
        for rules in (10_000, 100_000):
            file, question = folder / f"{shape}{rules}.kb", f"z | p{rules}"
            file.write_text(knowledge_base(shape, rules))
            assert abs(meta_ask(file, question, assume="unbiased")["estimate"][0] - 0.3) < 1e-9
            times["ask"].append(seconds(meta_ask, file, question, assume="unbiased", rounds=2))
            times["check"].append(seconds(meta_check, file, rounds=2))
        for task, (tenth, whole) in times.items():
            yield {
                "shape": shape,
                "task": task,
                "tenth_s": tenth,
                "whole_s": whole,
                "growth": whole / tenth,
            }


def coverage(folder):
    """The percentage of 95% intervals that hold 0.25, from studies of 50 to 500 cases."""
    rng = np.random.default_rng(1)
    for tau in (0.4, 0):
        for count in (2, 3, 5, 10, 15):
            sizes = rng.integers(50, 500, (4000, count))
            hits = rng.binomial(sizes, expit(logit(0.25) + tau * rng.standard_normal(sizes.shape)))
            robust = [
                fit.conf_low <= 0.25 <= fit.conf_high for fit in map(pool_counts, hits, sizes)
            ]
            paper = [abs(p - 0.25) <= margin for p, margin in map(accumulate, hits, sizes)]
            yield {
                "tau": float(tau),
                "studies": count,
                "robust": 100 * np.mean(robust),
                "penaloza": 100 * np.mean(paper),
            }


def main():
    with tempfile.TemporaryDirectory() as folder, pl.Config(tbl_rows=-1, float_precision=2):
        for benchmark in (pooling, reasoning, coverage):
            print(pl.DataFrame(list(benchmark(Path(folder)))))


if __name__ == "__main__":
    main()
