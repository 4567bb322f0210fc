"""Gurobi, through gurobipy."""

import signal
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import gurobipy
import numpy as np
from gurobipy import GRB

from optsup.core.errors import LicenceError, SolverError
from optsup.solvers.back_end import BackEnd, Optimum
from optsup.solvers.gurobi_seats import Seat, borrowed
from optsup.solvers.program import COMPARISONS, Program, Rows, Status
from optsup.solvers.solve_state import SolveState

STATUSES = {
    GRB.TIME_LIMIT: Status.STOPPED,
    GRB.INTERRUPTED: Status.STOPPED,
    GRB.INFEASIBLE: Status.INFEASIBLE,
    GRB.UNBOUNDED: Status.UNBOUNDED,
    GRB.INF_OR_UNBD: Status.UNBOUNDED,
}
RESTRICTED_SIZE = 2_000
ROWS_PER_LOAD = 50_000


class GurobiBackEnd(BackEnd):
    def __init__(self, program: Program, variant: str) -> None:
        self._program = program
        self._is_mip = bool(program.integer.any())
        self._parts: list[Rows] = []
        self._seat: Seat | None = None
        self.add_rows(program.rows)

    @classmethod
    def check(cls, variant: str) -> None:
        _is_size_limited()

    @classmethod
    def describe(cls) -> str:
        version = ".".join(map(str, gurobipy.gurobi.version()))
        limit = f"limited to {RESTRICTED_SIZE:,} variables and {RESTRICTED_SIZE:,} rows"
        return f"Gurobi {version}, licence {limit if _is_size_limited() else 'of unlimited size'}"

    def add_rows(self, rows: Rows) -> None:
        for first in range(0, len(rows.lower), ROWS_PER_LOAD):
            part = slice(first, first + ROWS_PER_LOAD)
            self._parts.append(Rows(rows.matrix[part], rows.lower[part], rows.upper[part]))

    def run(self, search: SolveState) -> Optimum | Status:
        with _reporting_errors(), borrowed(self._seat) as self._seat:
            model = self._seat.model_of(self)
            self._model: gurobipy.Model = model
            if not self._load(search):
                return Status.STOPPED
            self._x.Obj = search.objective.costs
            if self._is_mip:
                model.reset()  # The last answer may rest on lazy rows that Gurobi has since dropped.
                self._x.Start = np.full(self._x.size, GRB.UNDEFINED) if search.x is None else search.x
                model.Params.LazyConstraints = int(search.lazy is not None)
            model.Params.TimeLimit = min(search.deadline.remaining, GRB.INFINITY)
            self._optimize(search)

            if model.Status == GRB.OPTIMAL:
                return Optimum(self._x.X, model.ObjVal)
            if model.Status not in STATUSES:
                raise SolverError(f"Gurobi failed with status {model.Status}. Try solver 'highs'.")
            if STATUSES[model.Status] is Status.STOPPED and self._is_mip:
                if model.SolCount:
                    search.offer(self._x.X)
                _offer_bound(search, model.ObjBound)
            return STATUSES[model.Status]

    def _load(self, search: SolveState) -> bool:
        """Bring this seat's model up to date; False if the time runs out first."""
        model, program = self._model, self._program
        # gurobipy keeps attributes that start with an underscore for its users.
        if not hasattr(model, "_x"):
            kinds = np.where(program.integer, GRB.INTEGER, GRB.CONTINUOUS)
            model._x = model.addMVar(len(kinds), lb=program.lower, ub=program.upper, vtype=kinds)
            model._variables, model._n_parts = model._x.tolist(), 0
        self._x, self._variables = model._x, model._variables
        for part in self._parts[model._n_parts :]:
            for sense, matrix, sides in part.by_sense():
                model.addMConstr(matrix, self._x, sense, sides)
            model._n_parts += 1
            if search.deadline.expired:
                return False
        return True

    def _optimize(self, search: SolveState) -> None:
        terminated = False

        def watch(model: gurobipy.Model, where: int) -> None:
            nonlocal terminated
            with search.holding_errors(), _reporting_errors():
                if where == GRB.Callback.MIPSOL:
                    self._check_point(search)
                elif where == GRB.Callback.MIP:
                    _offer_bound(search, model.cbGet(GRB.Callback.MIP_OBJBND))
            if search.should_stop:
                terminated = True
                model.terminate()

        with search.raising_held_errors():
            # The model keeps its callback. A cycle through it would hold the licence until a collection.
            self._model.optimize(weakref.proxy(watch))
        if self._model.Status == GRB.INTERRUPTED and not terminated:
            signal.raise_signal(signal.SIGINT)  # Gurobi caught a Ctrl-C that was meant for Python.

    def _check_point(self, search: SolveState) -> None:
        rows = search.offer(np.array(self._model.cbGetSolution(self._variables)))
        if rows is not None:
            for sense, matrix, sides in rows.by_sense():
                activity = matrix @ self._x
                self._model.cbLazy(COMPARISONS[sense](activity, sides))
            # Gurobi enforces them now. As ordinary rows they would count towards the licence's size.
            search.mark_rows_enforced()


def _offer_bound(search: SolveState, bound: float) -> None:
    if abs(bound) < GRB.INFINITY:
        search.offer_bound(bound)


@contextmanager
def _reporting_errors() -> Iterator[None]:
    try:
        yield
    except gurobipy.GurobiError as error:
        if error.errno == GRB.Error.SIZE_LIMIT_EXCEEDED:
            raise LicenceError(
                f"The model is too large for this Gurobi licence, which allows {RESTRICTED_SIZE:,} variables "
                f"and {RESTRICTED_SIZE:,} rows. Use solver 'highs', which has no limit, or a full licence."
            ) from None
        raise SolverError(f"Gurobi failed: {error}. Try solver 'highs'.") from None


@cache
def _is_size_limited() -> bool:
    """Try the licence on a model just past the restricted size; no attribute tells."""
    try:
        with borrowed() as seat, gurobipy.Model(env=seat.environment) as model:
            model.addMVar(RESTRICTED_SIZE + 1)
            model.optimize()
    except gurobipy.GurobiError as error:
        if error.errno == GRB.Error.SIZE_LIMIT_EXCEEDED:
            return True
        remedy = "check gurobi.lic"
        if "expired" in str(error).lower():
            # Each release of gurobipy brings a free licence, which lasts about two years.
            remedy = "upgrade gurobipy (`pip install --upgrade gurobipy`), or renew your own gurobi.lic"
        raise SolverError(f"Gurobi has no working licence ({error}): {remedy}.") from None
    return False
