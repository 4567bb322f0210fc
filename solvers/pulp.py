"""CBC, or any other solver that PuLP finds."""

import inspect
import math
import warnings
from functools import cache, partial
from importlib.metadata import version
from typing import Any

import numpy as np
import pulp

from optsup.core.errors import InputError, SolverError
from optsup.solvers.back_end import BackEnd, Optimum
from optsup.solvers.cbc import bundled_cbc, find_cbc, run_cbc, starts
from optsup.solvers.child import GRACE_SECONDS
from optsup.solvers.isolation import call_isolated
from optsup.solvers.program import Program, Rows, Status
from optsup.solvers.pulp_model import build_problem
from optsup.solvers.solve_state import SolveState

CBC, BUNDLED_CBC = "COIN_CMD", "PULP_CBC_CMD"
INSTALL_CBC = 'For CBC, run `pip install "pulp[cbc]"`.'


class PulpBackEnd(BackEnd):
    """PuLP's solvers keep nothing between runs, so each run builds the model anew."""

    def __init__(self, program: Program, variant: str) -> None:
        self._program = program
        self._name = _choose(variant)

    @classmethod
    def check(cls, variant: str) -> None:
        _choose(variant)

    @classmethod
    def describe(cls) -> str:
        found = ", ".join(f"pulp:{name}" for name in _found_names())
        advice = "" if find_cbc() else f". {INSTALL_CBC}"
        default = "CBC" if _choose("") == CBC else _choose("")
        return f"PuLP {version('pulp')} with {default}; by name: {found}{advice}"

    def add_rows(self, rows: Rows) -> None:
        self._program = self._program.with_rows(rows)

    def run(self, search: SolveState) -> Optimum | Status:
        if self._name in (CBC, BUNDLED_CBC):
            executable = find_cbc() if self._name == CBC else bundled_cbc()
            return run_cbc(str(executable), self._program, search)
        # PuLP has no way to interrupt a solver.
        work = partial(_run_named, self._name, self._program)
        outcome = call_isolated(work, search, GRACE_SECONDS) or Status.STOPPED
        if not search.deadline.expired:
            return outcome
        # PuLP calls some solvers' time-outs optimal, so a late proof counts only as a point.
        if isinstance(outcome, Optimum):
            search.offer_if_feasible(outcome.x)
        return Status.STOPPED


def _choose(variant: str) -> str:
    """PuLP's name for the solver to use."""
    if not variant:
        name = next(filter(_is_found, (CBC, "HiGHS")), None) or next(iter(_found_names()), None)
        if name is None:
            raise SolverError(f"PuLP finds no solver. {INSTALL_CBC}")
        return name
    name = next((known for known in _known_names() if known.lower() == variant.lower()), None)
    if name is not None and _is_found(name):
        return name
    found = ", ".join(f"'pulp:{other}'" for other in _found_names()) or "none"
    if name is None:
        raise InputError(f"PuLP knows no solver {variant!r}. It finds {found}; or use solver 'highs'.")
    raise SolverError(f"PuLP does not find {name}; it finds {found}. {INSTALL_CBC * (name == CBC)}".strip())


@cache
def _known_names() -> list[str]:
    return pulp.listSolvers()


def _found_names() -> list[str]:
    return list(filter(_is_found, _known_names()))


@cache
def _is_found(name: str) -> bool:
    if name == CBC:
        return find_cbc() is not None
    if name == BUNDLED_CBC:
        return starts(bundled_cbc())
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        return bool(pulp.getSolver(name, msg=False).available())


def _run_named(name: str, program: Program, search: SolveState) -> Optimum | Status:
    problem, variables = build_problem(program, search.objective.costs)
    has_start = search.x is not None and bool(program.integer.any())
    if search.x is not None and has_start:
        for variable, value in zip(variables, search.x.tolist(), strict=True):
            variable.setInitialValue(value)
    try:
        report = problem.solve(_configured(name, search.deadline.remaining, has_start))
    except Exception as error:  # Each solver's library has errors of its own.
        raise SolverError(f"PuLP's {name} failed: {error}. Try solver 'highs'.") from None

    # A variable that is in no row and has no cost is left without a value.
    values = np.array([variable.value() for variable in variables], np.float64)
    x = np.where(np.isnan(values), np.clip(0.0, program.lower, program.upper), values)
    ending, bound = _read_report(problem, report)
    if ending == "Optimal":
        return Optimum(x)
    if ending == "Infeasible":
        return Status.INFEASIBLE
    # "Undefined" stands both for "infeasible or unbounded" and for a failure.
    if ending == "Unbounded" or (ending == "Undefined" and not search.objective.is_bounded):
        return Status.UNBOUNDED
    if ending not in ("TimeLimit", "Interrupted", "GapLimit", "Stopped") and not search.deadline.expired:
        raise SolverError(f"PuLP's {name} failed ({ending}). Try solver 'highs'.")
    search.offer_if_feasible(x)  # The variables hold numbers even when no point was found.
    if program.integer.any() and bound is not None and bound < search.cost:
        search.offer_bound(bound - 1e-5 * abs(bound))  # It may have been read from a log.
    return Status.STOPPED


def _configured(name: str, seconds: float, has_start: bool) -> Any:
    wanted = {"gapRel": 0.0, "gapAbs": 0.0, "threads": 1, "warmStart": has_start}
    if math.isfinite(seconds):
        # Some command lines take only whole seconds. Rounding up keeps a time-out from looking like a proof.
        wanted["timeLimit"] = max(1, math.ceil(seconds)) if name.endswith("_CMD") else seconds
    solver_class = type(pulp.getSolver(name, msg=False))
    accepted = inspect.signature(solver_class).parameters
    return solver_class(msg=False, **{option: wanted[option] for option in wanted if option in accepted})


def _read_report(problem: Any, report: Any) -> tuple[str, float | None]:
    """Why the solver stopped, in the words of PuLP 4, and its bound if that can be trusted."""
    if hasattr(report, "has_solution"):
        return report.status.name, report.best_bound if report.status.name == "TimeLimit" else None
    # PuLP 3.3 calls a time-out with a feasible point optimal, and only sol_status tells.
    if report == pulp.LpStatusOptimal:
        return "Optimal" if problem.sol_status == pulp.LpSolutionOptimal else "Stopped", None
    return pulp.LpStatus[report].replace(" ", ""), None
