"""A closure system known only by its function."""

from contextlib import suppress
from typing import Any

import numpy as np

from optsup.core.arrays import Ints, Mask, mask_of
from optsup.core.deadline import Deadline, OutOfBudget
from optsup.core.once import once
from optsup.core.search import Search
from optsup.families import costs
from optsup.families.routes.base import NO_ROWS, Route, exactly


class Listing(Route):
    """Few members are listed once and then weighed; many are left to the model with lazy rows."""

    @once
    def _listed(self, family: Any, deadline: Deadline) -> Mask | None:
        with suppress(OutOfBudget):
            return np.array(list(family.capacity.members(costs.LISTING_SECONDS, deadline)))
        deadline.check()  # A time-out says nothing about the family, and must not be kept.
        return None

    def guess(self, family: Any, search: Search) -> None:
        family.offer_trivial(search)
        current, value = family.close(np.zeros(family.n_points, bool)), None
        while value != search.value and not search.over:
            value = search.value
            for point in np.flatnonzero(~current & (search.weights > 0)):
                if not search.over:
                    search.offer(family.close(current | mask_of(point, family.n_points)))
            current = search.members

    def search(self, family: Any, search: Search) -> None:
        listed = None
        with suppress(OutOfBudget), search.deadline.share(costs.LISTING_SHARE) as share:
            listed = self._listed(family, share)
        if listed is None:
            return super().search(family, search)
        search.route = "list of all members"
        search.offer(listed[(listed @ search.weights).argmax()])
        search.limit(search.value)

    def heaviest(self, family: Any, weights: Ints, target: int | None, deadline: Deadline) -> Ints:
        try:
            listed = self._listed(family, deadline)
        except OutOfBudget:
            return NO_ROWS
        if listed is None:
            return super().heaviest(family, weights, target, deadline)
        return exactly((listed @ weights.T).max(axis=0))

    def seconds(self, family: Any, weights: Ints, deadline: Deadline) -> float:
        listed = self._listed(family, deadline)
        return super().seconds(family, weights, deadline) if listed is None else 1e-9 * listed.size
