"""The flow models against the sweeps, on inputs too large for brute force."""

from dataclasses import replace

import numpy as np
import pytest

import optsup
from optsup.core.deadline import Deadline
from optsup.solvers import Program, Rows, solve

PLANAR = (optsup.ConvexSets, optsup.Boxes, optsup.Orthants)


def flow_model(family, weights):
    return family.route.models(family)[0](weights, np.arange(family.n_points), Deadline())


@pytest.mark.parametrize("kind", PLANAR)
@pytest.mark.parametrize("side", [3, 6, 1000])
def test_the_flow_finds_the_heaviest_set_among_ties_and_collinear_rows(kind, side):
    rng = np.random.default_rng(side)
    for _ in range(8):
        family, weights = kind(rng.integers(0, side, (40, 2))), rng.integers(-4, 5, 40)
        by_point = np.bincount(family.point_of_row, weights).astype(int)
        model = flow_model(family, by_point)
        solution = solve(model.program)
        members = model.decode(solution.x)
        assert model.edges is not None and family.is_member(members)
        assert solution.value == by_point[members].sum() == optsup.maximize(family, weights).value
        start = model.encode(members)
        assert model.program.is_feasible(start) and model.program.objective @ start == solution.value
        # Any other values add up over the same flow, which is what conditions rely on.
        others = rng.integers(-9, 10, family.n_points)
        assert model.objective(others) @ solution.x == others[members].sum()


@pytest.mark.parametrize("kind", PLANAR)
def test_every_small_set_is_a_flow(kind):
    """Among them the empty set, single points and segments."""
    family = kind([(x, y) for x in range(3) for y in range(3)])
    model = flow_model(family, weights := np.arange(1, 10))
    for members in family.capacity.members(10, Deadline()):
        start = model.encode(members)
        assert model.program.is_feasible(start) and model.program.objective @ start == weights[members].sum()
        assert (model.decode(start) == members).all()


@pytest.mark.parametrize("solver", ["highs", "gurobi", "pulp"])
def test_the_flow_finds_the_most_corners_of_a_grid(solver):
    family = optsup.ConvexSets([(x, y) for x in range(5) for y in range(5)])
    h = optsup.vc_dimension(family, solver=solver)
    assert h.lower == h.upper == optsup.vc_dimension(family).lower == 9


@pytest.mark.parametrize("solver", ["highs", "gurobi", "pulp"])
def test_a_fractional_relaxation_is_branched_on(solver):
    rows = Rows([[1, 1, 0], [0, 1, 1], [1, 0, 1]], [-np.inf] * 3, [1] * 3)
    triangle = Program([4, 5, 6], rows, np.zeros(3), np.ones(3), np.ones(3, bool), has_tight_relaxation=True)
    assert solve(replace(triangle, integer=np.zeros(3, bool)), solver=solver).value == 7.5
    solution = solve(triangle, solver=solver)
    assert solution.value == solution.bound == 6


def test_a_small_licence_gets_the_smaller_model():
    """The flow has over 2,000 variables here, and the level model far fewer."""
    rng = np.random.default_rng(0)
    family, weights = optsup.Boxes(rng.random((120, 2))), rng.permutation(120) % 2 * 2 - 1
    assert len(flow_model(family, weights).program.objective) > 2000
    best = optsup.maximize(family, weights, solver="gurobi")
    assert best.optimal and best.value == optsup.maximize(family, weights).value
