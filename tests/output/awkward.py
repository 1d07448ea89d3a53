"""A small corpus whose words, ids and genres mean something to HTML, TeX, sheets or terminals."""

import numpy as np
import polars as pl

import corpdb

SCRIPT = "<script>window.hacked=1</script>"
NEIGHBOURS = [SCRIPT, "$x$", "_y_", "a&b", "=sum(a1)", 'q"t\\', "漢字", "שלום", "x\u0301\u0323z"]
GENRES = ["$\\frac{a}{b$", "<b>it's</b>", "_news & views"]
PLAIN = ["the", "of", "and", "a", "to", "in", "dog", "bird", "tree", "runs", "sleeps", "red"]


def awkward_corpus(folder):
    """Thirty texts in three genres and one text alone in a fourth, with neighbours around `cat`."""
    generator = np.random.default_rng(0)
    (folder / "texts").mkdir()
    for number in range(31):
        words = []
        for _ in range(3 + number % 5 + 4 * (number % 3)):
            words += [
                *generator.choice(PLAIN, 20 + number % 7),
                "cat",
                generator.choice(NEIGHBOURS),
                ".",
            ]
        words += ["<img/src=x>", f"own{number % 3}"] * 3 if number % 3 == 1 else []
        text = " ".join(f"{word}/X" for word in words)
        (folder / "texts" / f"t{number:02}.txt").write_text(text, "utf-8")
    metadata = pl.DataFrame(
        {
            "text": [f"t{number:02}" for number in range(31)],
            "genre": [GENRES[number % 3] for number in range(30)] + ["孤独"],
            "year": range(1990, 2021),
        }
    )
    corpus = corpdb.open(folder / "awkward.duckdb", create=True)
    corpus.import_texts(folder / "texts", reader="tagged", meta=metadata, levels="genre")
    return corpus
