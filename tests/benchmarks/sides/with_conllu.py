"""The conllu package: it parses every sentence and stores nothing."""

import conllu
from job import files, serve, totals


def import_conllu(folder):
    sentences = tokens = 0
    for path in files(folder):
        with path.open() as file:
            for sentence in conllu.parse_incr(file):
                sentences += 1
                tokens += sum(isinstance(token["id"], int) for token in sentence)
    return lambda: totals(sentences=sentences, tokens=tokens)


serve(globals())
