"""Traps in PuLP and CBC."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest
from solver_cases import binary, knapsack, optimum

from optsup.core.errors import SolverError
from optsup.solvers import Program, Rows, Status, check_solver, pulp, solve
from optsup.solvers.back_end import Optimum
from optsup.solvers.cbc import find_cbc, read_bound

MISLEADING = [
    Program([9, 7, -4, 3], Rows([[0, 1, -4, 4]], [-2], [3]), np.zeros(4), [0, 1, 2, 1], np.ones(4)),
    Program(
        [7, -2, 4, 6, -2, -4],
        Rows([[-5, 0, -3, 1, -4, 0], [0, -5, -2, 0, 5, -2]], [-9, -14], [np.inf, -11]),
        np.zeros(6),
        [0, 2, 1, 2, 1, 2],
        np.ones(6),
    ),
]


@pytest.mark.parametrize("program", MISLEADING, ids=["CBC 2.10.3", "cbcbox 2.929"])
def test_programs_that_cbc_preprocesses_wrongly(cbc, program):
    assert solve(program, solver=cbc).value == optimum(program)


def test_infeasibility_that_crashes_cbc_on_output(cbc):
    program = binary([1, 1], Rows([[4, 1]], [2], [3]))
    assert solve(program, solver=cbc).status is Status.INFEASIBLE


def test_cbc_is_found_outside_an_activated_environment(monkeypatch):
    cbcbox = pytest.importorskip("cbcbox")
    monkeypatch.setenv("PATH", "")
    assert find_cbc.__wrapped__() == cbcbox.cbc_bin_path()


def test_highs_stands_in_for_a_missing_cbc(monkeypatch):
    """PuLP 4 bundles none."""
    monkeypatch.setattr(pulp, "_is_found", lambda name: name == "HiGHS")
    assert solve(knapsack(), solver="pulp").value == optimum(knapsack())
    with pytest.raises(SolverError, match=r"does not find COIN_CMD; it finds 'pulp:HiGHS'.*pulp\[cbc\]"):
        check_solver("pulp:COIN_CMD")


@pytest.mark.skipif(sys.platform == "win32", reason="runs a shell script")
def test_broken_cbc_is_reported(monkeypatch, tmp_path):
    broken = tmp_path / "cbc"
    broken.write_text("#!/bin/sh\necho no such library\nexit 3\n")
    broken.chmod(0o755)
    monkeypatch.setattr(pulp, "find_cbc", lambda: str(broken))
    with pytest.raises(SolverError, match=r"exit code 3: no such library.*'highs'"):
        solve(knapsack(), solver="pulp:COIN_CMD")


def test_cbc_for_another_processor_is_not_usable(monkeypatch, tmp_path):
    (foreign := tmp_path / "cbc").write_bytes(b"\xcf\xfa\xed\xfe\x07\0\0\x01")
    foreign.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setitem(sys.modules, "cbcbox", None)
    monkeypatch.setattr("optsup.solvers.cbc.bundled_cbc", lambda: str(foreign))
    monkeypatch.setattr(pulp, "bundled_cbc", lambda: str(foreign))
    monkeypatch.setattr(pulp, "find_cbc", find_cbc.__wrapped__)
    monkeypatch.setattr(pulp, "_is_found", pulp._is_found.__wrapped__)
    described = pulp.PulpBackEnd.describe()
    assert "with HiGHS" in described and "COIN_CMD" not in described and "PULP_CBC_CMD" not in described


def test_large_model_is_written_by_a_worker_process(monkeypatch):
    monkeypatch.setattr("optsup.solvers.cbc.ISOLATED_NONZEROS", 0)
    assert solve(knapsack(), solver="pulp").value == optimum(knapsack())


@pytest.mark.filterwarnings("error")
def test_no_deprecated_call():
    assert solve(knapsack(), solver="pulp").status is Status.OPTIMAL


def test_bound_from_the_log_allows_for_its_rounding():
    assert -1234575 - 20 < read_bound("Lower bound:   -1.23457e+06\n", ceiling=0) <= -1234575


@pytest.mark.parametrize("log", ["Lower bound:   -6984.000\n", "Lower bound:   1e+50\n", "No bound\n"])
def test_best_value_printed_as_the_bound_proves_nothing(log):
    assert read_bound(log, ceiling=-6984) == -np.inf


def test_bound_of_a_gap_limit_is_not_trusted():
    """PuLP 4 can give the incumbent's value for it."""
    report = SimpleNamespace(status=SimpleNamespace(name="GapLimit"), has_solution=True, best_bound=-6984)
    assert pulp._read_report(None, report) == ("GapLimit", None)


def test_time_out_that_pulp_3_calls_optimal():
    library = pulp.pulp
    if not hasattr(library, "LpStatusOptimal"):
        pytest.skip("PuLP 4 reports time-outs as such")
    problem = SimpleNamespace(sol_status=library.LpSolutionIntegerFeasible)
    assert pulp._read_report(problem, library.LpStatusOptimal) == ("Stopped", None)


def test_proof_after_the_deadline_is_only_a_point(monkeypatch):
    def time_out_called_optimal(work, search, grace):
        search.deadline.cancel()
        return Optimum(np.zeros(10))

    monkeypatch.setattr(pulp, "call_isolated", time_out_called_optimal)
    solution = solve(knapsack(), solver="pulp:HiGHS")
    assert (solution.status, solution.value, solution.bound) == (Status.STOPPED, 0, np.inf)
