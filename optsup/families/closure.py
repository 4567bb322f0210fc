"""Families that hold the whole set and all intersections. Everything follows from `close`."""

from abc import abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from optsup.core.arrays import Ints, Mask, distinct_rows, mask_of
from optsup.core.bitsets import unpack
from optsup.core.deadline import DEFAULT_TIME_LIMIT, Deadline, OutOfBudget, run_within
from optsup.core.errors import InputError, TooLargeError, require_count, require_memory
from optsup.core.words import counted
from optsup.families.base import Family, Trace
from optsup.families.capacity import ClosureCapacity, is_extreme
from optsup.families.routes.listing import Listing
from optsup.families.view import View
from optsup.regions import Rows, Shape

if TYPE_CHECKING:
    from optsup.models.builder import SetModel


class ClosureSystem(Family):
    """A family with a least member around every set: it holds all rows, and the intersection of any members.

    A subclass writes `close` and `describe`, on Boolean masks of points. Searches, generators, the VC
    dimension and counts follow. `closure`, `extreme_points`, `implies` and `independent` take rows, as a
    Boolean mask or as positions.

    Parameters
    ----------
    point_of_row
        Each row's point, numbered from 0. Rows that no member separates share one.

    References
    ----------
    Ganter and Wille (1999), Formal Concept Analysis: Mathematical Foundations.

    Examples
    --------
    >>> import optsup
    >>> optsup.Boxes([10, 20, 30, 40]).closure([0, 2]).tolist()
    [True, True, True, False]
    """

    @staticmethod
    def from_function(closure: Callable[[Mask], Any], n_rows: int) -> "ClosureSystem":
        """The closure system of your own function.

        Parameters
        ----------
        closure
            From a Boolean mask of rows to the mask of the least member that holds them.
        n_rows
            The length of those masks.

        Returns
        -------
        ClosureSystem

        Raises
        ------
        InputError
            If, on a single row, the function drops a row, is not idempotent or is not monotone.

        Examples
        --------
        >>> import numpy as np, optsup
        >>> prefixes = optsup.ClosureSystem.from_function(lambda rows: np.cumsum(rows[::-1])[::-1] > 0, 4)
        >>> optsup.count(prefixes).value
        5
        """
        return _FunctionClosure(closure, n_rows)

    @abstractmethod
    def close(self, points: Mask) -> Mask:
        """The least member around some points.

        Parameters
        ----------
        points
            One Boolean for each point.

        Returns
        -------
        ndarray
            The member, in the same form.
        """

    # On rows.

    def closure(self, rows: Any) -> Mask:
        """The least member that holds `rows`, as a mask of rows."""
        return self.close(self.points_of(rows))[self.point_of_row]

    def extreme_points(self, rows: Any) -> Mask:
        """Those of `rows` that the others' closure leaves out, as a mask. Identical rows count as one."""
        return self.extremes(self.points_of(rows))[self.point_of_row] & self._row_mask(rows)

    def implies(self, premise: Any, conclusion: Any) -> bool:
        """Whether every member that holds the rows `premise` holds the rows `conclusion`."""
        return bool(self.closure(premise)[self._row_mask(conclusion)].all())

    def independent(self, rows: Any) -> Mask:
        """ind(A): a mask of the rows that, added to `rows`, give a minimal generator with one more point."""
        chosen, capacity = np.flatnonzero(self.points_of(rows)), require_closure_system(self).capacity
        if not capacity.shatters(chosen):
            return np.zeros(self.n_rows, bool)
        return unpack(capacity.extensions(chosen, Deadline())[0], self.n_points)[self.point_of_row]

    def is_meet_distributive(self, *, time_limit: float | None = DEFAULT_TIME_LIMIT) -> bool:
        """Whether each member has just one minimal generator, its extreme points.

        Raises TooLargeError if that is not decided within `time_limit` seconds.
        """
        capacity = require_closure_system(self).capacity
        try:
            return capacity.has_unique_generators or run_within(time_limit, capacity.check_unique_generators)
        except OutOfBudget:
            raise TooLargeError("Meet-distributivity was not decided in time. Raise time_limit.") from None

    # On points.

    def separate(self, inside: Mask, outside: Mask) -> Mask | None:
        closed = self.close(inside)
        return None if (closed & outside).any() else closed

    def extremes(self, points: Mask) -> Mask:
        """Those of `points` that the others' closure leaves out."""
        indices = np.flatnonzero(points)
        return mask_of([point for point in indices if is_extreme(self, indices, point)], self.n_points)

    def premise(self, points: Mask, implied: Any) -> Ints:
        """A minimal part of `points` whose closure still holds `implied`, a point or a mask."""
        points = points.copy()
        for point in np.flatnonzero(points)[::-1]:
            points[point] = False
            points[point] = not self.close(points)[implied].all()
        return np.flatnonzero(points)

    def model(self, weights: Ints, point_of: Ints, deadline: Deadline) -> "SetModel":
        from optsup.models.lazy import implication_model

        def premise(items: Mask, implied: int) -> Ints:
            deadline.check()
            item_at = np.full(self.n_points, -1)
            item_at[point_of[items]] = np.flatnonzero(items)
            return np.asarray(item_at[self.premise(item_at >= 0, point_of[implied])])

        return implication_model(weights, View(self, point_of).close, premise)

    @property
    def capacity(self) -> ClosureCapacity:
        return ClosureCapacity(self)

    @property
    def closure_system(self) -> Any:
        return self

    def _restricted(self, frequency: Ints) -> Family:
        return self if frequency.all() else _ClosedTrace(self, frequency > 0)


class _ClosedTrace(Trace, ClosureSystem):
    def close(self, points: Mask) -> Mask:
        return self._whole.close(points)


class _FunctionClosure(ClosureSystem):
    name = "closed sets"

    def __init__(self, closure: Callable[[Mask], Any], n_rows: int) -> None:
        require_count("n_rows", n_rows, 1)
        require_memory(2 * n_rows**2, f"Comparing the closures of {n_rows:,} rows", "Use fewer rows.")
        self._function, self._size, self.route = closure, n_rows, Listing()
        singles = np.array([self._call(mask_of(row, n_rows)) for row in range(n_rows)])
        for row, closed in enumerate(singles):
            if (self._call(closed) != closed).any() or (singles[closed] & ~closed).any():
                raise InputError(
                    f"The closure of row {row} is not closed, or misses the closure of one of its rows. "
                    "A closure function must be idempotent and monotone."
                )
        self._first, self._point_of = distinct_rows(singles)
        super().__init__(self._point_of)

    def _call(self, rows: Mask) -> Mask:
        closed = np.asarray(self._function(rows.copy()))
        if closed.dtype != bool or closed.shape != rows.shape:
            raise InputError(f"The closure function must return a mask of {counted(self._size, 'Boolean')}.")
        if (lost := rows & ~closed).any():
            raise InputError(
                f"The closure function dropped row {lost.argmax()}; it must keep what it is given."
            )
        return closed

    def close(self, points: Mask) -> Mask:
        return self._call(points[self._point_of])[self._first]

    def describe(self, members: Mask) -> Shape:
        rows = np.sort(self._first[self.premise(members, members)]).tolist()
        return Rows(f"the closure of rows {rows}", {"generator": rows})


def require_closure_system(family: Family) -> ClosureSystem:
    system: ClosureSystem | None = family.closure_system
    if system is None:
        raise InputError(
            f"The family of {family.name} is no closure system, so it has no closures or minimal generators."
        )
    return system
