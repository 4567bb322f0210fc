"""HiGHS, through highspy."""

from functools import partial
from typing import Any

import highspy
import numpy as np
from highspy import HighsModelStatus, HighsStatus

from optsup.core.errors import SolverError
from optsup.solvers.back_end import BackEnd, Optimum
from optsup.solvers.isolation import call_isolated
from optsup.solvers.program import Program, Rows, Status
from optsup.solvers.solve_state import SolveState

OPTIONS = {
    "threads": 1,
    "mip_rel_gap": 0.0,
    "mip_abs_gap": 0.0,
}
# With a start that is likely optimal, only the proof is left, and many cheap nodes get there sooner.
PROVING_OPTIONS = {
    "mip_heuristic_effort": 0.0,
    "mip_heuristic_run_feasibility_jump": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_root_reduced_cost": False,
    "mip_pscost_minreliable": 0,
    "mip_allow_cut_separation_at_nodes": False,
    "mip_allow_restart": False,
}
STATUSES = {
    HighsModelStatus.kTimeLimit: Status.STOPPED,
    HighsModelStatus.kInterrupt: Status.STOPPED,
    HighsModelStatus.kInfeasible: Status.INFEASIBLE,
    HighsModelStatus.kUnbounded: Status.UNBOUNDED,
    HighsModelStatus.kUnboundedOrInfeasible: Status.UNBOUNDED,
}
# HiGHS heeds no interrupt in presolve and in a MIP's root LP, and can overrun its time limit there. With more
# nonzeros than these they take seconds to minutes, so the program goes to a process that can be killed.
ISOLATED_MIP_NONZEROS = 30_000
ISOLATED_LP_NONZEROS = 500_000
# A smaller LP ends at once, and a callback at each pivot would be much of its cost.
WATCHED_NONZEROS = 2_000


class HighsBackEnd(BackEnd):
    def __init__(self, program: Program, variant: str) -> None:
        self._program = program
        self._model: _Model | None = None

    @classmethod
    def describe(cls) -> str:
        return f"HiGHS {highspy.Highs().version()}"

    def add_rows(self, rows: Rows) -> None:
        self._program = self._program.with_rows(rows)
        if self._model is not None:
            self._model.add_rows(rows)

    def run(self, search: SolveState) -> Optimum | Status:
        program = self._program
        if program.rows.matrix.nnz > (
            ISOLATED_MIP_NONZEROS if program.integer.any() else ISOLATED_LP_NONZEROS
        ):
            self._model = None
            return call_isolated(partial(_load_and_run, program), search) or Status.STOPPED
        if self._model is None:
            self._model = _Model(program)
        return self._model.run(search)


def _load_and_run(program: Program, search: SolveState) -> Optimum | Status:
    return _Model(program).run(search)


class _Model:
    """A program inside HiGHS, which keeps an LP's basis from one run to the next."""

    def __init__(self, program: Program) -> None:
        self.highs = load(program)
        self._is_mip = bool(program.integer.any())
        self._columns = np.arange(len(program.objective), dtype=np.int32)
        for option, value in (OPTIONS | PROVING_OPTIONS if program.has_good_start else OPTIONS).items():
            self._set(option, value)
        if program.has_tight_relaxation and not self._is_mip:
            # On flow models it removes little, and takes as long as the solve.
            self._set("presolve", "off")

    def add_rows(self, rows: Rows) -> None:
        matrix = rows.matrix
        status = self.highs.addRows(
            len(rows.lower), rows.lower, rows.upper, matrix.nnz, matrix.indptr, matrix.indices, matrix.data
        )
        require(status, "add the lazy rows")

    def run(self, search: SolveState) -> Optimum | Status:
        highs, columns = self.highs, self._columns
        require(highs.changeColsCost(len(columns), columns, search.objective.costs), "set the objective")
        if self._is_mip:
            # HiGHS would start from its last answer, which lazy rows may since have cut off.
            require(highs.clearSolver(), "forget its last answer")
            if search.x is not None:
                require(highs.setSolution(len(columns), columns, search.x), "take the start")
        # An LP's limit counts all runs of this object, and a MIP's only the next.
        self._set("time_limit", search.deadline.remaining + (0 if self._is_mip else highs.getRunTime()))
        with search.raising_held_errors():
            self._run_watched(search)

        status, info = highs.getModelStatus(), highs.getInfo()
        if status == HighsModelStatus.kOptimal:
            return Optimum(np.array(highs.getSolution().col_value), info.objective_function_value)
        if status not in STATUSES:
            raise SolverError(f"HiGHS failed ({highs.modelStatusToString(status)}). Try solver 'pulp'.")
        if STATUSES[status] is Status.STOPPED:
            if info.primal_solution_status == highspy.kSolutionStatusFeasible:
                search.offer(np.array(highs.getSolution().col_value))
            if self._is_mip and info.valid:
                search.offer_bound(info.mip_dual_bound)
        return STATUSES[status]

    def _run_watched(self, search: SolveState) -> None:
        highs = self.highs

        def on_point(event: Any) -> None:
            with search.holding_errors():
                search.offer(event.data_out.mip_solution)

        def on_poll(event: Any) -> None:
            if self._is_mip:
                with search.holding_errors():
                    search.offer_bound(event.data_out.mip_dual_bound)
            # The flag outlives the run, so it is lowered as well as raised.
            event.interrupt(search.should_stop)

        if self._is_mip:
            highs.cbMipImprovingSolution.subscribe(on_point)
            highs.cbMipInterrupt.subscribe(on_poll)
        elif highs.getNumNz() > WATCHED_NONZEROS:
            highs.cbSimplexInterrupt.subscribe(on_poll)
            highs.cbIpmInterrupt.subscribe(on_poll)
        try:
            if highs.run() == HighsStatus.kError and highs.getModelStatus() == HighsModelStatus.kNotset:
                # Other code has used HiGHS in this thread, which fixed another thread count.
                highspy.Highs.resetGlobalScheduler(True)
                highs.run()
        finally:
            for events in highs.callbacks:
                if events.callbacks:
                    events.clear()

    def _set(self, option: str, value: Any) -> None:
        require(self.highs.setOptionValue(option, value), f"set {option} to {value}")


def load(program: Program) -> highspy.Highs:
    """A silent HiGHS object that holds `program`, to be minimised."""
    highs = highspy.Highs()
    require(highs.setOptionValue("output_flag", False), "turn its log off")
    rows, matrix = program.rows, program.rows.matrix
    status = highs.passModel(
        matrix.shape[1],
        matrix.shape[0],
        matrix.nnz,
        int(highspy.MatrixFormat.kRowwise),
        int(highspy.ObjSense.kMinimize),
        0.0,
        np.zeros(matrix.shape[1]),
        program.lower,
        program.upper,
        rows.lower,
        rows.upper,
        matrix.indptr,
        matrix.indices,
        matrix.data,
        program.integer.astype(np.int32),
    )
    require(status, "load the program; look for coefficients of 1e15 or more")
    return highs


def require(status: HighsStatus, action: str) -> None:
    """highspy returns its errors, and would go on with whatever model it has."""
    if status == HighsStatus.kError:
        raise SolverError(f"HiGHS could not {action}.")
