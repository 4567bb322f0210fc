"""The route through a family's LP or MIP on a named back end."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from optsup.core.arrays import Ints
from optsup.core.deadline import OutOfBudget
from optsup.core.errors import LicenceError, SolverError, TooLargeError
from optsup.core.search import UNLIMITED, Search

if TYPE_CHECKING:
    from optsup.models.builder import SetModel
    from optsup.solvers import Solver


def check_route(solver: str) -> None:
    """Refuse an unknown or missing solver before any work is done."""
    if solver != "auto":
        from optsup.solvers import check_solver

        check_solver(solver)


def solvers_are_exact(weights: Ints) -> bool:
    """Whether a difference of 1 is safely above what a solver's tolerances can lose."""
    return bool(abs(weights).max(initial=0) <= 10**7)


class ModelRoute:
    """Solves models in one thread, and keeps those loaded that suit any weights."""

    def __init__(self, solver: str) -> None:
        self.solver = solver
        self._loaded: dict[object, tuple[SetModel, Solver]] = {}

    def solve(self, build: Callable[[], "SetModel"], search: Search, owner: object = None) -> None:
        """Settle `search`, starting from its best set.

        Models with the same `owner` differ only in weights.
        """
        from optsup.solvers import open_solver

        search.route = f"model on {self.solver}"
        with suppress(OutOfBudget):
            if search.over:
                return
            if owner in self._loaded:
                model, solver = self._loaded[owner]
                solver.set_objective(model.objective(search.weights))
            else:
                model = build()
                solver = open_solver(self.solver, replace(model.program, has_good_start=bool(model.encode)))
                if model.suits_any_weights and owner is not None:
                    self._loaded[owner] = model, solver
            self._run(model, solver, search)

    def solve_first(
        self, builds: Sequence[Callable[[], "SetModel"]], search: Search, owner: object = None
    ) -> None:
        """`solve`, with the first of several models of one problem that the memory and the licence allow."""
        for build in builds[:-1]:
            with suppress(LicenceError, TooLargeError):
                return self.solve(build, search, owner)
        self.solve(builds[-1], search, owner)

    def _run(self, model: "SetModel", solver: "Solver", search: Search) -> None:
        from optsup.solvers import Status

        def on_progress(value: float | None, bound: float) -> None:
            if abs(bound) < UNLIMITED:
                search.limit(math.floor(bound + 1e-6))

        solution = solver.solve(
            search.deadline,
            start=model.encode(search.members) if model.encode else None,
            target=search.target if search.floor + 1 == search.target else None,
            lazy=model.lazy,
            on_progress=on_progress,
        )
        if solution.status is Status.INFEASIBLE and model.may_be_infeasible:
            return search.limit(search.value)
        if solution.status in (Status.INFEASIBLE, Status.UNBOUNDED):
            raise SolverError(
                f"Solver {self.solver!r} found a sound model {solution.status.value}. Use another."
            )
        if solution.x is not None and solution.value is not None:
            search.offer(model.decode(solution.x))
            if solution.value > search.value + 0.5 + 1e-6 * abs(search.weights).sum():
                raise SolverError(
                    f"Solver {self.solver!r} claimed a value that its set does not have. Use another."
                )
        on_progress(solution.value, solution.bound)
        if solution.status is Status.OPTIMAL:
            search.limit(search.value)
