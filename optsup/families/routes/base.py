"""What every route offers."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Protocol

import numpy as np

from optsup.core.arrays import Ints, Mask
from optsup.core.deadline import Deadline
from optsup.core.search import UNLIMITED, Search
from optsup.families import costs
from optsup.families.routes.modelled import ModelRoute
from optsup.families.view import View

if TYPE_CHECKING:
    from optsup.models.builder import SetModel

Build = Callable[[Ints, Ints, Deadline], "SetModel"]


class Sets(Protocol):
    """A family, as the objects that work for it see it."""

    n_points: int

    def separate(self, inside: Mask, outside: Mask) -> Mask | None: ...
    def is_member(self, points: Mask) -> bool: ...
    def model(self, weights: Ints, point_of: Ints, deadline: Deadline) -> "SetModel": ...
    def offer_trivial(self, search: Search) -> None: ...
    def guess(self, search: Search) -> None: ...
    def search(self, search: Search) -> None: ...
    def heaviest(self, weights: Ints, target: int | None, deadline: Deadline) -> Ints: ...


class Route:
    """A way to the heaviest member, with the tables that it keeps. This one solves the model on HiGHS.

    `guess`, `search` and `heaviest` are the family's methods of those names. The family is passed in and not
    kept, so that large tables are freed with it at once.
    """

    def guess(self, family: Sets, search: Search) -> None:
        family.offer_trivial(search)

    def search(self, family: Sets, search: Search) -> None:
        # A model's cost is too uncertain to give up on, unless the proof is to be nearly free.
        if costs.model_seconds(family.n_points) <= search.patience:
            self.by_model(family, search, ModelRoute("highs"))
        else:
            family.guess(search)

    def by_model(self, family: Sets, search: Search, models: ModelRoute) -> None:
        builds, points = self.models(family), np.arange(family.n_points)
        is_instant = len(builds) > 1 and family.n_points <= costs.INSTANT_FLOW_POINTS
        (family.offer_trivial if is_instant else family.guess)(search)
        models.solve_first(
            [partial(it, search.weights, points, search.deadline) for it in builds], search, family
        )

    def models(self, family: Sets) -> list[Build]:
        """Ways to build the model, as `family.model` does: a flow in the plane before the family's own."""
        return [family.model]

    def heaviest(self, family: Sets, weights: Ints, target: int | None, deadline: Deadline) -> Ints:
        return in_turn(family.search, weights, target, deadline)

    def least_seconds(self, weights: Ints) -> float:
        """The part of one search's cost that is known beforehand, its tables included."""
        return 0.0

    def seconds(self, family: Sets, weights: Ints, deadline: Deadline) -> float:
        """What `heaviest` takes for one of these rows of shuffled weights; infinite past its reach."""
        return costs.model_seconds(family.n_points)


class OwnSearch(Route):
    """For a subclass that wrote its own `search` or `heaviest`, which is taken to be fast."""

    def seconds(self, family: Sets, weights: Ints, deadline: Deadline) -> float:
        return costs.line_seconds(family.n_points)


class Through(Route):
    """Whatever the family in `view` does."""

    def __init__(self, view: View) -> None:
        self._view = view

    def _pass_on(self, step: Callable[[Search], None], search: Search) -> None:
        search.hand_over(step, self._view.push(search.weights), self._view.lift)

    def guess(self, family: Sets, search: Search) -> None:
        self._pass_on(self._view.family.guess, search)

    def search(self, family: Sets, search: Search) -> None:
        self._pass_on(self._view.family.search, search)

    def by_model(self, family: Sets, search: Search, models: ModelRoute) -> None:
        self._pass_on(partial(self._view.family.route.by_model, self._view.family, models=models), search)

    def heaviest(self, family: Sets, weights: Ints, target: int | None, deadline: Deadline) -> Ints:
        return np.asarray(self._view.family.heaviest(self._view.push(weights), target, deadline))

    def seconds(self, family: Sets, weights: Ints, deadline: Deadline) -> float:
        return float(self._view.family.route.seconds(self._view.family, self._view.push(weights), deadline))


def in_turn(solve: Callable[[Search], object], weights: Ints, target: int | None, deadline: Deadline) -> Ints:
    """`Family.heaviest`, by one search after another."""
    floor, goal = (-UNLIMITED, UNLIMITED) if target is None else (target - 1, target)
    found = []
    for row in weights:
        if deadline.expired:
            break
        solve(search := Search(row, deadline, floor=floor, target=goal, needs_set=False))
        found.append((search.value, search.bound))
    return np.array(found, np.int64).reshape(-1, 2)


def on_complements(step: Callable[[Search], None], search: Search) -> None:
    """The heaviest complement leaves out the member that is heaviest under the opposite weights."""
    search.hand_over(step, -search.weights, np.logical_not, offset=int(search.weights.sum()))


def exactly(values: Ints) -> Ints:
    """`Family.heaviest`, from exact values."""
    return np.column_stack([values, values])


NO_ROWS = exactly(np.empty(0, np.int64))
