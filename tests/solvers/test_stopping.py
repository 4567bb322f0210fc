"""Time limits, targets and Ctrl-C on programs that would otherwise run for hours."""

import itertools
import os
import signal
import sys
import threading
from contextlib import contextmanager

import numpy as np
import pytest
from solver_cases import horn, knapsack, market_split, meets

from optsup.core.deadline import Deadline
from optsup.core.errors import Interrupted
from optsup.solvers import Rows, Solver, Status, open_solver, solve

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")


@contextmanager
def after(seconds, action):
    timer = threading.Timer(seconds, action)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def press_ctrl_c():
    os.kill(os.getpid(), signal.SIGINT)


def assert_unfinished(solution, program, best):
    assert solution.status is Status.STOPPED
    assert meets(program.rows, solution.x)
    assert solution.value == program.objective @ solution.x
    assert solution.value < best <= solution.bound


def test_time_out_gives_a_point_and_a_valid_bound(name):
    """PuLP 3.3 calls this optimal, and CBC may print its best value as the bound."""
    program, best = market_split()
    solve(knapsack(), solver=name)  # Starts the worker process, if there is one.
    for doublings in itertools.count():  # A slow machine needs longer for a first point.
        solution = solve(program, solver=name, time_limit=0.3 * 2**doublings)
        if solution.value and (solution.bound < np.inf or name == "pulp:HiGHS"):
            break
    assert_unfinished(solution, program, best)


def test_time_out_without_a_point_gives_none(name):
    """PuLP and CBC leave fractional numbers in the variables, and Gurobi raises if they are read."""
    program, best = market_split()
    exact = program.with_rows(Rows([program.objective], [best], [np.inf]))
    solution = solve(exact, solver=name, time_limit=0.2)
    assert (solution.status, solution.x, solution.value) == (Status.STOPPED, None, None)
    assert solution.bound >= best


def test_no_time_returns_the_start(name):
    solution = solve(knapsack(), solver=name, time_limit=0, start=np.eye(10)[0])
    assert (solution.status, solution.value, solution.bound) == (
        Status.STOPPED,
        knapsack().objective[0],
        np.inf,
    )


@pytest.mark.parametrize("share", [0.9, 1.1])
def test_target_ends_a_search_that_has_no_time_limit(name, share):
    if name == "pulp:HiGHS":
        pytest.skip("PuLP cannot pass a target on")
    program, best = market_split()
    solution = solve(program, solver=name, target=share * best, time_limit=None)
    assert solution.status is Status.TARGET
    assert solution.value >= share * best if share < 1 else best <= solution.bound < share * best


@posix_only
def test_ctrl_c_hands_over_the_best_point(name, monkeypatch):
    program, best = market_split()
    solving = Solver.solve

    def interrupted(*arguments, **options):
        with after(0.2, press_ctrl_c):
            return solving(*arguments, **options)

    # Counted from the solve's start, since loading a library can take longer.
    monkeypatch.setattr(Solver, "solve", interrupted)
    with pytest.raises(Interrupted) as caught:
        solve(program, solver=name, time_limit=None, start=np.zeros(60))
    assert_unfinished(caught.value.result, program, best)


@posix_only
def test_ctrl_c_in_the_solving_thread_is_not_swallowed(name):
    solver = open_solver(name, market_split()[0])
    with pytest.raises(KeyboardInterrupt), after(0.2, press_ctrl_c):
        solver.solve(Deadline())
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_solver_is_usable_after_a_cancelled_solve(name):
    solver, deadline = open_solver(name, market_split()[0]), Deadline()
    with after(0.1, deadline.cancel):
        assert solver.solve(deadline).status is Status.STOPPED
    solver.set_objective(-np.ones(60))
    solution = solver.solve(Deadline())
    assert (solution.status, solution.value) == (Status.OPTIMAL, 0)


@pytest.mark.parametrize("integer", [False, True])
@pytest.mark.parametrize("name", ["highs", "pulp"])
def test_large_program_is_loaded_where_it_can_be_killed(monkeypatch, name, integer):
    """PuLP's model building and HiGHS's presolve would run far past the limit in this process."""
    monkeypatch.setattr("optsup.solvers.highs.load", None)
    monkeypatch.setattr("optsup.solvers.cbc.build_problem", None)
    solution = solve(horn(20_000, 200_000, integer), solver=name, time_limit=0.3, start=np.zeros(20_000))
    assert 0 <= solution.value <= solution.bound
