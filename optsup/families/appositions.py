"""Apposition: the intersections of a member of one family with a member of another."""

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from optsup.algorithms.chains import Chains
from optsup.algorithms.contexts import Context
from optsup.core.arrays import Ints, Mask
from optsup.core.deadline import Deadline
from optsup.core.errors import InputError
from optsup.core.once import once
from optsup.core.search import Search
from optsup.families import quick
from optsup.families.base import Family, require_family
from optsup.families.capacity import Capacity, ClosureCapacity
from optsup.families.chained import ChainSystem
from optsup.families.closure import ClosureSystem
from optsup.families.quick import Quick
from optsup.families.routes.parts import Alternation, BestFirst
from optsup.families.unions import Combined, Union
from optsup.families.view import Alike, View, common_views
from optsup.regions import EVERYTHING, NOTHING, Intersection, Shape

if TYPE_CHECKING:
    from optsup.models.builder import SetModel


class _Apposed(Combined):
    def _combine(self, *operands: Family) -> Family:
        return apposition(*operands)


class _Apposition(_Apposed):
    """`closed` is a closure system; where it is made of chains, the search branches on its levels."""

    def __init__(self, closed: Family, other: Family) -> None:
        point_of_row, self.sides = common_views([closed, other])
        Family.__init__(self, point_of_row)
        first, second = self.sides
        is_chained = isinstance(closed, ChainSystem)
        self.route = (
            BestFirst(first, second, first.family.chains) if is_chained else Alternation(first, second)
        )
        if other.coordinates is not None:
            self.coordinates = other.coordinates.take(second.point_of)

    def _split(self, inside: Mask, outside: Mask) -> tuple[Mask, Mask] | None:
        closed, other = self.sides
        first = closed.family.close(closed.touch(inside))
        second = other.separate(inside, outside & closed.lift(first))
        return None if second is None else (first, second)

    def separate(self, inside: Mask, outside: Mask) -> Mask | None:
        found = self._split(inside, outside)
        return None if found is None else self.sides[0].lift(found[0]) & self.sides[1].lift(found[1])

    def describe(self, members: Mask) -> Shape:
        found = self._split(members, ~members)
        assert found is not None
        if not members.any():
            return NOTHING
        pairs = list(zip(self.sides, found, strict=True))[::-1]
        alone = [(side, own) for side, own in pairs if np.array_equal(side.lift(own), members)]
        return Intersection([side.family.describe(own) for side, own in alone[:1] or pairs])

    def model(self, weights: Ints, point_of: Ints, deadline: Deadline) -> "SetModel":
        from optsup.models.combined import intersection_model

        models = [side.family.model(weights, side.point_of[point_of], deadline) for side in self.sides]
        return intersection_model(models, weights)

    def quick(self, mass: Ints) -> Quick:
        return quick.both(self.sides[0], self.sides[1], mass)

    @property
    def capacity(self) -> Any:
        return _PairCapacity(self)


class _PairCapacity(Capacity):
    def __init__(self, family: _Apposition) -> None:
        super().__init__(family)
        self._sides: list[Any] = [side.family.capacity for side in family.sides]

    def most_members(self) -> int:
        return int(min(1 << self.n_points, self._sides[0].most_members() * self._sides[1].most_members()))


class _ClosedApposition(_Apposition, ClosureSystem):
    def close(self, points: Mask) -> Mask:
        return self.sides[0].close(points) & self.sides[1].close(points)

    @property
    def capacity(self) -> Any:
        return _ClosedPairCapacity(self)


class _ClosedPairCapacity(_PairCapacity, ClosureCapacity):
    def __init__(self, family: _Apposition) -> None:
        super().__init__(family)
        sizes = [side.n_attributes for side in self._sides]
        if None not in sizes and sum(sizes) * self.n_points <= 2**31:
            self.n_attributes = sum(sizes)

    @once
    def context(self, deadline: Deadline) -> Context:
        pairs = zip(self._sides, self.family.sides, strict=True)
        return Context.side_by_side([(side.context(deadline), view.point_of) for side, view in pairs])

    def vc_ceiling(self) -> int:
        return int(min(self.n_points, sum(side.vc_ceiling() for side in self._sides)))

    def widest(self, search: Search) -> None:
        """Each point of a shattered set is extreme for one side, so h is at most the sum of theirs."""
        bound = 0
        for side, view in zip(self._sides, self.family.sides, strict=True):
            own = Search(np.ones(side.n_points, np.int64), search.deadline)
            own.limit(side.vc_ceiling())
            side.widest(own)
            search.offer(view.one_each(own.members))
            bound += own.bound
        search.limit(bound)


class _JoinedChains(_Apposed, ChainSystem):
    def __init__(self, first: ChainSystem, second: ChainSystem) -> None:
        point_of_row, sides = common_views([first, second])
        depth = np.vstack([side.family.chains.depth[:, side.point_of] for side in sides])
        super().__init__(point_of_row, Chains(depth, np.append(first.chains.top, second.chains.top)))
        self._sides = first, second

    def describe(self, members: Mask) -> Shape:
        return super().describe(members) if members.any() else NOTHING

    def _describe_levels(self, levels: Ints) -> Shape:
        halves = zip(self._sides, np.split(levels, [len(self._sides[0].chains.top)]), strict=True)
        parts = [side._describe_levels(half) for side, half in halves if half.any()]
        return Intersection(parts) if parts else EVERYTHING


class _ApposedUnion(_Apposed, Union):
    """Each part of the union `whole`, apposed with `other`."""

    def __init__(self, whole: Family, other: Family) -> None:
        point_of_row, (self._whole, self._other) = common_views([whole, other])
        make = partial(_apposed_part, whole, other, np.unique(point_of_row, return_index=True)[1])
        parts = Alike(len(whole.parts), make, len(self._whole.point_of))
        super().__init__(point_of_row, parts if isinstance(whole.parts, Alike) else list(parts), "")
        if whole.coordinates is not None:
            self.coordinates = whole.coordinates.take(self._whole.point_of)

    def _likely_parts(self, inside: Mask, outside: Mask) -> Iterable[int]:
        """A closed other side leaves the union to keep out just what lies in its closure."""
        whole, other = self._whole, self._other
        if other.family.closure_system is not other.family:
            return super()._likely_parts(inside, outside)
        held, avoided = whole.touch(inside), whole.touch(outside & other.close(inside))
        return () if (held & avoided).any() else whole.family._likely_parts(held, avoided)


def _apposed_part(whole: Family, other: Family, first_rows: Ints, number: int) -> View:
    part = whole.parts[number]
    both = apposition(part.family.on_rows(part.point_of[whole.point_of_row]), other)
    return View(both, both.point_of_row[first_rows])


def apposition(first: Family, second: Family) -> Family:
    """The intersections of a member of `first` with a member of `second`, such as a region and an age band.

    Parameters
    ----------
    first, second
        Families built on the same rows in the same order. At least one must be a closure system, such as
        boxes, extents, upsets or convex sets, or a union of such.

    Returns
    -------
    Family
        A closure system, if both are.

    Raises
    ------
    InputError
        If neither is a closure system, or the rows differ.

    Examples
    --------
    >>> import optsup
    >>> both = optsup.apposition(optsup.ConvexSets([1, 2, 3, 4]), optsup.Boxes([1, 9, 1, 9]))
    >>> optsup.maximize(both, [1, -1, 1, -1]).value
    2
    """
    require_family(first)
    require_family(second)
    both = _apposed(first, second)
    both.name = f"{first.name} and {second.name}"
    return both.made_of(first, second)


def _apposed(first: Family, second: Family) -> _Apposed:
    for whole, other in ((first, second), (second, first)):
        if whole.parts:
            apposed = _ApposedUnion(whole, other)
            apposed.parts[0]  # Refuses now what no part could be apposed with.
            return apposed
    if isinstance(first, ChainSystem) and isinstance(second, ChainSystem):
        return _JoinedChains(first, second)
    if isinstance(second, ChainSystem) or not isinstance(first, ClosureSystem):
        first, second = second, first
    if not isinstance(first, ClosureSystem):
        raise InputError("An apposition needs at least one closure system, such as Boxes or Extents.")
    return (_ClosedApposition if isinstance(second, ClosureSystem) else _Apposition)(first, second)
