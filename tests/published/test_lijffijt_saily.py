"""Lijffijt and Säily, "Adjusting p-values for heterogeneity in collocation analysis"."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import corpdb
from tests import oracles


def test_the_talks_example():
    """The algorithm gives 0.078; the definition alone would give 0.075."""
    largest = [0.179, 0.155, 0.152, 0.104, 0.096, 0.086, 0.078, 0.075, 0.042, 0.033, 0.031]
    assert corpdb.p_squared([0.0] * 89 + largest) == 0.078


def test_the_floor_is_one_over_the_resamples():
    assert corpdb.p_squared(np.zeros((2, 200))).tolist() == [0.005, 0.005]


@given(st.lists(st.floats(0, 1) | st.sampled_from([0, 0.25, 0.5, 1]), min_size=1, max_size=40))
def test_the_search_equals_the_loop(p_values):
    assert corpdb.p_squared(p_values) == oracles.p_squared(p_values)


@pytest.mark.parametrize("wrong", [[], [0.5, 1.5], [float("nan")], 0.5])
def test_anything_but_p_values_is_refused(wrong):
    with pytest.raises(corpdb.UsageError):
        corpdb.p_squared(wrong)
