"""The quick search for convex sets in the plane: the exact sweep, on the centres of cells."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from optsup.algorithms.planes import best_level, depths
from optsup.algorithms.polygons import Edges, heaviest_polygon, heaviest_values
from optsup.core.arrays import Array, Floats, Ints, Mask, distinct_rows, sum_by
from optsup.core.deadline import Deadline
from optsup.core.search import Search
from optsup.families.quick.base import Rounded, narrow
from optsup.families.quick.cells import cell_means, compact_cells, planar_bound
from optsup.families.quick.frame import Frame
from optsup.families.quick.vocabulary import Vocabulary

# Cells in a resample and in a round of `refine`; and the layers of cells across a polygon's edge.
_CELLS, _FINE_CELLS, _LAYERS = 256, 1100, 8
# Centres are rounded to this many steps a standard deviation, within a range that floats hold exactly.
_STEPS, _FARTHEST = 2.0**21, 2.0**50
_AXES = np.array([[1.0, 0], [0, 1], [-1, 0], [0, -1]])


class _Sites:
    """Places rounded to integers, for the exact sweep; those that then coincide are one site."""

    def __init__(self, places: Floats) -> None:
        rounded = np.rint(np.clip(places * _STEPS, -_FARTHEST, _FARTHEST)).astype(np.int64)
        ranks = np.column_stack([np.unique(column, return_inverse=True)[1] for column in rounded.T])
        first, self.site_of = distinct_rows(ranks)
        self.places = rounded[first] / _STEPS
        self._exact = (rounded[first] - rounded.min(axis=0)).astype(object)
        self.edges = Edges.between(self._exact)

    def corners(self, site_weights: Ints, deadline: Deadline) -> Ints:
        """Those of the heaviest polygon, anticlockwise."""
        corners = heaviest_polygon(self.edges, narrow(site_weights).astype(np.int64), deadline)[0]
        if len(corners) < 3:
            return corners
        (run, rise), offsets = self._exact[corners[-1]] - self._exact[corners[0]], self._exact[corners]
        offsets = offsets - offsets[0]
        is_upper = (run * offsets[:, 1] > rise * offsets[:, 0]).astype(bool)
        return np.concatenate([corners[~is_upper], corners[is_upper][::-1]])

    def within(self, corners: Ints) -> Mask:
        inside = np.zeros(len(self.places), bool)
        if len(corners):
            span = np.arange(corners.min(), corners.max() + 1)
            for tail, head in zip(self._exact[corners], self._exact[np.roll(corners, -1)], strict=True):
                (run, rise), offsets = head - tail, self._exact[span] - tail
                span = span[(run * offsets[:, 1] >= rise * offsets[:, 0]).astype(bool)]
            inside[span] = True
        return inside


class Polygons(Rounded):
    """`refine` sweeps again on ever finer cells along the edge of the best polygon so far."""

    def __init__(self, columns: Sequence[Array], mass: Ints) -> None:
        self._frame, self._mass = (frame := Frame(columns)), mass
        self._white = np.pad(frame.white, ((0, 0), (0, 2 - frame.white.shape[1])))
        self._across = np.ascontiguousarray(self._white.T)
        self._errors = frame.errors(np.abs(frame.mixing).sum(axis=1)) + 2.0**-47 * np.abs(self._white).sum(
            axis=1
        )
        cells = compact_cells(self._white, mass, _CELLS)
        self._sites = _Sites(cell_means(cells, self._white, mass))
        super().__init__(self._sites.site_of[cells])
        self.seconds = 2e-6 + 3e-9 * self.n_cells**2
        self.method = f"the exact search on {self.n_cells:,} groups of nearby rows"

    def vocabulary(self) -> Vocabulary:
        return Vocabulary.of(self._frame.chains(self._frame.directions()))

    def _values(self, small: Array, deadline: Deadline) -> Ints:
        return heaviest_values(self._sites.edges, small.astype(np.int64), deadline)

    def best(self, cell_weights: Ints) -> Mask:
        return self._sites.within(self._sites.corners(cell_weights, Deadline()))

    def _member(self, lines: Floats, weights: Ints) -> Mask:
        """The points at any depth or more inside some lines are a convex set."""
        depth = depths(self._across, lines)
        return best_level(depth, self._errors + 2.0**-50 * np.abs(depth), weights)[1]

    def rough(self, point_weights: Ints) -> Mask:
        sites = self._sites.places
        if not len(corners := self._sites.corners(self.on_cells(point_weights), Deadline())):
            return np.zeros(len(point_weights), bool)
        # Each edge moves halfway to the nearest cell that it has to keep out; with none, it is not needed.
        lines = _lines(sites[corners])
        heights, slack = sites @ lines[:, :2].T + lines[:, 2], np.full(len(lines), np.inf)
        outside = heights[heights.min(axis=1) < -1e-9]
        np.minimum.at(slack, outside.argmin(axis=1), -outside.min(axis=1) / 2)
        lines[:, 2] += np.minimum(slack, 1e3)
        return self._member(lines, point_weights)

    def refine(self, search: Search) -> None:
        weights, points = search.weights, self._frame.points
        search.offer(self.rough(weights))
        search.limit(planar_bound(points[:, 0], points[:, 1], weights))
        for column in points.T:
            # Rounding keeps the order of a column, so its thresholds are exact.
            for heights in (column, -column):
                if not search.deadline.expired:
                    search.offer(best_level(heights, None, weights)[1])
        corners, width, narrowest = np.empty((0, 2)), len(weights), max(_FINE_CELLS, len(weights) // 100)
        for _ in range(6 if width > _FINE_CELLS else 1):
            if search.over:
                break
            corners = self._swept(corners, width, weights, search.deadline)
            if len(corners):
                search.offer(self._member(_lines(corners), weights))
            if len(corners) < 3:
                break
            width = max(width // 3, narrowest)

    def _swept(self, corners: Floats, width: int, weights: Ints, deadline: Deadline) -> Floats:
        """The corners of the heaviest polygon whose edge runs among the `width` points nearest this one's."""
        from scipy.spatial import ConvexHull, QhullError

        band, core, layout = np.arange(len(weights)), np.empty((0, 2)), self._white
        if len(corners):
            depth = depths(self._across, _lines(corners))
            band = np.argpartition(np.abs(depth), width - 1)[:width]
            reach = np.abs(depth[band]).max() + 1e-300
            turn = np.arctan2(*(self._white[band] - corners.mean(axis=0)).T) / (2 * np.pi)
            layout = np.column_stack([turn * _FINE_CELLS / _LAYERS, depth[band] / reach * _LAYERS / 2])
            deeper = np.flatnonzero(depth > reach)
            core = self._white[deeper[np.argpartition(depth[deeper], min(4000, len(deeper)) - 1)[:4000]]]
            with suppress(QhullError):
                core = core[ConvexHull(core).vertices] if len(core) > 3 else core
            core = core[:: 1 + len(core) // 200]
        cells = compact_cells(layout, self._mass[band], _FINE_CELLS)
        held = sum_by(cells, weights[band], int(cells.max()) + 1)
        sites = _Sites(np.vstack([cell_means(cells, self._white[band], self._mass[band]), core]))
        # The points deeper inside stay inside: the corners of their hull outweigh the whole band.
        held = np.append(held, np.full(len(core), min(np.maximum(held, 0).sum() + 1, 2**53)))
        return sites.places[sites.corners(sum_by(sites.site_of, held, len(sites.places)), deadline)]


def _lines(corners: Floats) -> Floats:
    """Rows (a, b, c) for a polygon's edges and its bounding box; a x + b y + c is the distance inside."""
    edges = np.roll(corners, -1, axis=0) - corners
    normals = np.vstack([edges[edges.any(axis=1), ::-1] * [-1, 1], _AXES])
    normals /= np.hypot(*normals.T)[:, None]
    return np.column_stack([normals, -(normals @ corners.T).min(axis=1)])
