"""The heaviest weight under many weightings, as resampling needs it."""

from collections.abc import Callable

import numpy as np

from optsup.core.arrays import Ints
from optsup.core.deadline import Deadline
from optsup.core.search import UNLIMITED, Search


def in_turn(solve: Callable[[Search], None], weights: Ints, target: int | None, deadline: Deadline) -> Ints:
    """`Family.heaviest`, by one search after another."""
    floor, goal = (-UNLIMITED, UNLIMITED) if target is None else (target - 1, target)
    found = []
    for row in weights:
        if deadline.expired:
            break
        solve(search := Search(row, deadline, floor=floor, target=goal, needs_set=False))
        found.append((search.value, search.bound))
    return np.array(found, np.int64).reshape(-1, 2)


def exactly(values: Ints) -> Ints:
    return np.column_stack([values, values])
