"""Under the null hypothesis, a 10% test rejects no more often than chance allows; and it finds real
effects.
"""

from functools import partial

import numpy as np
import pytest
import simulated
from scipy.stats import binom, norm

import optsup

RUNS, LEVEL = 150, 0.1


def run_tests(draw, build, runs, **given):
    rng = np.random.default_rng(0)
    for _ in range(runs):
        X, groups, options = draw(rng)
        yield optsup.two_sample_test(
            build(X), groups, rng=rng, workers=1, **{"n_resamples": 39, **options, **given}
        )


def rejections(*arguments, **given):
    return sum(test.pvalue <= LEVEL for test in run_tests(*arguments, **given))


@pytest.mark.parametrize(
    ("draw", "build"),
    [
        (simulated.continuous, optsup.ConvexSets),
        (simulated.tied, optsup.ConvexSets),
        (simulated.confounded, optsup.Upsets),
        (simulated.pairs, optsup.Orthants),
        (simulated.unequal_clusters, optsup.Orthants),
        (simulated.clusters_with_both_groups, optsup.Orthants),
        (simulated.survey_by_region, optsup.Orthants),
        (simulated.weights_differ_by_group, optsup.ConvexSets),
        (simulated.informative_weights, optsup.Orthants),
    ],
)
def test_level(draw, build):
    assert rejections(draw, build, RUNS) <= binom.ppf(0.99, RUNS, LEVEL)


def test_ignoring_clusters_would_fail_that_check():
    assert rejections(simulated.unequal_clusters, optsup.Orthants, 60, clusters=None) > 20


@pytest.mark.parametrize(
    "draw",
    [simulated.continuous, simulated.weights_differ_by_group, simulated.pairs, simulated.survey_by_region],
)
def test_power(draw):
    def shifted(rng):
        X, groups, options = draw(rng)
        return X + 2 * groups[:, None], groups, options

    assert rejections(shifted, optsup.Orthants, 30) >= 25


def test_within_strata_the_region_is_the_effects_and_not_the_confounders():
    found = list(run_tests(partial(simulated.confounded, effect=0.8, rows=300), optsup.Orthants, 20))
    assert sum(test.pvalue <= 0.05 for test in found) >= 18
    assert all("x1" in test.best.details["intervals"] for test in found)


@pytest.mark.parametrize(("shift", "verdict", "least"), [(0.5, "dominance", 27), (0, "no evidence", 26)])
def test_verdicts_on_dominance(shift, verdict, least):
    found = run_tests(partial(simulated.shifted, shift=shift, columns=3), optsup.Upsets, 30)
    assert sum(test.verdict == verdict for test in found) >= least


@pytest.mark.parametrize("shift", [0, 1])
def test_intervals_cover_and_estimates_lose_the_winners_curse(shift):
    truth, fresh = 2 * norm.cdf(shift / 2**0.5) - 1, np.random.default_rng(1).normal(size=(20_000, 2))
    seen = []
    for test in run_tests(partial(simulated.shifted, shift=shift, rows=60), optsup.Upsets, 50, n_resamples=0):
        region, (low, high) = test.plus, test.confidence_interval()
        own, ends = (
            region.contains(fresh + shift).mean() - region.contains(fresh).mean(),
            region.confidence_interval(),
        )
        seen.append(
            [
                low <= truth <= high,
                ends.low <= own <= ends.high,
                region.value - own,
                region.estimate - own,
                low,
            ]
        )
    covers, covers_own, raw_bias, bias, low = np.mean(seen, axis=0)
    assert min(covers, covers_own) >= 0.9 and abs(bias) < raw_bias / 3 and low >= truth / 3
