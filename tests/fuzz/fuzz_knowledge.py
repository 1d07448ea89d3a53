"""Fuzz the knowledge-base parser and the reasoning behind it: `fuzz_knowledge.py SECONDS`."""

import sys
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["corpdb.logic"]):
    import corpdb.logic.audit
    import corpdb.logic.parser

from corpdb.analyses.meta import meta_ask, meta_check, meta_entails
from corpdb.logic.model import KnowledgeBase, conditional
from corpdb.readers.decoding import decode

SEEDS = [
    "a & b -> c\nc -> a\n(y | a): 0.24 ± 0.084\n(y | c): [0.16, 0.32] @ 90%\n(y | c & b): 24/100",
    "partition x: a 0.4, b 60%\n(y | a): 0/9 from s\n(y | b): 100% +- 3% from s\n(y | x): 1/2",
    'y -> x # note\n(y | x): 1,000/2,000\n(z | y): 1e-3 ± 0,01\n("w" | x): 9/9\n(w & z | x): 1/9',
    "(y | x): 1/9\n(y | x): 900/1000\n(y | x): [0, 1%]\nb -> x\n(z | b): 3/4\n(z | x): 1/4",
]
WORDS = ["->", " & ", " | ", "): ", "±", "%", " @ ", " from ", "partition ", "e-15", "999999", "0"]


def readable_lines(text):
    """Most mutations spoil a line. The other lines still make a base to reason with."""
    for line in text.split("\n"):
        with suppress(corpdb.DataError):
            yield from KnowledgeBase([line]).items()


def one_input(data):
    with suppress(corpdb.CorpdbError):
        base = KnowledgeBase(readable_lines(decode(data, "fuzz")))
        for rule in base.rules[:1]:
            assert meta_entails(base, str(rule))["entailed"][0]
        method = ("robust", "penaloza")[len(data) % 2]
        assert meta_check(base, all=True, method=method)["p_value"].is_between(0, 1).all()
        if not base.statements:
            return
        first, last = base.statements[0], base.statements[-1]
        for head in (first.head, first.head | last.head):
            for body in (last.body, *(partition.whole for partition in base.partitions[:1])):
                question = conditional(head, body)
                [row] = meta_ask(
                    base, question, assume="unbiased,independent", method=method
                ).rows()
                if row["estimate"] is not None:
                    assert row["conf_low"] <= row["estimate"] <= row["conf_high"]
                    assert method == "penaloza" or 0 <= row["conf_low"] <= row["conf_high"] <= 1


def main():
    seconds = int(sys.argv[1]) if len(sys.argv) > 1 else 600
    warnings.simplefilter("error", RuntimeWarning)
    with tempfile.TemporaryDirectory() as name:
        corpus, words = Path(name, "corpus"), Path(name, "words")
        corpus.mkdir()
        for number, seed in enumerate(SEEDS):
            (corpus / str(number)).write_text(seed, encoding="utf-8")
        escaped = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in WORDS)
        words.write_text("".join(f'"{word}"\n' for word in escaped))
        options = [f"-max_total_time={seconds}", "-timeout=10", "-max_len=1000", f"-dict={words}"]
        atheris.Setup([sys.argv[0], *options, f"-artifact_prefix={name}/", str(corpus)], one_input)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
