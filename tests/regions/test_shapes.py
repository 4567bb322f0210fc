"""Every shape against a plain definition in fractions, before and after a trip through JSON."""

import itertools
import json
from datetime import date, time
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from optsup import InputError
from optsup.algorithms import hulls
from optsup.core.geometry import enclosing_simplex
from optsup.core.sphere import tangent_point
from optsup.families.columns import Columns
from optsup.regions import Ball, Box, HalfSpace, Hull, Intersection, Rows, Shape, Star, Upset

# Each spells the whole numbers 0 to 9 as a column, by a shift and a stretch that floats get wrong.
SPELLINGS = {
    "whole": lambda k: k,
    "typed": lambda k: np.array([float(f"1000.{it}") for it in k]),
    "float32": lambda k: (k / 10).astype("float32"),
    "uint64": lambda k: k.astype("uint64") + np.uint64(2**63 + 5),
    "huge": lambda k: pd.Series([10**400 + int(it) for it in k], dtype=object),
    "tiny": lambda k: np.array([float(f"{it}e-300") for it in k]),
    "decimal": lambda k: [Decimal(f"1.0000000000000000000{it}") for it in k],
    "instant": lambda k: pd.to_datetime(1_700_000_000_000_000_001 + k, utc=True).tz_convert("Europe/Oslo"),
    "offset": lambda k: pd.to_datetime([f"2024-01-01 00:0{it}-05:30" for it in k]),
    "date": lambda k: [date(9999, 1, 1 + it) for it in k],
    "time": lambda k: [time(9, it) for it in k],
    "duration": lambda k: pd.to_timedelta(k - 4, "h"),
}
ORDERED = {
    "ordered": lambda k: pd.Categorical.from_codes(k, list("qwertyuiop"), ordered=True),
    "bins": lambda k: pd.cut(k, np.arange(-1, 10)),
}


def table(points, spell):
    return pd.DataFrame({f"c{j}": spell(column) for j, column in enumerate(np.asarray(points).T)})


def own_points(points, spell):
    columns = Columns.of(table(points, spell))
    return columns.points(columns.point_of_row)


def reread(shape):
    again = Shape.from_dict(json.loads(json.dumps(shape.to_dict(), allow_nan=False)))
    assert (again.text, again.details) == (shape.text, shape.details)
    return again


def in_hull(corners, queries):
    return [enclosing_simplex(corners.astype(object), it.astype(object)) is not None for it in queries]


def cases(points, grid, own, metric):
    """Each shape, with the rows of `grid` that it should hold."""
    low, high = np.minimum(*points[:2]), np.maximum(*points[:2])
    cells = own.records()
    ends = {name: [cells[j][name] for j in np.argsort(points[:2, k])] for k, name in enumerate(own.names)}
    box, in_box = Box(own.axes, ends), ((low <= grid) & (grid <= high)).all(axis=1)
    signs = np.where(np.arange(grid.shape[1]) == 0, -1, 1)
    upset, in_upset = Upset(own, ["c0"]), (signs * grid[:, None] >= signs * points).all(axis=2).any(axis=1)
    between = (grid[:, None] - points[0]) * (grid[:, None] - points[1:]) <= 0
    yield from [(box, in_box), (upset, in_upset), (Intersection([box, upset]), in_box & in_upset)]
    yield Star(own.points([0]), own.points(np.arange(1, len(own)))), between.all(axis=2).any(axis=1)
    if metric:
        squares = ((np.vstack([points[1], grid]) - points[0]) ** 2).sum(axis=1)
        normal = points[1] - points[2]
        scaled = (((np.vstack([points[1], grid]) - points[0]) * [3, 1, 6][: grid.shape[1]]) ** 2).sum(axis=1)
        if not own.axes[0].is_time:
            yield Ball(own.points([0, 1]), scales=[0.2, 0.6, 0.1][: grid.shape[1]]), scaled[1:] <= scaled[0]
        yield Hull(own), in_hull(points, grid)
        yield Ball(own.points([0, 1])), squares[1:] <= squares[0]
        yield (
            HalfSpace(own.points([0]), [Fraction(int(it), 3) for it in normal]),
            (grid - points[0]) @ normal >= 0,
        )


@pytest.mark.parametrize("name", SPELLINGS | ORDERED)
@pytest.mark.parametrize("dimension", [1, 2, 3])
def test_contains_is_exact_for_every_kind_of_column(name, dimension):
    rng, spell = np.random.default_rng([dimension, len(name)]), (SPELLINGS | ORDERED)[name]
    points = 2 * rng.integers(3, size=(5, dimension))
    grid = np.array(list(itertools.product(range(5), repeat=dimension)))
    for shape, expected in cases(points, grid, own_points(points, spell), name in SPELLINGS):
        for version in (shape, reread(shape)):
            assert version.contains(table(grid, spell)).tolist() == list(expected), shape


@given(st.integers(0, 10**6), st.integers(2, 7), st.integers(0, 7), st.booleans())
def test_hulls_of_any_flatness_equal_the_exact_simplex_method(seed, dimension, rank, is_lazy):
    rng = np.random.default_rng(seed)
    basis = rng.integers(-2, 3, (min(rank, dimension), dimension))
    corners = 6 * rng.integers(3, size=(rng.integers(1, 14), len(basis))) @ basis
    inside = corners[rng.integers(len(corners), size=(40, 3))].sum(axis=1) // 3
    queries = np.vstack(
        [inside, inside + rng.integers(-1, 2, inside.shape) * (rng.random(inside.shape) < 0.3)]
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(hulls, "_SMALL", 0 if is_lazy else 10**6)
        found = Hull(own_points(corners, lambda k: k / 10)).contains(table(queries, lambda k: k / 10))
    assert found.tolist() == in_hull(corners, queries)


@pytest.mark.parametrize("dimension", [2, 3, 6])
def test_many_full_precision_points_are_closed_exactly(dimension, monkeypatch):
    monkeypatch.setattr(hulls, "_SMALL", 0)
    rng = np.random.default_rng(dimension)
    ends = rng.normal(size=(2, dimension))
    # Half are on a segment but for their rounding, so only the last digit says on which side they lie.
    near = ends[0] + rng.random((75, 1)) * (ends[1] - ends[0])
    columns = Columns.of(np.vstack([near, ends[0] + np.abs(rng.normal(size=(75, dimension)))]))
    lazy, chosen = hulls.Hulls.of_columns(columns.typed), rng.random(150) < 1.8 / dimension
    closed, corners = lazy.close(chosen), lazy.corners(chosen)
    assert "exact" not in vars(lazy)
    assert closed.tolist() == in_hull(lazy.exact[corners], lazy.exact)
    assert all(
        not in_hull(np.delete(lazy.exact[corners], j, 0), [it])[0] for j, it in enumerate(lazy.exact[corners])
    )
    assert (closed >= chosen).all()


def test_computed_multiples_stay_collinear_in_any_batch_of_rows():
    steps = np.arange(10)
    rows = np.column_stack([steps * 0.1, steps[::-1] * 0.1])
    segment = reread(Hull(Columns.of(rows).points([0, 9])))
    assert segment.contains(rows).all()
    assert segment.contains([[3 * 0.1, 0.6], [0.3, 0.6], [np.pi / 10, 0.6]]).tolist() == [True, True, False]


def test_upsets_with_many_minimal_points():
    rng = np.random.default_rng(0)
    minimal, rows = rng.dirichlet(np.ones(3), 300), 0.6 * rng.random((2000, 3))
    expected = (rows[:, None] >= minimal).all(axis=2).any(axis=1)
    shape = Upset(Columns.of(minimal).points(np.arange(300)))
    assert (shape.contains(rows) == expected).all()
    assert len(shape.text) < 250 and "--regions" in shape.text


def test_new_rows_of_another_type_or_with_faults():
    own = Columns.of(
        {"day": [date(2024, 1, 1), date(2024, 1, 9)], "size": [Decimal("0.10"), Decimal("0.30")]}
    )
    box = Box(own.axes, {name: [it[name] for it in own.records()] for name in own.names})
    assert box.text == "2024-01-01 <= day <= 2024-01-09 AND 0.10 <= size <= 0.30"
    new = pd.DataFrame({"other": np.inf, "size": [0.1, 0.3], "day": ["2024-01-09", "2024-01-09 00:01"]})
    assert box.contains(new).tolist() == [True, False]
    assert box.contains(new[:0]).shape == (0,)
    for faulty, message in [
        (new.rename(columns={"size": "Size"}), "Did you mean 'Size'"),
        (new.assign(size=[0.1, None]), "'size' has a missing value"),
        (new.assign(day=[1, 2]), "must hold dates"),
        (new.assign(day="01/02/2024"), "must hold dates"),
        (new.assign(day=pd.Timestamp("2024-01-02", tz="UTC")), "without a time zone"),
    ]:
        with pytest.raises(InputError, match=message):
            box.contains(faulty)
    with pytest.raises(InputError, match="Use its members"):
        reread(Rows("mine", {"n": 1})).contains(new)


def geometry(shape):
    found = shapely.from_geojson(json.dumps(shape.__geo_interface__))
    assert found.is_valid
    assert all(it.exterior.is_ccw for it in shapely.get_parts(found) if it.geom_type == "Polygon")
    return found


@given(st.integers(0, 10**6))
def test_plane_geometries_hold_the_same_points(seed):
    rng = np.random.default_rng(seed)
    points, grid = rng.integers(8, size=(4, 2)), np.array(list(itertools.product(range(8), repeat=2)))
    columns = Columns.of(table(np.vstack([points, grid]), SPELLINGS["whole"]))
    for shape, expected in cases(points, grid, columns.points(columns.point_of_row[:4]), True):
        assert shapely.dwithin(geometry(shape), shapely.points(grid), 1e-9).tolist() == list(expected), shape


@pytest.mark.parametrize("middle", [(179, -17), (-180, 0), (10, 50), (30, 86), (200, -88), (0, 90)])
@pytest.mark.parametrize("spread", [0.01, 8, 25])
def test_spherical_geometries_across_longitude_180_and_the_poles(middle, spread):
    rng = np.random.default_rng(0)
    places = middle + (180 if middle[1] == 90 else spread, spread) * rng.uniform(-1, 1, (400, 2))
    over = np.abs(places[:, 1]) > 90
    places[over] = (
        places[over] * [1, -1] + np.column_stack([np.full(400, 180), 180 * np.sign(places[:, 1])])[over]
    )
    places = np.vstack([places, rng.uniform([-180, -90], [180, 90], (400, 2))])
    places[:, 0] = (places[:, 0] + 180) % 360 - 180
    own, tangent = own_points(places, lambda k: k), tangent_point(*places[:400].T)
    shapes = [Hull(own.points(np.arange(size)), tangent) for size in (1, 2, 7)]
    for shape in shapes + [Ball(own.points([0, edge]), lonlat=True) for edge in (0, 1, 400, 401, 402)]:
        drawn, inside = geometry(shape), reread(shape).contains(table(places, lambda k: k))
        assert shapely.box(-180, -90, 180, 90).covers(drawn)
        assert shapely.dwithin(drawn, shapely.points(places[inside]), 1e-9).all(), shape
        assert shapely.intersects(drawn, shapely.points(places[~inside])).sum() <= 1, shape


def test_a_radius_on_the_sphere_is_in_km():
    assert Ball(own_points([[179.5, 0], [-179.5, 0]], lambda k: k), lonlat=True).text.startswith(
        "within 111.195 km"
    )


def test_a_shape_without_a_geometry_says_why():
    solid = Hull(own_points(np.eye(3), lambda k: k))
    assert not hasattr(solid, "__geo_interface__")
    with pytest.raises(InputError, match="stated in 3 columns"):
        _ = solid.__geo_interface__
    with pytest.raises(InputError, match="Only rules"):
        solid.to_sql()
