"""Whole CLI processes on larger corpora, and on corpora of other shapes."""

import shutil
from dataclasses import replace
from functools import partial

import corpora
import tasks
from measure import in_turn

GROWTH = 1.2
"""Ten times the words may take twelve times as long."""
PEAK_MB, BILLION_MB, FILE_MB = 2000, 4000, 50
NO_CORPUS = {"demo", "meta ask", "meta entails"}


def _runs(bench, *calls, repeat=None):
    """For each (corpus, task), its figures. Then the faults, as part of a row."""
    sides = {
        f"{n + 1}. {corpus.name}": partial(tasks.through_cli, bench, corpus, task)
        for n, (corpus, task) in enumerate(calls)
    }
    runs = in_turn(repeat or bench.repeat, sides).values()
    faults = [run["fault"] for run in runs if "fault" in run]
    return *runs, {"fault": "; ".join(faults)} if faults else {}


def _main(corpus, names=tasks.MAIN):
    return [task for task in tasks.commands(corpus) if task.name in ("import", *names)]


def _growth(bench, small, large, multiple):
    for task, larger in zip(tasks.commands(small), tasks.commands(large), strict=True):
        if task.command not in NO_CORPUS:
            yield from _grown(bench, (small, task), (large, larger), multiple)
    counts = [tasks.readers(bench, corpus)[-1] for corpus in (small, large)]
    yield from _grown(bench, (small, counts[0]), (large, counts[1]), multiple)


def _grown(bench, small, large, multiple):
    if not bench.wants(small[1].name):
        return
    a, b, fault = _runs(bench, small, large)
    first, second = small[0].name, large[0].name
    row = {"task": small[1].name}
    if not fault:
        ratio, goal = b["seconds"] / a["seconds"], GROWTH * multiple
        row |= {f"{first} s": a["seconds"], f"{second} s": b["seconds"], "ratio": ratio}
        row |= {f"at most {goal:g}": ratio <= goal}
        row |= {f"{first} MB": a["peak"], f"{second} MB": b["peak"]}
        row |= {"within 2 GB": max(a["peak"], b["peak"]) <= PEAK_MB}
        row |= {"_times": [a["times"], b["times"]]}
    if not fault and small[1].command == "import":
        row |= {f"{first} file MB": a["file"], f"{second} file MB": b["file"]}
        row |= {f"{first} within {FILE_MB} MB": a["file"] <= FILE_MB}
    yield row | fault


def _adding(bench, corpus):
    """`info` shows what it costs to start a process and open the file."""
    more = replace(tasks.importing(corpora.hundredth(bench, corpus)), adds=True)
    calls = [(corpus, task) for task in (tasks.importing(corpus), more, tasks.Task("info"))]
    whole, added, start, fault = _runs(bench, *calls)
    if fault:
        return {"corpus": corpus.name} | fault
    whole, added, start = (run["seconds"] for run in (whole, added, start))
    return {
        "corpus": corpus.name,
        "import s": whole,
        "adding 1% s": added,
        "start-up s": start,
        "% of import": 100 * added / whole,
        "% without start-up": 100 * (added - start) / (whole - start),
    }


def _limited(bench, corpus, task):
    small, single, fault = _runs(
        bench, (corpus, task.using(memory="500MB")), (corpus, task.using(threads=1))
    )
    if fault:
        return {"task": task.name} | fault
    cores = single["cpu"] / single["times"][-1]
    return {
        "task": task.name,
        "--memory 500MB s": small["seconds"],
        "peak MB": small["peak"],
        "within 500 MB": small["peak"] <= 500,
        "--threads 1 s": single["seconds"],
        "cores used": cores,
        "at most 1.1": cores <= 1.1,
    }


def suite(bench):
    multiple = max(2, round(10 * bench.size))
    small, large = corpora.ten_million(bench), corpora.grown(bench, multiple)
    yield f"From 10M to {large.name} words", _growth(bench, small, large, multiple)
    if bench.wants("adding texts"):
        yield "Adding texts", (_adding(bench, corpus) for corpus in (small, large))
    limited = _main(large, (*tasks.MAIN, "collocates, the"))
    yield (
        f"Limits, on {large.name} words",
        (_limited(bench, large, task) for task in limited if bench.wants(f"limits {task.name}")),
    )


def _alone(bench, corpus, task, most, repeat=None):
    run, fault = _runs(bench, (corpus, task), repeat=repeat)
    if fault:
        return {"task": task.name} | fault
    return {
        "task": task.name,
        "seconds": run["seconds"],
        "peak MB": run["peak"],
        f"within {most / 1000:g} GB": run["peak"] <= most,
        "rows": run["answer"]["rows"],
        "file MB": run.get("file"),
    }


def billion(bench):
    """Each command once. The texts are zipped, and deleted afterwards."""
    corpus = corpora.grown(bench, max(2, round(105 * bench.size)), zipped=True)
    wanted = _main(corpus, ("rate", "keywords", "kwic", "collocates"))
    try:
        yield (
            f"{corpus.name.removesuffix('-zipped')} words",
            (_alone(bench, corpus, t, BILLION_MB, 1) for t in wanted if bench.wants(t.name)),
        )
    finally:
        shutil.rmtree(corpus.paths[0].parent)


def shapes(bench):
    def scaled(number):
        return max(1, round(number * bench.size))

    one_text = ("rate", "freq", "ngrams", "kwic", "collocates")
    for shape, make, names in [
        ("Tweets", partial(corpora.tweets, bench, scaled(1_000_000)), tasks.MAIN),
        ("Books", partial(corpora.long_texts, bench, 20, 1), tasks.MAIN),
        ("One file", partial(corpora.long_texts, bench, 1, scaled(10)), one_text),
        ("Groups", partial(corpora.grouped, bench, 1000), tasks.MAIN),
        ("Treebank", partial(corpora.treebank, bench, scaled(40)), tasks.MAIN),
    ]:
        if any(bench.wants(f"{shape} {name}") for name in ("import", "rate, syntax", *names)):
            corpus = make()
            found = _main(corpus, names)
            if shape == "Treebank":
                query = '[deprel="xcomp" & head.lemma="want"]'
                found.append(tasks.Task("rate", [[query]], {"of": "<s/>"}, "syntax"))
            wanted = [task for task in found if bench.wants(f"{shape} {task.name}")]
            yield f"{shape} ({corpus.name})", (_alone(bench, corpus, t, PEAK_MB) for t in wanted)
