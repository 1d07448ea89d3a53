"""The promised error rates, on real corpora, through the command that users run."""

import numpy as np
import polars as pl
import pytest

import corpdb
from corpdb import DataError
from corpdb.analyses import calibrate
from tests import oracles


@pytest.fixture(params=["brown", "gum", "ice_gb", "addresses", "spokenBNC1994", "spokenBNC2014"])
def real(request, data, corpus):
    if "BNC" not in request.param:
        return request.getfixturevalue(request.param)
    corpus.import_counts(
        data / f"tlda/biber150_{request.param}.csv", layout="transposed", size="word_count"
    )
    return corpus


def test_the_defaults_keep_their_promises_and_the_pooled_methods_do_not(real):
    table = real.calibrate(draws=60, splits=10, words=150).table

    def mean(check, method, column):
        rows = table.filter(check=check, method=method)
        return (
            rows[column].mean()
            if check == "interval"
            else rows.select(pl.col(column).dot("trials") / pl.sum("trials")).item()
        )

    assert mean("interval", "robust", "coverage") >= 0.925
    assert mean("interval", "binomial", "coverage") < 0.9
    assert mean("keywords", "robust", "false_05") <= 0.055
    assert mean("keywords", "robust", "false_001") <= 0.002
    assert mean("keywords", "binomial", "false_05") > 0.12
    assert mean("keywords", "robust", "power") >= 0.7 * mean("keywords", "mann-whitney", "power")
    assert mean("homogeneity", "robust", "false_05") <= 0.07
    assert mean("trend", "robust", "false_05") <= 0.07


def test_too_few_texts_are_refused(corpus):
    with pytest.raises(DataError, match="there are 3"):
        oracles.import_table(corpus, [[9, 9, 9]], [50] * 3).calibrate()


def test_batches_and_threads_change_nothing(corpus, monkeypatch):
    generator = np.random.default_rng(1)
    sizes = generator.integers(500, 2000, 40)
    oracles.import_table(corpus, generator.binomial(sizes, 0.01, (12, 40)).tolist(), sizes.tolist())
    options = {"texts": "10", "draws": 5, "splits": 4}
    whole = corpdb.open(corpus.path, threads=1).calibrate(**options).table
    monkeypatch.setattr(calibrate, "TREND_CELLS", 50)
    assert corpdb.open(corpus.path, threads=3).calibrate(**options).table.equals(whole)
    assert whole.filter(check="trend")["power"].min() > 0
