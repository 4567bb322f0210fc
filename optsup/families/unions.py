"""The union of families: a set belongs if it belongs to any of them."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from optsup.algorithms.census import Census, JoinedCensus
from optsup.core.arrays import Array, Ints, Mask
from optsup.core.deadline import Deadline, OutOfBudget
from optsup.core.errors import InputError
from optsup.core.once import once
from optsup.core.tables import require_same_index
from optsup.families import quick
from optsup.families.base import Family, require_family
from optsup.families.capacity import Capacity
from optsup.families.quick import Quick
from optsup.families.routes.parts import PartByPart
from optsup.families.view import View, common_views, representatives
from optsup.regions import Shape

if TYPE_CHECKING:
    from optsup.models.builder import SetModel


class Union(Family):
    def __init__(self, point_of_row: Ints, parts: Sequence[View], name: str) -> None:
        Family.__init__(self, point_of_row)
        self.name, self.parts, self.route = name, parts, PartByPart(parts)

    def _likely_parts(self, inside: Mask, outside: Mask) -> Iterable[int]:
        """The parts that may separate, in order."""
        return range(len(self.parts))

    def _find(self, inside: Mask, outside: Mask) -> tuple[View, Mask] | None:
        """The first part that separates, and its member on its own points."""
        for number in self._likely_parts(inside, outside):
            if (members := (part := self.parts[number]).separate(inside, outside)) is not None:
                return part, members
        return None

    def separate(self, inside: Mask, outside: Mask) -> Mask | None:
        found = self._find(inside, outside)
        return None if found is None else found[0].lift(found[1])

    def describe(self, members: Mask) -> Shape:
        found = self._find(members, ~members)
        assert found is not None
        shape: Shape = found[0].family.describe(found[1])
        return shape

    def model(self, weights: Ints, point_of: Ints, deadline: Deadline) -> "SetModel":
        raise InputError("A union has one model for each of its parts.")

    def quick(self, mass: Ints) -> Quick:
        return quick.either(self.parts, mass)

    @property
    def capacity(self) -> Capacity:
        return UnionCapacity(self)


class UnionCapacity(Capacity):
    def __init__(self, family: Union, ceiling: int | None = None) -> None:
        super().__init__(family)
        self._ceiling = ceiling or self.n_points

    @once
    def _parts(self) -> list[tuple[Capacity, Ints]]:
        return [(part.family.capacity, part.point_of) for part in self.family.parts]

    def most_members(self) -> int:
        parts = representatives(self.family.parts)
        return min(
            1 << self.n_points, sum(copies * it.family.capacity.most_members() for it, copies in parts)
        )

    def census(self, mass: Ints, effort: float, deadline: Deadline) -> Census:
        if not self._has_few_parts:
            raise OutOfBudget
        parts, share = self.family.parts, effort / len(self.family.parts)
        return JoinedCensus(
            [(it.family.capacity.census(it.push(mass), share, deadline), it.point_of) for it in parts], mass
        )

    def vc_ceiling(self) -> int:
        return min(self._ceiling, super().vc_ceiling())

    def traces(self, points: Array) -> Mask | None:
        if not self._has_few_parts:
            return None
        found = np.zeros(1 << len(points), bool)
        for capacity, point_of in self._parts():
            if (traces := capacity.traces(point_of[points])) is None:
                return None
            found |= traces
        return found

    @property
    def _has_few_parts(self) -> bool:
        """Whether all of them can be at hand at once."""
        return bool(getattr(self.family.parts, "keeps", True))

    def shatters(self, points: Array) -> bool:
        # Small sets are the many, and for them the parts' own checks would be the slow step.
        return (len(points) > 6 and self._a_part_shatters(points)) or super().shatters(points)

    def _a_part_shatters(self, points: Array) -> bool:
        own = ((part.family, np.unique(part.point_of[points])) for part in self.family.parts)
        return any(len(its) == len(points) and family.capacity.shatters(its) for family, its in own)

    def shatters_all(self) -> bool:
        families = (part.family for part, _ in representatives(self.family.parts))
        whole = (family.capacity for family in families if family.n_points == self.n_points)
        return any(it.shatters_all() for it in whole) or (self.n_points <= 10 and super().shatters_all())


class Combined(Family):
    """A family that the user made from `operands`, which are built on the same rows."""

    operands: Sequence[Family] = ()

    def _combine(self, *operands: Family) -> Family:
        """The same operation, on other operands."""
        raise NotImplementedError

    def made_of(self, *operands: Family) -> Family:
        indexes = {f"family {number}": it.index for number, it in enumerate(operands, 1)}
        require_same_index(**indexes)
        self.operands, self.index = operands, next((it for it in indexes.values() if it is not None), None)
        return self

    def _restricted(self, frequency: Ints) -> Family:
        operands = [operand.restricted(frequency) for operand in self.operands]
        return self if operands == list(self.operands) else self._combine(*operands)

    def _table(self) -> pd.DataFrame | None:
        """A name that the operands give to different columns is left out."""
        columns: dict[Any, Any] = {}
        for table in (it for operand in self.operands if (it := operand._table()) is not None):
            for name, column in table.reset_index(drop=True).items():
                is_same = name not in columns or column.equals(columns[name])
                columns[name] = column if is_same else None
        return pd.DataFrame({name: column for name, column in columns.items() if column is not None})


class _Either(Combined, Union):
    def _combine(self, *operands: Family) -> Family:
        return union(*operands)


def kinds(family: Family) -> list[Family]:
    """The operands of a user's `union`; any other family is of one kind."""
    return [kind for it in family.operands for kind in kinds(it)] if isinstance(family, _Either) else [family]


def union(*families: Family) -> Family:
    """The sets that belong to any of `families`.

    Parameters
    ----------
    *families
        One or more families, built on the same rows in the same order. Their columns may differ.

    Returns
    -------
    Family
        Each of `families` is searched by its own algorithm, so the cost is the sum of theirs.

    Raises
    ------
    InputError
        If the numbers of rows differ, or the tables hold one pandas index in different orders.

    Examples
    --------
    >>> import optsup
    >>> either = optsup.union(optsup.Boxes([1, 2, 3, 4]), optsup.Boxes([2, 1, 2, 1]))
    >>> optsup.maximize(either, [1, -1, 1, -1]).value
    2
    """
    if not families:
        raise InputError("union needs at least one family.")
    for family in families:
        require_family(family)
    either = _Either(*common_views(families), " or ".join(dict.fromkeys(it.name for it in families)))
    # The parts may have different columns, and then none describe the whole.
    if (columns := families[0].coordinates) is not None and all(it.coordinates is columns for it in families):
        either.coordinates = columns.take(either.parts[0].point_of)
    return either.made_of(*families)
