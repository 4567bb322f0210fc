"""Boxes and orthants: sets bounded by cuts in single columns."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from optsup.algorithms.chains import Chains
from optsup.algorithms.rectangles import Grid, heaviest_run, heaviest_run_values, narrowed
from optsup.core.arrays import Ints, Mask
from optsup.core.deadline import Deadline, OutOfBudget
from optsup.core.errors import InputError, TooLargeError, require_choice
from optsup.core.once import once
from optsup.core.search import Search
from optsup.core.tables import show
from optsup.families.base import Description, index_of
from optsup.families.batches import exactly
from optsup.families.chained import ChainSystem
from optsup.families.columns import Columns
from optsup.families.unions import Union

_MOST_DIRECTIONS = 12


class _Cuts(ChainSystem):
    """One chain for each (column, is it a lower limit) in `limits`."""

    def __init__(self, columns: Columns, limits: Sequence[tuple[int, bool]], name: str) -> None:
        self.name, self.coordinates, self._columns, self._limits = name, columns, columns, limits
        ranks = columns.ranks.T
        super().__init__(
            columns.point_of_row,
            Chains.of_ranks(
                np.array([ranks[j] if lower else ranks[j].max() - ranks[j] for j, lower in limits])
            ),
        )
        self._bounded = len(limits) > len(ranks)
        # The sweeps need one chain for each column that varies.
        self._axes = [j for j in range(len(ranks)) if ranks[j].any()] or [0]
        self.has_unique_generators = bool((ranks[self._axes].max(axis=1) + 1 == self.n_points).all())
        self.counts_one_by_one = len(self._axes) > 1

    def describe(self, members: Mask) -> Description:
        return super().describe(members) if members.any() else Description("no rows", {"intervals": None})

    def describe_levels(self, levels: Ints) -> Description:
        intervals: dict[str, list[Any]] = {}
        for chain in sorted(np.flatnonzero(levels).tolist(), key=lambda chain: self._limits[chain][0]):
            (column, lower), point = self._limits[chain], (self.chains.depth[chain] == levels[chain]).argmax()
            name = self._columns.names[column]
            intervals.setdefault(name, [None, None])[not lower] = self._columns.records(point[None])[0][name]
        return Description(
            " AND ".join(_interval(name, *ends) for name, ends in intervals.items()) or "all rows",
            {"intervals": intervals},
        )

    @once
    def _grid(self) -> Grid:
        return Grid.of(self.chains.depth[self._axes], self._bounded)

    @once
    def _line(self) -> Ints:
        return np.argsort(self.chains.depth[self._axes[0]])

    def search(self, search: Search) -> None:
        if len(self._axes) > 2:
            return super().search(search)
        search.route, members, finished = "sweep", np.zeros(self.n_points, bool), True
        if len(self._axes) == 1:
            members[self._line()[heaviest_run(search.weights[self._line()], self._bounded)]] = True
        else:
            members, finished = self._grid().heaviest(search.weights, search.deadline)
        if finished:
            search.limit(int(search.weights[members].sum()))
        else:
            self.guess(search)
        search.offer(members)

    def heaviest(self, weights: Ints, target: int | None, deadline: Deadline) -> Ints:
        if len(self._axes) == 1:
            return exactly(heaviest_run_values(np.ascontiguousarray(weights[:, self._line()]), self._bounded))
        if len(self._axes) == 2:
            return exactly(self._grid().values(narrowed(weights), deadline))
        return super().heaviest(weights, target, deadline)

    def vc_ceiling(self) -> int:
        return min(self.n_points, len(self._axes) * (1 + self._bounded))

    def widest(self, search: Search) -> None:
        # A shattered set can often be found among the extreme points of everything.
        search.offer(self.extremes(np.ones(self.n_points, bool)))
        if len(self._axes) == 1:
            search.limit(search.value)

    def count_members(self, effort: float, deadline: Deadline) -> int:
        if len(self._axes) > 1:
            return super().count_members(effort, deadline)
        return sum(self.count_generators(effort, deadline))

    def count_generators(self, effort: float, deadline: Deadline) -> Sequence[int]:
        if len(self._axes) > 1:
            return super().count_generators(effort, deadline)
        return [1, self.n_points, self.n_points * (self.n_points - 1) // 2][: 1 + self.vc_ceiling()]

    def count_by_rows(self, multiplicity: Ints, effort: float, deadline: Deadline) -> Sequence[int]:
        if len(self._axes) > 1:
            return super().count_by_rows(multiplicity, effort, deadline)
        ends = np.bincount(np.append(0, np.cumsum(multiplicity[self._line()][::-1])))
        if not self._bounded:
            return ends.tolist()  # type: ignore[no-any-return]
        if len(ends) ** 2 > 2e9 * effort:
            raise OutOfBudget
        lengths = np.correlate(ends, ends.astype(float), "full")[len(ends) - 1 :].astype(np.int64)
        return [1 + int((ends * (ends - 1)).sum()) // 2, *lengths[1:].tolist()]


def _interval(name: str, low: Any, high: Any) -> str:
    if low is None or high is None:
        return f"{name} <= {show(high)}" if low is None else f"{name} >= {show(low)}"
    return f"{name} = {show(low)}" if low == high else f"{show(low)} <= {name} <= {show(high)}"


class Boxes(_Cuts):
    """Axis-parallel boxes: an interval in each column. The empty set is one.

    A sweep takes O(n) on a line and O(n^2 log n) in the plane; more columns need branch and bound.

    Examples
    --------
    >>> import optsup
    >>> optsup.maximize(optsup.Boxes([1, 2, 3, 4]), [-1, 2, 3, -1]).description
    '2 <= x0 <= 3'
    """

    def __init__(self, X: Any) -> None:
        columns, self.index = X if isinstance(X, Columns) else Columns.of(X), index_of(X)
        limits = [(column, lower) for lower in (True, False) for column in range(len(columns.values))]
        super().__init__(columns, limits, "boxes")


class Orthants(_Cuts):
    """The sets {y >= c} for any real c, the empty set included.

    `directions` is "upper", "lower" ({y <= c}), one of these for each column, or "all" for the union of all
    2^d directions, which gives Peacock's test. On a line, the two-sided statistic is Kolmogorov and
    Smirnov's.

    Examples
    --------
    >>> import optsup
    >>> optsup.maximize(optsup.Orthants([[1, 1], [2, 3], [3, 2]]), [1, 2, -4]).description
    'x1 >= 3'
    """

    def __new__(cls, X: Any = None, directions: str | Sequence[str] = "upper") -> Any:
        if not isinstance(directions, str) or directions != "all":
            return super().__new__(cls)
        columns = Columns.of(X)
        if (dimension := len(columns.values)) > _MOST_DIRECTIONS:
            raise TooLargeError(
                f"All directions of {dimension} columns are 2^{dimension} families, and the limit is "
                f"2^{_MOST_DIRECTIONS}. Use Boxes, which hold them all."
            )
        parts = [cls(columns, each) for each in itertools.product(("upper", "lower"), repeat=dimension)]
        every = Union(parts, "orthants in all directions", vc_ceiling=2 * dimension)
        every.index = index_of(X)
        return every

    def __init__(self, X: Any, directions: str | Sequence[str] = "upper") -> None:
        columns, self.index = X if isinstance(X, Columns) else Columns.of(X), index_of(X)
        each = [directions] * len(columns.values) if isinstance(directions, str) else list(directions)
        if len(each) != len(columns.values):
            raise InputError(f"directions has {len(each)} entries for {len(columns.values)} columns.")
        for direction in each:
            require_choice('directions, unless it is "all",', direction, ("upper", "lower"))
        super().__init__(columns, [(j, direction == "upper") for j, direction in enumerate(each)], "orthants")
