"""Exact predicates on points with integer coordinates of any size (arrays of Python integers).

Floats decide whatever their error bound allows; integers decide the rest.
"""

import itertools
import math
from collections.abc import Iterable

import numpy as np

from optsup.core.arrays import Array, Floats, Ints, Mask, distinct_rows

_EPSILON = 2.0**-52


def ranks_of(columns: Iterable[Array]) -> Ints:
    """Rows x columns: each value's place among the distinct values of its column."""
    return np.column_stack([np.unique(column, return_inverse=True)[1] for column in columns])


def distinct_points(ranks: Ints) -> tuple[Ints, Ints]:
    """`distinct_rows` of ranks, without another sort where the first column has no ties."""
    if ranks[:, 0].max() + 1 < len(ranks):
        return distinct_rows(ranks)
    first = np.empty(len(ranks), np.int64)
    first[ranks[:, 0]] = np.arange(len(ranks))
    return first, ranks[:, 0].copy()


def spanning_columns(points: Array) -> list[int]:
    """Columns that fix each point of the affine hull; dropping the others changes no convex set."""
    return _pivots(points[1:] - points[0])


def affine_basis(points: Array) -> list[int]:
    """A largest affinely independent subset."""
    return [0, *(index + 1 for index in _pivots((points[1:] - points[0]).T))]


def _pivots(matrix: Array) -> list[int]:
    """The leftmost independent columns, by fraction-free elimination."""
    pivots, previous = [], 1
    for column in range(matrix.shape[1]):
        if len(rows := np.flatnonzero(matrix[:, column])):
            pivot = matrix[rows[0]]
            matrix = np.delete(matrix, rows[0], axis=0)
            matrix = (matrix * pivot[column] - np.outer(matrix[:, column], pivot)) // previous
            previous = pivot[column]
            pivots.append(column)
    return pivots


def unit_cube(points: Array) -> Floats:
    """Non-negative points in floats, each column scaled by a power of two to below 1."""
    units = np.array([1 << int(top).bit_length() for top in points.max(axis=0)], object)
    return (points / units).astype(float)


def sort_by_slope(points: Array, tails: Array, heads: Array) -> tuple[Ints, Mask]:
    """Sort edges by rising slope, ties in the order given; also say which have the slope of the one before.

    Each head follows its tail in (x, y) order, so vertical edges come last.
    """
    x, y = points.T
    width, height = int(x.max()), int(y.max())
    if max(width, height).bit_length() < 500:
        with np.errstate(divide="ignore"):
            slopes = _differences(y, tails, heads) / _differences(x, tails, heads)
    else:
        slopes = np.zeros(len(tails))
    order = np.argsort(slopes)
    slopes = slopes[order]
    # Two different fractions with such small terms never round to one float.
    floats_decide = max(width, 1) * max(height, 1) < 2**51
    tied = np.zeros(len(order), bool)
    reach = (
        slopes[:-1]
        if floats_decide
        else np.maximum(slopes[:-1] * (1 + 32 * _EPSILON), slopes[:-1] * (1 - 32 * _EPSILON))
    )
    tied[1:] = slopes[1:] <= reach
    del slopes, reach

    doubtful = np.flatnonzero(tied | np.append(tied[1:], False))
    edges, rank = order[doubtful], np.cumsum(~tied[doubtful])
    if not floats_decide:
        rank = _exact_ranks(points, tails[edges], heads[edges], rank)
    rank, order[doubtful] = np.divmod(np.sort(rank * len(order) + edges), len(order))
    tied[doubtful[1:]] = rank[1:] == rank[:-1]
    return order, tied


def _differences(values: Array, tails: Array, heads: Array) -> Floats:
    """Differences with a small relative error, even of close values: each value is split into two floats."""
    high = values.astype(float)
    low = np.array([value - int(rounded) for value, rounded in zip(values, high, strict=True)], float)
    differences = high[heads] - high[tails]
    return differences + (low[heads] - low[tails]) if low.any() else differences


def _exact_ranks(points: Array, tails: Array, heads: Array, runs: Ints) -> Ints:
    """Rank slopes that floats have sorted into `runs`, a block of runs at a time to bound the memory."""
    shift = 2 * int(points[:, 0].max()).bit_length()
    vertical = (int(points[:, 1].max()) + 1) << shift
    ranks = np.empty(len(runs), np.int64)
    cuts = np.unique(np.append(np.searchsorted(runs, runs[:: 2**18]), len(runs)))
    for start, stop in itertools.pairwise(cuts):
        run, rise = (points[heads[start:stop]] - points[tails[start:stop]]).T
        keys = np.where(run == 0, vertical, (rise << shift) // np.where(run == 0, 1, run))
        ranks[start:stop] = start + np.unique(keys, return_inverse=True)[1]
    return ranks


def sides(points: Array, subsets: Array) -> Array:
    """Subsets x points: on which side (-1, 0, 1) of the hyperplane through d points each point lies."""
    dimension = points.shape[1]
    rounded = unit_cube(points)
    normals = _normals(rounded[subsets])
    heights = normals @ rounded.T
    heights -= (normals * rounded[subsets[:, 0]]).sum(axis=1, keepdims=True)
    np.put_along_axis(heights, subsets, 0, axis=1)
    signs = np.sign(heights).astype(np.int8)
    terms = 4 * math.factorial(dimension)
    if terms << sum(int(top).bit_length() for top in points.max(axis=0)) < 2**53:
        return signs  # No product or sum above was rounded.
    doubtful = np.abs(heights) <= terms * (dimension + 2) ** 2 * _EPSILON
    np.put_along_axis(doubtful, subsets, False, axis=1)
    subset, point = np.nonzero(doubtful)
    distinct, position = np.unique(subset, return_inverse=True)
    offsets = points[point] - points[subsets[subset, 0]]
    signs[subset, point] = np.sign((_normals(points[subsets[distinct]])[position] * offsets).sum(axis=1))
    return signs


def _normals(corners: Array) -> Array:
    """For each stack of d points, the cofactors of its edge vectors, in the number type given."""
    edges = corners[:, 1:] - corners[:, :1]
    dimension = corners.shape[2]
    minors: dict[tuple[int, ...], Array] = {(): np.ones(len(corners), corners.dtype)}
    for row in range(dimension - 1):
        minors = {
            columns: np.sum(
                [
                    (-1) ** i * edges[:, row, column] * minors[columns[:i] + columns[i + 1 :]]
                    for i, column in enumerate(columns)
                ],
                axis=0,
            )
            for columns in itertools.combinations(range(dimension), row + 1)
        }
    return np.stack([(-1) ** i * minor for i, minor in enumerate(reversed(minors.values()))], axis=1)


def enclosing_simplex(points: Array, query: Array) -> Ints | None:
    """The fewest-needed corners among `points` of a simplex that holds `query`, or None if it is outside.

    Phase one of the simplex method, with integer pivots and Bland's rule once a step stalls.
    """
    count, dimension = points.shape
    tableau = np.zeros((dimension + 2, count + 1), object)
    tableau[:dimension, :count] = (points - query).T
    tableau[dimension] = 1
    tableau[-1] = tableau[:-1].sum(axis=0)
    basis = list(range(-dimension - 1, 0))
    previous, stalls = 1, 0
    while tableau[-1, -1] != 0:
        costs = tableau[-1, :-1]
        if not (costs > 0).any():
            return None
        entering = int((costs > 0).argmax() if stalls > 4 * dimension else costs.argmax())
        column, values = tableau[:, entering].copy(), tableau[:, -1]
        rows = sorted((row for row in range(dimension + 1) if column[row] > 0), key=basis.__getitem__)
        leaving = rows[0]
        for row in rows[1:]:
            if values[row] * column[leaving] < values[leaving] * column[row]:
                leaving = row
        stalls += values[leaving] == 0
        pivot_row = tableau[leaving].copy()
        tableau = (tableau * column[leaving] - np.outer(column, pivot_row)) // previous
        tableau[leaving], previous, basis[leaving] = pivot_row, column[leaving], entering
    return np.array([point for row, point in enumerate(basis) if tableau[row, -1] != 0], np.int64)


def in_simplex(corners: Array, queries: Array) -> Mask:
    """Which `queries` lie in the hull of affinely independent `corners`, by fraction-free elimination."""
    points = np.vstack([corners, queries])
    matrix = np.vstack([points.T, np.ones(len(points), object)])
    is_used, previous = np.zeros(len(matrix), bool), 1
    for column in range(len(corners)):
        row = int((~is_used & (matrix[:, column] != 0)).argmax())
        pivot = matrix[row].copy()
        matrix = (matrix * pivot[column] - np.outer(matrix[:, column], pivot)) // previous
        matrix[row], is_used[row], previous = pivot, True, pivot[column]
    shares = matrix[:, len(corners) :] if previous > 0 else -matrix[:, len(corners) :]
    return np.asarray((shares[is_used] >= 0).all(axis=0) & (shares[~is_used] == 0).all(axis=0))
