"""ks_2samp pools two tables so that equal values are equal, or says why it cannot."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

import optsup
from optsup.inference.samples import ks_2samp

TENTHS = np.repeat([0.1, 0.2, 0.3, 0.4], 25)
LEVELS = ["low", "mid", "high"]


def ordered(cells, levels):
    return pd.Series(pd.Categorical(cells, levels, ordered=True))


@pytest.mark.parametrize(
    ("x", "y"),
    [
        (TENTHS, TENTHS.astype("float32")),
        (TENTHS / 3, (TENTHS / 3).astype("float32")),
        (TENTHS.astype("float32").astype(float), TENTHS.astype("float32")),
        (TENTHS, [Decimal(str(it)) for it in TENTHS]),
        ([1, 2], [1.0, 2.0]),
        (pl.DataFrame({"a": [1, 2], "b": [3, 4]}), pd.DataFrame({"b": [3, 4], "a": [1, 2]})),
        (pd.date_range("2024", periods=2), pd.date_range("2024", periods=2).date),
        (
            pd.date_range("2024", periods=2, tz="UTC"),
            pd.date_range("2024", periods=2, tz="UTC").tz_convert("CET"),
        ),
        (ordered(LEVELS, LEVELS), LEVELS),
    ],
)
def test_the_same_values_in_two_types_do_not_differ(x, y):
    assert ks_2samp(x, y, "orthants", n_resamples=1).statistic == 0


def test_huge_integers_beside_floats_stay_apart():
    assert ks_2samp([2**53 + 1] * 2, [2.0**53] * 2, "orthants", n_resamples=1).statistic == 1


def test_ordered_categories_are_merged():
    test = ks_2samp(ordered(LEVELS[:2], LEVELS[:2]), ordered(LEVELS[1:], LEVELS), "orthants", n_resamples=1)
    assert test.d_minus == -0.5 and test.minus.description in ("x0 >= mid", "x0 >= high")


@pytest.mark.parametrize(
    ("x", "y", "options", "message"),
    [
        ([1, 2, 3], ["1", "2", "3"], {}, "numbers in x, such as 1, and text in y"),
        (pd.Categorical([1, 2]), pd.Categorical(["1", "2"]), {}, "numbers in x"),
        (pd.date_range("2024", periods=2), [1, 2], {}, "dates in x"),
        (ordered(LEVELS, LEVELS), ordered(LEVELS, LEVELS[::-1]), {}, "in one order in x"),
        (ordered(LEVELS, LEVELS), ["top"], {}, "leaves open"),
        ([1, 2], [1, np.inf], {}, "Sample y: .* infinite"),
        ([1, 2], [1, 2], {"frequency": ([1, 2], [1])}, "frequency of y has length 1"),
        ([1, 2], [1, 2], {"n_resample": 9}, "n_resample is an option of neither"),
    ],
)
def test_what_cannot_be_pooled_is_named(x, y, options, message):
    with pytest.raises(optsup.InputError, match=message):
        ks_2samp(x, y, "extents", **options)


def test_options_reach_the_family_and_weights_come_by_sample():
    x, y = np.random.default_rng(0).integers(4, size=(2, 6, 2))
    weights = [1, 2, 3, 1, 2, 9]
    pooled = optsup.Orthants(np.vstack([x, y]), "all")
    expected = optsup.supremum(pooled, [1] * 6 + [0] * 6, frequency=weights + [1] * 6)
    for frequency in ((weights, [1] * 6), (weights, None), weights + [1] * 6):
        test = ks_2samp(x, y, "orthants", directions="all", frequency=frequency, n_resamples=1)
        assert (test.d_plus, test.d_minus) == (expected.d_plus, expected.d_minus)
