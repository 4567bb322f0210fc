"""What a back end must provide. Scaling, targets, starts and the lazy loop are done for it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from optsup.core.arrays import Floats
from optsup.solvers.program import Program, Rows, Status
from optsup.solvers.solve_state import SolveState


@dataclass(frozen=True, eq=False)
class Optimum:
    """A proven minimum of the rows so far, and its cost as the solver has it, if it says."""

    x: Floats
    cost: float | None = None


class BackEnd(ABC):
    """One program's rows and variables inside one solver library.

    There is at least one variable, no bounds cross, and the bounds of integer variables are whole.
    """

    @abstractmethod
    def __init__(self, program: Program, variant: str) -> None:
        """`variant` is what follows the colon in the solver's name, if anything."""

    @classmethod
    def check(cls, variant: str) -> None:
        """Raise `SolverError`, with the cause and the remedy, if the library imports but cannot solve."""
        return

    @classmethod
    @abstractmethod
    def describe(cls) -> str:
        """The version, and whatever else a user needs to choose this back end."""

    @abstractmethod
    def add_rows(self, rows: Rows) -> None: ...

    @abstractmethod
    def run(self, search: SolveState) -> Optimum | Status:
        """Minimise `search.objective.costs` from `search.x`, offering points and bounds to `search`.

        Stop when it says so. Without an optimum, return STOPPED, INFEASIBLE or UNBOUNDED; the last two
        need not be told apart.
        """
