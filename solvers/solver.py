"""Solving a program on any back end: starts, targets, lazy rows and the cases that libraries disagree on."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from optsup.core.arrays import Floats
from optsup.core.deadline import DEFAULT_TIME_LIMIT, Deadline, run_within
from optsup.core.errors import InputError, SolverError
from optsup.solvers.back_end import BackEnd, Optimum
from optsup.solvers.objective import Objective
from optsup.solvers.program import (
    LazyRows,
    OnProgress,
    Program,
    Rows,
    Solution,
    Status,
    finite_vector,
    stack_rows,
)
from optsup.solvers.registry import find_back_end
from optsup.solvers.solve_state import SolveState


class Solver:
    """One program on one back end, to be solved for one objective after another, by one thread at a time.

    Parameters
    ----------
    name : str
        "highs", "gurobi", "pulp" or "pulp:NAME".
    program : Program
        The LP or MIP.
    """

    def __init__(self, name: str, program: Program) -> None:
        self.name = name
        self._program = _with_whole_bounds(program)
        self._is_plainly_infeasible = _is_plainly_infeasible(self._program)
        self._back_end_class, self._variant = find_back_end(name)
        self._back_end: BackEnd | None = None
        self.set_objective(program.objective)

    def set_objective(self, objective: ArrayLike) -> None:
        """Replace the objective's coefficients. The sense, the offset and the loaded model stay.

        Parameters
        ----------
        objective : array_like
            A finite number for each variable.
        """
        coefficients = finite_vector("objective", objective, len(self._program.objective))
        self._objective = Objective(coefficients, self._program)

    def solve(
        self,
        deadline: Deadline,
        *,
        start: ArrayLike | None = None,
        target: float | None = None,
        lazy: LazyRows | None = None,
        on_progress: OnProgress | None = None,
    ) -> Solution:
        """Optimise until the answer is proven, the target is decided, or the deadline arrives.

        Parameters
        ----------
        deadline : optsup.core.deadline.Deadline
            `Deadline(seconds)`, or `Deadline()` for no limit.
        start : array_like, optional
            A feasible point, than which the answer is never worse. An infeasible one is ignored.
        target : float, optional
            Stop once a point reaches this value, or the bound shows that none can.
        lazy : callable, optional
            Given a point, returns `Rows` that it violates, or None to accept it. Its rows may stay in the
            model, so give later solves the same one.
        on_progress : callable, optional
            Called with the best value and the bound whenever either improves.

        Returns
        -------
        Solution
            The best point that `lazy` has accepted, and a bound.
        """
        if target is not None and math.isnan(target):
            raise InputError("target is NaN; give a number, or None for no target.")
        search = SolveState(self._program, self._objective, deadline, target, lazy, on_progress)
        if start is not None:
            search.offer_if_feasible(finite_vector("start", start, len(self._program.objective)))
        if self._program.has_tight_relaxation:
            self._relax(search)
        status = self._optimize(search)
        if status in (Status.INFEASIBLE, Status.UNBOUNDED):
            status = self._infeasible_or_unbounded(search)
            search.bound = math.inf if status is Status.INFEASIBLE else -math.inf
        return search.solution(status)

    def _relax(self, search: SolveState) -> None:
        """Solve the LP, since a MIP's set-up alone can cost many times as much."""
        if search.verdict is not None or self._is_plainly_infeasible or not self._program.integer.any():
            return
        relaxed = replace(self._program, integer=np.zeros_like(self._program.integer))
        back_end = self._back_end_class(relaxed, self._variant)
        outcome = back_end.run(SolveState(relaxed, self._objective, search.deadline))
        if isinstance(outcome, Optimum):
            is_whole = search.offer_if_feasible(outcome.x) and not search.new_rows
            search.offer_bound(float(self._objective.costs @ outcome.x))
            if is_whole:
                search.raise_bound(search.cost)

    def _optimize(self, search: SolveState) -> Status:
        rejected: Floats | None = None
        while (verdict := search.verdict) is None:
            outcome = self._run(search)
            if isinstance(outcome, Optimum):
                x = search.cleaned(outcome.x)
                cost = float(search.objective.costs @ x)
                accepted = search.offer(x) is None
                claimed = cost if outcome.cost is None else outcome.cost
                search.raise_bound(search.objective.bound_at_optimum(cost, claimed))
                if accepted:
                    return Status.OPTIMAL
                if rejected is not None and np.array_equal(x, rejected):
                    raise self._numerical_trouble("keeps a point that the lazy rows cut off only narrowly")
                rejected = x
            elif outcome is not Status.STOPPED:
                return outcome
            elif not search.new_rows:
                return search.verdict or Status.STOPPED
        return verdict

    def _run(self, search: SolveState) -> Optimum | Status:
        program = self._program
        new_rows = stack_rows(search.new_rows) if search.new_rows else None
        search.mark_rows_enforced()
        if self._is_plainly_infeasible or (new_rows is not None and _has_impossible_row(new_rows)):
            return Status.INFEASIBLE
        if not len(program.objective):
            return Optimum(np.zeros(0))
        if self._back_end is None:
            self._back_end = self._back_end_class(program, self._variant)
        if new_rows is not None:
            self._back_end.add_rows(new_rows)
        return Status.STOPPED if search.deadline.expired else self._back_end.run(search)

    def _infeasible_or_unbounded(self, search: SolveState) -> Status:
        """Solvers confuse the two after presolve. Without an objective only infeasibility is possible."""
        if search.objective.is_bounded:
            if search.x is not None:
                raise self._numerical_trouble("found no optimum, though a point meets the rows")
            return Status.INFEASIBLE
        if search.x is None:
            nothing = Objective(np.zeros_like(self._program.objective), self._program)
            status = self._optimize(SolveState(self._program, nothing, search.deadline, lazy=search.lazy))
            if status is not Status.OPTIMAL:
                return Status.STOPPED if status is Status.STOPPED else Status.INFEASIBLE
        if search.lazy is not None:
            raise InputError("The program must be bounded without its lazy rows; bound its variables.")
        return Status.UNBOUNDED

    def _numerical_trouble(self, symptom: str) -> SolverError:
        return SolverError(f"Solver {self.name!r} {symptom}. Rescale the rows, or use another solver.")


def _with_whole_bounds(program: Program) -> Program:
    lower = np.where(program.integer, np.ceil(program.lower), program.lower)
    upper = np.where(program.integer, np.floor(program.upper), program.upper)
    return replace(program, lower=lower, upper=upper)


def _is_plainly_infeasible(program: Program) -> bool:
    """Whether bounds cross or an empty row fails; some libraries refuse these, and others drop them."""
    return bool((program.lower > program.upper).any()) or _has_impossible_row(program.rows)


def _has_impossible_row(rows: Rows) -> bool:
    excludes_zero = np.flatnonzero((rows.lower > 0) | (rows.upper < 0))
    has_empty = len(excludes_zero) and not abs(rows.matrix[excludes_zero]).sum(axis=1).all()
    return bool(has_empty or (rows.lower > rows.upper).any())


def open_solver(name: str, program: Program) -> Solver:
    """Bind a program to a back end, to solve it for several objectives.

    Parameters
    ----------
    name : str
        "highs", "gurobi", "pulp" or "pulp:NAME".
    program : Program
        The LP or MIP.

    Returns
    -------
    Solver
        Its first solve loads the model, within that solve's deadline.

    Raises
    ------
    InputError
        If the solver's name is unknown.
    SolverError
        If its back end cannot be used, or fails.
    """
    return Solver(name, program)


def solve(
    program: Program,
    *,
    solver: str = "highs",
    time_limit: float | None = DEFAULT_TIME_LIMIT,
    start: ArrayLike | None = None,
    target: float | None = None,
    lazy: LazyRows | None = None,
) -> Solution:
    """Solve an LP or MIP once.

    Parameters
    ----------
    program : Program
        The LP or MIP.
    solver : str, default "highs"
        "highs", "gurobi", "pulp" or "pulp:NAME".
    time_limit : float or None, default 300
        In seconds.
    start, target, lazy : optional
        As in `Solver.solve`.

    Returns
    -------
    Solution
        The best point found, and a bound.

    Raises
    ------
    InputError
        If the solver's name is unknown.
    SolverError
        If its back end cannot be used, or fails.
    Interrupted
        On Ctrl-C. It holds the solution so far.

    Examples
    --------
    >>> solve(Program([3, 2], Rows([[2, 1]], [0], [2]), [0, 0], [1, 1], [True, True])).value
    3.0
    """
    return run_within(
        time_limit,
        lambda deadline: open_solver(solver, program).solve(deadline, start=start, target=target, lazy=lazy),
    )
