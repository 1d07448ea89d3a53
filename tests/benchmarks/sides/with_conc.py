"""conc, on its own spaCy tokens. Its concordance is its default: the first 20 sorted lines."""

from functools import cache
from tempfile import mkdtemp

from conc.conc import Conc
from conc.corpus import Corpus
from job import JOB, MIN_FREQ, SPAN, keyed, serve, totals


def _build(texts, folder):
    return Corpus("bench").build_from_files(texts, folder, model=JOB["model"])


def import_plain(folder):
    built = _build(folder, mkdtemp(dir=".") + "/")
    return lambda: totals(texts=built.document_count, words=built.word_token_count)


def index():
    _build(JOB["texts"], JOB["index"] + "/")


@cache
def reports():
    return Conc(Corpus().load(JOB["index"] + "/bench.corpus"))


def kwic(word):
    result = reports().concordance(word, context_length=SPAN)
    return lambda: totals(lines=result.summary_data["total_count"])


def collocates(node):
    options = {"context_length": SPAN, "min_collocate_frequency": MIN_FREQ, "page_size": 0}
    table = reports().collocates(node, **options).df
    return lambda: keyed(table["token"], hits=table["collocate_frequency"])


serve(globals())
