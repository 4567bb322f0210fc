"""A closure system from the user's own closure function."""

from collections.abc import Callable
from typing import Any

import numpy as np

from optsup.core.arrays import Ints, Mask, distinct_rows, mask_of
from optsup.core.deadline import Deadline, OutOfBudget
from optsup.core.errors import InputError, require_count, require_memory
from optsup.core.once import once
from optsup.core.search import Search
from optsup.families.base import Description
from optsup.families.batches import exactly
from optsup.families.closure import ClosureSystem

_LISTING_EFFORT = 10.0


class FunctionClosure(ClosureSystem):
    """Few members are listed once and then weighed; many are left to the model with lazy rows."""

    name = "closed sets"

    def __init__(self, closure: Callable[[Mask], Any], n_rows: int) -> None:
        require_count("n_rows", n_rows, 1)
        require_memory(2 * n_rows**2, f"Comparing the closures of {n_rows:,} rows", "Use fewer rows.")
        self._function, self.n_rows = closure, n_rows
        singles = np.array([self._call(mask_of(row, n_rows)) for row in range(n_rows)])
        for row, closed in enumerate(singles):
            if (self._call(closed) != closed).any() or (singles[closed] & ~closed).any():
                raise InputError(
                    f"The closure of row {row} is not closed, or misses the closure of one of its rows. "
                    "A closure function must be idempotent and monotone."
                )
        self._first, point_of_row = distinct_rows(singles)
        super().__init__(point_of_row)

    def _call(self, rows: Mask) -> Mask:
        closed = np.asarray(self._function(rows.copy()))
        if closed.dtype != bool or closed.shape != rows.shape:
            raise InputError(f"The closure function must return a mask of {self.n_rows} Booleans.")
        if (lost := rows & ~closed).any():
            raise InputError(
                f"The closure function dropped row {lost.argmax()}; it must keep what it is given."
            )
        return closed

    def close(self, points: Mask) -> Mask:
        return self._call(points[self.point_of_row])[self._first]

    def describe(self, members: Mask) -> Description:
        rows = np.sort(self._first[self.premise(members, members)]).tolist()
        return Description(f"the closure of rows {rows}", {"generator": rows})

    def guess(self, search: Search) -> None:
        self.offer_trivial(search)
        current, value = self.close(np.zeros(self.n_points, bool)), None
        while value != search.value and not search.over:
            value = search.value
            for point in np.flatnonzero(~current & (search.weights > 0)):
                if not search.over:
                    search.offer(self.close(current | mask_of(point, self.n_points)))
            current = search.members

    @once
    def _listed(self, deadline: Deadline) -> Mask | None:
        try:
            return np.array(list(self.members(_LISTING_EFFORT, deadline)))
        except OutOfBudget:
            return None

    def search(self, search: Search) -> None:
        with search.deadline.share(0.5) as half:
            listed = self._listed(half)
        if listed is None:
            return super().search(search)
        search.route = "list of all members"
        search.offer(listed[(listed @ search.weights).argmax()])
        search.limit(search.value)

    def heaviest(self, weights: Ints, target: int | None, deadline: Deadline) -> Ints:
        if (listed := self._listed(deadline)) is None:
            return super().heaviest(weights, target, deadline)
        return exactly((listed @ weights.T).max(axis=0))
