"""Strata, clusters and surveys, against their definitions and on real studies."""

import itertools

import numpy as np
import oracles
import pandas as pd
import pytest
import simulated

import optsup
from optsup.inference.calibration import Calibration
from optsup.inference.designs.base import Cells
from optsup.inference.designs.surveys import designs_for
from optsup.inference.designs.units import Units
from optsup.inference.designs.urns import Urns
from optsup.inference.groups import Groups
from optsup.inference.study import Study

RNG = np.random.default_rng


def parts(X, groups, **options):
    study = Study.of(optsup.Boxes(X), groups=groups, **options)
    return study, Groups.of(study, None, "two-sided"), Cells(study.family.point_of_row, study.family.n_points)


def within_strata(masks, groups, strata, weights):
    """Each set's mean difference over the strata, by Mantel and Haenszel's weights."""
    weights = weights / np.where(groups, weights[groups].mean(), weights[~groups].mean())
    total = evidence = 0
    for stratum in set(strata):
        first, second = (weights * (strata == stratum) * own for own in (groups, ~groups))
        if first.any() and second.any():
            size = first.sum() * second.sum() / (first + second).sum()
            total, evidence = (
                total + size * masks @ (first / first.sum() - second / second.sum()),
                evidence + size,
            )
    return total / evidence


def all_boxes(X):
    return np.array([[row in member for row in range(len(X))] for member in oracles.boxes(X)])


@pytest.mark.parametrize("seed", range(8))
def test_strata_against_all_labellings(seed):
    rng = RNG(seed)
    X, groups, strata = rng.integers(0, 3, (9, 2)), rng.permutation(9) < 4, rng.integers(0, 3, 9)
    masks, ones = all_boxes(X), np.ones(9)
    labellings = (np.isin(range(9), rows) for rows in itertools.combinations(range(9), 4))
    null = [
        abs(within_strata(masks, labels, strata, ones)).max()
        for labels in labellings
        if sorted(strata[labels]) == sorted(strata[groups])
    ]
    seen, test = (
        within_strata(masks, groups, strata, ones),
        optsup.two_sample_test(optsup.Boxes(X), groups, strata=strata),
    )
    assert (test.d_plus, test.d_minus) == pytest.approx((seen.max(), seen.min())) and test.enumerated
    assert test.pvalue_plus == pytest.approx(np.mean(np.array(null) >= seen.max() - 1e-12))
    assert test.pvalue_minus == pytest.approx(np.mean(np.array(null) >= -seen.min() - 1e-12))
    assert test.pvalue == min(test.pvalue_plus, test.pvalue_minus)

    weights = rng.uniform(1, 5, 9)
    weighted = optsup.supremum(optsup.Boxes(X), groups, strata=strata, sample_weight=weights)
    assert weighted.d_plus == pytest.approx(within_strata(masks, groups, strata, weights).max())
    assert weighted.plus.shares[0] - weighted.plus.shares[1] == pytest.approx(weighted.d_plus)


def test_strata_of_many_different_sizes():
    rng = RNG(0)
    strata = np.repeat(np.arange(70), np.arange(70) + 3)
    x, groups = rng.integers(0, 9, len(strata)), rng.random(len(strata)) < 0.4
    expected = within_strata(x >= np.arange(10)[:, None], groups, strata, np.ones(len(x)))
    assert optsup.supremum(optsup.Orthants(x), groups, strata=strata).statistic == pytest.approx(
        abs(expected).max()
    )


def test_clusters_against_all_their_labellings():
    rng = RNG(3)
    clusters = np.repeat(np.arange(7), rng.integers(1, 4, 7))
    X, none = rng.integers(0, 3, (len(clusters), 2)) + (clusters < 3)[:, None], np.zeros(len(clusters))
    null = [
        abs(within_strata(all_boxes(X), np.isin(clusters, chosen), none, none + 1)).max()
        for chosen in itertools.combinations(range(7), 3)
    ]
    test = optsup.two_sample_test(optsup.Boxes(X), clusters < 3, clusters=clusters)
    assert test.enumerated and test.pvalue == pytest.approx(np.mean(np.array(null) >= null[0] - 1e-12))


@pytest.mark.parametrize("n_urns", [1, 3, 10])
def test_random_draws_follow_the_law_of_all_draws(n_urns):
    urns = Urns.of(np.array([1, 2] * 10), np.arange(20) * n_urns // 20)
    taken = np.array([3] if n_urns == 1 else [1, 1, 8] if n_urns == 3 else [1, 0, 2, 3, 1] * 2)
    every, drawn = np.vstack(list(urns.every(taken, 999))), urns.draw(taken, 40_000, RNG(1))
    assert len(every) == urns.count_if_at_most(taken, 10**6) and (urns.totals(drawn) == taken).all()
    assert np.allclose(drawn.mean(axis=0), every.mean(axis=0), atol=0.02)
    assert np.allclose(np.cov(drawn.T), np.cov(every.T), atol=0.02)
    folds = np.array(list(urns.folds(4, RNG(2))))
    assert (folds.sum(axis=0) == urns.sizes).all() and np.ptp(folds.sum(axis=1)) <= 1


@pytest.mark.parametrize(
    "draw", [simulated.continuous, simulated.pairs, simulated.confounded, simulated.survey_by_region]
)
def test_the_bootstrap_varies_as_the_linearised_error_says(draw):
    X, groups, options = draw(RNG(0))
    study, labelled, cells = parts(X, groups, **options)
    units, inside = Units(study, labelled, cells), study.family.points_of(X[:, 1] > 0)
    halves = units.halves(4000, RNG(1))
    differences = units.differences(halves, units.rates(halves)[0])[:, inside].sum(axis=1)
    assert differences.std() == pytest.approx(units.standard_error(inside), rel=0.12)


def test_the_error_on_a_real_survey_is_the_textbooks(data):
    table = pd.read_csv(data / "nhanes2.csv").dropna(subset=["diabetes", "highbp"])
    design = {"sample_weight": table.finalwgt, "clusters": table.psuid, "sampling_strata": table.stratid}
    study, groups, cells = parts(table[["highbp"]], table.diabetes, **design)
    by_group = table.assign(y=table.finalwgt * table.highbp).groupby("diabetes")
    total, share = (
        by_group.finalwgt.transform("sum"),
        by_group.y.transform("sum") / by_group.finalwgt.transform("sum"),
    )
    influence = (2 * table.diabetes - 1) * table.finalwgt * (table.highbp - share) / total
    textbook = np.sqrt(2 * influence.groupby([table.stratid, table.psuid]).sum().groupby(level=0).var().sum())
    assert Units(study, groups, cells).standard_error(np.array([False, True])) == pytest.approx(textbook)
    (bootstrap,) = designs_for(study, groups, cells)
    assert bootstrap.draw(4000, RNG(0))[:, 1].std() / bootstrap.unit == pytest.approx(textbook, rel=0.1)


def test_simpsons_paradox(data):
    table = pd.read_csv(data / "kidney.csv")
    family, options = optsup.Upsets(table[["success"]]), {"frequency": table.n, "first": "open"}
    assert optsup.supremum(family, table.treatment, **options).d_plus == 0
    within = optsup.supremum(family, table.treatment, strata=table.stone, **options)
    assert within.d_minus == 0 and within.d_plus == pytest.approx(0.0538, abs=1e-4)
    assert "open dominates pcnl" in " ".join(repr(within).split())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"strata": [0, 0, 1, 2, 2, 3]}, "holds both groups.*sampling_strata"),
        (
            {"sampling_strata": list("aabbbc"), "clusters": [1, 2, 1, 2, 2, 1]},
            "Stratum c .* only one cluster",
        ),
        ({"sampling_strata": list("aaaaab")}, "Stratum b .* only one row"),
        ({"clusters": [0, 0, 0, 0, 1, 2]}, "in one cluster"),
    ],
)
def test_designs_without_a_test_are_refused(options, message):
    with pytest.raises(optsup.InputError, match=message):
        optsup.two_sample_test(optsup.Boxes(range(6)), [0, 0, 0, 1, 1, 1], **options)


def test_the_summary_says_what_was_done():
    options = {"strata": [0, 0, 0, 0, 1], "sample_weight": [1, 3, 1, 1, 2]}
    result = optsup.supremum(optsup.Boxes(range(5)), list("aabba"), **options)
    text = " ".join(repr(result).split())
    assert result.n_unmatched == 1 and result.effective_sizes == pytest.approx((1.6, 2))
    assert "1 row had no counterpart" in text and "(weighted, within strata; 2 rows)" in text


@pytest.mark.parametrize("scale", [1e308 / 4, 1e-320, 1 / 3])
def test_only_the_ratios_of_weights_matter(scale):
    weights = np.array([1, 3, 2, 1, 4, 1])
    plain, scaled = (
        optsup.two_sample_test(optsup.Orthants(range(6)), [0, 1] * 3, sample_weight=it, n_resamples=50, rng=0)
        for it in (weights, weights * scale)
    )
    assert tuple(scaled) == pytest.approx(tuple(plain))


def test_early_stopping_is_valid():
    """Every resample is as likely as the observed value to be the largest."""
    rng, calibration = RNG(0), Calibration(400, enough=5)
    scores = rng.random((4000, 401))
    nulls = [calibration.read(np.array_split(np.column_stack([it[1:]] * 2), 7), it[0]) for it in scores]
    pvalues = np.array([null.pvalue(it[0]) for null, it in zip(nulls, scores, strict=True)])
    for level in (0.01, 0.05, 0.25):
        assert np.mean(pvalues <= level) == pytest.approx(level, abs=3 * (level / 4000) ** 0.5)
    assert np.mean(list(map(len, nulls))) < 40
