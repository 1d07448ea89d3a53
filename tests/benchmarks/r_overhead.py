"""What a call from R costs beyond the same call from Python: `python tests/benchmarks/r_overhead.py`.

Python keeps its database open. R's worker must unlock it after each call, and so reopens it.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import corpdb
from corpdb.analyses.demo import import_addresses
from corpdb.rbridge.install import build_into, program

GOAL_MS = 30
ROUNDS, CALLS = 5, 10
SMALL = [
    ("rate", "war"),
    ("kwic", "teacher"),
    ("sql", "select count(*) from texts"),
]
LARGE = [("kwic", "the|of|and|to|in|a|that|be|,")]
TIMER = """
corpus <- corpdb::cdb_open(commandArgs(TRUE))
orders <- file("stdin", "r")
while (length(order <- readLines(orders, 3))) {
  call <- getExportedValue("corpdb", paste0("cdb_", order[1]))
  for (i in seq_len(order[3])) {
    start <- Sys.time()
    call(corpus, order[2])
    cat(as.numeric(Sys.time() - start, units = "secs") * 1000, "")
  }
  cat("\\n")
}
"""


def in_python(corpus, name, argument, calls, reopen=False):
    times = []
    for _ in range(calls):
        start = time.perf_counter()
        getattr(corpus, name)(argument)
        if reopen:
            corpus.close()
        times.append((time.perf_counter() - start) * 1000)
    return times


def in_r(process, name, argument, calls):
    print(name, argument, calls, sep="\n", file=process.stdin, flush=True)
    return list(map(float, process.stdout.readline().split()))


def measure(corpus, process, task, rounds, calls):
    """Median milliseconds in Python, in Python with reopening, and in R, taken in turns."""
    python, reopening, r = [], [], []
    for _ in range(rounds):
        python += in_python(corpus, *task, calls + 1)[1:]
        reopening += in_python(corpus, *task, calls + 1, reopen=True)[1:]
        r += in_r(process, *task, calls + 1)[1:]
    return median(python), median(reopening), median(r)


def main():
    """Print the times. The status is 1 if a small call misses the goal."""
    with tempfile.TemporaryDirectory() as folder:
        build_into(Path(folder))
        script = Path(folder, "timer.R")
        script.write_text(TIMER)
        corpus = corpdb.open(Path(folder, "demo.duckdb"), create=True)
        import_addresses(corpus)
        print(
            f"{'median ms':10}{'rows':>8}{'Python':>9}{'reopening':>11}{'R':>9}{'R - Python':>12}"
        )
        extra = []
        with subprocess.Popen(
            [program("Rscript"), script, corpus.path],
            env=os.environ | {"R_LIBS": folder},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as process:
            for task in SMALL + LARGE:
                size = (ROUNDS, CALLS) if task in SMALL else (1, 3)
                python, reopening, r = measure(corpus, process, task, *size)
                rows = len(getattr(corpus, task[0])(task[1]))
                print(
                    f"{task[0]:10}{rows:8}{python:9.1f}{reopening:11.1f}{r:9.1f}{r - python:12.1f}"
                )
                extra += [r - python] * (task in SMALL)
    print(f"A small call costs at most {max(extra):.1f} ms more from R. The goal is {GOAL_MS} ms.")
    return int(max(extra) > GOAL_MS)


if __name__ == "__main__":
    sys.exit(main())
