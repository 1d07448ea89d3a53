"""corpdb, with its defaults unless the task says otherwise."""

from functools import cache
from pathlib import Path

from job import JOB, keyed, serve, totals

import corpdb


@cache
def corpus():
    return corpdb.open(JOB["database"])


def _words(result, **columns):
    """G² is compared without its sign."""
    return lambda: keyed(result["word"], **{name: result[c].abs() for name, c in columns.items()})


def import_plain(folder):
    with corpdb.open(f"{Path(folder).name}.duckdb", create=True) as db:
        result = db.import_texts(folder, **JOB["options"])
    return lambda: totals(**result.rows()[0])


import_conllu = import_plain


def top(count):
    return _words(corpus().freq(top=count), hits="hits")


def keywords(genre):
    return _words(corpus().keywords(target=f"genre = '{genre}'"), hits="hits")


def keywords_binomial(genre):
    result = corpus().keywords(target=f"genre = '{genre}'", method="binomial")
    return _words(result, hits="hits", g2="g2")


def dispersion(min_freq):
    result = corpus().dispersion(measures="dp,juilland_d", min_freq=min_freq)
    return _words(result, hits="hits", dp="dp", d="juilland_d")


def kwic(query):
    result = corpus().kwic(query)
    return lambda: totals(lines=len(result))


pattern = kwic


def collocates(word):
    return _words(corpus().collocates(word, resamples=0), hits="hits", g2="g2")


def p2(word):
    return _words(corpus().collocates(word), hits="hits", p2="p2")


def rates(ranks):
    result = corpus().rate(JOB["features"][slice(*ranks)], by="genre")

    def answer():
        rows = result.table.filter(depth=1)
        width = (rows["conf_high"] - rows["conf_low"]) * (rows["hits"] > 0)
        return keyed(rows["query"] + " " + rows["genre"], estimate=rows["estimate"], width=width)

    return answer


serve(globals())
