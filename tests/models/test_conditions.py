"""Rows that must be in or out, a limit on size, and model files: every family against brute force."""

import highspy
import numpy as np
import oracles
import pandas as pd
import pytest
from cases import CASES, instances
from hypothesis import given, settings
from hypothesis import strategies as st

import optsup
from optsup.families.model_files import write_model
from optsup.models.lists import list_model


def assert_conditional_maximum(family, sets, rng, solver, **options):
    n = family.n_rows
    weights = rng.integers(-4, 7, n) if solver != "auto" or rng.random() < 0.5 else rng.normal(0.3, size=n)
    include, exclude = np.split(rng.permutation(n), np.cumsum(rng.choice([0, 0, 1, 1, 2], 2)))[:2]
    most = None if rng.random() < 0.25 else int(rng.integers(n // 3, n))
    allowed = [
        rows
        for rows in sets
        if rows >= set(include) and not rows & set(exclude) and (most is None or len(rows) <= most)
    ]
    options |= {"include": include, "exclude": np.isin(range(n), exclude), "max_rows": most, "solver": solver}
    if not allowed:
        with pytest.raises(optsup.InputError, match=r"meets the conditions|included and excluded"):
            optsup.maximize(family, weights, **options)
        return
    best = optsup.maximize(family, weights, **options)
    assert best.optimal and oracles.rows_where(best.members) in allowed
    assert best.value == best.bound == pytest.approx(oracles.heaviest(allowed, weights), abs=1e-9)


@pytest.mark.parametrize("name", CASES)
@settings(max_examples=max(3, settings().max_examples // 8))
@given(data=st.data())
def test_conditions(name, data):
    family, sets, rng = data.draw(instances(name))
    for solver in ("auto", "auto", "auto", "highs"):
        assert_conditional_maximum(family, sets, rng, solver)


@pytest.mark.parametrize("solver", ["gurobi", "pulp"])
@pytest.mark.parametrize("name", ["convex plane", "upsets", "function"])
@settings(max_examples=5)
@given(data=st.data())
def test_conditions_on_other_back_ends(name, solver, data):
    assert_conditional_maximum(*data.draw(instances(name)), solver)


@pytest.mark.parametrize("kind", [optsup.ConvexSets, optsup.Boxes, optsup.Upsets])
def test_branching_agrees_with_the_model_where_no_price_settles_the_limit(kind):
    rng = np.random.default_rng(1)
    family, weights = kind(rng.integers(0, 12, (36, 2))), rng.integers(-5, 9, 36)
    for most in (4, 9, 17):
        ours, theirs = (
            optsup.maximize(family, weights, max_rows=most, solver=it) for it in ("auto", "highs")
        )
        assert ours.optimal and ours.value == theirs.value and ours.members.sum() <= most


def test_thousands_of_conditions_leave_room_for_real_weights():
    rng = np.random.default_rng(2)
    weights, is_out = rng.normal(size=6000), np.arange(6000) >= 500
    best = optsup.maximize(optsup.Boxes(np.arange(6000)), weights, exclude=is_out)
    assert best.value == pytest.approx(optsup.maximize(optsup.Boxes(np.arange(500)), weights[:500]).value)
    assert best.optimal and best.route == "sweep"


def test_no_time_still_gives_a_set_that_meets_the_conditions():
    family, weights = optsup.Boxes(np.arange(6)), [5, -1, -2, 4, 4, 4]
    best = optsup.maximize(family, weights, include=[2], max_rows=3, time_limit=0)
    assert best.members[2] and best.members.sum() <= 3 and best.value <= 6 <= best.bound


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"include": [0, 2], "exclude": [1]}, "holds an excluded row too"),
        ({"include": [0, 2], "max_rows": 1}, r"more than 1 row\. Raise max_rows \(3 is enough\)"),
        ({"include": [9]}, "Cannot use include"),
        ({"max_rows": 1.5}, "max_rows must be a whole number"),
    ],
)
def test_conditions_that_cannot_be_met_say_why(options, message):
    with pytest.raises(optsup.InputError, match=message):
        optsup.maximize(optsup.Boxes([1, 2, 3]), [1, 1, 1], **options)


def solved_file(path):
    """The optimum of a model file, and the names of its variables that are 1."""
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    highs.setOptionValue("threads", 1)
    assert highs.readModel(str(path)) != highspy.HighsStatus.kError
    highs.run()
    assert highs.getModelStatus() == highspy.HighsModelStatus.kOptimal
    values = zip(highs.getLp().col_names_, highs.getSolution().col_value, strict=True)
    return highs.getInfo().objective_function_value, [name for name, value in values if value > 0.5]


@pytest.mark.parametrize("name", CASES)
@settings(max_examples=max(3, settings().max_examples // 8))
@given(data=st.data())
def test_a_model_file_is_complete(name, data, tmp_path_factory):
    family, sets, rng = data.draw(instances(name))
    weights, path = rng.integers(-4, 5, family.n_rows), tmp_path_factory.mktemp("model") / "m"
    path = path.with_suffix(rng.choice([".lp", ".mps"]))
    write_model(family, np.bincount(family.point_of_row, weights).astype(int), path)
    assert solved_file(path)[0] == pytest.approx(oracles.heaviest(sets, weights))


def test_a_model_file_names_rows_and_holds_no_text_of_the_table(tmp_path):
    table = pd.DataFrame({"x\nend": [4, 0, 0, 1, 9], "subject to": [0, 4, 0, 1, 9]})
    family, weights = optsup.ConvexSets(table), np.array([3, 3, 3, -1, -5])
    write_model(family, weights[family.first_rows], tmp_path / "m.lp")
    value, names = solved_file(tmp_path / "m.lp")
    assert value == 8 and "subject to" not in (tmp_path / "m.lp").read_text()
    assert {row for name in names for row in name.split("_")[2:]} == {"0", "1", "2"}


def test_a_model_that_needs_lazy_rows_is_not_written(tmp_path):
    family = optsup.ConvexSets(np.random.default_rng(0).random((60, 8)))
    with pytest.raises(optsup.InputError, match="no file would be complete"):
        write_model(family, np.arange(60) % 2 * 2 - 1, tmp_path / "m.lp")
    assert not list(tmp_path.iterdir())


class Pairs(optsup.Family):
    """A user's family that is no closure system, and holds neither the empty set nor all rows."""

    def __init__(self, n_rows):
        super().__init__(np.arange(n_rows))
        self.sets = np.eye(n_rows, dtype=bool) | np.roll(np.eye(n_rows, dtype=bool), 3, axis=1)

    def separate(self, inside, outside):
        return next((one for one in self.sets if (one >= inside).all() and not (one & outside).any()), None)

    def describe(self, members):
        return optsup.Description("a pair")

    def model(self, weights, point_of, deadline):
        return list_model(self.sets[:, point_of], weights)


@pytest.mark.parametrize("solver", ["auto", "highs"])
def test_a_family_of_ones_own(solver, tmp_path):
    family, rng = Pairs(8), np.random.default_rng(0)
    sets = set(map(oracles.rows_where, family.sets))
    for _ in range(12):
        assert_conditional_maximum(family, sets, rng, solver)
    with pytest.raises(optsup.InputError, match="more than 1 row"):
        optsup.maximize(family, np.ones(8), max_rows=1, solver=solver)
    write_model(family, -np.arange(8), tmp_path / "m.mps")
    assert solved_file(tmp_path / "m.mps")[0] == -3
