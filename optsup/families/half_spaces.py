"""Half-spaces: the rows on one side of a point, a line or a plane."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from optsup.algorithms import polygons
from optsup.algorithms.hulls import Hulls
from optsup.algorithms.prefixes import Prefixes
from optsup.algorithms.separation import Separator
from optsup.core import sphere
from optsup.core.arrays import Array, Ints, Mask
from optsup.core.deadline import Deadline, OutOfBudget
from optsup.core.errors import require_memory
from optsup.core.exact import comparable
from optsup.core.once import once
from optsup.core.search import Search
from optsup.families import costs
from optsup.families.base import Family
from optsup.families.capacity import Capacity
from optsup.families.columns import Columns
from optsup.families.prefixed import PrefixCapacity, Prefixed, PrefixWalk, require_distances
from optsup.families.quick import Quick, polytopes
from optsup.families.quick.cells import rank_cells
from optsup.families.quick.space import Facet
from optsup.families.quick.sweeps import SomeHalfPlanes
from optsup.families.routes.base import Route
from optsup.regions import EVERYTHING, NOTHING, HalfSpace, Shape

if TYPE_CHECKING:
    from optsup.models.builder import SetModel

_REMEMBERED = 256


class _ByModel(Route):
    """Lazy rows on HiGHS, from a start that the quick search gives."""

    def guess(self, family: Any, search: Search) -> None:
        family.offer_trivial(search)
        if not search.over:
            search.offer(family.starter().rough(search.weights))

    def search(self, family: Any, search: Search) -> None:
        if search.affords(self.least_seconds(search.weights)):
            return super().search(family, search)
        family.offer_trivial(search)

    def least_seconds(self, weights: Ints) -> float:
        return costs.model_seconds(2 * int(np.count_nonzero(np.atleast_2d(weights)[0])))

    def seconds(self, family: Any, weights: Ints, deadline: Deadline) -> float:
        return self.least_seconds(weights)


class HalfSpaces(Prefixed):
    """The sets {x : a . x >= c}, the empty set and all rows included.

    Coordinates count as the decimals that were typed, and all geometry is exact, so a line may take in one
    end of a run of collinear rows. A sweep takes O(n) on a line, where the two-sided statistic is Kolmogorov
    and Smirnov's, and O(n^2 log n) in the plane. Above the plane the problem is NP-hard: a model proves the
    best set for a few dozen rows, and with more a local search gives a set and a bound.

    Parameters
    ----------
    X
        A table or array with one row for each observation. Columns hold numbers or dates.

    Attributes
    ----------
    dimension
        That of the space which the rows span. The VC dimension is one more.

    Raises
    ------
    InputError
        If a cell is missing or infinite, a column has no distances, or columns named like longitude and
        latitude straddle longitude 180.

    Examples
    --------
    >>> import optsup
    >>> square = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> optsup.maximize(optsup.HalfSpaces(square), [-5, 1, 1, 1]).description
    'x0 + x1 >= 1'
    """

    def __init__(self, X: Any) -> None:
        self._build(X)

    def _set_up(self, columns: Columns) -> None:
        require_distances(columns)
        sphere.refuse_straddling(columns.names, columns.values)
        Family.__init__(self, columns.point_of_row)
        self._hulls, self._separator = Hulls.of_columns(columns.typed), Separator(columns.typed)
        self.dimension = self._hulls.dimension
        self.name = "half-planes" if len(columns.axes) == 2 else "half-spaces"
        self.route = _ByModel()
        if self.dimension <= 2:
            self.route = PrefixWalk(self.n_points * (self.n_points if self.dimension == 2 else 2))

    def _pieces(self, deadline: Deadline) -> Iterator[Prefixes]:
        n = self.n_points
        if self.dimension == 1:
            yield from (Prefixes.of_order(n, np.arange(n)[::way], np.ones(n, bool)) for way in (1, -1))
            return
        what = f"The sweep over {n:,} distinct points"
        require_memory(
            n * n / 2 * polygons.BYTES_PER_EDGE, what, "Round the columns, or use the quick search."
        )
        # Sorting cannot be interrupted, so it is not begun without the time for it.
        if n * n / 2 * costs.EDGE_SECONDS > deadline.remaining + 0.2:
            raise OutOfBudget
        yield Prefixes.of_turn(polygons.Edges.between(self._hulls.exact))

    @once
    def _normals(self) -> dict[bytes, Array]:
        """Those of the sets lately found, since finding one again is slow in many columns."""
        return {}

    def _remember(self, members: Mask, facets: list[Facet]) -> None:
        if len(known := self._normals()) > _REMEMBERED:
            known.clear()
        for normal, _ in facets:
            known[np.packbits(members).tobytes()] = normal

    def _normal(self, inside: Mask, outside: Mask) -> Array | None:
        known = self._normals().get(np.packbits(inside).tobytes())
        if known is not None:
            return known
        return self._separator.part(np.flatnonzero(inside), np.flatnonzero(outside))[0]

    def separate(self, inside: Mask, outside: Mask) -> Mask | None:
        if (inside & outside).any():
            return None
        if not inside.any():
            return inside.copy()
        is_split = bool((inside | outside).all())
        if self._limits is not None and not is_split:
            members = self.prefixes(Deadline()).heaviest(inside - self.n_points * outside)[1]
            return members if members[inside].all() and not members[outside].any() else None
        if not outside.any():
            return ~outside if self._fits(~outside) else None
        if not self._fits(inside) or (normal := self._normal(inside, outside)) is None:
            return None
        if is_split:
            return inside.copy()
        return self._separator.side(normal, self._separator.lowest(normal, np.flatnonzero(inside)))

    def describe(self, members: Mask) -> Shape:
        if members.all() or not members.any():
            return EVERYTHING if members.any() else NOTHING
        normal = self._normal(members, ~members)
        assert normal is not None
        normal = self._separator.shortened(normal, members)
        edge = self._separator.lowest(normal, np.flatnonzero(members))
        return HalfSpace(self.coordinates.points([edge]), normal.tolist())

    def model(self, weights: Ints, point_of: Ints, deadline: Deadline) -> "SetModel":
        if self.dimension <= 2:
            return super().model(weights, point_of, deadline)
        from optsup.models.prefixes import obstacle_model

        def obstacle(inside: Mask, outside: Mask) -> Ints | None:
            deadline.check()
            if not (inside.any() and outside.any()):
                return None
            normal, support = self._separator.part(point_of[inside], point_of[outside])
            items = np.append(np.flatnonzero(inside), np.flatnonzero(outside))
            return items[support] if normal is None else None

        def separate(inside: Mask, outside: Mask) -> Mask:
            members = self.separate(
                *(np.isin(range(self.n_points), point_of[it]) for it in (inside, outside))
            )
            return np.zeros(len(weights), bool) if members is None else members[point_of]

        return obstacle_model(weights, obstacle, separate)

    def _sweeps(self, mass: Ints) -> SomeHalfPlanes:
        return SomeHalfPlanes(self._hulls.columns, mass)

    def quick(self, mass: Ints) -> Quick:
        if self.dimension <= 2:
            return super().quick(mass)
        columns = self.coordinates
        return polytopes(
            np.column_stack(comparable(*columns.typed)),
            mass,
            self._remember,
            1,
            rank_cells(columns.ranks.T, mass),
        )

    @once
    def starter(self) -> Quick:
        return self.quick(np.ones(self.n_points, np.int64))

    @property
    def capacity(self) -> Capacity:
        # Cover's (1965) count, which points in general position attain.
        most = 2 * sum(math.comb(self.n_points - 1, size) for size in range(self.dimension + 1))
        return PrefixCapacity(self, most, self.dimension + 1)
