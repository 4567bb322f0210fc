"""Whether a plane parts two sets of points, exactly. Floats find the few points that fractions then judge."""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from optsup.core.arrays import Array, Floats, Ints, Mask
from optsup.core.exact import to_floats
from optsup.core.geometry import enclosing_simplex

# Above the plane and up to this many points, floats first try to solve the whole problem.
_PROPOSED = 50_000


def _typed(columns: Sequence[Array], points: Ints) -> Array:
    """Points x columns, as the decimals that were typed."""
    rows = [[Fraction(str(value)) for value in column[points].tolist()] for column in columns]
    return np.array(rows, object).T


class Separator:
    """Planes among the points of `columns`. A normal is a vector of fractions, or of floats as typed."""

    def __init__(self, columns: Sequence[Array]) -> None:
        self._columns, self._points = columns, np.column_stack([to_floats(column) for column in columns])
        low, high = self._points.min(axis=0), self._points.max(axis=0)
        self._largest, self._middle = np.maximum(-low, high), low / 2 + high / 2
        self._half = np.ldexp(1.0, np.frexp(high / 2 - low / 2)[1] - 1)

    def _heights(self, normal: Array) -> tuple[Floats, float]:
        """Rounded heights along a normal, and how far a difference of two may be off."""
        slopes = (normal * [Fraction(it) for it in self._half]).astype(object)
        slopes = (slopes / (np.abs(slopes).max() or 1)).astype(float) / self._half
        error = 2.0**-48 * (len(normal) + 2) * (self._largest @ (np.abs(slopes) + 1e-300 / self._half))
        return self._points @ slopes, float(error)

    def _exact_heights(self, normal: Array, points: Ints) -> Array:
        """Points with the same values in the columns that count are worked out once."""
        used = np.flatnonzero(normal).tolist()
        rows = list(zip(*(self._columns[j][points].tolist() for j in used), strict=True))
        height_of = {row: normal[used] @ [Fraction(str(value)) for value in row] for row in set(rows)}
        return np.array([height_of[row] for row in rows], object)

    def lowest(self, normal: Array, points: Ints) -> int:
        normal = _fractions(normal)
        heights, error = self._heights(normal)
        near = points[heights[points] <= heights[points].min() + error]
        return int(near[self._exact_heights(normal, near).argmin()])

    def side(self, normal: Array, edge: int) -> Mask:
        """The points that are at least as high as `edge`."""
        normal = _fractions(normal)
        heights, error = self._heights(normal)
        near, side = np.flatnonzero(np.abs(heights - heights[edge]) <= error), heights > heights[edge]
        exact = self._exact_heights(normal, np.append(near, edge))
        side[near] = exact[:-1] >= exact[-1]
        return side

    def part(self, inside: Ints, outside: Ints) -> tuple[Array | None, Ints]:
        """A normal along which all of `inside` are above all of `outside`, neither being empty.

        If there is none: None, and the positions, through both lists, of at most d + 2 points that show it.
        Each point stands for the vector +-(x, 1), and Wolfe's method (1976) seeks the shortest in their hull.
        """
        points, signs = np.append(inside, outside), np.repeat([1, -1], [len(inside), len(outside)])
        middle, half = (np.array([Fraction(it) for it in row]) for row in (self._middle, self._half))
        rounded = np.column_stack([(self._points[points] - self._middle) / self._half, np.ones(len(points))])
        rounded *= signs[:, None]
        errors = 2.0**-48 * (len(half) + 2) * np.append(1 + self._largest / self._half, 1)

        def vectors(positions: Ints) -> Array:
            exact = (_typed(self._columns, points[positions]) - middle) / half
            return np.asarray(np.column_stack([exact, [Fraction(1)] * len(exact)]) * signs[positions, None])

        if len(half) > 2 and len(points) <= _PROPOSED:
            from scipy.optimize import nnls

            system = np.vstack([rounded.T, np.ones(len(points))])
            mixture = nnls(system, np.eye(len(system))[-1], maxiter=100 * len(points))[0]
            if (rounded @ (direction := mixture @ rounded)).min() > np.abs(direction) @ errors:
                return np.array([Fraction(it) for it in direction[:-1]]) / half, np.flatnonzero(mixture)
            exact = _whole(vectors(support := np.flatnonzero(mixture)))
            if len(support) and (found := enclosing_simplex(exact, 0 * exact[0])) is not None:
                return None, support[found]

        support, shares = np.array([0]), np.array([Fraction(1)])
        corners = vectors(support)
        while (nearest := shares @ corners).any():
            direction = (nearest / np.abs(nearest).max()).astype(float)
            scores, error = rounded @ direction, np.abs(direction) @ errors + 1e-300
            near = np.flatnonzero(scores <= scores.min() + error)
            # A point that is clearly on the wrong side will do, though another may be a hair worse.
            near = near[:1] if scores.min() < -2 * error else near
            products = (candidates := vectors(near)) @ nearest
            if 2 * products.min() >= nearest @ nearest:
                return nearest[:-1] / half, support
            worst = products.argmin()
            support, corners = np.append(support, near[worst]), np.vstack([corners, candidates[worst]])
            kept, shares = _nearest_in_hull(corners, np.append(shares, 0))
            support, corners = support[kept], corners[kept]
        return None, support

    def shortened(self, normal: Array, members: Mask) -> Array:
        """A normal with as few digits as still parts `members` from the rest."""
        normal = _fractions(normal)
        parts = np.abs(normal) * [Fraction(it) for it in self._half]
        shares, scaled = (parts / parts.max()).astype(float), normal / abs(normal[parts.argmax()])
        for digits in range(13 if np.abs(scaled).max() < 1e300 else 0):
            spelt = [f"{float(it):.{max(digits, 1)}g}" for it in scaled * (shares >= 10.0**-digits)]
            heights, error = self._heights(short := _fractions(spelt))
            if heights[members].min() - heights[~members].max() > error:
                return short
        return normal


def _fractions(numbers: Sequence[object] | Array) -> Array:
    return np.array([it if isinstance(it, Fraction) else Fraction(str(it)) for it in numbers], object)


def _whole(fractions: Array) -> Array:
    unit = math.lcm(*(it.denominator for it in fractions.flat))
    return np.array([[it.numerator * (unit // it.denominator) for it in row] for row in fractions], object)


def _nearest_in_hull(corners: Array, shares: Array) -> tuple[Ints, Array]:
    """Move a mixture of the corners towards the origin, until it is the nearest point of a face."""
    whole, kept = _whole(corners), np.arange(len(corners))
    while True:
        # The system is positive definite, so elimination needs no search for a pivot.
        system, previous = np.column_stack([whole[kept] @ whole[kept].T + 1, np.ones(len(kept), object)]), 1
        for k in range(len(kept)):
            pivot = system[k].copy()
            system = (system * pivot[k] - np.outer(system[:, k], pivot)) // previous
            system[k], previous = pivot, pivot[k]
        goal = system[:, -1] * Fraction(1, system[:, -1].sum())
        if (goal > 0).all():
            return kept, goal
        step = min(
            now / (now - then) if now else 0 for now, then in zip(shares, goal, strict=True) if then <= 0
        )
        shares = shares + step * (goal - shares)
        is_kept = (shares > 0) | (goal > 0)
        kept, shares = kept[is_kept], shares[is_kept]
