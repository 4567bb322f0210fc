"""Exact convex hulls in any dimension. Floats propose, and integers settle whatever is close."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from optsup.core.arrays import Array, Floats, Ints, Mask, distinct_rows, mask_of
from optsup.core.exact import UNIT_ERROR, lattice, unit_floats
from optsup.core.geometry import enclosing_simplex, in_simplex, ranks_of, spanning_columns

MARGIN = 1e-9
_QHULL_DIMENSIONS = 5
_FEW = 8
# Up to this many points, making all their Python integers once is quicker than making a few many times.
_SMALL = 2000
_BLOCK, _ROUNDS = 2**14, 30


@dataclass(frozen=True, eq=False)
class Hulls:
    """Distinct points, sorted lexicographically, in columns that they span."""

    columns: list[Array]
    rounded: Floats

    @classmethod
    def of_columns(cls, columns: Sequence[Array]) -> "Hulls":
        """From columns of numbers, without those that the others fix."""
        varying = [column for column in columns if (column != column[0]).any()] or [columns[0]]
        rounded = np.column_stack([unit_floats(column) for column in varying])
        kept = _spanning(varying, rounded) if len(varying) > 1 else [0]
        return cls(
            [varying[j] for j in kept], rounded if len(kept) == len(varying) else rounded.take(kept, axis=1)
        )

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
            heights = self.heights(indices, queries)
            doubtful = queries[np.abs(heights) <= MARGIN]
            for first in range(0, len(doubtful), _BLOCK):
                closed[self._enclosed(indices, doubtful[first : first + _BLOCK])] = True
            queries = queries[heights < -MARGIN]
        closed[queries] = True
        return closed

    def corners(self, chosen: Mask) -> Mask:
        indices = np.flatnonzero(chosen)
        if self.dimension == 1:
            return mask_of([*indices[:1], *indices[-1:]], len(chosen))
        if self.dimension == 2:
            return mask_of(self.polygon(indices), len(chosen))
        outer = indices[self.heights(indices, indices) >= -MARGIN]
        corners = mask_of(outer, len(chosen))
        for point in outer[~self._exposed(outer)]:
            corners[point] = False
            # A point inside the others' hull is not needed to enclose any of them.
            corners[point] = self.simplex(outer[corners[outer]], point) is None
        return corners

    def _exposed(self, indices: Ints) -> Mask:
        """Points that are corners for a quick reason: they lie farthest in the direction of some point."""
        exposed = np.zeros(len(indices), bool)
        if len(indices) > _FEW:
            points = self.rounded[indices]
            centred = points - points.mean(axis=0)
            directions = (centred @ np.linalg.pinv(centred.T @ centred))[: _BLOCK**2 // 8 // len(indices)]
            for block in np.array_split(directions, 1 + len(directions) * len(indices) // 2**18):
                heights = block @ points.T
                leaders = heights >= (heights.max(axis=1) - MARGIN * np.abs(block).sum(axis=1))[:, None]
                exposed |= leaders[leaders.sum(axis=1) == 1].any(axis=0)
        return exposed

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

        points, point = self.rounded.take(indices, axis=0), self.rounded[query]
        batch, target = 8 * self.dimension, np.eye(self.dimension + 1)[-1]
        # Least squares on a few points, to which each round adds those that reach farthest towards the query.
        active = np.arange(0, len(points), 1 + len(points) // batch) if len(points) > 2 * batch else None
        for _ in range(_ROUNDS):
            offsets = (points if active is None else points[active]) - point
            shares, distance = nnls(
                np.vstack([offsets.T, np.ones(len(offsets))]), target, maxiter=100 * len(offsets)
            )
            direction, used = (
                shares @ offsets,
                np.flatnonzero(shares) if active is None else active[shares > 0],
            )
            if distance < UNIT_ERROR:
                break
            heights = points @ direction
            if heights.min() - point @ direction > 4 * UNIT_ERROR * np.abs(direction).sum():
                return None, direction
            if active is None:
                break
            active = np.union1d(used, np.argpartition(heights, batch)[:batch])
        support = indices[used]
        if self._well_inside(support, np.array([query]))[0]:
            return support, direction
        found = self._exact_simplex(support, query)
        return self._exact_simplex(indices, query) if found is None else found, direction

    def _well_inside(self, simplex: Ints, queries: Ints) -> Mask:
        """The queries that lie so deep in a solid simplex that rounding cannot have put them there."""
        if len(simplex) == self.dimension + 1:
            origin = self.rounded[simplex[0]]
            with suppress(np.linalg.LinAlgError):
                inverse = np.linalg.inv(self.rounded[simplex[1:]] - origin)
                shares = inverse.T @ (self.rounded.take(queries, axis=0) - origin).T
                # Moving the points by e moves the shares by at most about 4 e |inverse|.
                doubt = MARGIN * np.abs(inverse).sum()
                return np.asarray((shares.min(axis=0) > doubt) & (shares.sum(axis=0) < 1 - doubt))
        return np.zeros(len(queries), bool)

    def _enclosed(self, indices: Ints, queries: Ints) -> list[int]:
        """The queries in the hull. The simplex or the direction that settles one may settle many others."""
        inside, credit = [], _FEW
        while len(queries):
            query, queries = queries[0], queries[1:]
            simplex, direction = self._locate(indices, query)
            inside += [] if simplex is None else [query]
            # In many dimensions it rarely does, so looking is rationed by its success.
            credit += 1
            if credit < _FEW or len(queries) < _FEW:
                continue
            if simplex is None:
                least = (self.rounded[indices] @ direction).min() - 4 * UNIT_ERROR * np.abs(direction).sum()
                settled = self.rounded.take(queries, axis=0) @ direction < least
            else:
                settled = self._in_simplex(simplex, queries)
                inside += queries[settled].tolist()
            queries, credit = queries[~settled], credit + _FEW * (int(settled.sum()) - 1)
        return inside

    def _in_simplex(self, simplex: Ints, queries: Ints) -> Mask:
        """Queries that are certain to lie in a simplex of any dimension: all, unless it is a sliver."""
        origin = self.rounded[simplex[0]]
        edges, asked = self.rounded[simplex[1:]] - origin, self.rounded.take(queries, axis=0) - origin
        shares = np.linalg.pinv(edges).T @ asked.T
        near = np.flatnonzero((shares >= -MARGIN).all(axis=0) & (shares.sum(axis=0) <= 1 + MARGIN))
        near = near[(np.abs(shares[:, near].T @ edges - asked[near]) <= MARGIN).all(axis=1)]
        held = self._well_inside(simplex, queries[near])
        if not held.all():
            held[~held] = in_simplex(*self._exact(simplex, queries[near[~held]]))
        return mask_of(near[held], len(queries))

    def heights(self, indices: Ints, queries: Ints) -> Floats:
        """Roughly how far each query is outside the hull of `indices`; 0 where unknown.

        Beyond `MARGIN` the sign is certain. This alone needs the points neither sorted nor distinct.
        """
        heights = np.zeros(len(queries))
        # In more dimensions, only hulls of few points have few enough facets.
        is_cheap = self.dimension <= _QHULL_DIMENSIONS or len(indices) <= min(
            200 // self.dimension, len(queries)
        )
        if len(queries) > _FEW and self.dimension > 1 and is_cheap:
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


def _spanning(columns: Sequence[Array], rounded: Floats) -> list[int]:
    """The leftmost columns that fix the others. Elimination is slow, so floats rule out what they can."""

    def weak_directions(chosen: Sequence[int], points: Ints | slice) -> Floats:
        offsets = rounded[points][:, chosen] - rounded[0, chosen]
        _, sizes, directions = np.linalg.svd(np.linalg.qr(offsets, mode="r"))
        return np.asarray(directions[(sizes > 64 * UNIT_ERROR * np.sqrt(offsets.size)).sum() :])

    # Most data show their full dimension in a few points, and n points span at most n - 1 columns.
    every, everywhere = list(range(len(columns))), slice(None)
    some = np.linspace(0, len(rounded) - 1, 4 * len(columns) + _FEW).astype(np.int64)
    some = np.unique([*some, *rounded.argmin(axis=0), *rounded.argmax(axis=0)])
    if not len(weak_directions(first := every[: len(rounded) - 1], some)):
        return first
    suspects = np.flatnonzero((np.abs(weak_directions(every, everywhere)) > 1e-6).any(axis=0)).tolist()

    def without_fixed(doubted: list[int]) -> list[int]:
        own = [columns[j] for j in doubted]
        if not own or len(spanning_columns(_integers(own, some))) == len(own):
            return every
        free = {doubted[j] for j in spanning_columns(_integers(own, distinct_rows(ranks_of(own))[0]))}
        return [j for j in every if j in free or j not in doubted]

    # Dummy columns that add up to 1 are settled among themselves, on their few distinct rows.
    kept = without_fixed(suspects)
    return kept if suspects == every or not len(weak_directions(kept, everywhere)) else without_fixed(every)


def _integers(columns: Sequence[Array], points: Ints | slice) -> Array:
    return np.column_stack([lattice(column[points]).astype(object) for column in columns])


def _areas(first: Array, second: Array, third: Array) -> Array:
    """Twice the signed area of each triangle."""
    (run, rise), (across, up) = (second - first).T, (third - first).T
    return np.asarray(run * up - rise * across)
