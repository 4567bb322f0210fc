"""Exact convex hulls in any dimension. Floats propose, and integers settle whatever is close."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from optsup.core.arrays import Array, Floats, Ints, Mask, mask_of
from optsup.core.exact import UNIT_ERROR, lattice, unit_floats
from optsup.core.geometry import enclosing_simplex, in_simplex, spanning_columns

_MARGIN = 1e-9
_QHULL_DIMENSIONS = 5
_FEW = 8
# Up to this many points, making all their Python integers once is quicker than making a few many times.
_SMALL = 2000
_BLOCK = 2**14


@dataclass(frozen=True, eq=False)
class Hulls:
    """Distinct points, sorted lexicographically, in columns that they span."""

    columns: list[Array]
    rounded: Floats

    @classmethod
    def of(cls, points: Array) -> "Hulls":
        return cls.of_columns(list(points.T))

    @classmethod
    def of_columns(cls, columns: Sequence[Array]) -> "Hulls":
        """From columns of numbers, without those that the others fix."""
        varying = [column for column in columns if (column != column[0]).any()] or [columns[0]]
        if len(varying) > 1:
            # Most data show their full dimension in a few points.
            spread = np.linspace(0, len(varying[0]) - 1, 4 * len(varying) + _FEW).astype(np.int64)
            some = np.unique([*spread, *(it.argmin() for it in varying), *(it.argmax() for it in varying)])
            if len(spanning_columns(_integers(varying, some))) < len(varying):
                varying = [varying[j] for j in spanning_columns(_integers(varying, slice(None)))]
        return cls(varying, np.column_stack([unit_floats(column) for column in varying]))

    @property
    def dimension(self) -> int:
        return len(self.columns)

    @cached_property
    def exact(self) -> Array:
        """All points as Python integers, from 0."""
        return _integers(self.columns, slice(None))

    def _exact(self, *groups: Ints) -> list[Array]:
        """Groups of points as Python integers, on a scale that only they share."""
        if len(self.rounded) <= _SMALL:
            return [self.exact[group] for group in groups]
        needed = np.unique(np.concatenate(groups))
        integers = _integers(self.columns, needed)
        return [integers[np.searchsorted(needed, group)] for group in groups]

    def close(self, chosen: Mask) -> Mask:
        """All points in the hull of `chosen`."""
        indices, closed = np.flatnonzero(chosen), chosen.copy()
        if len(indices) < 2:
            return closed
        queries = indices[0] + np.flatnonzero(~chosen[indices[0] : indices[-1]])
        for column in self.rounded.T[1:]:
            own, asked = column[indices], column[queries]
            queries = queries[(own.min() <= asked) & (asked <= own.max())]
        if self.dimension == 2 and len(queries):
            for side in (1, -1):
                chain = self._chain(indices, side)
                edge = np.searchsorted(chain, queries)
                queries = queries[side * self._turns(chain[edge - 1], chain[edge], queries) >= 0]
        elif self.dimension > 2:
            heights = self._heights(indices, queries)
            doubtful = queries[np.abs(heights) <= _MARGIN]
            for first in range(0, len(doubtful), _BLOCK):
                closed[self._enclosed(indices, doubtful[first : first + _BLOCK])] = True
            queries = queries[heights < -_MARGIN]
        closed[queries] = True
        return closed

    def corners(self, chosen: Mask) -> Mask:
        indices = np.flatnonzero(chosen)
        if self.dimension == 1:
            return mask_of([*indices[:1], *indices[-1:]], len(chosen))
        if self.dimension == 2:
            return mask_of(self.polygon(indices), len(chosen))
        outer = indices[self._heights(indices, indices) >= -_MARGIN]
        return mask_of(
            [point for point in outer if self.simplex(outer[outer != point], point) is None], len(chosen)
        )

    def polygon(self, indices: Ints) -> Ints:
        """In the plane: the corners of the hull of rising `indices`, anticlockwise."""
        if len(indices) < 3:
            return indices
        return np.concatenate([self._chain(indices, 1)[:-1], self._chain(indices, -1)[:0:-1]])

    def _chain(self, indices: Ints, side: int) -> Ints:
        """The corners of the lower (1) or upper (-1) boundary, from the first point to the last."""
        if len(indices) > _FEW**2:
            # A corner is at least as low as every point before it, or as every point after it.
            y = side * self.rounded[indices, 1]
            indices = indices[(y == np.minimum.accumulate(y)) | (y == np.minimum.accumulate(y[::-1])[::-1])]
        before = np.inf
        while _FEW**2 < len(indices) < 0.9 * before:
            turns = side * self._turns(indices[:-2], indices[1:-1], indices[2:])
            before, indices = len(indices), indices[np.concatenate([[True], turns > 0, [True]])]
        chain: list[tuple[int, ...]] = []
        for (x, y), index in zip(self._exact(indices)[0].tolist(), indices.tolist(), strict=True):
            while len(chain) > 1 and (chain[-1][0] - chain[-2][0]) * (side * y - chain[-2][1]) <= (
                chain[-1][1] - chain[-2][1]
            ) * (x - chain[-2][0]):
                chain.pop()
            chain.append((x, side * y, index))
        return np.array([index for _, _, index in chain], np.int64)

    def _turns(self, first: Ints, second: Ints, third: Ints) -> Floats:
        """The sign of each turn: 1 to the left, 0 straight on, -1 to the right."""
        areas = _areas(*(self.rounded.take(points, axis=0) for points in (first, second, third)))
        if len(close := np.flatnonzero(np.abs(areas) <= 16 * UNIT_ERROR)):
            areas[close] = np.sign(_areas(*self._exact(first[close], second[close], third[close])))
        return np.sign(areas)

    def simplex(self, indices: Ints, query: int) -> Ints | None:
        """At most d + 1 of `indices` whose hull holds `query`, or None if no subset does."""
        if len(indices) > _FEW:
            return self._locate(indices, query)[0]
        return self._exact_simplex(indices, query) if len(indices) else None

    def _exact_simplex(self, indices: Ints, query: int) -> Ints | None:
        corners, point = self._exact(indices, np.array([query]))
        found = enclosing_simplex(corners, point[0])
        return None if found is None else indices[found]

    def _locate(self, indices: Ints, query: int) -> tuple[Ints | None, Floats]:
        """The `simplex` of a query, and the direction from it to the nearest point of the hull."""
        from scipy.optimize import nnls

        offsets = self.rounded[indices] - self.rounded[query]
        system = np.vstack([offsets.T, np.ones(len(indices))])
        shares = nnls(system, np.eye(len(system))[-1], maxiter=100 * len(indices))[0]
        direction = shares @ offsets
        if (offsets @ direction).min() > 4 * UNIT_ERROR * np.abs(direction).sum():
            return None, direction
        found = self._exact_simplex(indices[shares > 0], query)
        return self._exact_simplex(indices, query) if found is None else found, direction

    def _enclosed(self, indices: Ints, queries: Ints) -> list[int]:
        """The queries in the hull. The simplex or the direction that settles one settles many others."""
        if len(queries) <= _FEW:
            return [query for query in queries.tolist() if self.simplex(indices, query) is not None]
        inside = []
        while len(queries):
            query, queries = queries[0], queries[1:]
            simplex, direction = self._locate(indices, query)
            asked = self.rounded[queries]
            if simplex is None:
                least = (self.rounded[indices] @ direction).min() - 4 * UNIT_ERROR * np.abs(direction).sum()
                queries = queries[asked @ direction >= least]
                continue
            origin, edges = self.rounded[simplex[0]], self.rounded[simplex[1:]] - self.rounded[simplex[0]]
            shares = (asked - origin) @ np.linalg.pinv(edges)
            held = (shares >= -_MARGIN).all(axis=1) & (shares.sum(axis=1) <= 1 + _MARGIN)
            held[held] = (np.abs(origin + shares[held] @ edges - asked[held]) <= _MARGIN).all(axis=1)
            if held.any():
                held[held] = in_simplex(*self._exact(simplex, queries[held]))
            inside += [query, *queries[held].tolist()]
            queries = queries[~held]
        return inside

    def _heights(self, indices: Ints, queries: Ints) -> Floats:
        """Roughly how far each query is outside the hull of `indices`; 0 where unknown."""
        heights = np.zeros(len(queries))
        # In more dimensions, only hulls of few points have few enough facets.
        is_cheap = self.dimension <= _QHULL_DIMENSIONS or len(indices) <= min(
            200 // self.dimension, len(queries)
        )
        if len(queries) > _FEW and is_cheap:
            from scipy.spatial import ConvexHull, QhullError

            try:
                facets = ConvexHull(self.rounded[indices]).equations
            except QhullError:  # The points are flat, or nearly so.
                return heights
            step = max(1, 2**18 // len(facets))
            for first in range(0, len(queries), step):
                block = self.rounded[queries[first : first + step]]
                heights[first : first + step] = (facets[:, :-1] @ block.T + facets[:, -1:]).max(axis=0)
        return heights


def _integers(columns: Sequence[Array], points: Ints | slice) -> Array:
    return np.column_stack([lattice(column[points]).astype(object) for column in columns])


def _areas(first: Array, second: Array, third: Array) -> Array:
    """Twice the signed area of each triangle."""
    (run, rise), (across, up) = (second - first).T, (third - first).T
    return np.asarray(run * up - rise * across)
