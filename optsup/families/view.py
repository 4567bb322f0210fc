"""A family seen from other points: those of a union, or the fine points behind coarse cells."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from optsup.core.arrays import Array, Ints, Mask, mask_of, sum_by

if TYPE_CHECKING:
    from optsup.families.base import Family


class View(NamedTuple):
    """`family`, whose point `point_of[p]` holds point p here. Several points here may share one there."""

    family: "Family"
    point_of: Ints

    def push(self, weights: Array) -> Array:
        """Weights here, along the last axis, added up on the family's points."""
        return sum_by(self.point_of, weights, self.family.n_points)

    def lift(self, members: Mask) -> Mask:
        """The points here that lie in a set of the family's points."""
        return members[self.point_of]

    def touch(self, points: Mask) -> Mask:
        """The family's points that hold any of `points`."""
        return mask_of(self.point_of[points], self.family.n_points)

    def one_each(self, members: Mask) -> Mask:
        """One point here for each of these points of the family."""
        return mask_of(np.unique(self.point_of, return_index=True)[1][members], len(self.point_of))

    def separate(self, inside: Mask, outside: Mask) -> Mask | None:
        """`Family.separate` for points here. The member is on the family's points."""
        held, avoided = self.touch(inside), self.touch(outside)
        return None if (held & avoided).any() else self.family.separate(held, avoided)
