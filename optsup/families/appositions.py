"""Apposition: the intersections of a member of one family with a member of another."""

import heapq
import itertools
from typing import TYPE_CHECKING

import numpy as np

from optsup.algorithms.chains import Chains
from optsup.algorithms.contexts import Context
from optsup.core.arrays import Ints, Mask, mask_of, sum_by
from optsup.core.deadline import Deadline
from optsup.core.errors import InputError
from optsup.core.once import once
from optsup.core.search import Search
from optsup.families.base import Description, Family
from optsup.families.chained import ChainSystem
from optsup.families.closure import ClosureSystem
from optsup.families.joint import common_index, common_points
from optsup.families.unions import Union

if TYPE_CHECKING:
    from optsup.models.builder import SetModel


class Apposition(Family):
    """`closed` is a closure system; where it is made of chains, the search branches on its levels."""

    def __init__(self, closed: ClosureSystem, other: Family, name: str) -> None:
        point_of_row, (self._closed_point, self._other_point) = common_points([closed, other])
        Family.__init__(self, point_of_row)
        self.name, self._closed, self._other = name, closed, other
        self.index = common_index([closed, other])
        if other.coordinates is not None:
            self.coordinates = other.coordinates.take(self._other_point)

    def _split(self, inside: Mask, outside: Mask) -> tuple[Mask, Mask] | None:
        first = self._closed.close(mask_of(self._closed_point[inside], self._closed.n_points))
        left_over = outside & first[self._closed_point]
        held, avoided = (
            mask_of(self._other_point[points], self._other.n_points) for points in (inside, left_over)
        )
        second = None if (held & avoided).any() else self._other.separate(held, avoided)
        return None if second is None else (first, second)

    def separate(self, inside: Mask, outside: Mask) -> Mask | None:
        found = self._split(inside, outside)
        return None if found is None else found[0][self._closed_point] & found[1][self._other_point]

    def describe(self, members: Mask) -> Description:
        found = self._split(members, ~members)
        assert found is not None
        if not members.any():
            return Description("no rows")
        pairs = ((self._other, found[1], self._other_point), (self._closed, found[0], self._closed_point))
        alone = [pair for pair in pairs if np.array_equal(pair[1][pair[2]], members)]
        parts = [family.describe(own) for family, own, _ in alone[:1] or pairs]
        text = parts[0].text if alone else " AND ".join(f"[{part.text}]" for part in parts)
        return Description(text, {"parts": [part.details for part in parts]})

    def model(self, weights: Ints, point_of: Ints, deadline: Deadline) -> "SetModel":
        from optsup.models.combined import intersection_model

        pairs = ((self._closed, self._closed_point), (self._other, self._other_point))
        return intersection_model(
            [part.model(weights, own[point_of], deadline) for part, own in pairs], weights
        )

    def guess(self, search: Search) -> None:
        """Improve each side in turn, with the other held fixed."""
        self.offer_trivial(search)
        fixed = np.ones(self.n_points, bool)
        for part, point_of in 2 * ((self._other, self._other_point), (self._closed, self._closed_point)):
            with search.deadline.share(0.1) as share:
                part.search(step := Search(sum_by(point_of, search.weights * fixed, part.n_points), share))
            search.offer(fixed & step.members[point_of])
            fixed = step.members[point_of]

    def search(self, search: Search) -> None:
        """Best first. The other family's own route bounds all levels between `low` and `high` at once."""
        if not isinstance(self._closed, ChainSystem):
            return super().search(search)
        search.route, chains, weights = "branch and bound", self._closed.chains, search.weights
        depth, ties = chains.depth[:, self._closed_point], itertools.count()
        self.offer_trivial(search)
        queue = [(-search.bound, next(ties), np.zeros_like(chains.top), chains.top)]
        while queue and not search.over:
            bound, _, low, high = heapq.heappop(queue)
            outer, inner = ((depth >= levels[:, None]).all(axis=0) for levels in (low, high))
            hopeful = np.where(weights > 0, outer, inner) * weights
            step = Search(
                sum_by(self._other_point, hopeful, self._other.n_points), search.deadline, floor=search.cutoff
            )
            self._other.search(step)
            held = step.members[self._other_point]
            if step.value > search.cutoff:
                search.offer(held & outer)
            bound = max(bound, -step.bound)
            if -bound > search.cutoff:
                undecided = (depth < high[:, None]) & outer & (weights != 0)
                chain = int((undecided @ (np.abs(weights) * (1 + 3 * held))).argmax()) if len(depth) else None
                if chain is None or not undecided[chain].any():  # Only the deadline can have left this open.
                    heapq.heappush(queue, (bound, next(ties), low, high))
                    break
                middle = int(np.sort(depth[chain, undecided[chain]])[undecided[chain].sum() // 2])
                is_chain = np.arange(len(low)) == chain
                heapq.heappush(queue, (bound, next(ties), np.where(is_chain, middle + 1, low), high))
                heapq.heappush(queue, (bound, next(ties), low, np.where(is_chain, middle, high)))
            search.limit(max(search.cutoff, -queue[0][0]) if queue else search.cutoff)

    def most_members(self) -> int:
        return min(1 << self.n_points, self._closed.most_members() * self._other.most_members())


class _ClosedApposition(Apposition, ClosureSystem):
    _other: ClosureSystem

    def close(self, points: Mask) -> Mask:
        return self._closed.close_items(self._closed_point)(points) & self._other.close_items(
            self._other_point
        )(points)

    @property
    def n_attributes(self) -> int | None:
        first, second = self._closed.n_attributes, self._other.n_attributes
        return (
            None
            if first is None or second is None or (first + second) * self.n_points > 2**31
            else first + second
        )

    @once
    def context(self, deadline: Deadline) -> Context:
        sides = (self._closed, self._closed_point), (self._other, self._other_point)
        return Context.side_by_side([(side.context(deadline), points) for side, points in sides])

    def vc_ceiling(self) -> int:
        return min(self.n_points, self._closed.vc_ceiling() + self._other.vc_ceiling())

    def widest(self, search: Search) -> None:
        """Each point of a shattered set is extreme for one side, so h is at most the sum of theirs."""
        bounds = []
        for side, point_of in ((self._closed, self._closed_point), (self._other, self._other_point)):
            own, system = Search(np.ones(side.n_points, np.int64), search.deadline), side.closure_system
            own.limit(system.vc_ceiling())
            system.widest(own)
            search.offer(mask_of(np.unique(point_of, return_index=True)[1][own.members], self.n_points))
            bounds.append(own.bound)
        search.limit(sum(bounds))


class _JoinedChains(ChainSystem):
    def __init__(self, first: ChainSystem, second: ChainSystem, name: str) -> None:
        point_of_row, maps = common_points([first, second])
        self.name, self._sides, self.index = name, (first, second), common_index([first, second])
        depth = np.vstack([side.chains.depth[:, own] for side, own in zip(self._sides, maps, strict=True)])
        super().__init__(point_of_row, Chains(depth, np.append(first.chains.top, second.chains.top)))

    def describe(self, members: Mask) -> Description:
        return super().describe(members) if members.any() else Description("no rows")

    def describe_levels(self, levels: Ints) -> Description:
        halves = np.split(levels, [len(self._sides[0].chains.top)])
        parts = [
            side.describe_levels(half) for side, half in zip(self._sides, halves, strict=True) if half.any()
        ]
        text = " AND ".join(part.text for part in parts) or "all rows"
        return Description(text, {"parts": [part.details for part in parts]})


def apposition(first: Family, second: Family) -> Family:
    """The intersections of a member of `first` with a member of `second`, such as a region and an age band.

    Both are built on the same rows, and at most one may be a `KDNF`.

    Examples
    --------
    >>> import optsup
    >>> both = optsup.apposition(optsup.ConvexSets([1, 2, 3, 4]), optsup.Boxes([1, 9, 1, 9]))
    >>> optsup.maximize(both, [1, -1, 1, -1]).value
    2
    """
    common_points([first, second])
    name = f"{first.name} and {second.name}"
    for whole, other in ((first, second), (second, first)):
        if whole.parts:
            return Union(
                [apposition(part.on_rows(own[whole.point_of_row]), other) for part, own in whole.parts], name
            )
    if isinstance(first, ChainSystem) and isinstance(second, ChainSystem):
        return _JoinedChains(first, second, name)
    if isinstance(second, ChainSystem) or not isinstance(first, ClosureSystem):
        first, second = second, first
    if not isinstance(first, ClosureSystem):
        raise InputError("An apposition needs at least one closure system, such as Boxes or Extents.")
    return (_ClosedApposition if isinstance(second, ClosureSystem) else Apposition)(first, second, name)
