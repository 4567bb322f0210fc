"""The union of families: a set belongs if it belongs to any of them."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from optsup.core.arrays import Array, Ints, Mask, mask_of, sum_by
from optsup.core.deadline import Deadline
from optsup.core.errors import InputError
from optsup.core.search import UNLIMITED, Search
from optsup.families.base import Description, Family
from optsup.families.joint import common_index, common_points
from optsup.families.modelled import ModelRoute
from optsup.families.view import View

if TYPE_CHECKING:
    from optsup.models.builder import SetModel

_LEAST_SECONDS = 0.05


class Union(Family):
    """Each part is searched on its own route, or by its own model."""

    def __init__(self, families: Sequence[Family], name: str, vc_ceiling: int | None = None) -> None:
        point_of_row, maps = common_points(families)
        super().__init__(point_of_row)
        self._ceiling = vc_ceiling
        self.name, self._parts = name, list(map(View, families, maps))
        self.index = common_index(families)
        # The parts may have different columns, and then none describe the whole.
        if (columns := families[0].coordinates) is not None and all(
            it.coordinates is columns for it in families
        ):
            self.coordinates = columns.take(maps[0])

    @property
    def parts(self) -> Sequence[View]:
        return self._parts

    def _find(self, inside: Mask, outside: Mask) -> tuple[int, Mask] | None:
        """The first part that separates, and its member on its own points."""
        for number, (part, point_of) in enumerate(self._parts):
            held, avoided = (mask_of(point_of[points], part.n_points) for points in (inside, outside))
            if not (held & avoided).any() and (members := part.separate(held, avoided)) is not None:
                return number, members
        return None

    def separate(self, inside: Mask, outside: Mask) -> Mask | None:
        found = self._find(inside, outside)
        return None if found is None else found[1][self._parts[found[0]][1]]

    def describe(self, members: Mask) -> Description:
        found = self._find(members, ~members)
        assert found is not None
        return self.describe_in(*found)

    def describe_in(self, part: int, members: Mask) -> Description:
        return self._parts[part][0].describe(members)

    def model(self, weights: Ints, point_of: Ints, deadline: Deadline) -> "SetModel":
        raise InputError("A union has one model for each of its parts.")

    def _part_by_part(self, solve: Callable[[Family, Search], None], search: Search) -> None:
        """Give each part an equal share of the time, and then what is left to those still open."""
        bounds = [search.bound] * len(self._parts)
        routes: dict[str, None] = {}
        self._parts[0][0].offer_trivial(start := self._branch(0, search, search.deadline))
        search.absorb(start, start.members[self._parts[0][1]])
        for patience in (4, 1):
            still_open = [number for number, bound in enumerate(bounds) if bound > search.cutoff]
            for left, number in zip(range(len(still_open), 0, -1), still_open, strict=True):
                if search.over and routes:
                    break
                part, point_of = self._parts[number]
                fraction = (patience if left > 8 else 1) / left
                with search.deadline.share(
                    min(1, fraction + _LEAST_SECONDS / (search.deadline.remaining or 1))
                ) as share:
                    solve(part, branch := self._branch(number, search, share))
                if branch.value > search.value:
                    search.absorb(branch, branch.members[point_of])
                bounds[number], routes[branch.route] = min(bounds[number], branch.bound), None
                search.limit(max(bounds))
        search.route = ", ".join(routes)

    def _branch(self, number: int, search: Search, deadline: Deadline) -> Search:
        part, point_of = self._parts[number]
        return search.branch(sum_by(point_of, search.weights, part.n_points), deadline)

    def search(self, search: Search) -> None:
        self._part_by_part(lambda part, branch: part.search(branch), search)

    def search_by_model(self, search: Search, route: ModelRoute) -> None:
        self._part_by_part(lambda part, branch: part.search_by_model(branch, route), search)

    def heaviest(self, weights: Ints, target: int | None, deadline: Deadline) -> Ints:
        found = np.full((len(weights), 2), -UNLIMITED)
        for part, point_of in self._parts:
            bounds = part.heaviest(sum_by(point_of, weights[: len(found)], part.n_points), target, deadline)
            found = np.maximum(found[: len(bounds)], bounds)
            if not len(found):
                break
        return found

    def most_members(self) -> int:
        return min(1 << self.n_points, sum(part.most_members() for part, _ in self._parts))

    def vc_ceiling(self) -> int:
        return super().vc_ceiling() if self._ceiling is None else min(self._ceiling, super().vc_ceiling())

    def traces(self, points: Array) -> Mask | None:
        found = np.zeros(1 << len(points), bool)
        for part, point_of in self._parts:
            if (traces := part.traces(point_of[points])) is None:
                return None
            found |= traces
        return found

    def shatters(self, points: Array) -> bool:
        # Small sets are the many, and for them the parts' own checks would be the slow step.
        return (len(points) > 6 and self._a_part_shatters(points)) or super().shatters(points)

    def _a_part_shatters(self, points: Array) -> bool:
        own = ((part, np.unique(point_of[points])) for part, point_of in self._parts)
        return any(len(its) == len(points) and part.shatters(its) for part, its in own)

    def shatters_all(self) -> bool:
        whole = (part for part, _ in self._parts if part.n_points == self.n_points)
        return any(part.shatters_all() for part in whole) or (self.n_points <= 10 and super().shatters_all())


class _Either(Union):
    """A union that the user made, whose operands may differ greatly in capacity."""


def kinds(family: Family) -> list[Family]:
    """The operands of a user's `union`, on its rows; any other family is of one kind."""
    if not isinstance(family, _Either):
        return [family]
    return [
        kind
        for part in family.parts
        for kind in kinds(part.family.on_rows(part.point_of[family.point_of_row]))
    ]


def union(*families: Family) -> Family:
    """The sets that belong to any of `families`, which are built on the same rows.

    Examples
    --------
    >>> import optsup
    >>> either = optsup.union(optsup.Boxes([1, 2, 3, 4]), optsup.Boxes([2, 1, 2, 1]))
    >>> optsup.maximize(either, [1, -1, 1, -1]).value
    2
    """
    if not families:
        raise InputError("union needs at least one family.")
    return _Either(families, " or ".join(dict.fromkeys(getattr(family, "name", "") for family in families)))
