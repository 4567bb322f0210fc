"""Families on named columns, on fewer rows, on the sphere, and as base classes."""

import numpy as np
import pandas as pd
import pytest

import optsup
from optsup.core.deadline import Deadline, OutOfBudget
from optsup.core.search import Search
from optsup.families.maximum import exact_seconds, solve_all

RNG = np.random.default_rng


def table(seed, n=24):
    rng = RNG(seed)
    frame = pd.DataFrame({name: rng.integers(0, 7, n) / 10 for name in ("x", "y", "z")})
    frame["income"] = np.where(rng.random(n) < 0.3, np.nan, rng.integers(0, 50, n))
    frame["job"] = rng.choice(np.array(["a", "b", None]), n)
    return frame


ON_TABLES = {
    "convex line": lambda it: optsup.ConvexSets(it[["x"]]),
    "convex plane": lambda it: optsup.ConvexSets(it[["x", "y"]]),
    "convex space": lambda it: optsup.ConvexSets(it[["x", "y", "z"]]),
    "convex sphere": lambda it: optsup.ConvexSets(it[["x", "y"]], lonlat=True),
    "upsets": lambda it: optsup.Upsets(it[["x", "y"]], descending="y"),
    "boxes": lambda it: optsup.Boxes(it[["x", "y", "z"]]),
    "orthants": lambda it: optsup.Orthants(it[["x", "y", "z"]], "all"),
    "star": lambda it: optsup.StarShaped(it[["x", "y"]]),
    "extents": lambda it: optsup.Extents.from_table(it, cuts=2),
    "dnf": lambda it: optsup.KDNF.from_table(it[["x", "income", "job"]], max_terms=2),
    "any dnf": lambda it: optsup.KDNF.from_table(it[["income", "job"]], max_terms=None),
    "star and band": lambda it: optsup.apposition(optsup.StarShaped(it[["x", "y"]]), optsup.Boxes(it[["z"]])),
    "orthants and rule": lambda it: optsup.apposition(
        optsup.Extents.from_table(it[["job"]]), optsup.Orthants(it[["x", "y"]], "all")
    ),
    "either": lambda it: optsup.union(optsup.Boxes(it[["x"]]), optsup.Extents.from_table(it[["income"]])),
}


@pytest.mark.parametrize("name", ON_TABLES)
@pytest.mark.parametrize("seed", range(2))
def test_frequencies_equal_rows_written_out_and_shapes_hold_their_rows(name, seed):
    frame, rng = table(seed), RNG(seed)
    frequency, weights = rng.choice([0, 1, 1, 9], len(frame)), rng.integers(-3, 4, len(frame))
    rows, kept = np.repeat(np.arange(len(frame)), frequency), frequency > 0
    family = ON_TABLES[name](frame)
    whole = optsup.maximize(family, weights)  # Tables that this builds must not reach the restricted family.
    assert (whole.contains(frame) == whole.members).all()
    restricted = family.restricted(frequency)
    short = optsup.maximize(restricted, (weights * frequency)[kept])
    long = optsup.maximize(ON_TABLES[name](frame.iloc[rows]), weights[rows])
    assert (short.value, short.description) == (long.value, long.description)
    assert (family.locate(short.shape) == short.contains(frame)).all()
    assert (family.locate(short.shape)[kept] == short.members).all()
    assert restricted.index.equals(frame.index[kept])
    assert family.restricted(np.ones(len(frame), int)) is family


def test_a_gap_can_be_the_condition():
    frame = table(0)
    for family in (optsup.Extents.from_table(frame), optsup.KDNF.from_table(frame, max_terms=1)):
        assert (
            optsup.maximize(family, np.where(frame.income.isna(), 1, -1)).description == "income is missing"
        )


def test_an_apposition_with_a_star_names_the_centre():
    frame = table(1)
    best = optsup.maximize(ON_TABLES["star and band"](frame), RNG(0).integers(-3, 4, len(frame)))
    assert "the centre (x, y) = (0." in best.description


def test_one_index_in_two_orders_is_refused():
    frame = table(0)
    shuffled = optsup.Boxes(frame.sample(frac=1, random_state=0)[["x"]])
    for job in (
        lambda: optsup.maximize(shuffled, frame.y),
        lambda: optsup.union(shuffled, optsup.Boxes(frame[["y"]])),
        lambda: optsup.apposition(shuffled, optsup.Boxes(frame[["y"]])),
        lambda: shuffled.closure(frame.y > 0.3),
    ):
        with pytest.raises(optsup.InputError, match="order"):
            job()


def test_a_weight_that_keeps_a_row_out_leaves_the_others_exact():
    best = optsup.maximize(optsup.Boxes([1, 2, 3]), [3, -1e20, 5])
    assert (best.value, best.bound, best.optimal) == (5, 5, True)


def test_convex_sets_on_the_sphere_do_not_see_longitude_180():
    rng = RNG(0)
    east, north, weights = rng.uniform(-40, 40, 40), rng.uniform(20, 80, 40), rng.integers(-3, 4, 40)
    here, there = (
        pd.DataFrame({"lon": (east + shift + 180) % 360 - 180, "lat": north}) for shift in (0, 180)
    )
    one, other = (optsup.maximize(optsup.ConvexSets(it, lonlat=True), weights) for it in (here, there))
    assert (one.members == other.members).all() and (other.contains(there) == other.members).all()
    with pytest.raises(optsup.InputError, match="lonlat=True"):
        optsup.ConvexSets(there)
    # The great circle between two northern places passes north of their parallel.
    bulge = optsup.ConvexSets([[-60, 50], [60, 50], [0, 0], [0, 60], [180, 90], [20, 90]], lonlat=True)
    assert bulge.implies([0, 1, 2], [3]) and bulge.n_points == 5
    with pytest.raises(optsup.InputError, match="no hemisphere"):
        optsup.ConvexSets([[0, -10], [120, -10], [-120, -10], [0, 80]], lonlat=True)


@pytest.mark.parametrize(
    ("base", "options"),
    [(optsup.ConvexSets, {}), (optsup.KDNF, {"max_terms": 2}), (optsup.Orthants, {"directions": "all"})],
)
def test_families_can_be_subclassed(base, options):
    class Mine(base):
        def describe(self, members):
            return optsup.Description(f"my {super().describe(members).text}")

    X, weights = RNG(0).integers(0, 2, (9, 3)), RNG(1).integers(-2, 4, 9)
    mine, theirs = (optsup.maximize(it(X, **options), weights) for it in (Mine, base))
    assert (mine.value, mine.description) == (theirs.value, f"my {theirs.description}")
    assert type(base(X, **options)) is base and type(Mine(X, **options).restricted(np.arange(9))) is Mine


def test_a_subclass_with_its_own_search_is_taken_to_be_fast():
    class Slow(optsup.ClosureSystem):
        def close(self, points):
            return np.logical_or.accumulate(points)

        def describe(self, members):
            return optsup.Description("a suffix")

    class Fast(Slow):
        def search(self, search):
            search.offer(np.arange(self.n_points) >= np.append(0, search.weights.cumsum()).argmin())
            search.limit(search.value)

    weights = RNG(0).integers(-3, 4, (2, 500))
    fast, slow = (it(np.arange(500)) for it in (Fast, Slow))
    assert exact_seconds(fast, weights, Deadline()) < 1e-3 < exact_seconds(slow, weights, Deadline())
    kept = np.arange(500) % 3 > 0
    best = optsup.maximize(fast.restricted(kept), weights[0, kept])
    assert best.value == optsup.maximize(optsup.Orthants(np.flatnonzero(kept)), weights[0, kept]).value


def test_a_time_out_is_not_remembered():
    family = optsup.ClosureSystem.from_function(np.logical_or.accumulate, 30)
    optsup.maximize(family, np.arange(30) - 14, time_limit=0)
    assert optsup.maximize(family, np.arange(30) - 14).route == "list of all members"
    upsets, expired = optsup.Upsets(RNG(0).random((60, 2))), Deadline()
    expired.cancel()
    with pytest.raises(OutOfBudget):
        upsets.route._small_layers(expired)
    assert upsets.route._small_layers(Deadline()) is not None


def test_sides_in_turn_never_overlap(monkeypatch):
    import threading

    family, threads = optsup.Boxes([1, 2, 3]), set()
    honest = family.search
    monkeypatch.setattr(family, "search", lambda search: (threads.add(threading.get_ident()), honest(search)))
    weights = np.array([1, -2, 3])
    found = solve_all(family, {"+": weights, "-": -weights}, 1, "auto", Deadline(), side_by_side=False)
    assert [it.value for it in found] == [3, 2] and threads == {threading.get_ident()}


@pytest.mark.parametrize("k", [1, 2, 3])
@pytest.mark.parametrize("max_terms", [2, None])
def test_rules_are_checked_and_spelt_alike_without_the_table_of_terms(k, max_terms, monkeypatch):
    rng = RNG(k)
    B = rng.random((150, 7)) < 0.5
    tabled, bare = optsup.KDNF(B, k, max_terms), optsup.KDNF(B, k, max_terms)
    assert len(tabled.terms)
    monkeypatch.setattr("optsup.algorithms.term_covers._SMALL_TABLE", 0)
    for _ in range(10):
        members = tabled.covers.join(tabled.terms.take(rng.integers(len(tabled.terms), size=2)))
        assert bare.describe(members).text == tabled.describe(members).text
        members[rng.integers(len(members))] ^= True
        assert bare.is_member(members) == tabled.is_member(members)


def test_a_star_is_recognised_from_few_centres(monkeypatch):
    family, weights = optsup.StarShaped(RNG(0).random((400, 2))), RNG(1).choice([-1, 1], 400)
    part = family.parts[377]
    part.family.search(search := Search(part.push(weights), Deadline()))
    members, made = part.lift(search.members), family.parts._kept
    assert family.is_member(members) and not family.is_member(weights > 0) and len(made) < 40
