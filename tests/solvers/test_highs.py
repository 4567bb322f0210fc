"""Traps in highspy."""

from concurrent.futures import ThreadPoolExecutor
from multiprocessing import get_all_start_methods, get_context

import numpy as np
import pytest
from solver_cases import at_most, binary, horn, knapsack, optimum

from optsup.core.deadline import Deadline
from optsup.core.errors import SolverError
from optsup.solvers import Status, highs, open_solver, solve


def test_lp_time_limit_counts_only_the_current_solve(monkeypatch):
    """HiGHS counts all runs of one model. The last solve here gets less time than the earlier ones took."""
    solver, rng = open_solver("highs", horn(100, 600, False)), np.random.default_rng(0)
    solver.solve(Deadline())
    for _ in range(5):
        solver.set_objective(rng.normal(size=100))
        solver.solve(Deadline())
    half_the_time = solver._back_end._model.highs.getRunTime() / 2
    solver.set_objective(rng.normal(size=100))
    monkeypatch.setattr(Deadline, "remaining", half_the_time)
    solver.solve(Deadline())
    assert solver._back_end._model.highs.getOptionValue("time_limit")[1] > 2.9 * half_the_time


def test_lp_keeps_its_basis():
    program = horn(100, 600, False)
    solver = open_solver("highs", program)
    solver.solve(Deadline())
    library = solver._back_end._model.highs
    cold = library.getInfo().simplex_iteration_count
    solver.set_objective(program.objective + np.eye(100)[0])
    solver.solve(Deadline())
    assert library.getInfo().simplex_iteration_count < cold / 4


def test_unfinished_lp_claims_no_bound(monkeypatch):
    """HiGHS reports a meaningless bound of 0 for it."""
    monkeypatch.setattr(Deadline, "remaining", 1e-9)
    solution = open_solver("highs", horn(100, 600, False)).solve(Deadline())
    assert (solution.status, solution.bound) == (Status.STOPPED, np.inf)


def test_refused_model_is_an_error():
    """highspy returns the error, and would then solve an empty model."""
    with pytest.raises(SolverError, match="could not load"):
        solve(binary([1], at_most([[1e16]], [1])))


def test_thread_that_has_run_highs_with_another_thread_count():
    def work():
        other = highs.load(knapsack())
        other.setOptionValue("threads", 2)
        other.run()
        return open_solver("highs", knapsack()).solve(Deadline()).value

    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(work).result() == optimum(knapsack())


@pytest.mark.skipif("fork" not in get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_forked_child_solves_after_its_parent():
    def work():
        assert open_solver("highs", knapsack()).solve(Deadline()).value == optimum(knapsack())

    work()
    process = get_context("fork").Process(target=work, daemon=True)
    process.start()
    process.join()
    assert process.exitcode == 0


def test_worker_process_reports_points_for_the_lazy_rows(monkeypatch):
    monkeypatch.setattr(highs, "ISOLATED_MIP_NONZEROS", 0)
    few = at_most(np.ones((1, 10)), [3])
    solution = solve(knapsack(), lazy=lambda x: few if x.sum() > 3 else None, start=np.zeros(10))
    assert solution.value == solution.bound == optimum(knapsack().with_rows(few))
