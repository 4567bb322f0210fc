"""Convex sets: the rows inside a convex region."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from optsup.algorithms import polygon_counts
from optsup.algorithms.census import Census
from optsup.algorithms.contexts import Context
from optsup.algorithms.hulls import Hulls
from optsup.algorithms.listing import Listing
from optsup.algorithms.polygons import Edges
from optsup.core import sphere
from optsup.core.arrays import Array, Bits, Ints, Mask, mask_of
from optsup.core.deadline import Deadline, OutOfBudget
from optsup.core.errors import InputError
from optsup.core.once import once
from optsup.core.search import Search
from optsup.core.witnesses import Witnesses
from optsup.families import costs, quick
from optsup.families.base import Family, OnColumns
from optsup.families.boxes import Boxes
from optsup.families.capacity import ClosureCapacity
from optsup.families.closure import ClosureSystem
from optsup.families.columns import Columns
from optsup.families.prefixed import require_distances
from optsup.families.quick import Quick
from optsup.families.routes.hulls import PolygonSweep, PolytopeBranching
from optsup.families.view import View
from optsup.regions import HalfSpace, Hull, Intersection, Shape

if TYPE_CHECKING:
    from optsup.models.builder import SetModel

# Above the plane, the hull of more points than this takes seconds to find and pages to print.
_MOST_FOR_CORNERS = 200


class ConvexSets(OnColumns, ClosureSystem):
    """The sets of rows that a convex region cuts out, its boundary included.

    Coordinates count as the decimals that were typed, and all geometry is exact. A sweep takes O(n) on a
    line and O(n^3) in the plane. Above the plane the problem is NP-hard, and is solved by branch and bound
    or, where few rows lie inside the others' hull, by a model on HiGHS.

    Parameters
    ----------
    X
        A table or array with one row for each observation. Columns hold numbers or dates.
    lonlat
        The two columns are longitude and latitude in degrees, and regions are convex on the sphere: their
        edges are great circles. Places are resolved to about a centimetre.

    Attributes
    ----------
    dimension
        That of the space which the rows span.

    Raises
    ------
    InputError
        If a cell is missing or infinite, or a column has no distances. With `lonlat`, if no hemisphere holds
        all rows. Without it, if columns named like longitude and latitude straddle longitude 180.

    References
    ----------
    Dobkin and Gunopulos (1995), Concept learning with geometric hypotheses.

    Examples
    --------
    >>> import optsup
    >>> square_and_centre = [[0, 0], [2, 0], [0, 2], [2, 2], [1, 1]]
    >>> optsup.maximize(optsup.ConvexSets(square_and_centre), [1, 1, 1, 1, -5]).value
    2
    """

    name = "convex sets"

    def __init__(self, X: Any, *, lonlat: bool = False) -> None:
        self.lonlat = lonlat
        self._build(X)

    def _set_up(self, columns: Columns) -> None:
        require_distances(columns)
        self._tangent: tuple[float, float] | None = None
        if self.lonlat:
            columns = self._projected(columns)
        else:
            sphere.refuse_straddling(columns.names, columns.values)
        Family.__init__(self, columns.point_of_row)
        self.hulls = Hulls.of_columns(columns.typed)
        self.dimension = self.hulls.dimension
        self._facets: Witnesses[Any] = Witnesses()
        self._line = Boxes(np.arange(self.n_points)[:, None]) if self.dimension == 1 else None
        if self._line:
            self.route = self._line.route
        else:
            self.route = (PolygonSweep if self.dimension == 2 else PolytopeBranching)(self.hulls)

    def _projected(self, columns: Columns) -> Columns:
        """The points in a plane in which great circles are straight. The coordinates follow their order."""
        lon, lat = sphere.lonlat_of(columns.names, columns.values)
        if (tangent := sphere.tangent_point(lon, lat)) is None:
            raise InputError(
                "The places fit in no hemisphere, so they have no convex regions on the sphere. "
                "Use Balls(X, lonlat=True), or take one part of the world at a time."
            )
        flat = Columns.of(np.column_stack(sphere.gnomonic(lon, lat, tangent)[:2]))
        point_of_row, first = (
            flat.point_of_row[columns.point_of_row],
            np.unique(flat.point_of_row, return_index=True)[1],
        )
        self.coordinates = replace(columns.take(first), point_of_row=point_of_row)
        self.name, self._tangent = "convex sets on the sphere", tangent
        return replace(flat, point_of_row=point_of_row)

    def close(self, points: Mask) -> Mask:
        return (self._line or self.hulls).close(points)

    def extremes(self, points: Mask) -> Mask:
        return self._line.extremes(points) if self._line else self.hulls.corners(points)

    def premise(self, points: Mask, implied: Any) -> Ints:
        simplex = None if np.ndim(implied) else self.hulls.simplex(np.flatnonzero(points), implied)
        return np.flatnonzero(self.extremes(points)) if simplex is None else simplex

    def is_member(self, points: Mask) -> bool:
        if (polytope := self._polytope(points)) is not None:
            return np.array_equal(polytope.contains(self.coordinates.frame()), points)
        return super().is_member(points)

    def describe(self, members: Mask) -> Shape:
        if (polytope := self._polytope(members)) is not None:
            return polytope
        return Hull(self.coordinates.points(np.flatnonzero(self.extremes(members))), tangent=self._tangent)

    def _polytope(self, members: Mask) -> Shape | None:
        """A large set as the quick search's few half-spaces, in place of its many corners."""
        if members.sum() <= _MOST_FOR_CORNERS or not (facets := self._facets.of(members)):
            return None
        return Intersection(
            [HalfSpace(self.coordinates.points(np.array([edge])), normal) for normal, edge in facets]
        )

    def model(self, weights: Ints, point_of: Ints, deadline: Deadline) -> "SetModel":
        from optsup.models.copoints import copoint_model

        capacity = self.capacity
        if capacity.n_attributes is None or self.n_points ** (self.dimension + 1) > costs.copoint_entries(
            self.dimension
        ):
            return super().model(weights, point_of, deadline)
        copoints = capacity.context(deadline).copoints(point_of[weights < 0], point_of[weights > 0], deadline)
        return copoint_model(weights, copoints, View(self, point_of).close)

    def quick(self, mass: Ints) -> Quick:
        if self._line:
            return self._line.quick(mass)
        if self.dimension == 2:
            return quick.polygons(self.hulls.columns, mass)
        return quick.polytopes(np.column_stack(self.coordinates.typed), mass, self._facets.remember)

    @property
    def capacity(self) -> Any:
        if self._line:
            return self._line.capacity
        return _PlaneCapacity(self) if self.dimension == 2 else _HullCapacity(self)


class _HullCapacity(ClosureCapacity):
    has_unique_generators = True

    def __init__(self, family: Any) -> None:
        super().__init__(family)
        self._hulls, self._route = family.hulls, family.route
        if self._route.has_table:
            self.n_attributes = 2 * math.comb(self.n_points, family.dimension)

    def context(self, deadline: Deadline) -> Context:
        context: Context = self._route.context(deadline)
        return context

    def _list(self, listing: Listing) -> set[int]:
        # In general position, a good part of all such small sets are the corners of a member.
        few = min(self.family.dimension + 3, self.n_points // 2)
        if math.comb(self.n_points, few) > 4 * listing.most_members:
            raise OutOfBudget
        return super()._list(listing)

    def shatters_all(self) -> bool:
        if costs.corner_seconds(self.n_points, self.family.dimension) > costs.NEARLY_FREE:
            return False
        # The most central points are the likeliest to be inside, and a sample will mostly hold them.
        sample = np.arange(0, self.n_points, 1 + self.n_points // 5000)
        rounded = self._hulls.rounded[sample]
        central = np.argsort(np.square(rounded - rounded.mean(axis=0)).sum(axis=1))[:3]
        if any(self._hulls.simplex(np.delete(sample, i), sample[i]) is not None for i in central):
            return False
        return self.shatters(np.arange(self.n_points))

    def widest(self, search: Search) -> None:
        """Peel the hull: an inner layer can have more corners than an outer one."""
        # Finding corners cannot be interrupted, so it takes as many points as there is time for.
        seconds = 2 * costs.corner_seconds(self.n_points, self.family.dimension)
        rest = (
            np.arange(self.n_points) % (1 + int(math.sqrt(seconds / (search.deadline.remaining + 0.1)))) == 0
        )
        while rest.sum() > search.value and not search.deadline.expired:
            search.offer(layer := self.family.extremes(rest))
            rest &= ~layer

    def shattering_model(self, deadline: Deadline) -> "SetModel":
        from optsup.models.copoints import shattering_model

        if (
            self.n_attributes is None
            or self.n_points ** (self.family.dimension + 1) > costs.SHATTERING_ENTRIES
        ):
            return super().shattering_model(deadline)
        points = np.arange(self.n_points)
        return shattering_model(self.n_points, self.context(deadline).copoints(points, points, deadline))


class _PlaneCapacity(_HullCapacity):
    counts_one_by_one = False

    def shatters_all(self) -> bool:
        return self.shatters(np.arange(self.n_points))

    def widest(self, search: Search) -> None:
        search.route = "planar sweep"
        search.offer(self.family.extremes(np.ones(self.n_points, bool)))
        search.offer(mask_of(self._most_corners(search.deadline), self.n_points))
        search.limit(search.value)

    @once
    def _most_corners(self, deadline: Deadline) -> Ints:
        return polygon_counts.most_corners(self._route.edges(deadline), deadline)

    def step_seconds(self) -> float:
        return costs.bitset_generator_seconds(self.n_points, passes=10)

    @once
    def _slope_ranks(self, deadline: Deadline) -> Array:
        return polygon_counts.slope_ranks(self._route.edges(deadline))

    def keep_independent(self, chosen: Ints, allowed: Bits, deadline: Deadline) -> None:
        polygon_counts.keep_convex_position(self._slope_ranks(deadline), chosen, allowed)

    def shattering_model(self, deadline: Deadline) -> "SetModel":
        from optsup.models.cycles import most_corners_model, require_cycle_size

        require_cycle_size(self.n_points)
        return most_corners_model(polygon_counts.direction_ranks(self._route.edges(deadline)))

    def census(self, mass: Ints, effort: float, deadline: Deadline) -> Census:
        return polygon_counts.PolygonCensus(self.edges_for(1, effort, deadline), mass)

    def edges_for(self, width: int, effort: float, deadline: Deadline) -> Edges:
        """The edges, if a sweep that carries `width` numbers is affordable."""
        if self.n_points**3 * width * costs.PRODUCT_SECONDS > effort:
            raise OutOfBudget
        edges: Edges = self._route.edges(deadline)
        return edges

    def count_members(self, effort: float, deadline: Deadline) -> int:
        return polygon_counts.count_polygons(self.edges_for(1, effort, deadline), deadline)

    def count_generators(self, effort: float, deadline: Deadline) -> Sequence[int]:
        edges = self.edges_for(20, effort, deadline)
        return polygon_counts.count_by_corners(edges, len(self._most_corners(deadline)), deadline)

    def count_by_rows(self, multiplicity: Ints, effort: float, deadline: Deadline) -> Sequence[int]:
        rows = int(multiplicity.sum())
        edges = self.edges_for(20 + rows // 6 + rows**2 // (10 * self.n_points), effort, deadline)
        return polygon_counts.count_by_rows(edges, multiplicity, deadline)
