"""Quick searches for balls and half-planes: some centres or directions, each at every level."""

import copy
from abc import abstractmethod
from collections.abc import Iterable, Sequence

import numpy as np

from optsup.algorithms.chains import Chains
from optsup.algorithms.distances import Distances
from optsup.algorithms.planes import Limits, best_level
from optsup.algorithms.prefixes import Prefixes
from optsup.core.arrays import Array, Floats, Ints, Mask
from optsup.core.deadline import Deadline
from optsup.core.search import Search
from optsup.families.quick.base import Rounded, narrow, wander
from optsup.families.quick.cells import cell_means, compact_cells, planar_bound, rank_cells, safe_levels
from optsup.families.quick.frame import Frame
from optsup.families.quick.vocabulary import Vocabulary

SECONDS_PER_STEP = 8e-11
_PLANE_CELLS, _ANGLES, _FINE_ANGLES = 1024, 192, 32
# Steps for balls of every radius; and for small balls, around up to this many more centres.
_WIDE_STEPS, _NARROW_STEPS, _NARROW_CENTRES = 2**22, 2**21, 4096
# Points that one `refine` sorts, and what a sort costs beside them.
_SORTING_WORK, _SORT_OVERHEAD = 1e7, 3000


class Sweeps(Rounded):
    """A member holds the highest points under one of many heights, each of which has a place.

    Heights with near places are alike. A resample tries `_tried`, on the cells.
    """

    _places: Floats
    _plane: Array | None
    _limits: Limits | None = None

    def _set_up(self, tried: Ints, heights: Iterable[tuple[Ints, Floats]]) -> None:
        """`heights` has, for each that is tried, some highest cells and their heights."""
        parts = []
        for cells, own in heights:
            order = np.argsort(-own)
            ends = np.append(
                -np.diff(own[order]) > 1e-12 * np.abs(own[order[1:]]), len(cells) == self.n_cells
            )
            parts.append(Prefixes.of_order(self.n_cells, cells[order], ends))
        self._use(Prefixes.joined(parts), tried, np.cumsum([len(part) for part in parts]))

    def _use(self, prefixes: Prefixes, tried: Ints, stops: Ints) -> None:
        self._prefixes, self._tried, self._stops = prefixes, tried, stops
        self.seconds = 2e-6 + 4e-9 * self.n_cells + SECONDS_PER_STEP / 2 * len(prefixes)

    def limited(self, size: Ints, least: int, most: int) -> "Sweeps":
        """The same search among the members whose total `size` is within limits."""
        other = copy.copy(self)
        prefixes, is_kept = self._prefixes.limited(self.on_cells(size), least, most)
        other._limits = size, least, most
        other._use(prefixes, self._tried, np.searchsorted(np.flatnonzero(is_kept), self._stops))
        return other

    @abstractmethod
    def _heights(self, which: int) -> tuple[Array, Floats | None]:
        """Of all points, with their errors."""

    def vocabulary(self) -> Vocabulary:
        drawn = np.random.default_rng(0).permutation(self._tried)[:32]
        return Vocabulary.of(Chains.of_ranks(np.array([safe_levels(*self._heights(it)) for it in drawn])), 1)

    def _values(self, small: Array, deadline: Deadline) -> Ints:
        return self._prefixes.values(small, deadline)

    def best(self, cell_weights: Ints) -> Mask:
        return self._prefixes.heaviest(narrow(cell_weights))[1]

    def _member(self, which: int, weights: Ints) -> tuple[int, Mask]:
        return best_level(*self._heights(which), weights, self._limits)

    def rough(self, point_weights: Ints) -> Mask:
        step = self._prefixes.heaviest(self.on_cells(point_weights))[0]
        return self._member(self._tried[np.searchsorted(self._stops, step, "right")], point_weights)[1]

    def _starts(self, weights: Ints, count: int) -> list[int]:
        totals = self._prefixes.totals(self.on_cells(weights)) * self._prefixes.is_member
        values = np.array([run.max(initial=0) for run in np.split(totals, self._stops[:-1])])
        return list(self._tried[np.argsort(-values, kind="stable")[:count]].tolist())

    def refine(self, search: Search) -> None:
        def weigh(which: int) -> int:
            value, members = self._member(which, search.weights)
            if value > search.value:
                search.offer(members)
            return value

        if self._plane is not None:
            search.limit(planar_bound(self._plane[:, 0], self._plane[:, -1], search.weights))
        tries = max(8, int(_SORTING_WORK / (len(search.weights) + _SORT_OVERHEAD)))
        wander(self._places, self._starts(search.weights, 1 + tries // 4), weigh, tries, search.deadline)


class SomeBalls(Sweeps):
    """In the plane every cell has a centre. With more columns a few have large balls, and many small ones."""

    def __init__(self, distances: Distances, ranks: Ints, mass: Ints) -> None:
        self._distances, self._places, is_flat = distances, distances.places, ranks.shape[1] <= 2
        self._plane = ranks if is_flat and not distances.is_spherical else None
        places = self._places - np.median(self._places[:: 1 + len(mass) // 1000], axis=0)
        super().__init__(compact_cells(places, mass, _PLANE_CELLS) if is_flat else rank_cells(ranks.T, mass))
        means = cell_means(self.cell_of_point, places, mass)
        offsets = np.square(places - means[self.cell_of_point]).sum(axis=1)
        spreads = cell_means(self.cell_of_point, offsets[:, None], mass)[:, 0]
        nearest = np.full(self.n_cells, np.inf)
        np.minimum.at(nearest, self.cell_of_point, offsets)
        centres, middles = (
            np.empty(self.n_cells, np.int64),
            np.flatnonzero(offsets == nearest[self.cell_of_point]),
        )
        centres[self.cell_of_point[middles]] = middles

        # Balls around the most central points are the ones that notice a change of scale.
        n_wide = min(self.n_cells, _WIDE_STEPS // self.n_cells)
        central = np.argsort(np.square(places).sum(axis=1))[: n_wide // 8 * (n_wide < self.n_cells)]
        tried = np.append(central, np.random.default_rng(0).permutation(centres)[:_NARROW_CENTRES])
        length, across = min(_NARROW_STEPS // len(tried), self.n_cells // 4), np.ascontiguousarray(means.T)

        def heights(number: int) -> tuple[Ints, Floats]:
            """A cell is as far as the mean square of its points."""
            squares = spreads + np.einsum("ij,ij->j", apart := across - places[tried[number], :, None], apart)
            cells = np.arange(self.n_cells) if number < n_wide else np.argpartition(squares, length)[:length]
            return cells, -squares[cells]

        self._set_up(tried, map(heights, range(len(tried))))
        self.method = f"a search among balls around {len(np.unique(tried)):,} centres"

    def _heights(self, which: int) -> tuple[Array, Floats | None]:
        keys, errors = self._distances.keys(which)
        return -keys, errors


class SomeHalfPlanes(Sweeps):
    """Evenly spread directions, and the columns' own; for one or two columns."""

    def __init__(self, columns: Sequence[Array], mass: Ints) -> None:
        self._frame = frame = Frame(columns)
        self._plane = points = frame.points
        super().__init__(compact_cells(frame.white, mass, _PLANE_CELLS))
        axes, is_line = (
            np.vstack([np.eye(points.shape[1]), -np.eye(points.shape[1])]),
            frame.white.shape[1] < 2,
        )
        angles = np.linspace(0, 2 * np.pi, 0 if is_line else _ANGLES * _FINE_ANGLES, endpoint=False)
        turned = np.column_stack([np.cos(angles), np.sin(angles)])[:, : frame.white.shape[1]]
        self._normals, self._n_axes = np.vstack([axes, turned @ frame.mixing.T]), len(axes)
        self._places = self._normals @ frame.unmixing.T
        self._places /= np.abs(self._places).max(axis=1, keepdims=True) + 1e-300
        self._places /= np.linalg.norm(self._places, axis=1, keepdims=True) + 1e-300
        tried = np.append(np.arange(len(axes)), np.arange(len(axes), len(self._normals), _FINE_ANGLES))
        means, cells = cell_means(self.cell_of_point, points - frame.centre, mass), np.arange(self.n_cells)
        self._set_up(tried, ((cells, means @ normal) for normal in self._normals[tried]))
        self.method = f"a search along {len(tried)} directions"

    def _heights(self, which: int) -> tuple[Array, Floats | None]:
        return self._frame.heights(self._normals[which])

    def _starts(self, weights: Ints, count: int) -> list[int]:
        return [*super()._starts(weights, min(count, 12)), *range(self._n_axes)]
