"""What every quick search promises: against brute force on few rows, and against the exact search on more."""

import pickle

import cloudpickle
import numpy as np
import oracles
import pandas as pd
import pytest
from cases import CASES, instances
from hypothesis import given, settings
from hypothesis import strategies as st

import optsup
from optsup.core.arrays import sum_by
from optsup.core.deadline import Deadline
from optsup.core.search import Search
from optsup.families.quick.cells import MOST_CELLS


def quick_of(family):
    return family.quick(np.bincount(family.point_of_row))


def refined(quick, weights):
    quick.refine(search := Search(weights, Deadline()))
    return search


@pytest.mark.parametrize("name", CASES)
@settings(max_examples=max(4, settings().max_examples // 8))
@given(data=st.data())
def test_quick_sets_are_members_and_values_ignore_the_batch(name, data):
    family, sets, rng = data.draw(instances(name))
    quick = pickle.loads(cloudpickle.dumps(quick_of(family)))
    rows = rng.integers(-4, 5, (19, family.n_rows))
    rows[-1] <<= 40  # This row is rounded, and the others must not be.
    weights = sum_by(family.point_of_row, rows, family.n_points)
    cells = quick.on_cells(weights)
    values = quick.values(cells, Deadline())
    assert quick.values(cells[2:-1][::-1], Deadline()).tolist() == values[2:-1][::-1].tolist()
    for i in (0, 1, -1):
        rounding = 2**-15 * family.n_rows * np.abs(rows[i]).sum()
        assert abs(cells[i][quick.best(cells[i])].sum() - values[i]) <= rounding
        assert oracles.rows_where(quick.rough(weights[i])[family.point_of_row]) in sets
    i = rng.choice([0, -1])
    search = refined(quick, weights[i])
    assert oracles.rows_where(search.members[family.point_of_row]) in sets
    assert weights[i][search.members].sum() == search.value <= oracles.heaviest(sets, rows[i]) <= search.bound


def shuffles(family, labels, count, rng):
    rows = rng.permuted(np.tile(np.where(labels, 1, -1), (count, 1)), axis=1)
    return sum_by(family.point_of_row, rows, family.n_points)


def excess(family, labels):
    n_first = int(labels.sum())
    return sum_by(family.point_of_row, np.where(labels, len(labels) - n_first, -n_first), family.n_points)


def with_text(X):
    frame = pd.DataFrame(X).add_prefix("x")
    return frame.assign(x0=np.array(list("abcd"))[np.digitize(frame.x0, [-1, 0, 1])])


# Name: (rows at which the exact search is still fast, columns, the family).
LARGER = {
    "convex plane": (1600, 2, optsup.ConvexSets),
    "convex skewed": (1600, 2, lambda X: optsup.ConvexSets(np.exp(2 * X).round(2))),
    "boxes plane": (1000, 2, optsup.Boxes),
    "boxes": (150, 3, optsup.Boxes),
    "all orthants": (300, 3, lambda X: optsup.Orthants(X, "all")),
    "upsets": (1500, 4, optsup.Upsets),
    "relation": (900, 4, lambda X: optsup.Upsets.from_order((X[:, None] <= X).all(axis=2))),
    "extents": (800, 4, lambda X: optsup.Extents.from_table(with_text(X))),
    "dnf": (400, 3, lambda X: optsup.KDNF.from_table(with_text(X))),
    "stars": (350, 2, optsup.StarShaped),
    "balls": (2500, 2, optsup.Balls),
    "half-planes": (1500, 2, optsup.HalfSpaces),
}


@pytest.mark.parametrize("name", LARGER)
def test_refining_comes_within_two_percent(name):
    rng, (n, columns, build) = np.random.default_rng(0), LARGER[name]
    family = build(X := rng.normal(size=(n, columns)))
    weights = excess(family, rng.logistic(size=n) < X[:, -1] - np.square(X[:, 0] - 0.5))
    search, exact = (
        refined(quick_of(family), weights),
        optsup.maximize(
            family, weights[family.point_of_row] / np.bincount(family.point_of_row)[family.point_of_row]
        ),
    )
    assert exact.optimal and family.is_member(search.members)
    assert 0.98 * exact.value <= search.value <= exact.value + 1e-3 <= search.bound + 2e-3


@pytest.mark.parametrize("name", ["convex plane", "boxes plane", "upsets", "extents", "half-planes"])
def test_power_is_near_that_of_the_exact_search(name):
    rng, (n, columns, build) = np.random.default_rng(0), LARGER[name]
    family = build(X := rng.normal(size=(n := min(n, 400), columns)))
    labels = rng.logistic(size=(200, n)) + X[:, -2:].sum(axis=1) * 0.22
    weights = np.vstack(
        [
            shuffles(family, np.arange(n) % 2, 200, rng),
            sum_by(
                family.point_of_row,
                np.where(labels > np.median(labels, axis=1)[:, None], 1, -1),
                family.n_points,
            ),
        ]
    )
    quick = quick_of(family)
    exact, rough = (
        np.mean(values[200:, None] > values[:200])
        for values in (
            family.heaviest(weights, None, Deadline())[:, 0],
            quick.values(quick.on_cells(weights), Deadline()),
        )
    )
    # The chance that an effect outscores a shuffle: power, averaged over all levels.
    assert exact > 0.7 and rough >= 0.95 * exact


def test_level_of_the_whole_test_with_ties():
    """The reported D lies well above the tested value here, so mixing them up would reject often."""
    rng = np.random.default_rng(0)
    family = optsup.Upsets(rng.integers(0, 9, (1500, 5)))
    options = {"search": "quick", "alternative": "greater", "n_resamples": 19, "rng": rng, "workers": 1}
    pvalues = [optsup.two_sample_test(family, rng.random(1500) < 0.4, **options).pvalue for _ in range(12)]
    assert 0.27 < np.mean(pvalues) < 0.78


@pytest.mark.parametrize("build", [optsup.Boxes, optsup.HalfSpaces, optsup.ConvexSets])
def test_cells_among_many_columns_are_blind_to_none(build):
    rng = np.random.default_rng(0)
    family = build(X := rng.normal(size=(30_000, 18)))
    quick = quick_of(family)
    assert quick.n_cells <= MOST_CELLS
    weights = sum_by(family.point_of_row, np.where(X.T > 0, 1, -1), family.n_points)
    assert quick.values(quick.on_cells(weights), Deadline()).min() > 0.6 * len(X) / 2


@pytest.mark.parametrize("build", [optsup.Boxes, optsup.Balls, optsup.ConvexSets])
def test_a_hot_spot_of_half_a_percent_in_the_plane(build):
    rng = np.random.default_rng(0)
    family = build(X := rng.random((40_000, 2)))
    quick, hot = quick_of(family), np.hypot(*(X - [0.3, 0.6]).T) < 0.04
    weights = sum_by(family.point_of_row, np.where(hot, 9, -1), family.n_points)
    found = quick.rough(weights)
    assert family.is_member(found) and weights[found].sum() > 0.4 * 9 * hot.sum()


@pytest.mark.parametrize("build", [optsup.Boxes, optsup.Upsets, optsup.HalfSpaces, optsup.ConvexSets])
@pytest.mark.parametrize("columns", [2, 5])
def test_no_threshold_beats_the_refined_set_and_heavy_rows_stay_out(build, columns):
    rng = np.random.default_rng(0)
    family = build(X := rng.lognormal(size=(2500, columns)).round(2))
    quick, above = quick_of(family), X[:, -1] > 2.71
    weights = sum_by(family.point_of_row, np.where(above, 2**40, -(2**38)), family.n_points)
    search = refined(quick, weights)
    assert search.value == 2**40 * above.sum() and family.is_member(search.members)
    weights[kept_out := np.flatnonzero(weights < 0)[::100]] = -(2**56)
    cells = quick.on_cells(weights)
    assert not quick.best(cells)[quick.cell_of_point[kept_out]].any()
    assert quick.values(cells[None], Deadline())[0] == pytest.approx(cells[quick.best(cells)].sum(), rel=0.01)


@pytest.mark.parametrize("build", [optsup.Balls, optsup.HalfSpaces, optsup.ConvexSets])
@pytest.mark.parametrize("columns", [2, 3])
def test_a_far_outlier_blurs_no_other_rows(build, columns):
    X = np.random.default_rng(0).normal(size=(1500, columns))
    X[0], planted = -1e13, np.square(X - X[1]).sum(axis=1) < 2 if build is optsup.Balls else X.sum(axis=1) > 0
    family, planted[0] = build(X), False
    weights = sum_by(family.point_of_row, np.where(planted, 1, -1), family.n_points)
    found = quick_of(family).rough(weights)
    assert family.is_member(found) and weights[found].sum() > 0.8 * planted.sum()


def test_small_unions_are_nearly_exact_on_real_effects():
    """Greedy terms alone fall further short on an effect than on noise, and so lose power."""
    rng = np.random.default_rng(3)
    family = optsup.KDNF.from_table(with_text(X := rng.normal(size=(150, 3))))
    labels = rng.logistic(size=(60, 150)) < 0.6 * X[:, -1]
    weights, quick = sum_by(family.point_of_row, np.where(labels, 1, -1), family.n_points), quick_of(family)
    exact = family.heaviest(weights, None, Deadline())[:, 0]
    assert quick.values(quick.on_cells(weights), Deadline()).mean() > 0.97 * exact.mean()
