import json

import polars as pl
import pytest

from corpdb import UsageError
from corpdb.stats import pooling

COLUMNS = ["estimate", "conf_low", "conf_high", "f_ss", "n_eff", "df"]


def test_interval_functions_equal_rate(passives):
    robust = passives.sql(
        "select corpus, unnest(robust_interval(hits, size, level := 0.9)) from text_counts "
        "join texts using (text) where feature = 'pass' group by 1 order by 1"
    ).table
    wanted = passives.rate("pass", by="corpus", level=0.9).table[1:]
    assert robust.select(COLUMNS).to_numpy() == pytest.approx(
        wanted.select(COLUMNS).to_numpy(), rel=1e-12
    )
    wallis = passives.sql(
        "select unnest(wallis_interval(texts, hits, size, weighted_variance)) from genre_variances "
        "where feature = 'pass' and subcorpus = 'LOB/M'"
    ).table
    assert wallis.select("conf_low", "conf_high").row(0) == pytest.approx(
        (0.054475, 0.061229), abs=5e-7
    )
    assert passives.sql("select critical_value(), critical_value(df := 5)").table.row(
        0
    ) == pytest.approx((1.959964, 2.570582))


def test_pooling_functions(corpus):
    studies = "from (values (24, 100), (14, 50), (40, 90), (null, 3)) as studies (x, n)"
    found = corpus.sql(f"select unnest(pool_rates(x, n)) {studies}").rows()[0]
    assert found == pytest.approx(pooling.pool_counts([24, 14, 40], [100, 50, 90])._asdict())
    assert corpus.sql(f"select pool_estimates(x, n).studies {studies}").table.item() == 3
    with pytest.raises(UsageError, match=r"^hits must lie between 0 and size"):
        corpus.sql(f"select pool_rates(n, x) {studies}")


def test_answers_have_ordinary_types(corpus):
    table = corpus.sql(
        "select sum(3000000000) as a, 1.5 as a, interval 1 day as b, 0 / 0 as c"
    ).table
    assert table.row(0) == (3_000_000_000, 1.5, "1 day", None)
    assert table.dtypes[:2] == [pl.Int64, pl.Float64]


@pytest.mark.parametrize(
    "statement", ["drop table texts", "select 1; select 2", "selec 1", "", "from nowhere"]
)
def test_only_one_good_query_runs(corpus, statement):
    with pytest.raises(UsageError):
        corpus.sql(statement)


def test_a_saved_result_keeps_its_parameters_and_replaces_only_its_like(corpus):
    corpus.import_texts({"a": "one two", "b": "two"})
    for query in ("one", "two"):
        result = corpus.rate(query, level=0.9)
        corpus.save(result, 'my "rates"')
    assert corpus.sql('from "my ""rates"""').table.equals(result.table)
    parameters = json.loads(corpus.sql("select parameters from corpdb_results").table.item())
    assert (parameters["analysis"], parameters["queries"], parameters["level"]) == (
        "rate",
        ["two"],
        0.9,
    )
    for name in ("Texts", "genre_sums", "corpdb_tokens"):
        with pytest.raises(UsageError, match="another name"):
            corpus.save(result, name)
