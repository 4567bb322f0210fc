"""What one solve knows so far. Back ends report to it, and it decides what counts and when to stop."""

import math
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from optsup.core.arrays import Floats
from optsup.core.deadline import Deadline
from optsup.core.errors import InputError
from optsup.core.words import counted
from optsup.solvers.objective import Objective
from optsup.solvers.program import LazyRows, OnProgress, Program, Rows, Solution, Status


@dataclass(eq=False)
class SolveState:
    """The best accepted point `x`, its `cost`, and a lower `bound` on the cost."""

    program: Program
    objective: Objective
    deadline: Deadline
    target: float | None = None
    lazy: LazyRows | None = None
    on_progress: OnProgress | None = None

    def __post_init__(self) -> None:
        self.x: Floats | None = None
        self.cost = math.inf
        self.bound = -math.inf
        self.new_rows: list[Rows] = []
        self._last_rejection: tuple[Floats, Rows] | None = None
        self._best_rejected_cost = math.inf
        self._held_error: BaseException | None = None

    def detached(self) -> "SolveState":
        """A copy for another process. It accepts every point and has no target: the original judges both."""
        copy = SolveState(self.program, self.objective, self.deadline)
        copy.x, copy.cost = self.x, self.cost
        return copy

    def cleaned(self, x: Floats) -> Floats:
        """A copy of `x` that is exactly within its bounds and exactly whole where it must be."""
        x = np.clip(x, self.program.lower, self.program.upper)
        return np.where(self.program.integer, x.round(), x) + 0.0  # Adding zero turns -0.0 into 0.0.

    def offer(self, x: Floats) -> Rows | None:
        """Keep `x` if it is an improvement, unless there are lazy rows that it violates: return those."""
        x = self.cleaned(x)
        cost = float(self.objective.costs @ x)
        # Such a point is never returned, and pruning by it loses nothing, so it needs no check.
        if cost >= self.cost:
            return None
        rows = self._separate(x)
        if rows is None:
            self.x, self.cost = x, cost
            self._report()
        else:
            self._best_rejected_cost = min(cost, self._best_rejected_cost)
        return rows

    def offer_if_feasible(self, x: Floats) -> bool:
        """Offer a point that no solver vouches for. Returns whether it meets the program's own rows."""
        feasible = self.program.is_feasible(x)
        if feasible:
            self.offer(x)
        return feasible

    def mark_rows_enforced(self) -> None:
        """Take note that the solver now has all of `new_rows`."""
        self.new_rows.clear()
        self._best_rejected_cost = math.inf

    def offer_bound(self, bound: float) -> None:
        """Take note of a lower bound as a solver states it."""
        if bound > self.bound:
            self.raise_bound(self.objective.safe_bound(bound))

    def raise_bound(self, bound: float) -> None:
        if bound > self.bound:
            self.bound = bound
            self._report()

    def reaches_target(self, cost: float) -> bool:
        sign = self.objective.sign
        return self.target is not None and sign * self.objective.value(cost) <= sign * self.target

    @property
    def verdict(self) -> Status | None:
        """Why the search should end now, if it should."""
        if self.x is not None and self.bound >= self.cost:
            return Status.OPTIMAL
        if self.target is not None and (
            (self.x is not None and self.reaches_target(self.cost)) or not self.reaches_target(self.bound)
        ):
            return Status.TARGET
        return Status.STOPPED if self.deadline.expired else None

    @property
    def should_stop(self) -> bool:
        """Whether the solver's current run should end."""
        # A run whose best point reaches the target but was rejected can no longer prove it out of reach.
        is_futile = bool(self.new_rows) and self.reaches_target(self._best_rejected_cost)
        return self._held_error is not None or is_futile or self.verdict is not None

    @contextmanager
    def holding_errors(self) -> Iterator[None]:
        """For use inside callbacks, whose exceptions the libraries swallow."""
        try:
            yield
        except BaseException as error:
            self._held_error = self._held_error or error

    @contextmanager
    def raising_held_errors(self) -> Iterator[None]:
        """For use around a library call that has callbacks."""

        def hold_ctrl_c(number: int, frame: object) -> None:
            self._held_error = KeyboardInterrupt()

        # Python would raise a Ctrl-C on the way into a callback, before `holding_errors` can catch it.
        takes_ctrl_c = (
            threading.current_thread() is threading.main_thread()
            and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        )
        if takes_ctrl_c:
            signal.signal(signal.SIGINT, hold_ctrl_c)
        try:
            yield
        finally:
            if takes_ctrl_c:
                signal.signal(signal.SIGINT, signal.default_int_handler)
        if self._held_error is not None:
            raise self._held_error

    def solution(self, status: Status) -> Solution:
        return Solution(status, self.x, *self._value_and_bound())

    def _separate(self, x: Floats) -> Rows | None:
        if self.lazy is None:
            return None
        if self._last_rejection is not None and np.array_equal(x, self._last_rejection[0]):
            self.new_rows = self.new_rows or [self._last_rejection[1]]
            return self._last_rejection[1]
        rows = self.lazy(x.copy())
        if rows is None or not len(rows.lower):
            return None
        if rows.matrix.shape[1] != len(x):
            raise InputError(f"Lazy rows must have {counted(len(x), 'column')}; got {rows.matrix.shape[1]}.")
        if not (rows.violation(x) > 0).any():
            raise InputError("lazy returned only rows that the candidate meets; return None to accept it.")
        self._last_rejection = x, rows
        self.new_rows.append(rows)
        return rows

    def _value_and_bound(self) -> tuple[float | None, float]:
        value = None if self.x is None else self.objective.value(self.cost)
        return value, self.objective.value(min(self.bound, self.cost))

    def _report(self) -> None:
        if self.on_progress is not None:
            self.on_progress(*self._value_and_bound())
