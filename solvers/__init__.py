"""One sparse description of an LP or MIP, solved on HiGHS, Gurobi or any solver that PuLP finds."""

from optsup.solvers.export import write
from optsup.solvers.program import LazyRows, OnProgress, Program, Rows, Solution, Status
from optsup.solvers.registry import BACK_ENDS, Availability, available, check_solver, chosen_solver
from optsup.solvers.solver import Solver, open_solver, solve

__all__ = [
    "BACK_ENDS",
    "Availability",
    "LazyRows",
    "OnProgress",
    "Program",
    "Rows",
    "Solution",
    "Solver",
    "Status",
    "available",
    "check_solver",
    "chosen_solver",
    "open_solver",
    "solve",
    "write",
]
