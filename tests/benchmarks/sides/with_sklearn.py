"""scikit-learn's document-term matrix, with association-measures for keyness."""

import pickle
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from association_measures import measures
from job import JOB, MIN_FREQ, files, keyed, serve, texts, totals
from sklearn.feature_extraction.text import CountVectorizer


def import_plain(folder):
    counts = CountVectorizer(input="filename", token_pattern=r"\w+").fit_transform(files(folder))
    return lambda: totals(texts=counts.shape[0], words=counts.sum())


def index():
    rows, vectorizer = texts(), CountVectorizer(analyzer=str.split)
    counts = vectorizer.fit_transform(row["words"] for row in rows)
    kept = counts, vectorizer.get_feature_names_out(), np.array([row["genre"] for row in rows])
    Path(JOB["index"], "matrix").write_bytes(pickle.dumps(kept))


@cache
def matrix():
    return pickle.loads(Path(JOB["index"], "matrix").read_bytes())


def top(count):
    counts, words, _ = matrix()
    hits = counts.sum(axis=0).A1
    best = np.argpartition(-hits, count)[:count]
    best = best[np.argsort(-hits[best])]
    return lambda: keyed(words[best], hits=hits[best])


def keywords_binomial(genre):
    counts, words, genres = matrix()
    inside = counts[genres == genre].sum(axis=0).A1
    outside = counts.sum(axis=0).A1 - inside
    table = pd.DataFrame({"f1": inside, "f2": outside}, words)[inside + outside >= MIN_FREQ]
    table = table.assign(N1=inside.sum(), N2=outside.sum())
    scores = measures.score(table, ["log_likelihood", "log_ratio"])
    scores = scores.sort_values("log_likelihood", ascending=False)
    return lambda: keyed(scores.index, hits=scores["O11"], g2=scores["log_likelihood"].abs())


serve(globals())
