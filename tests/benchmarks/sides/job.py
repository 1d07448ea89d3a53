"""The protocol of a side: read job.json, call one function on each argument, and time the last.

A task does its work and returns a function that, outside the timing, gives the answer to check.
Loaders are cached, so the earlier arguments pay for them.
"""

import csv
import json
import time
from pathlib import Path

JOB = json.loads(Path("job.json").read_text())
REPLY = Path("reply.json").resolve()
SPAN, MIN_FREQ, RESAMPLES = 5, 5, 1000


def files(folder):
    return sorted(Path(folder).iterdir())


def texts():
    """corpdb's tokens: a row per text, with its `genre` and its lower-cased `words`."""
    csv.field_size_limit(2**30)
    with Path(JOB["kept"], "texts.tsv").open() as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def keyed(keys, **columns):
    return {
        name: {key: float(value) for key, value in zip(keys, values, strict=True)}
        for name, values in columns.items()
    }


def totals(**values):
    return {name: {"all": int(value)} for name, value in values.items()}


def serve(functions):
    """Do the job. A side with no `index` function has nothing to build beforehand."""
    if JOB["task"] == "index":
        functions.get("index", lambda: None)()
        REPLY.write_text("{}")
        return
    for argument in JOB["arguments"]:
        answer = None
        start = time.perf_counter()
        answer = functions[JOB["task"]](argument)
        seconds = time.perf_counter() - start
    REPLY.write_text(json.dumps({"seconds": seconds, "answer": answer()}))
