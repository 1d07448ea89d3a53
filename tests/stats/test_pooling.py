import json
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.special import expit, logit

from corpdb import DataError
from corpdb.analyses.meta_pool import meta_pool
from corpdb.stats import deriving, pooling

TABLES = ("pritz1997", "debruin2009", "hannum2020", "hasselblad1998", "pagliaro1992")
METAFOR = """
suppressMessages(library(metafor))
fit <- function(d) {
  run <- function(...) rma(d$yi, d$vi, ..., control = list(threshold = 1e-11, maxiter = 1000))
  m <- run(test = "adhoc")
  if (m$tau2 < 1e-9) m <- run()
  p <- predict(m, transf = transf.ilogit)
  common <- predict(run(method = "FE"), transf = transf.ilogit)
  list(estimate = p$pred, conf_low = p$ci.lb, conf_high = p$ci.ub, pred_low = p$pi.lb,
       pred_high = p$pi.ub, common_estimate = common$pred, common_low = common$ci.lb,
       common_high = common$ci.ub, tau2 = m$tau2, q = m$QE, q_p_value = m$QEp, i2 = m$I2 / 100,
       studies = m$k)
}
cat(jsonlite::toJSON(auto_unbox = TRUE, digits = NA, lapply(commandArgs(TRUE), function(file) {
  d <- escalc("PLO", xi = xi, ni = ni, data = read.csv(file))
  list(all = fit(d), weights = unname(weights(rma(yi, vi, data = d))) / 100,
       without = lapply(1:3, function(i) fit(d[-i, ])),
       subgroups = if (!is.null(d$trt)) lapply(split(d, d$trt), fit))
})))
"""


@pytest.fixture(scope="module")
def metafor(data, rscript, tmp_path_factory):
    folder = tmp_path_factory.mktemp("metafor")
    (folder / "fit.R").write_text(METAFOR)
    (folder / "alike.csv").write_text("xi,ni\n24,100\n14,50\n20,80\n9,40\n")
    files = {name: data / f"metadat/dat.{name}.csv" for name in TABLES}
    files["alike"] = folder / "alike.csv"
    run = subprocess.run([rscript, folder / "fit.R", *files.values()], capture_output=True)
    assert run.returncode == 0, run.stderr
    return dict(zip(files, zip(files.values(), json.loads(run.stdout), strict=True), strict=True))


def agree(row, theirs):
    return {name: row[name] for name in theirs} == approx(theirs, rel=1e-7, abs=1e-10)


@pytest.mark.parametrize("name", [*TABLES, "alike"])
def test_pooling_agrees_with_metafor(metafor, name):
    file, theirs = metafor[name]
    result = meta_pool(file, hits="xi", size="ni", by="trt" if theirs["subgroups"] else None)
    assert agree(result.rows()[0], theirs["all"])
    assert result.details["studies"]["weight"].to_list() == approx(theirs["weights"], rel=1e-4)
    for row, without in zip(
        result.details["leave_one_out"].to_dicts(), theirs["without"], strict=False
    ):
        assert agree(row, without)
    assert len(result) == 1 + len(theirs["subgroups"])
    for row in result.rows()[1:]:
        assert agree(row, theirs["subgroups"][row["subgroup"]])


studies = st.lists(st.tuples(st.floats(-5, 5), st.floats(0.001, 10)), min_size=2, max_size=9)


@given(studies)
def test_tau2_is_the_highest_peak_of_the_restricted_likelihood(rows):
    y, se = np.array(rows).T

    def likelihood(tau2):
        w = 1 / (se**2 + tau2)
        return np.log(w).sum() - np.log(w.sum()) - w @ (y - w @ y / w.sum()) ** 2

    best = max(map(likelihood, [0, *np.geomspace(1e-8, 500, 300)]))
    assert likelihood(pooling.pool(y, se).tau2) >= best - 1e-6


@given(studies, st.sampled_from([1e-9, 1e9]))
def test_units_and_origin_do_not_matter(rows, unit):
    y, se = np.array(rows).T
    plain, moved = pooling.pool(y, se), pooling.pool((y + 1000) * unit, se * unit)
    assert moved.estimate / unit - 1000 == approx(plain.estimate, abs=1e-6)
    assert moved.tau2 / unit**2 == approx(plain.tau2, rel=1e-4, abs=1e-8)


@given(studies)
def test_leave_one_out_is_pooling_the_rest(rows):
    y, se = np.array(rows).T
    for row, fit in enumerate(pooling.leave_one_out(y, se)):
        alone = pooling.pool(np.delete(y, row), np.delete(se, row))
        assert (fit.estimate, fit.se) == approx((alone.estimate, alone.se), rel=1e-4, abs=1e-6)


@pytest.mark.parametrize(
    ("hits", "sizes"), [([], []), ([1], [1, 2]), ([3], [2]), ([0], [0]), ([np.nan], [2])]
)
def test_impossible_counts_are_refused(hits, sizes):
    with pytest.raises(DataError, match="Pooling needs"):
        pooling.pool_counts(hits, sizes)


def simulated(count, tau, draws):
    """Whether each interval covers 0.25, and whether its τ² was zero."""
    rng = np.random.default_rng(count)
    sizes = rng.integers(50, 500, (draws, count))
    hits = rng.binomial(sizes, expit(logit(0.25) + tau * rng.standard_normal(sizes.shape)))
    fits = list(map(pooling.pool_counts, hits, sizes))
    return np.array([(fit.conf_low <= 0.25 <= fit.conf_high, fit.tau2 == 0) for fit in fits]).T


@pytest.mark.parametrize("count", [2, 3, 5, 10, 15])
def test_coverage_when_studies_differ(count):
    assert simulated(count, 0.4, 1000)[0].mean() >= 0.89


def test_two_studies_that_differ_are_missed_only_when_they_seem_to_agree():
    covered, agreeing = simulated(2, 0.4, 3000)
    assert covered[~agreeing].all()
    assert covered.mean() >= 0.89


@pytest.mark.parametrize("count", [2, 8])
def test_coverage_when_studies_agree(count):
    assert simulated(count, 0, 1000)[0].mean() >= 0.94


@pytest.mark.parametrize(
    ("rate", "small", "large"),
    [(0.3, 300, 300), (0.08, 100, 5000), (0.005, 100, 1e5), (0.4, 8, 900)],
)
def test_the_two_sample_test_holds_its_level(rate, small, large):
    rng, n1, n2 = np.random.default_rng(1), np.full(200_000, small), np.full(200_000, int(large))
    z = deriving.two_sample_z(rng.binomial(n1, rate) / n1, n1, rng.binomial(n2, rate) / n2, n2)
    assert (np.abs(z) > 1.96).mean() < 0.055
    assert (np.abs(z) > 3.29).mean() < 0.0015
