"""Convex sets: the rows inside a convex region."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from optsup.algorithms import polygon_counts, polygons, polytopes
from optsup.algorithms.chains import Chains
from optsup.algorithms.contexts import Context
from optsup.algorithms.half_spaces import HalfSpaces, table_bytes
from optsup.algorithms.hulls import Hulls
from optsup.algorithms.polygons import Edges
from optsup.core.arrays import Array, Bits, Ints, Mask, dense_ranks, mask_of
from optsup.core.bitsets import unpack, word_count
from optsup.core.deadline import Deadline, OutOfBudget
from optsup.core.errors import InputError, require_memory
from optsup.core.exact import exact_coordinates
from optsup.core.geometry import spanning_columns
from optsup.core.once import once
from optsup.core.search import Search
from optsup.families.base import Description, index_of
from optsup.families.batches import exactly
from optsup.families.boxes import Boxes
from optsup.families.branching import exhaust, heaviest_by_branching
from optsup.families.closure import ClosureSystem
from optsup.families.columns import Columns
from optsup.families.modelled import solvers_are_exact

if TYPE_CHECKING:
    from optsup.models.builder import SetModel

_TABLE_BYTES = 2**30
_SECONDS_PER_EDGE = 2e-7
# Lazy rows take about this long, times this factor for each negative point that the positive ones enclose.
_LAZY_SECONDS, _LAZY_GROWTH = 0.015, 1.45
_SECONDS_PER_SIDE, _SECONDS_PER_SIMPLEX = 1.2e-8, 4e-8


class ConvexSets(ClosureSystem):
    """The sets of rows that a convex region cuts out, its boundary included.

    Coordinates count as the decimals that were typed, and all geometry is exact. A sweep takes O(n) on a
    line and O(n^3) in the plane. Above the plane the problem is NP-hard, and is solved by branch and bound
    or, where few rows lie inside the others' hull, by lazy rows on HiGHS.

    Examples
    --------
    >>> import optsup
    >>> square_and_centre = [[0, 0], [2, 0], [0, 2], [2, 2], [1, 1]]
    >>> optsup.maximize(optsup.ConvexSets(square_and_centre), [1, 1, 1, 1, -5]).value
    2
    """

    name = "convex sets"
    has_unique_generators = True

    def __new__(cls, X: Any = None) -> Any:
        if cls is not ConvexSets:
            return super().__new__(cls)
        columns = Columns.of(X)
        if ordered := [
            name
            for name, cells in zip(columns.names, columns.categories, strict=True)
            if cells not in (None, [False, True])
        ]:
            raise InputError(f"Column {ordered[0]!r} has an order but no distances. Use upsets or boxes.")
        exact = np.column_stack([exact_coordinates(column) for column in columns.values])
        exact = exact[:, spanning_columns(exact) or [0]]
        family = super().__new__({1: _OnLine, 2: _InPlane}.get(exact.shape[1], _InSpace))
        family._set_up(columns, exact)
        family.index = index_of(X)
        return family

    def __init__(self, X: Any) -> None:
        """The work is done by `__new__`, which picks a subclass by the dimension that the rows span."""

    def _set_up(self, columns: Columns, exact: Array) -> None:
        super().__init__(columns.point_of_row)
        self.coordinates, self._columns = columns, columns
        self.dimension, self._hulls = exact.shape[1], Hulls.of(exact)
        self.counts_one_by_one = self.dimension > 2

    def close(self, points: Mask) -> Mask:
        return self._hulls.close(points)

    def extremes(self, points: Mask) -> Mask:
        return self._hulls.corners(points)

    def premise(self, points: Mask, implied: Any) -> Ints:
        simplex = None if np.ndim(implied) else self._hulls.simplex(np.flatnonzero(points), implied)
        return np.flatnonzero(self.extremes(points)) if simplex is None else simplex

    def describe(self, members: Mask) -> Description:
        corners = self._corners(members)
        text = f"the convex hull of {self._columns.listing(corners)}" if len(corners) else "no rows"
        return Description(text, {"corners": self._columns.records(corners)})

    def _corners(self, members: Mask) -> Ints:
        return np.flatnonzero(self.extremes(members))

    def guess(self, search: Search) -> None:
        """Local search over polytopes whose facets have given directions."""
        self.offer_trivial(search)
        centred = self._hulls.rounded - self._hulls.rounded.mean(axis=0)
        whitened = np.linalg.svd(centred, full_matrices=False)[0]
        rng = np.random.default_rng(0)
        for _ in range(4 if search.needs_set else 1):
            directions = rng.normal(size=(self.dimension, 12 * self.dimension + 8))
            chains = Chains.of_ranks(dense_ranks(whitened @ directions).T)
            work = min(1000 * chains.depth.size, 2 * 10**7) // (1 if search.needs_set else 10)
            held = chains.members(chains.climb(search.weights, work, search.deadline.flag))
            search.offer(self.close(held & (search.weights > 0)))
            if search.over:
                break

    @property
    def _has_table(self) -> bool:
        return self.n_points > 1 and table_bytes(self.n_points, self.dimension) <= _TABLE_BYTES

    @once
    def _half_spaces(self, deadline: Deadline) -> HalfSpaces:
        return HalfSpaces.of(self._hulls.exact, deadline)

    @property
    def n_attributes(self) -> int | None:
        return 2 * math.comb(self.n_points, self.dimension) if self._has_table else None

    @once
    def context(self, deadline: Deadline) -> Context:
        return self._half_spaces(deadline).context()

    @property
    def _has_few_copoints(self) -> bool:
        """Whether all of them, against all points, make a model of bearable size."""
        return self._has_table and self.n_points ** (self.dimension + 1) <= (
            6e8 if self.dimension < 3 else 1e8
        )

    def model(self, weights: Ints, point_of: Ints, deadline: Deadline) -> "SetModel":
        from optsup.models.copoints import copoint_model

        if not self._has_few_copoints:
            return super().model(weights, point_of, deadline)
        copoints = self.context(deadline).copoints(point_of[weights < 0], point_of[weights > 0], deadline)
        return copoint_model(weights, copoints, self.close_items(point_of))

    def shatters(self, points: Array) -> bool:
        return int(self.extremes(mask_of(points, self.n_points)).sum()) == len(points)

    def shatters_all(self) -> bool:
        # The most central points are the likeliest to be inside.
        everything, rounded = np.arange(self.n_points), self._hulls.rounded
        central = np.argsort(np.square(rounded - rounded.mean(axis=0)).sum(axis=1))
        if any(self._hulls.simplex(np.delete(everything, point), point) is not None for point in central[:3]):
            return False
        return self.shatters(everything)

    def shattering_model(self, deadline: Deadline) -> "SetModel":
        from optsup.models.copoints import shattering_model

        if not self._has_table or self.n_points ** (self.dimension + 1) > 3e7:
            return super().shattering_model(deadline)
        points = np.arange(self.n_points)
        return shattering_model(self.n_points, self.context(deadline).copoints(points, points, deadline))


class _OnLine(ConvexSets):
    """Intervals."""

    @property
    @once
    def closure_system(self) -> ClosureSystem:
        numbers = np.arange(self.n_points)[:, None]
        return Boxes(Columns(["position"], [numbers[:, 0]], [None], numbers, self.point_of_row))

    def close(self, points: Mask) -> Mask:
        return self.closure_system.close(points)

    def extremes(self, points: Mask) -> Mask:
        return self.closure_system.extremes(points)

    def shatters_all(self) -> bool:
        return self.n_points <= 2

    def keep_independent(self, chosen: Ints, allowed: Bits, deadline: Deadline) -> None:
        self.closure_system.keep_independent(chosen, allowed, deadline)

    def search(self, search: Search) -> None:
        self.closure_system.search(search)

    def heaviest(self, weights: Ints, target: int | None, deadline: Deadline) -> Ints:
        return self.closure_system.heaviest(weights, target, deadline)


class _InPlane(ConvexSets):
    def _corners(self, members: Mask) -> Ints:
        return self._hulls.polygon(np.flatnonzero(members))

    def shatters_all(self) -> bool:
        return self.shatters(np.arange(self.n_points))

    @once
    def _edges(self, deadline: Deadline) -> Edges:
        count, what = (
            self.n_points * (self.n_points - 1) // 2,
            f"The sweep over {self.n_points:,} distinct points",
        )
        require_memory(count * polygons.BYTES_PER_EDGE, what, "Round the coordinates, or use boxes.")
        # Sorting cannot be interrupted, so it is not begun without the time for it.
        if count * _SECONDS_PER_EDGE > deadline.remaining + 0.2:
            raise OutOfBudget
        return Edges.between(self._hulls.exact)

    def search(self, search: Search) -> None:
        search.route, finished = "planar sweep", False
        with suppress(OutOfBudget):
            corners, finished = polygons.heaviest_polygon(
                self._edges(search.deadline), search.weights, search.deadline
            )
            search.offer(self.close(mask_of(corners, self.n_points)))
        if finished:
            search.limit(search.value)
        else:
            self.guess(search)

    def heaviest(self, weights: Ints, target: int | None, deadline: Deadline) -> Ints:
        try:
            return exactly(polygons.heaviest_values(self._edges(deadline), weights, deadline))
        except OutOfBudget:
            return np.empty((0, 2), np.int64)

    def widest(self, search: Search) -> None:
        search.route = "planar sweep"
        search.offer(self.extremes(np.ones(self.n_points, bool)))
        search.offer(mask_of(self._most_corners(search.deadline), self.n_points))
        search.limit(search.value)

    @once
    def _most_corners(self, deadline: Deadline) -> Ints:
        return polygon_counts.most_corners(self._edges(deadline), deadline)

    def step_seconds(self) -> float:
        return 2e-7 + 1e-9 * self.n_points

    @once
    def _slope_ranks(self, deadline: Deadline) -> Array:
        return polygon_counts.slope_ranks(self._edges(deadline))

    def keep_independent(self, chosen: Ints, allowed: Bits, deadline: Deadline) -> None:
        polygon_counts.keep_convex_position(self._slope_ranks(deadline), chosen, allowed)

    def _afford(self, width: int, effort: float, deadline: Deadline) -> Edges:
        if self.n_points**3 * width > 2e9 * effort:
            raise OutOfBudget
        return self._edges(deadline)

    def count_members(self, effort: float, deadline: Deadline) -> int:
        return polygon_counts.count_polygons(self._afford(1, effort, deadline), deadline)

    def count_generators(self, effort: float, deadline: Deadline) -> Sequence[int]:
        edges = self._afford(20, effort, deadline)
        return polygon_counts.count_by_corners(edges, len(self._most_corners(deadline)), deadline)

    def count_by_rows(self, multiplicity: Ints, effort: float, deadline: Deadline) -> Sequence[int]:
        rows = int(multiplicity.sum())
        edges = self._afford(20 + rows // 6 + rows**2 // (10 * self.n_points), effort, deadline)
        return polygon_counts.count_by_rows(edges, multiplicity, deadline)


class _InSpace(ConvexSets):
    def _set_up_seconds(self, weights: Ints) -> float:
        """What branching spends on simplices under the worst of `weights`; infinite if they do not fit."""
        most = int((weights > 0).sum(axis=-1).max(initial=0))
        if not self._has_table or polytopes.fan_bytes(most, self.n_points, self.dimension) > _TABLE_BYTES / 2:
            return math.inf
        return _SECONDS_PER_SIMPLEX * most ** (self.dimension + 1) / (self.dimension + 1)

    def _should_branch(self, search: Search) -> bool:
        """In many dimensions few points lie inside others, and lazy rows end before the tables are built."""
        seconds = self._set_up_seconds(search.weights)
        if seconds == math.inf:
            return False
        if seconds <= _LAZY_SECONDS or not solvers_are_exact(search.weights):
            return True
        if search.needs_set:
            seconds += _SECONDS_PER_SIDE * math.comb(self.n_points, self.dimension) * self.n_points
        else:  # Resamples share the half-spaces, but their target helps lazy rows more than branching.
            seconds *= 4
        enclosed = int((self.close(search.weights > 0) & (search.weights < 0)).sum())
        return enclosed > math.log(seconds / _LAZY_SECONDS, _LAZY_GROWTH)

    @once
    def _outermost_first(self) -> Ints:
        whitened = np.linalg.svd(self._hulls.rounded - self._hulls.rounded.mean(axis=0), full_matrices=False)[
            0
        ]
        return np.argsort(-np.square(whitened).sum(axis=1), kind="stable")

    def _branch(self, search: Search, steps: int, deadline: Deadline) -> bool:
        order, best = self._outermost_first(), np.zeros(word_count(self.n_points), np.uint64)
        try:
            spaces = self._half_spaces(deadline)
        except OutOfBudget:
            return False
        positive = order[search.weights[order] > 0]
        finished = polytopes.branch(spaces, positive, search.weights, search.ledger, steps, deadline, best)
        if search.needs_set and (best.any() or search.value == 0):
            search.offer(unpack(best, self.n_points))
        return finished

    def search(self, search: Search) -> None:
        if not self._should_branch(search):
            return super().search(search)
        exhaust(self._branch, self.guess, search)

    def heaviest(self, weights: Ints, target: int | None, deadline: Deadline) -> Ints:
        if self._set_up_seconds(weights) > _LAZY_SECONDS:
            return super().heaviest(weights, target, deadline)
        return heaviest_by_branching(self._branch, self.guess, weights, target, deadline)

    def widest(self, search: Search) -> None:
        """Peel the hull: an inner layer can have more corners than an outer one."""
        rest = np.ones(self.n_points, bool)
        while rest.sum() > search.value and not search.deadline.expired:
            search.offer(layer := self.extremes(rest))
            rest &= ~layer
