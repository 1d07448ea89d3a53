"""Every command and reader through the CLI, Python, R and SQL.

The CLI's time is a whole process. The others open the corpus and make one call, with their
libraries loaded and nothing of this corpus cached. SQL is a plain DuckDB client on the views.
"""

from functools import partial

import corpora
import tasks
from measure import in_turn


def _row(bench, corpus, task):
    sides = {"CLI": partial(tasks.through_cli, bench, corpus, task)}
    for name in ("Python", "R", "SQL") if task.sql else ("Python", "R"):
        sides[name] = partial(tasks.through, name.lower(), bench, corpus, task)
    runs = in_turn(bench.repeat, sides)
    row = {"task": task.name}
    for unit, key in (("s", "seconds"), ("MB", "peak")):
        row |= {f"{n} {unit}": runs.get(n, {}).get(key) for n in ("CLI", "Python", "R", "SQL")}
    answers = {name: run["answer"] for name, run in runs.items() if "answer" in run}
    row["rows"] = answers.get("Python", {}).get("rows")
    faults = [run["fault"] for run in runs.values() if "fault" in run]
    if len({(answer["rows"], answer["hits"]) for answer in answers.values()}) > 1:
        faults.append(f"the answers differ: {answers}")
    return row | ({"fault": "; ".join(faults)} if faults else {})


def _rows(bench, label, make):
    corpus = make(bench)
    for task in [*tasks.commands(corpus), *tasks.readers(bench, corpus)]:
        if bench.wants(f"{label} {task.name}") and (task.command != "demo" or label == "demo"):
            yield _row(bench, corpus, task)


def suite(bench):
    yield "Interfaces, on the demo corpus", _rows(bench, "demo", corpora.demo)
    yield "Interfaces, on 10M words", _rows(bench, "10M", corpora.ten_million)
