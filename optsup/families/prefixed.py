"""What balls and half-spaces share: few enough members to list, each one point more than another."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from optsup.algorithms.planes import Limits
from optsup.algorithms.prefixes import Prefixes
from optsup.algorithms.rectangles import narrowed
from optsup.core.arrays import Array, Ints, Mask, mask_of
from optsup.core.deadline import Deadline, OutOfBudget
from optsup.core.errors import InputError, require_memory
from optsup.core.once import once
from optsup.core.search import Search
from optsup.families.base import OnColumns
from optsup.families.capacity import Capacity
from optsup.families.columns import Columns
from optsup.families.quick import Quick
from optsup.families.quick.sweeps import SECONDS_PER_STEP, Sweeps
from optsup.families.routes.base import NO_ROWS, Route, exactly

if TYPE_CHECKING:
    from optsup.models.builder import SetModel

# A list of this many steps takes 150 MB, and four times that while it is made.
_MOST_STEPS, _BYTES_PER_STEP = 6000**2, 32
# To make one step, to tell its set from the others, and to write that set out.
_LISTING_SECONDS, _COUNTING_SECONDS, _MEMBER_SECONDS = 8e-8, 2e-7, 3e-6
# Past this many steps, a few points are quicker checked subset by subset.
_TRACED_STEPS = 50_000


class PrefixWalk(Route):
    """Weighs every member."""

    def __init__(self, n_steps: int) -> None:
        self.n_steps = n_steps

    def search(self, family: Any, search: Search) -> None:
        search.route = "list of all members"
        search.offer(np.zeros(family.n_points, bool))
        if not search.affords(self.least_seconds(search.weights)):
            return
        with suppress(OutOfBudget):
            is_kept = self.n_steps <= _MOST_STEPS
            for piece in [family.prefixes(search.deadline)] if is_kept else family.pieces(search.deadline):
                search.offer(piece.heaviest(search.weights)[1])
            search.limit(search.value)

    def heaviest(self, family: Any, weights: Ints, target: int | None, deadline: Deadline) -> Ints:
        if self.n_steps > _MOST_STEPS:
            return super().heaviest(family, weights, target, deadline)
        try:
            return exactly(family.prefixes(deadline).values(narrowed(weights), deadline))
        except OutOfBudget:
            return NO_ROWS

    def least_seconds(self, weights: Ints) -> float:
        return _LISTING_SECONDS * self.n_steps

    def seconds(self, family: Any, weights: Ints, deadline: Deadline) -> float:
        return (
            SECONDS_PER_STEP * self.n_steps + 3e-9 * family.n_points
            if self.n_steps <= _MOST_STEPS
            else math.inf
        )


class Prefixed(OnColumns):
    """A subclass writes `_pieces` and `_sweeps`, and sets its route to a `PrefixWalk`."""

    route: Any
    _limits: Limits | None = None
    _whole: "Prefixed | None" = None

    @abstractmethod
    def _pieces(self, deadline: Deadline) -> Iterator[Prefixes]:
        """Lists that together hold all members."""

    @abstractmethod
    def _sweeps(self, mass: Ints) -> Sweeps:
        """The quick search, without limits."""

    @once
    def _first_sweeps(self, mass: Ints) -> tuple[Ints, Sweeps]:
        return mass, self._sweeps(mass)

    def quick(self, mass: Ints) -> Quick:
        if self._whole is None or self._limits is None:
            return self._sweeps(mass)
        # A scan asks for one family under several limits.
        its_mass, sweeps = self._whole._first_sweeps(mass)
        return (sweeps if np.array_equal(its_mass, mass) else self._sweeps(mass)).limited(*self._limits)

    def pieces(self, deadline: Deadline) -> Iterator[Prefixes]:
        for piece in self._pieces(deadline):
            yield piece if self._limits is None else piece.limited(*self._limits)[0]

    @once
    def prefixes(self, deadline: Deadline) -> Prefixes:
        if self._whole is not None and self._limits is not None:
            return self._whole.prefixes(deadline).limited(*self._limits)[0]
        what = f"A list of all {self.name} on {self.n_points:,} distinct rows"
        require_memory(
            _BYTES_PER_STEP * self.route.n_steps, what, "Round the columns, or use the quick search."
        )
        return Prefixes.joined(list(self._pieces(deadline)))

    def limited(self, size: Ints, least: int, most: int) -> Self | None:
        if self._limits is not None or not isinstance(self.route, PrefixWalk):
            return None
        other = self._without_tables()
        other._whole, other._limits = self, (np.ascontiguousarray(size, np.int64), least, most)
        return other

    def _fits(self, members: Mask) -> bool:
        return self._limits is None or self._limits[1] <= int(self._limits[0] @ members) <= self._limits[2]

    def offer_trivial(self, search: Search) -> None:
        search.offer(np.zeros(self.n_points, bool))
        if self._fits(everything := np.ones(self.n_points, bool)) and search.weights.sum() > 0:
            search.offer(everything)

    def model(self, weights: Ints, point_of: Ints, deadline: Deadline) -> "SetModel":
        from optsup.models.builder import require_model_size
        from optsup.models.prefixes import path_model

        require_model_size(3 * self.route.n_steps)
        listed = self.prefixes(deadline)
        return path_model(listed.points, listed.parents(), listed.is_member, self.n_points, weights, point_of)


class PrefixCapacity(Capacity):
    """For a family with these two ceilings, whose members may be listed."""

    def __init__(self, family: Prefixed, most_members: int, vc_ceiling: int) -> None:
        super().__init__(family)
        self._most_members, self._vc_ceiling = most_members, vc_ceiling
        self._n_steps = family.route.n_steps if isinstance(family.route, PrefixWalk) else math.inf

    def most_members(self) -> int:
        return min(self._most_members, super().most_members())

    def vc_ceiling(self) -> int:
        return min(self._vc_ceiling, super().vc_ceiling())

    def traces(self, points: Array) -> Mask | None:
        if self._n_steps > _TRACED_STEPS:
            return None
        listed, digits = self.family.prefixes(Deadline()), np.zeros(self.n_points, np.int64)
        np.add.at(digits, points, 1 << np.arange(len(points)))
        return mask_of(np.append(listed.totals(digits)[listed.is_member], 0), 1 << len(points))

    def members(self, effort: float, deadline: Deadline) -> Iterator[Mask]:
        """Every member, some of them more than once."""
        if self._n_steps == math.inf:
            # Without a walk each call is a linear program, at ten times the usual cost.
            yield from super().members(effort / 10, deadline)
            return
        if self._n_steps > min(_MOST_STEPS, effort / _MEMBER_SECONDS):
            raise OutOfBudget
        listed = self.family.prefixes(deadline)
        latest = {0: np.zeros(self.n_points, bool)}
        yield latest[0]
        for point, code in zip(listed.points.tolist(), listed.codes.tolist(), strict=True):
            members = latest[code // 2 + 1] = latest[code // 2].copy()
            members[point] = True
            if code % 2:
                deadline.check()
                yield members

    def count_members(self, effort: float, deadline: Deadline) -> int:
        return sum(self.count_by_rows(np.ones(self.n_points, np.int64), effort, deadline))

    def count_by_rows(self, multiplicity: Ints, effort: float, deadline: Deadline) -> Sequence[int]:
        """Sets are told apart by 128 random bits; two share these with odds below 1e-23."""
        if self._n_steps > min(_MOST_STEPS, effort / _COUNTING_SECONDS):
            raise OutOfBudget
        listed = self.family.prefixes(deadline)
        marks = np.random.default_rng(0).integers(-(2**63), 2**63, (2, self.n_points))
        first, second, rows = (listed.totals(it)[listed.is_member] for it in (*marks, multiplicity))
        deadline.check()
        order = np.argsort(first)
        first, second, rows = first[order], second[order], rows[order]
        is_new = np.ones(len(order), bool)
        is_new[1:] = first[1:] != first[:-1]
        if (second[1:] != second[:-1])[~is_new[1:]].any():
            raise OutOfBudget
        return list(np.bincount(np.append(rows[is_new], 0), minlength=multiplicity.sum() + 1).tolist())


def require_distances(columns: Columns) -> None:
    for axis in columns.axes:
        if axis.kind == "order":
            raise InputError(f"Column {axis.name!r} has an order but no distances. Use upsets or boxes.")
