import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import stats

from corpdb.counting.hierarchy import NodeCounts
from corpdb.counting.queries import Counted
from corpdb.counting.selection import Cells
from corpdb.stats import intervals
from corpdb.stats.adjust import adjusted
from corpdb.stats.moments import Sample, group_moments
from corpdb.stats.sparse import Merge, Sparse
from tests import oracles

text = (st.integers(1, 30) | st.integers(1, 10**7)).flatmap(
    lambda n: st.tuples(st.just(0) | st.integers(0, n), st.just(n))
)


@pytest.fixture(scope="module")
def empty(new_corpus):
    return new_corpus("empty")


@given(st.lists(text, min_size=2, max_size=12))
@example([(1, 3), (2, 6), (100, 300)])
@example([(99, 100), (990, 1000), (98, 100), (100, 100)])
@example([(0, 10**7), (1, 1), (0, 2)])
@example([(5, 10**7), (0, 1), (0, 2)])
@example([(3 * 10**9, 10**10), (10**9, 9 * 10**9), (0, 10**9)])
def test_sql_and_both_array_versions_equal_leaving_each_text_out(empty, texts):
    hits, sizes = np.array(texts).T
    sparse, columns = Sparse.from_dense(hits[None]), np.arange(len(hits))
    in_sql = NodeCounts(
        empty, Counted(sparse, [""], {"": sizes}), [Cells(Merge(columns), 0 * columns, columns)], 1
    ).sums(variances=True)
    listed = Sparse(np.array([0, len(hits)]), columns, hits, len(hits))
    _, n_eff, df = oracles.robust(hits, sizes)
    for m in (Sample(sizes).moments(sparse), group_moments(listed, sizes)):
        found = intervals.robust(m)
        assert (found.n_eff[0], found.df[0]) == pytest.approx((n_eff, df), rel=1e-6)
        variance = m.s2[0] * (len(hits) - 1) / len(hits)
        assert in_sql["jackknife_variance"][0] == pytest.approx(variance, rel=1e-9, abs=0)


@given(
    st.integers(1, 500).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n))), st.booleans()
)
def test_wilson_equals_scipy(counts, continuity):
    hits, n = counts
    wanted = stats.binomtest(hits, n).proportion_ci(0.9, "wilsoncc" if continuity else "wilson")
    found = intervals.wilson(hits / n, n, intervals.critical(0.9), continuity)
    assert found == pytest.approx(tuple(wanted), abs=1e-12)


def test_the_fit_recovers_a_normal_curve_and_says_how_it_binned():
    rates = np.random.default_rng(0).normal(0.3, 0.05, 20_000)
    assert intervals.fit_normal(rates) == pytest.approx((0.05**2, 0.01), rel=0.04)
    variance, width = intervals.fit_normal(rates / 100)
    assert variance == pytest.approx(0.0005**2, rel=0.04)
    assert width == pytest.approx(2 * stats.iqr(rates / 100) / 20_000 ** (1 / 3))


def test_adjustments_equal_r(rscript):
    import polars as pl

    p = np.random.default_rng(0).beta(0.3, 2, 50).round(3)
    code = 'data.frame(bh = p.adjust(d$p, "BH"), holm = p.adjust(d$p, "holm"))'
    for column in oracles.ask_r(rscript, code, pl.DataFrame({"p": p})):
        found = adjusted(np.append(np.nan, p), column.name)
        assert found == pytest.approx([np.nan, *column], nan_ok=True)
