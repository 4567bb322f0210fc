"""Worker processes: reused while they answer, and killed when they do not."""

import os
import signal
import subprocess
import sys

import misbehaving
import pytest
from solver_cases import knapsack

from optsup.core.deadline import Deadline
from optsup.core.errors import SolverError
from optsup.solvers.isolation import call_isolated
from optsup.solvers.objective import Objective
from optsup.solvers.solve_state import SolveState


def new_search():
    program = knapsack()
    return SolveState(program, Objective(program.objective, program), Deadline())


def worker_id():
    return call_isolated(misbehaving.process_id, new_search())


def test_worker_is_reused():
    assert worker_id() == worker_id() != os.getpid()


@pytest.mark.skipif(sys.platform == "win32", reason="probes a process with signal 0")
def test_worker_that_ignores_the_deadline_is_killed_and_its_point_kept():
    worker, search = worker_id(), new_search()
    search.on_progress = lambda value, bound: search.deadline.cancel()
    assert call_isolated(misbehaving.hang_after_one_point, search) is None
    assert search.cost == 0
    with pytest.raises(ProcessLookupError):
        os.kill(worker, 0)


def test_crash_is_reported():
    with pytest.raises(SolverError, match=r"(?s)process died.*out of luck"):
        call_isolated(misbehaving.crash, new_search())


@pytest.mark.skipif(not hasattr(os, "waitid"), reason="waits for a process without reaping it")
def test_worker_that_died_while_idle_is_replaced():
    worker = worker_id()
    os.kill(worker, signal.SIGKILL)
    os.waitid(os.P_PID, worker, os.WEXITED | os.WNOWAIT)
    assert worker_id() not in (worker, None)


def test_exit_leaves_no_files(tmp_path):
    code = (
        "from optsup.solvers import Program, Rows, solve;"
        "solve(Program([1], Rows([[1]], [0], [1]), [0], [1], [True]), solver='pulp:HiGHS')"
    )
    subprocess.run([sys.executable, "-c", code], env=os.environ | {"TMPDIR": str(tmp_path)}, check=True)
    assert not any(tmp_path.iterdir())
