"""Fuzz a reader of texts: `python tests/fuzz/fuzz_readers.py conllu 600`.

A reader must either refuse its input with a message or give batches that the store can take.
"""

import io
import sys
import tempfile
from pathlib import Path

import atheris
import numpy as np

with atheris.instrument_imports(include=["corpdb.readers"]):
    from corpdb.arrays import offsets
    from corpdb.errors import CorpdbError
    from corpdb.readers import conllu, plain, tagged, tei, vertical
    from corpdb.readers.assembly import batches
    from corpdb.readers.base import Options
    from corpdb.readers.files import File

WORD = "{}\tword\tlemma\tX\tx\t_\t{}\tdep\t_\t_\n"
TARGETS = {
    "conllu": (
        conllu,
        "# newdoc id = a\n# meta::genre = x\n# newpar\n# sent_id = a.1\n"
        + "".join(WORD.format(*pair) for pair in [("1-2", "_"), (1, 2), (2, 0), ("2.1", "_")])
        + f"\n# newdoc\n{WORD.format(1, 0)}",
        "# global.columns = ID FORM HEAD\n1\ta\t0\n\n1\tb\t_\n",
    ),
    "vertical": (
        vertical,
        '<doc id="a" n=1>\n<p>\n<s>\nA&amp;M\tN\n<g/>\n<x>\tY\n</s>\n</p>\n</doc>\n<doc>\nb\tN\n',
        '<?xml version="1.0"?>\n<r>\n<!-- #vrt positional-attributes: word -->\n<u a="b">\nx\n.\n',
    ),
    "tei": (
        tei,
        '<TEI><teiHeader><person xml:id="a"><sex value="F"/></person></teiHeader>\n<text><div>'
        '<head>A</head><u who="#a">\n<hi>T</hi>he<note>n</note>&eacute;<lb break="no"/>x</u>\n<s>'
        '<mw><w hw="a" c5="A">a</w></mw><c type="p">.</c></s></div></text></TEI>',
        '<!DOCTYPE c [<!ENTITY e "x">]><c><doc id="a">&e;</doc>\n<doc>b</doc></c>',
    ),
    "tagged": (tagged, "The/at 1/2/cd ./.\n\n\tGo/vb\n", "a_DT b_NN\n"),
    "text": (plain, 'Mr. Li\'s "up?" 3.5 a@b.org\n\n« é » 我 爱 👍🏽 …\n'),
}


def check(batch):
    bounds = offsets(batch.lengths)
    assert len(batch.texts) == len(batch.lengths) and not batch.texts["text"].has_nulls()
    assert (batch.lengths >= 0).all() and bounds[-1] == len(batch.tokens)
    used = batch.types[batch.tokens]
    assert (used["word"].fill_null("") != "").all()
    assert not any(column.str.contains("[\t\n]").any() for column in used)
    for spans in (batch.spans, batch.span_values):
        start, stop = spans["start"].to_numpy(), spans["stop"].to_numpy()
        assert ((start >= 0) & (start < stop) & (stop <= bounds[-1])).all()
        assert (stop <= bounds[np.searchsorted(bounds, start, "right")]).all()
    if batch.heads is not None:
        places = np.arange(len(batch.tokens))
        own, heads = (np.searchsorted(bounds, p, "right") for p in (places, places + batch.heads))
        assert (own == heads).all()


def main(target, seconds):
    reader, *seeds = TARGETS[target]

    def run(data):
        # The input is read as two files, and at every other length in small blocks.
        files = [File(name, name, "", len(data), lambda: io.BytesIO(data)) for name in "ab"]
        options = Options(block=120 if len(data) % 2 else 1_000_000)
        try:
            for batch in batches(reader.read(files, options), options):
                check(batch)
        except CorpdbError:
            pass

    with tempfile.TemporaryDirectory() as folder:
        for number, seed in enumerate(seeds):
            Path(folder, str(number)).write_text(seed, encoding="utf-8")
        limits = [f"-max_total_time={seconds}", "-timeout=10", "-max_len=2000"]
        atheris.Setup([sys.argv[0], folder, *limits], run)
        atheris.Fuzz()


if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[1] not in TARGETS:
        sys.exit(f"Usage: fuzz_readers.py {'|'.join(TARGETS)} SECONDS")
    main(*sys.argv[1:])
