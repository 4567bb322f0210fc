"""Balls and half-spaces, beyond the contract: near ties, size limits, the sphere and their shapes."""

from fractions import Fraction

import numpy as np
import oracles
import pandas as pd
import pytest
from cases import tables
from hypothesis import given, settings
from hypothesis import strategies as st

import optsup
from optsup.core.arrays import sum_by
from optsup.core.deadline import Deadline
from optsup.core.search import Search

fewer = settings(max_examples=max(4, settings().max_examples // 6))
SPELLINGS = {
    "decimals": lambda X: np.round(X / 10 + 0.7, 1),
    "thirds": lambda X: X / 3,
    "nudged": lambda X: X * 10**18 + X[::-1],
    "far away": lambda X: X + 1e15,
}
KINDS = {"balls": (optsup.Balls, oracles.balls), "half-spaces": (optsup.HalfSpaces, oracles.half_spaces)}


def assert_has_these_sets(family, X, sets, rng):
    for rows in oracles.subsets(range(len(X))):
        assert (rows in family) == (rows in sets)
    assert optsup.count(family).value == len(sets)
    weights = rng.integers(-4, 5, len(X))
    best = optsup.maximize(family, weights)
    assert best.optimal and best.value == oracles.heaviest(sets, weights)
    assert best.contains(X).tolist() == best.members.tolist()


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("kind", KINDS)
@fewer
@given(data=st.data(), columns=st.integers(2, 3))
def test_ties_are_decided_as_typed(kind, spelling, data, columns):
    X = SPELLINGS[spelling](data.draw(tables(columns, most_rows=6)))
    build, oracle = KINDS[kind]
    assert_has_these_sets(build(X), X, oracle(X), np.random.default_rng(len(X)))


@fewer
@given(X=tables(2, most_rows=6))
def test_standardized_balls(X):
    X = X * [1, 1000]
    scales = np.array([Fraction(f"{deviation or 1:.3g}") for deviation in X.std(axis=0)])
    family = optsup.Balls(X, standardize=True)
    assert_has_these_sets(family, X, oracles.balls(X, scales), np.random.default_rng(0))


def test_a_frequency_counts_in_the_standard_deviation():
    rng = np.random.default_rng(0)
    X, frequency = rng.normal(size=(30, 2)), rng.choice([0, 1, 40], 30)
    written_out = optsup.Balls(np.repeat(X, frequency, axis=0), standardize=True)
    restricted = optsup.Balls(X, standardize=True).restricted(frequency)
    assert optsup.count(restricted).value == optsup.count(written_out).value


@fewer
@given(X=tables(2, most_rows=7))
def test_balls_on_a_grid_across_longitude_180(X):
    """East and west neighbours are equally far, and so enter together."""
    lon, lat = np.radians(X[:, 0] * 7.1), np.radians(X[:, 1] * 15.3)
    cosines = np.outer(np.sin(lat), np.sin(lat)) + np.outer(np.cos(lat), np.cos(lat)) * np.cos(
        lon - lon[:, None]
    )
    places = np.column_stack([(X[:, 0] * 7.1 + 350) % 360 - 180, X[:, 1] * 15.3])
    family = optsup.Balls(places, lonlat=True)
    assert_has_these_sets(family, places, oracles.within(-cosines.round(11)), np.random.default_rng(0))


@pytest.mark.parametrize("build", [optsup.Balls, optsup.HalfSpaces, optsup.ConvexSets])
def test_a_flat_map_across_longitude_180_is_refused(build):
    fiji = pd.DataFrame({"lon": [178.4, -179.9, 177.4], "lat": [-18.1, -16.8, -17.6]})
    with pytest.raises(optsup.InputError, match="lonlat"):
        build(fiji)
    build(fiji.assign(lon=[-100, 10, 100]))


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=settings().max_examples // 2)
@given(data=st.data(), columns=st.integers(1, 2))
def test_limits_on_the_size(kind, data, columns):
    X, rng = data.draw(tables(columns, most_rows=7)), np.random.default_rng(data.draw(st.integers(0, 999)))
    build, oracle = KINDS[kind]
    whole, size = build(X), rng.integers(1, 4, len(X))
    least, most = np.sort(rng.integers(0, size.sum() + 1, 2))
    family = whole.limited(sum_by(whole.point_of_row, size, whole.n_points), least, most)
    sets = {rows for rows in oracle(X) if not rows or least <= size[list(rows)].sum() <= most}
    assert_has_these_sets(family, X, sets, rng)

    wishes = rng.integers(-1, 2, family.n_points)
    inside, outside = (oracles.rows_where(it[family.point_of_row]) for it in (wishes > 0, wishes < 0))
    found = family.separate(wishes > 0, wishes < 0)
    possible = {rows for rows in sets if inside <= rows and not rows & outside}
    assert oracles.rows_where(found[family.point_of_row]) in possible if possible else found is None

    weights = rng.integers(-3, 5, len(X))
    merged, quick = (
        sum_by(family.point_of_row, weights, family.n_points),
        family.quick(np.bincount(family.point_of_row)),
    )
    assert (family.heaviest(merged[None], None, Deadline()) == oracles.heaviest(sets, weights)).all()
    quick.refine(search := Search(merged, Deadline()))
    for members in (quick.rough(merged), search.members):
        assert oracles.rows_where(members[family.point_of_row]) in sets


def test_points_in_general_position_have_covers_number_of_half_planes():
    X = np.random.default_rng(0).normal(size=(200, 2))
    assert optsup.count(optsup.HalfSpaces(X)).value == 200 * 199 + 2


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", [(30_000, 2), (3000, 6)])
def test_a_set_among_many_rows_is_checked_and_described(kind, shape):
    X = np.random.default_rng(0).normal(size=shape)
    planted = np.square(X - X[0]).sum(axis=1) < shape[1] if kind == "balls" else X.sum(axis=1) > 0.5
    family = KINDS[kind][0](X)
    assert planted in family and np.roll(planted, 1) not in family
    assert (family.describe(family.points_of(planted)).contains(X) == planted).all()


@pytest.mark.parametrize("rows", [12, 3000])
def test_the_dimension_of_wide_tables_with_dummy_columns(rows):
    rng = np.random.default_rng(0)
    X = np.hstack([rng.normal(size=(rows, 60)), np.eye(4)[np.arange(rows) % 4]])
    assert optsup.HalfSpaces(X).dimension == min(rows - 1, 63)
    X[5, -1] += 1e-15
    assert optsup.HalfSpaces(X[:, -6:]).dimension == 6
