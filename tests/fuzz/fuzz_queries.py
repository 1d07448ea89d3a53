"""Coverage-guided fuzzing of the query language: python tests/fuzz/fuzz_queries.py SECONDS"""

import contextlib
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["corpdb.query", "lark"]):
    import corpdb.query.cql
    from corpdb.query.matcher import Matcher

import corpdb
from corpdb.store.blocks import Blocks

CONLLU = (
    "# s_type = q\n1\tDo\tdo\tAUX\t_\t_\t2\taux\t_\t_\n2\tsit\tsit\tVERB\t_\t_\t0\troot\t_\t_\n\n"
)
SEEDS = [
    "do* sit|(a|b) don't",
    '[lemma="do" & !(upos!="AUX" | head.word="s.*"%cd)] []{0,2} "sit"+ within <s s_type="q"/>',
    '(<s> "Do"? | [])+ [] </s> !containing "x"%l within <text id="a"/>;',
]


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "a.conllu").write_text(CONLLU * 5)
        (folder / "seeds").mkdir()
        for number, seed in enumerate(SEEDS):
            (folder / "seeds" / str(number)).write_text(seed)
        corpus = corpdb.open(folder / "a.duckdb", create=True)
        corpus.import_texts(folder / "a.conllu")

        def run(data):
            with contextlib.suppress(corpdb.QueryError):
                matcher = Matcher(corpus, data.decode(errors="surrogateescape"))
                starts, stops = matcher.find(next(iter(Blocks(corpus))))
                assert (starts < stops).all()

        options = [f"-max_total_time={sys.argv[1]}", "-timeout=10", "-max_len=300"]
        atheris.Setup([sys.argv[0], str(folder / "seeds"), *options], run)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
