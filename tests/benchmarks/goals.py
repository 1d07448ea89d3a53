"""The speed goals: each task beside its peers, with a check that they did the same work.

Every run is a new process. A warm task answers other queries first, then the timed one. Warm peers
other than conc get corpdb's tokens, so that their counts can be compared exactly.
"""

import sys
from functools import cache, partial
from hashlib import sha256
from typing import NamedTuple

import corpora
import install
import polars as pl
import tasks
from measure import in_turn, once

import corpdb

SIDES = {
    "Polars": ("python", "with_polars.py"),
    "scikit-learn": ("python", "with_sklearn.py"),
    "conllu": ("python", "with_conllu.py"),
    "NLTK": ("python", "with_nltk.py"),
    "NumPy": ("python", "with_numpy.py"),
    "scipy.sparse": ("python", "with_numpy.py"),
    "scipy.stats.bootstrap": ("python", "with_numpy.py"),
    "polars-corpus": ("polars-corpus", "with_polars_corpus.py"),
    "conc": ("conc", "with_conc.py"),
    "quanteda": ("r", "with_quanteda.R"),
    "boot": ("r", "with_boot.R"),
    "survey": ("survey", "with_survey.R"),
}
EXACT = 1e-6


class Peer:
    """`goal` is the ratio to reach. Each keyword is a column and how far it may differ from ours.

    With `fewer`, the peer lists only some of our rows, and those are compared.
    """

    def __init__(self, name, goal=None, fewer=False, **tolerances):
        self.name, self.goal, self.fewer = name, goal, fewer
        self.tolerances = tolerances or {"hits": EXACT}


class Goal(NamedTuple):
    name: str
    task: str
    arguments: list
    """The warm-up arguments, then the timed one."""
    peers: list
    command: tasks.Task = None
    """If given, whole processes are timed, and this is corpdb's."""


COMPANY, THE = ["market", "people", "world", "said", "company"], ["to", "and", "of", "the"]
GENRES = ["abc", "web", "reuters", "film"]
PATTERNS = [
    '"on" []{0,2} ".*ed" "by"',
    '"at" []{0,2} ".*ly" "a"',
    '"so" [] "that"',
    '"for" []{0,2} ".*ion" "to"',
    '"in" []{0,2} ".*ing" "of"',
]
OWN_TOKENS = {"texts": EXACT, "words": 0.06}
RESAMPLED = {"hits": EXACT, "p2": 0.06}

# NLTK, polars-corpus and conc count a word once for each window that holds it, where corpdb and
# quanteda count it once. That adds little around "company" and much around "the".
# fmt: off
GOALS = [
    Goal("Import plain text", "import_plain", [], [
        Peer("scikit-learn", 3, **OWN_TOKENS), Peer("Polars", 1, **OWN_TOKENS),
        Peer("quanteda", **OWN_TOKENS), Peer("conc", **OWN_TOKENS)]),
    Goal("Import CoNLL-U, 1M tokens", "import_conllu", [], [
        Peer("conllu", 10, tokens=EXACT, sentences=EXACT)]),
    Goal("Import CoNLL-U, 10M tokens", "import_conllu", [], [
        Peer("conllu", 10, tokens=EXACT, sentences=EXACT)]),
    Goal("Top 50 words, warm", "top", [10, 20, 50], [
        Peer("scikit-learn", 2), Peer("NLTK"), Peer("quanteda"), Peer("polars-corpus")]),
    Goal("Keywords, text-aware, warm", "keywords", GENRES, [Peer("polars-corpus", 10, fewer=True)]),
    Goal("Keywords, binomial, warm", "keywords_binomial", GENRES, [
        Peer("scikit-learn", 2, hits=EXACT, g2=1e-4), Peer("quanteda", hits=EXACT, g2=EXACT)]),
    Goal("Dispersion, all words, warm", "dispersion", [1000, 100, 1], [
        Peer("polars-corpus", 10, hits=EXACT, dp=EXACT, d=1e-3)]),
    Goal("KWIC of company, warm", "kwic", COMPANY, [
        Peer("conc", 2, lines=0.15), Peer("polars-corpus", lines=EXACT)]),
    Goal("Pattern with a gap, warm", "pattern", PATTERNS, [Peer("polars-corpus", 5, lines=0.01)]),
    Goal("Collocates of company, warm", "collocates", COMPANY, [
        Peer("NLTK", 2, hits=0.03), Peer("conc", hits=0.3), Peer("polars-corpus", hits=0.03),
        Peer("quanteda", hits=EXACT, g2=EXACT)]),
    Goal("Collocates of the, warm", "collocates", THE, [
        Peer("polars-corpus", 5, hits=0.35), Peer("NLTK", 5, hits=0.35),
        Peer("quanteda", 5, hits=EXACT, g2=EXACT)]),
    Goal("p² for company, warm", "p2", COMPANY, [
        Peer("NumPy", 5, **RESAMPLED), Peer("scipy.sparse", **RESAMPLED),
        Peer("scipy.stats.bootstrap", **RESAMPLED), Peer("boot", **RESAMPLED)]),
    Goal("p² for the, warm", "p2", ["market", "his", "the"], [
        Peer("NumPy", 3, **RESAMPLED), Peer("scipy.sparse", **RESAMPLED)]),
    Goal("100 features × 15 genres of Brown", "rates", [[100, 110], [110, 120], [0, 100]], [
        Peer("survey", 100, estimate=EXACT, width=0.15)]),
    Goal("Whole process: top 50", "top", [50], [Peer("quanteda", 3)],
         tasks.Task("freq", [], {"top": 50})),
    Goal("Whole process: KWIC", "kwic", ["company"], [Peer("quanteda", 3, lines=EXACT)],
         tasks.Task("kwic", ["company"])),
    Goal("Whole process: collocates", "collocates", ["company"], [Peer("quanteda", 3)],
         tasks.Task("collocates", ["company"], {"resamples": 0})),
]
# fmt: on


@cache
def _shared_tokens(bench):
    """A folder with corpdb's tokens. Peers keep their indexes there until the tokens change."""
    corpus = corpora.ten_million(bench)
    meta = pl.read_csv(corpus.options["meta"]).select(
        pl.col("text").str.strip_suffix(".txt"), "genre"
    )
    tokens = corpus.tokens(bench).join(meta, "text", maintain_order="left")
    lines = tokens.group_by("text", "genre", maintain_order=True).agg(
        tokens=pl.col("word").str.join(" "), words=pl.col("lower").filter("is_word").str.join(" ")
    )
    table = lines.write_csv(separator="\t", quote_style="never").encode()

    def make(folder):
        tokens.write_parquet(folder / "tokens.parquet")
        (folder / "texts.tsv").write_bytes(table)

    return once(bench.work / "corpora" / f"tokens-{sha256(table).hexdigest()[:8]}", make)


def _import_inputs(bench, corpus):
    """A few of the files come first, so that no side is timed loading its libraries."""
    few = bench.folder()
    for file in sorted(corpus.paths[0].iterdir())[:5]:
        (few / file.name).write_bytes(file.read_bytes())
    return {"arguments": [few, corpus.paths[0]], "options": corpus.options}


def _inputs(bench, goal):
    if goal.task == "import_conllu":
        return _import_inputs(bench, corpora.treebank(bench, 40 if "10M" in goal.name else 4))
    if goal.task == "rates":
        database, counts = corpora.brown(bench).database(bench), bench.folder() / "counts.csv"
        with corpdb.open(database) as db:
            features = db.freq(top=120)["word"].to_list()
            db.counts(features).table.write_csv(counts)
        return {"database": database, "features": features, "counts": counts}
    corpus = corpora.ten_million(bench)
    if goal.task == "import_plain":
        return _import_inputs(bench, corpus)
    database, kept = corpus.database(bench), _shared_tokens(bench)
    return {"texts": corpus.paths[0], "database": database, "kept": kept}


def _peer(bench, name, job):
    """A function that runs the peer once. Its indexes are built first, in a process of their own."""
    kind, script = SIDES[name]
    if kind == "survey":
        program = install.survey()
    elif kind == "r":
        program = install.conda(bench, "r") / "bin/Rscript"
    else:
        program = install.python(bench, kind)
    if kind == "conc":
        job = job | {"model": next(install.conda(bench, "spacy-model").rglob("config.cfg")).parent}
    if "kept" in job:
        job = job | {"index": job["kept"] / script.replace(".", "-")}
        building = job | {"task": "index", "arguments": []}
        once(job["index"], lambda _: bench.side(program, script, building))
    return partial(bench.side, program, script, job | {"side": name})


def _whole_command(bench, goal):
    run = tasks.through_cli(bench, corpora.ten_million(bench), goal.command, keep=True)
    table = run.pop("table")
    if goal.task == "kwic":
        return run | {"answer": {"lines": {"all": len(table)}}}
    return run | {"answer": {"hits": dict(table.select("word", "hits").rows())}}


def _whole_process(side):
    run = side()
    return run | {"seconds": run["process_seconds"]}


def difference(ours, theirs, fewer):
    """The absolute differences over all rows, as a share of our total. A missing row counts as 0."""
    keys = theirs.keys() if fewer and theirs else ours.keys() | theirs.keys()
    gap = sum(abs(ours.get(key, 0) - theirs.get(key, 0)) for key in keys)
    return gap / (sum(abs(ours.get(key, 0)) for key in keys) or EXACT)


def _row(peer, ours, theirs):
    if fault := ours.get("fault") or theirs.get("fault"):
        return {"fault": fault}
    mine, yours = ours["answer"], theirs["answer"]
    gaps = {name: difference(mine[name], yours[name], peer.fewer) for name in peer.tolerances}
    check = [
        f"{n} same" if gap <= EXACT else f"{n} {100 * gap:.2g}% apart" for n, gap in gaps.items()
    ]
    counts = [max(len(answer[name]) for name in gaps) for answer in (mine, yours)]
    if counts[0] > 1:
        check.append("{:,} and {:,} rows".format(*counts))
    ratio = theirs["seconds"] / ours["seconds"]
    row = {
        "corpdb s": ours["seconds"],
        "peer s": theirs["seconds"],
        "ratio": ratio,
        "goal": peer.goal,
        "met": peer.goal and ratio >= peer.goal,
        "corpdb MB": ours["peak"],
        "peer MB": theirs["peak"],
        "check": ", ".join(check),
        "_times": {"corpdb": ours["times"], "peer": theirs["times"]},
    }
    if not all(gap <= peer.tolerances[name] for name, gap in gaps.items()):
        row |= {"met": None, "fault": "the answers differ"}
    return row


def _rows(bench, goal):
    job = {"task": goal.task, "arguments": goal.arguments} | _inputs(bench, goal)
    job["whole"] = bool(goal.command)
    peers = {peer.name: _peer(bench, peer.name, job) for peer in goal.peers}
    ours = partial(bench.side, sys.executable, "with_corpdb.py", job)
    if goal.command:
        peers = {name: partial(_whole_process, side) for name, side in peers.items()}
        ours = partial(_whole_command, bench, goal)
    runs = in_turn(bench.repeat, {"corpdb": ours} | peers)
    for peer in goal.peers:
        yield {"task": goal.name, "peer": peer.name} | _row(peer, runs["corpdb"], runs[peer.name])


def suite(bench):
    wanted = [goal for goal in GOALS if bench.wants(goal.name)]
    yield "Beside the peers", (row for goal in wanted for row in _rows(bench, goal))
