"""Traps in gurobipy."""

import ctypes
import gc
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

import numpy as np
import pytest
from solver_cases import at_most, horn, knapsack, optimum

from optsup.core.deadline import Deadline
from optsup.core.errors import SolverError
from optsup.solvers import available, check_solver, open_solver, solve

gurobipy = pytest.importorskip("gurobipy")


@pytest.fixture
def restricted_licence():
    if not any("limited to 2,000" in state.detail for state in available()):
        pytest.skip("this Gurobi licence has no size limit")


@pytest.mark.parametrize(("size", "n_rows"), [(2_001, 1), (50, 2_001)])
def test_size_limit_names_the_alternative(restricted_licence, size, n_rows):
    with pytest.raises(SolverError, match=r"too large .* 2,000 variables .* 'highs'"):
        solve(horn(size, n_rows, True), solver="gurobi")


def test_lazy_rows_are_native(restricted_licence):
    """Added as ordinary rows, so many would exceed the licence."""
    few = at_most(np.ones((2_001, 10)), 3 + np.arange(2_001))
    solution = solve(knapsack(), solver="gurobi", lazy=lambda x: few if x.sum() > 3 else None)
    assert solution.value == optimum(knapsack().with_rows(few))


@pytest.fixture
def environments(monkeypatch):
    """The environments opened from here on, each of which says whether it is still open."""
    check_solver("gurobi")
    monkeypatch.setattr("optsup.solvers.gurobi_seats._open", [])
    opened = []

    class Counted(gurobipy.Env):
        def __init__(self, **options):
            super().__init__(**options)
            opened.append(True)
            self._number = len(opened) - 1

        def dispose(self):
            opened[self._number] = False
            super().dispose()

    monkeypatch.setattr(gurobipy, "Env", Counted)
    gc.disable()
    yield opened
    gc.enable()


def test_seat_is_freed_with_its_solver(environments):
    solver = open_solver("gurobi", knapsack())
    solver.solve(Deadline())
    assert environments == [True]
    del solver
    assert environments == [False]


@pytest.mark.parametrize("workers", [1, 3])
def test_each_worker_needs_at_most_one_environment(environments, workers):
    """Also where solvers move between threads, and so between environments."""
    programs = [knapsack(seed=seed) for seed in range(6)]
    kept = [open_solver("gurobi", program) for program in programs]
    with ThreadPoolExecutor(workers) as pool:
        for solvers in (kept, kept[::-1], [open_solver("gurobi", program) for program in programs]):
            values = pool.map(lambda solver: solver.solve(Deadline()).value, solvers)
            assert sorted(values) == sorted(map(optimum, programs))
    del kept, solvers, values
    assert 1 <= len(environments) <= workers and not any(environments)


def test_model_moves_when_its_environment_is_busy(environments):
    few = at_most(np.ones((1, 10)), [3])
    inner, values = open_solver("gurobi", knapsack().with_rows(few)), []
    values.append(inner.solve(Deadline()).value)
    outer = open_solver("gurobi", knapsack())
    outer.solve(Deadline(), lazy=lambda x: values.append(inner.solve(Deadline()).value))
    assert len(environments) == 2 and set(values) == {optimum(knapsack().with_rows(few))}


def test_expired_licence_names_the_remedy(monkeypatch):
    def expired(**options):
        raise gurobipy.GurobiError(gurobipy.GRB.Error.NO_LICENSE, "License expired 2026-11-23")

    monkeypatch.setattr("optsup.solvers.gurobi_seats._open", [])
    monkeypatch.setattr(gurobipy, "Env", expired)
    with pytest.raises(SolverError, match="upgrade gurobipy"):
        import_module("optsup.solvers.gurobi")._is_size_limited.__wrapped__()


@pytest.mark.skipif(sys.platform != "linux", reason="reads glibc's struct sigaction")
def test_the_handler_of_ctrl_c_is_left_alone():
    """Gurobi's swap shows in the flags, which it does not restore."""

    def handler_and_flags():
        action = (ctypes.c_uint32 * 64)()
        ctypes.CDLL(None).sigaction(signal.SIGINT, None, action)
        return action[:2], action[34]

    signal.signal(signal.SIGINT, signal.default_int_handler)
    before = handler_and_flags()
    solve(knapsack(), solver="gurobi")
    assert handler_and_flags() == before
