"""The tail against exact p-values, and its weighted counts against brute force."""

import itertools
import math

import numpy as np
import pytest
from cases import CASES, instances
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp
from scipy.stats import ks_2samp

import optsup
from optsup.core.deadline import Deadline
from optsup.core.workers import Workers
from optsup.inference.tail import NoTail, tail_probability


def tail(family, sizes, statistic, alternative="two-sided", workers=1, deadline=None):
    mass, pool = np.bincount(family.point_of_row), Workers(workers, 0)
    return tail_probability(family, mass, sizes, statistic, alternative, pool, deadline or Deadline())


def assert_close(found, truth):
    estimate, low, high = found.logs
    assert abs(estimate - math.log(truth)) < 0.2 and low <= estimate <= high < low + 0.5


@pytest.mark.parametrize("name", CASES)
@settings(max_examples=max(3, settings().max_examples // 8))
@given(data=st.data())
def test_a_census_holds_every_member_and_nothing_else(name, data):
    """At a steep rate, which also overflows plain floats, the total is all in the heaviest member."""
    family, sets, rng = data.draw(instances(name))
    census = family.capacity.census(np.bincount(family.point_of_row), 2.0, Deadline())
    members = np.array([family.points_of(sorted(rows)) for rows in sets if rows])
    if len(members):
        totals = census.log_totals(2 * members - 1, 1000.0, Deadline())
        assert np.floor(totals / 1000 + 1e-9).tolist() == members.sum(axis=1).tolist()
    for drawn in census.propose(np.zeros(family.n_rows + 1), 8, rng, Deadline())[0][:20]:
        assert family.is_member(drawn)


@pytest.mark.parametrize("name", ["convex plane", "upsets", "boxes line", "orthants line", "extents"])
def test_totals_and_draws_follow_the_weights(name):
    columns, build, oracle = CASES[name]
    rng = np.random.default_rng(3)
    X = rng.integers(0, 3 if columns > 1 else 6, (8, columns))
    family, mass = build(X), np.bincount(build(X).point_of_row)
    census, has_empty = family.capacity.census(mass, 2.0, Deadline()), name in ("upsets", "extents")
    members = np.array([family.points_of(sorted(rows)) for rows in oracle(X) if rows or has_empty])
    weights = rng.integers(-5, 6, (3, family.n_points))
    expected = logsumexp(0.3 * weights @ members.T, axis=1)
    assert census.log_totals(weights, 0.3, Deadline()) == pytest.approx(expected)

    log_by_size, seen = -((np.arange(9) - 5.0) ** 2) / 20, np.zeros(len(members))
    for _ in range(100):
        drawn, log_weights = census.propose(log_by_size, 400, rng, Deadline())
        seen += (members[:, None] == drawn).all(axis=2) @ np.exp(log_weights) / 100
    assert seen == pytest.approx(np.exp(log_by_size[members @ mass]), rel=0.4)


@pytest.mark.parametrize(
    ("sizes", "shift", "alternative"),
    [((150, 150), 0.2, "two-sided"), ((90, 310), 0.7, "two-sided"), ((90, 310), 0.5, "greater")],
)
def test_kolmogorov_and_smirnov(sizes, shift, alternative):
    first, second = np.linspace(0, 1, sizes[0]), np.linspace(0, 1, sizes[1]) + shift + 1e-9
    exact = ks_2samp(first, second, alternative=alternative, method="exact")
    assert_close(
        tail(optsup.Orthants(np.append(first, second)), sizes, exact.statistic, alternative), exact.pvalue
    )


@pytest.mark.parametrize(
    ("name", "alternative"),
    [
        ("convex plane", "two-sided"),
        ("upsets", "two-sided"),
        ("upsets", "less"),
        ("orthants all", "two-sided"),
        ("1-dnf", "less"),
        ("2-dnf, 2 terms", "less"),
    ],
)
def test_all_labellings_of_a_small_tied_table(name, alternative):
    columns, build, _ = CASES[name]
    family = build(np.random.default_rng(4).integers(0, 3 if columns == 2 else 2, (16, columns)))
    weights = np.array(
        [np.where(np.isin(range(16), rows), 11, -5) for rows in itertools.combinations(range(16), 5)]
    )
    weights = weights @ np.eye(family.n_points, dtype=int)[family.point_of_row]
    signs = (1, -1) if alternative == "two-sided" else (-1,)
    null = np.max([family.heaviest(sign * weights, None, Deadline())[:, 0] for sign in signs], axis=0)
    reach = np.sort(null)[-10]
    assert_close(tail(family, (5, 11), reach / 55, alternative), (null >= reach).mean())


def test_groups_that_are_wholly_apart_past_the_range_of_floats():
    found = tail(optsup.Upsets(np.arange(2000) // 100), (1000, 1000), 1.0)
    assert found.logs[0] == pytest.approx(math.log(2) - math.log(math.comb(2000, 1000)), abs=0.2)


def test_a_side_that_no_labelling_reaches_adds_nothing():
    """The one proper set has as many rows as the smaller group, so only that group can fill it."""
    family = optsup.Extents(np.arange(40)[:, None] < 10)
    assert_close(tail(family, (10, 30), 1.0), 1 / math.comb(40, 10))


def test_workers_change_nothing():
    family = optsup.Boxes(np.arange(80))
    assert tail(family, (30, 50), 0.7, workers=1) == tail(family, (30, 50), 0.7, workers=2)


def test_it_says_why_not():
    X = np.random.default_rng(0).random((1200, 6))
    for family, deadline, reason in [
        (optsup.Boxes(X), None, "too many"),
        (optsup.ConvexSets(X[:, :2]), None, "it would take about"),
        (optsup.Orthants(X[:, 0]), Deadline(0), "time ran out"),
    ]:
        with pytest.raises(NoTail, match=reason):
            tail(family, (600, 600), 0.3, deadline=deadline)
