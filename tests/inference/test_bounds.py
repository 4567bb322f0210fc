import math

import numpy as np
import pytest
from scipy.stats import hypergeom, ks_2samp

import optsup
from optsup import bounds


def test_published_values():
    values = (
        bounds.log_union_bound(0.728, 143, 157, 5.7e15),
        bounds.log_union_bound(0.36, 706, 809, 7e20),
        bounds.log_vc_bound(0, 150, 150, 27),
        bounds.log_growth(200, 20),
    )
    assert [f"{math.exp(value):.1e}" for value in values] == ["1.3e-15", "1.9e-16", "3.2e+39", "6.5e+27"]


def test_sizes_past_floats():
    assert bounds.log_union_bound(0.5, 10**5, 10**5, 10**400) == pytest.approx(
        400 * math.log(10) - 25_000, abs=2
    )
    assert bounds.log_sauer(30, 4) == pytest.approx(math.log(sum(math.comb(30, i) for i in range(5))))
    assert bounds.log_sauer(30, 99) == pytest.approx(30 * math.log(2))


@pytest.mark.parametrize(("n1", "n2"), [(1, 1), (1, 9), (7, 7), (40, 13), (90, 200)])
@pytest.mark.parametrize("e", [0, 0.05, 0.3, 0.5, 1])
def test_hypergeometric_tails_against_scipy(n1, n2, e):
    rows, held = n1 + n2, np.arange(n1 + 1)
    tails = [
        hypergeom.pmf(held, rows, n1, covered)[abs(held * rows - covered * n1) >= e * n1 * n2 - 1e-9].sum()
        for covered in range(rows + 1)
    ]
    sizes = list(range(1, rows + 2))
    assert math.exp(bounds.log_hypergeometric_bound(e, n1, n2, sizes)) == pytest.approx(
        np.dot(sizes, tails), 1e-6, 0
    )
    assert math.exp(bounds.log_hypergeometric_bound(e, n1, n2, 5)) == pytest.approx(5 * max(tails), 1e-6, 0)


@pytest.mark.parametrize(("n1", "n2"), [(50, 50), (30, 120), (200, 200), (270, 130)])
@pytest.mark.parametrize("shift", [0.3, 1, 2, 9])
def test_every_bound_is_at_least_the_exact_kolmogorov_smirnov_pvalue(n1, n2, shift):
    rng = np.random.default_rng(n1)
    x, y = rng.normal(size=n1), rng.normal(shift, size=n2)
    methods = ["vc", "sauer", "rademacher", "massart", "union", "hypergeometric"]
    table = optsup.compare_bounds(optsup.Orthants([*x, *y]), np.arange(n1 + n2) < n1, methods=methods, rng=0)
    assert (table.pvalue >= ks_2samp(x, y, method="exact").pvalue * (1 - 1e-9)).all()
    assert shift < 9 or (table.pvalue.drop("massart") < 0.5).all()


@pytest.fixture
def shifted():
    groups = np.arange(120) < 50
    return np.random.default_rng(0).normal(size=(120, 2)) + 3 * groups[:, None], groups


def test_the_table(shifted):
    X, groups = shifted
    table = optsup.compare_bounds(optsup.Orthants(X), groups, n_resamples=199, rng=0)
    assert list(table.index) == ["permutation", "tail", "vc", "rademacher", "union", "hypergeometric"]
    assert list(table.columns[:6]) == ["pvalue", "low", "high", "critical_value", "kind", "seconds"]
    assert table.kind.tolist() == ["Monte Carlo", "estimated", "proven", "estimated", "proven", "proven"]
    assert ((table.low <= table.pvalue) & (table.pvalue <= table.high)).all()
    assert table.pvalue["permutation"] == 1 / 200
    assert table.critical_value[["permutation", "hypergeometric", "union", "vc"]].is_monotonic_increasing


def test_an_estimated_count_or_unproven_h_is_carried_through(shifted):
    X, groups = shifted
    family = optsup.ConvexSets(X)
    estimate, h = (
        optsup.count(family, method="smc", n_samples=2000, rng=0),
        optsup.vc_dimension(family, time_limit=0),
    )
    table = optsup.compare_bounds(family, groups, methods=["union", "vc"], count=estimate, vc=h)
    assert (
        table.kind["union"] == "estimated"
        and table.low["union"] < table.pvalue["union"] < table.high["union"]
    )
    assert f"h <= {h.upper}" in table.note["vc"]


@pytest.mark.parametrize(("option", "reason"), [("sample_weight", "survey weights"), ("strata", "strata")])
def test_a_bound_that_does_not_apply_says_why(shifted, option, reason):
    X, groups = shifted
    table = optsup.compare_bounds(
        optsup.Upsets(X), groups, n_resamples=19, **{option: 1 + np.arange(120) % 3}
    )
    others = table.drop("permutation")
    assert others.pvalue.isna().all() and others.note.str.contains(reason).all()
    assert table.pvalue["permutation"] == 1 / 20


def test_a_bound_from_the_users_number_says_so(shifted):
    table = optsup.compare_bounds(
        optsup.Boxes(shifted[0]), shifted[1], methods=["union", "vc"], count=9, vc=2
    )
    assert set(table.kind) == {"proven if your number is"}


def test_a_bound_out_of_reach_loses_neither_the_test_nor_the_others(shifted, monkeypatch):
    def refuse(*arguments):
        raise optsup.TooLargeError("It is too large.")

    monkeypatch.setattr("optsup.inference.comparison.tail_probability", refuse)
    monkeypatch.setattr("optsup.capacity.counting.Counter.count", refuse)
    family, options = optsup.Orthants(shifted[0]), {"n_resamples": 19, "rng": 0}
    table = optsup.compare_bounds(family, shifted[1], **options)
    assert table.kind["tail"] == "out of reach" and table.pvalue["permutation"] == 1 / 20
    assert table.pvalue["union"] == pytest.approx(table.pvalue["vc"])  # Both now rest on Sauer's sum.


def test_doubtful_methods_are_labelled(shifted):
    X, groups = shifted
    table = optsup.compare_bounds(
        optsup.Upsets(X), groups, methods=["dependent", "normal_fit"], dependence=2, n_resamples=99
    )
    assert table.kind.tolist() == ["conjecture", "extrapolation"] and table.pvalue["normal_fit"] < 1e-6


def test_a_small_part_is_not_drowned_by_a_large_one(shifted):
    X, groups = shifted
    family = optsup.union(
        optsup.Orthants(X[:, 0]), optsup.ConvexSets(np.random.default_rng(1).random((120, 2)))
    )
    table = optsup.compare_bounds(family, groups, methods=["hypergeometric", "by_part"])
    assert table.pvalue["by_part"] < 1e-6 * table.pvalue["hypergeometric"]
