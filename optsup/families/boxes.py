"""Boxes and orthants: sets bounded by cuts in single columns."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, cast

import numpy as np

from optsup.algorithms.census import Census, LineCensus
from optsup.algorithms.chains import Chains
from optsup.core.arrays import Ints, Mask
from optsup.core.deadline import Deadline, OutOfBudget
from optsup.core.errors import InputError, TooLargeError, require_choice
from optsup.core.search import Search
from optsup.core.words import counted
from optsup.families import costs, quick
from optsup.families.base import Family, OnColumns
from optsup.families.chained import ChainCapacity, ChainSystem
from optsup.families.closure import require_closure_system
from optsup.families.columns import Columns
from optsup.families.quick import Quick
from optsup.families.routes.levels import GridSweep, LineSweep
from optsup.families.unions import Union, UnionCapacity
from optsup.families.view import Alike, View
from optsup.regions import Box, Shape

_MOST_DIRECTIONS = 12


class _Cuts(OnColumns, ChainSystem):
    def _set_limits(self, columns: Columns, limits: Sequence[tuple[int, bool]]) -> None:
        """One chain for each (column, is it a lower limit)."""
        ranks = columns.ranks.T
        depth = np.array([ranks[j] if lower else ranks[j].max() - ranks[j] for j, lower in limits], np.int32)
        ChainSystem.__init__(self, columns.point_of_row, Chains.of_ranks(depth))
        self._limits, self._bounded = limits, len(limits) > len(ranks)
        # The sweeps need one chain for each column that varies.
        self._axes = [j for j in range(len(ranks)) if self.chains.top[j] > 1] or [0]
        if len(self._axes) == 1:
            self.route = LineSweep(self.chains, self._axes[0], self._bounded)
        elif len(self._axes) == 2:
            self.route = GridSweep(self.chains, self._axes, self._bounded)

    def describe(self, members: Mask) -> Shape:
        return super().describe(members) if members.any() else Box(self.coordinates.axes, None)

    def _describe_levels(self, levels: Ints) -> Shape:
        intervals: dict[str, list[Any]] = {}
        for chain in sorted(np.flatnonzero(levels).tolist(), key=lambda chain: self._limits[chain][0]):
            (column, lower), point = self._limits[chain], (self.chains.depth[chain] == levels[chain]).argmax()
            name = self.coordinates.names[column]
            intervals.setdefault(name, [None, None])[not lower] = self.coordinates.records(point[None])[0][
                name
            ]
        return Box(self.coordinates.axes, intervals)

    @property
    def capacity(self) -> Any:
        return (_LineCapacity if len(self._axes) == 1 else _CutCapacity)(self, self._axes, self._bounded)


class _CutCapacity(ChainCapacity):
    def __init__(self, family: _Cuts, axes: list[int], bounded: bool) -> None:
        super().__init__(
            family, has_unique_generators=bool((family.chains.top[axes] == family.n_points).all())
        )
        self._n_sides, self._bounded = len(axes) * (1 + bounded), bounded

    def vc_ceiling(self) -> int:
        return min(self.n_points, self._n_sides)

    def widest(self, search: Search) -> None:
        # A shattered set can often be found among the extreme points of everything.
        search.offer(self.family.extremes(np.ones(self.n_points, bool)))


class _LineCapacity(_CutCapacity):
    counts_one_by_one = False

    def widest(self, search: Search) -> None:
        super().widest(search)
        search.limit(search.value)

    def census(self, mass: Ints, effort: float, deadline: Deadline) -> Census:
        return LineCensus(self.family.route.order[::-1], self._bounded, mass)

    def count_members(self, effort: float, deadline: Deadline) -> int:
        return sum(self.count_generators(effort, deadline))

    def count_generators(self, effort: float, deadline: Deadline) -> Sequence[int]:
        return [1, self.n_points, self.n_points * (self.n_points - 1) // 2][: 1 + self.vc_ceiling()]

    def count_by_rows(self, multiplicity: Ints, effort: float, deadline: Deadline) -> Sequence[int]:
        ends = np.bincount(np.append(0, np.cumsum(multiplicity[self.family.route.order][::-1])))
        if not self._bounded:
            return list(ends.tolist())
        if len(ends) ** 2 * costs.PRODUCT_SECONDS > effort:
            raise OutOfBudget
        lengths = np.correlate(ends, ends.astype(float), "full")[len(ends) - 1 :].astype(np.int64)
        return [1 + int((ends * (ends - 1)).sum()) // 2, *lengths[1:].tolist()]


class Boxes(_Cuts):
    """Axis-parallel boxes: an interval in each column. The empty set is one.

    The heaviest is found by a sweep, in O(n) on a line and O(n^2 log n) in the plane. More columns need
    branch and bound.

    Parameters
    ----------
    X
        A table or array with one row for each observation. Columns hold numbers, dates or ordered categories.

    Raises
    ------
    InputError
        If a cell is missing or infinite, or a column has no order.

    References
    ----------
    Dobkin, Gunopulos and Maass (1996), Computing the maximum bichromatic discrepancy.

    Examples
    --------
    >>> import optsup
    >>> optsup.maximize(optsup.Boxes([1, 2, 3, 4]), [-1, 2, 3, -1]).description
    '2 <= x0 <= 3'
    """

    name = "boxes"

    def __init__(self, X: Any) -> None:
        self._build(X)

    def _set_up(self, columns: Columns) -> None:
        self._set_limits(columns, [(j, lower) for lower in (True, False) for j in range(len(columns.values))])


class Orthants(_Cuts):
    """The rows beyond a threshold in every column, such as {y >= c} for any real c. The empty set is one.

    On a line, the two-sided statistic is Kolmogorov and Smirnov's.

    Parameters
    ----------
    X
        A table or array with one row for each observation. Columns hold numbers, dates or ordered categories.
    directions
        "upper" for {y >= c}, "lower" for {y <= c}, or one of these for each column. "all" takes the union of
        all 2^d directions, which gives Peacock's test and is no closure system.

    Raises
    ------
    InputError
        If a cell is missing or infinite, or a column has no order.
    TooLargeError
        For "all" on more than 12 columns.

    References
    ----------
    Peacock (1983), Two-dimensional goodness-of-fit testing in astronomy.

    Examples
    --------
    >>> import optsup
    >>> optsup.maximize(optsup.Orthants([[1, 1], [2, 3], [3, 2]]), [1, 2, -4]).description
    'x1 >= 3'
    """

    name = "orthants"
    _every: "_EveryDirection | None" = None

    def __init__(self, X: Any, directions: str | Sequence[str] = "upper") -> None:
        self._directions = directions if isinstance(directions, str) else list(directions)
        self._build(X)

    def _set_up(self, columns: Columns) -> None:
        each, dimension = self._directions, len(columns.values)
        if each == "all":
            Family.__init__(self, columns.point_of_row)
            self._every = every = _EveryDirection(columns)
            self.name, self.parts, self.route = every.name, every.parts, every.route
            return
        each = [each] * dimension if isinstance(each, str) else each
        if len(each) != dimension:
            raise InputError(
                f"directions has {counted(len(each), 'value')} for {counted(dimension, 'column')}."
            )
        for direction in each:
            require_choice('directions, unless it is "all",', direction, ("upper", "lower"))
        self._set_limits(columns, [(j, direction == "upper") for j, direction in enumerate(each)])

    @property
    def _sets(self) -> _Cuts:
        """What answers for the family: the union of all directions, or the closure system of one."""
        return cast(_Cuts, self._every or super())

    def separate(self, inside: Mask, outside: Mask) -> Mask | None:
        return self._sets.separate(inside, outside)

    def describe(self, members: Mask) -> Shape:
        return self._sets.describe(members)

    def quick(self, mass: Ints) -> Quick:
        return self._sets.quick(mass)

    def _likely_parts(self, inside: Mask, outside: Mask) -> Iterator[int]:
        assert self._every is not None
        return self._every._likely_parts(inside, outside)

    def model(self, *given: Any, **options: Any) -> Any:
        return self._sets.model(*given, **options)

    @property
    def capacity(self) -> Any:
        return self._sets.capacity

    @property
    def closure_system(self) -> Any:
        return self._sets.closure_system

    def close(self, points: Mask) -> Mask:
        require_closure_system(self)
        return super().close(points)

    def extremes(self, points: Mask) -> Mask:
        require_closure_system(self)
        return super().extremes(points)


class _EveryDirection(Union):
    """Part number i points down in the columns of i's binary digits, the first column's being the highest."""

    def __init__(self, columns: Columns) -> None:
        self._ranks, (n_points, dimension) = columns.ranks, columns.ranks.shape
        if dimension > _MOST_DIRECTIONS:
            raise TooLargeError(
                f"All directions of {dimension} columns are 2^{dimension} families, and the limit is "
                f"2^{_MOST_DIRECTIONS}. Use Boxes, which hold them all."
            )
        # Above the plane, a part keeps a bit for each point and cut; 800 of them weigh as much as a point.
        size = n_points * (1 + int(columns.ranks.max(axis=0).sum()) // 800) if dimension > 2 else 0
        parts = Alike(2**dimension, partial(_one_direction, columns), size)
        super().__init__(columns.point_of_row, parts, "orthants in all directions")

    def _likely_parts(self, inside: Mask, outside: Mask) -> Iterator[int]:
        if not inside.any():
            return iter([0])
        held, avoided, digits = (
            self._ranks[inside],
            self._ranks[outside],
            1 << np.arange(self._ranks.shape[1])[::-1],
        )
        below, above = np.divmod(
            np.unique(
                (avoided < held.min(axis=0)) @ digits * len(self.parts)
                + (avoided > held.max(axis=0)) @ digits
            ),
            len(self.parts),
        )
        return (down for down in range(len(self.parts)) if ((below & ~down) | (above & down)).all())

    def quick(self, mass: Ints) -> Quick:
        return quick.any_orthant(self._ranks, mass)

    @property
    def capacity(self) -> UnionCapacity:
        return UnionCapacity(self, ceiling=2 * self._ranks.shape[1])


def _one_direction(columns: Columns, number: int) -> View:
    digits = format(number, f"0{len(columns.values)}b")
    return View(
        Orthants(columns, ["lower" if it == "1" else "upper" for it in digits]), np.arange(len(columns.ranks))
    )
