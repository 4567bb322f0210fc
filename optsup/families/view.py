"""A family seen from other points: those of a union, or the fine points behind coarse cells."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from optsup.core.arrays import Array, Ints, Mask, distinct_rows, mask_of, sum_by
from optsup.core.errors import InputError
from optsup.families import costs


class View(NamedTuple):
    """`family`, whose point `point_of[p]` holds point p here. Several points here may share one there."""

    family: Any
    point_of: Ints

    def push(self, weights: Array) -> Array:
        """Weights here, along the last axis, added up on the family's points."""
        if np.array_equal(self.point_of, np.arange(self.family.n_points)):
            return weights
        return sum_by(self.point_of, weights, self.family.n_points)

    def lift(self, members: Mask) -> Mask:
        """The points here that lie in a set of the family's points."""
        return members[self.point_of]

    def touch(self, points: Mask) -> Mask:
        """The family's points that hold any of `points`."""
        return mask_of(self.point_of[points], self.family.n_points)

    def one_each(self, members: Mask) -> Mask:
        """One point here for each of these points of the family."""
        seen, first = np.unique(self.point_of, return_index=True)
        return mask_of(first[members[seen]], len(self.point_of))

    def separate(self, inside: Mask, outside: Mask) -> Mask | None:
        """`Family.separate` for points here. The member is on the family's points."""
        held, avoided = self.touch(inside), self.touch(outside)
        return None if (held & avoided).any() else self.family.separate(held, avoided)

    def close(self, points: Mask) -> Mask:
        return self.lift(self.family.close(self.touch(points)))


def common_views(families: Sequence[Any]) -> tuple[Ints, list[View]]:
    """For families on the same rows: each row's point among those that any tells apart, and the views."""
    if len(lengths := sorted({family.n_rows for family in families})) != 1:
        raise InputError(f"The families must be built on the same rows, but have {lengths} rows.")
    first, point_of_row = distinct_rows(np.array([family.point_of_row for family in families]).T)
    return point_of_row, [View(family, family.point_of_row[first]) for family in families]


class Alike(Sequence[View]):
    """Many parts of about one size and cost, each made by `make(number)` when needed, and kept if all fit."""

    def __init__(self, count: int, make: Callable[[int], View], part_size: int) -> None:
        self._numbers, self._make = range(count), make
        self._kept: dict[int, View] = {}
        self.keeps = count * part_size <= costs.KEPT_PART_POINTS

    def __len__(self) -> int:
        return len(self._numbers)

    def __getitem__(self, number: Any) -> Any:
        if isinstance(number, slice):
            return [self[each] for each in self._numbers[number]]
        number = self._numbers[number]
        part = self._kept.get(number) or self._make(number)
        return self._kept.setdefault(number, part) if self.keeps else part


def representatives(parts: Sequence[View]) -> list[tuple[View, int]]:
    """Parts, each with the number that it stands for."""
    return [(parts[len(parts) // 2], len(parts))] if isinstance(parts, Alike) else [(it, 1) for it in parts]


def leaves(family: Any) -> Iterator[View]:
    """The family itself or, for a union, the families in it that are no unions."""
    if not family.parts:
        yield View(family, np.arange(family.n_points))
    for part in family.parts:
        yield from (View(leaf.family, leaf.point_of[part.point_of]) for leaf in leaves(part.family))
