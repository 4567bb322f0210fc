"""Side conditions on a set: rows that it must hold, rows that it must avoid, and a limit on its size."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from optsup.core.arrays import Ints, Mask
from optsup.core.errors import InputError, require_count
from optsup.core.words import counted
from optsup.families.base import Family
from optsup.families.view import View


@dataclass(frozen=True, eq=False)
class Conditions:
    """A set must hold the points `inside`, none `outside`, and at most `most` in total `size`."""

    inside: Mask
    outside: Mask
    size: Ints
    most: int

    @classmethod
    def of(cls, family: Family, include: Any, exclude: Any, max_rows: int | None) -> "Conditions | None":
        """From the arguments of `maximize`; None if they ask for nothing."""
        inside, outside = (_points(family, *given) for given in (("include", include), ("exclude", exclude)))
        if max_rows is not None:
            require_count("max_rows", max_rows, 0)
        most = family.n_rows if max_rows is None else min(int(max_rows), family.n_rows)
        if (both := inside & outside).any():
            raise InputError(
                f"Row {family.first_rows[both.argmax()]}, or one that the family cannot tell from it, is "
                "both included and excluded. Take it out of include or exclude."
            )
        if not inside.any() and not outside.any() and most == family.n_rows:
            return None
        return cls(inside, outside, np.bincount(family.point_of_row), most)

    @property
    def limits_size(self) -> bool:
        return bool(self.most < self.size[~self.outside].sum())

    def admit(self, members: Mask) -> bool:
        return self.fit(members) and bool(self.size[members].sum() <= self.most)

    def fit(self, members: Mask) -> bool:
        """Whatever its size."""
        return not ((self.inside & ~members).any() or (self.outside & members).any())

    def seen_from(self, part: View) -> "Conditions":
        return Conditions(part.touch(self.inside), part.touch(self.outside), part.push(self.size), self.most)

    def refusal(self, family: Family) -> InputError:
        """Why no member of `family` meets them, once that is known."""
        if (least := family.separate(self.inside, self.outside)) is None:
            reason = "holds an excluded row too" if self.inside.any() else "holds an excluded row"
            remedy = "Include or exclude fewer rows."
        else:
            reason = f"has more than {counted(self.most, 'row')}"
            size = int(self.size[least].sum())
            remedy = (
                f"Raise max_rows ({size:,} is enough){', or include fewer rows' * bool(self.inside.any())}."
            )
        which = " that holds the included rows" * bool(self.inside.any())
        return InputError(f"None of the {family.name} meets the conditions: each{which} {reason}. {remedy}")


def _points(family: Family, name: str, rows: Any) -> Mask:
    try:
        return family.points_of(() if rows is None else [rows] if np.isscalar(rows) else rows)
    except InputError as error:
        raise InputError(f"Cannot use {name}. {error}") from None
