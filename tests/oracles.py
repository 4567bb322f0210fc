"""Each family by its definition, by brute force, sharing no code with optsup.

A set is a frozenset of rows.
"""

import itertools
from fractions import Fraction
from functools import cache

import numpy as np


def subsets(items):
    items = list(items)
    return [frozenset(part) for size in range(len(items) + 1) for part in itertools.combinations(items, size)]


def rows_where(mask):
    return frozenset(np.flatnonzero(mask).tolist())


@cache
def _shares(corners, point):
    """`point` as an affine combination of the corners, if it is one and they are affinely independent."""
    rows = [[*column, wanted] for column, wanted in zip(zip(*corners, strict=True), point, strict=True)]
    rows.append([Fraction(1)] * (len(corners) + 1))
    for i in range(len(corners)):
        pivot = next((r for r in range(i, len(rows)) if rows[r][i]), None)
        if pivot is None:
            return None
        rows[i], rows[pivot] = rows[pivot], rows[i]
        rows[i] = [value / rows[i][i] for value in rows[i]]
        for r in set(range(len(rows))) - {i}:
            rows[r] = [a - rows[r][i] * b for a, b in zip(rows[r], rows[i], strict=True)]
    shares = [row[-1] for row in rows]
    return None if any(shares[len(corners) :]) else shares[: len(corners)]


def _in_simplex(corners, point):
    return min(_shares(corners, point) or [-1]) >= 0


def convex_sets(X):
    points = [tuple(Fraction(repr(value)) for value in row) for row in np.asarray(X).tolist()]
    hulls = [
        (
            corners,
            {q for q, point in enumerate(points) if _in_simplex(tuple(points[i] for i in corners), point)},
        )
        for corners in subsets(range(len(points)))
        if 0 < len(corners) <= len(points[0]) + 1
    ]
    return {
        rows for rows in subsets(range(len(points))) if all(held <= rows for c, held in hulls if c <= rows)
    }


def _typed(X):
    return np.array([[Fraction(repr(value)) for value in row] for row in np.asarray(X).tolist()])


def within(distances):
    return {frozenset(), *(rows_where(row <= radius) for row in distances for radius in row)}


def balls(X, scales=1):
    points = _typed(X) / scales
    return within(np.square(points[:, None] - points).sum(axis=2))


def half_spaces(X):
    """The hulls of the two sides are apart, so that they hold no Radon partition."""
    points = sorted(set(map(tuple, _typed(X))))
    point_of = [points.index(tuple(row)) for row in _typed(X)]
    partitions = [
        [
            {i for i, share in zip((*others, last), (*shares, -1), strict=True) if share * s > 0}
            for s in (1, -1)
        ]
        for size in range(3, len(points[0]) + 3)
        for *others, last in itertools.combinations(range(len(points)), size)
        if (shares := _shares(tuple(points[i] for i in others), points[last]))
    ]
    return {
        rows_where([point in side for point in point_of])
        for side in subsets(range(len(points)))
        if not any((a <= side and not b & side) or (b <= side and not a & side) for a, b in partitions)
    }


def upsets_of(leq):
    return {rows for rows in subsets(range(len(leq))) if all(rows_where(leq[i]) <= rows for i in rows)}


def upsets(X):
    return upsets_of((X[:, None] <= X).all(axis=2))


def intersections(sets, n_rows):
    found = {frozenset(range(n_rows))}
    for one in sets:
        found |= {one & other for other in found}
    return found


def extents(incidence):
    return intersections(map(rows_where, incidence.T), len(incidence))


def orthants(X):
    return intersections([rows_where(column >= cut) for column in X.T for cut in [*column, np.inf]], len(X))


def all_orthants(X):
    return set().union(*(orthants(X * signs) for signs in itertools.product((1, -1), repeat=X.shape[1])))


def boxes(X):
    return orthants(np.hstack([X, -X]))


def dnf(B, k, max_terms):
    literals = [rows_where(column) for column in np.hstack([B, ~B]).T]
    terms = {
        frozenset.intersection(*c) for size in range(1, k + 1) for c in itertools.combinations(literals, size)
    }
    found = {frozenset()}
    for _ in range(max_terms or len(B)):
        found |= {rows | term for rows in found for term in terms}
    return found


def betweenness(X):
    a, b, c = X[:, None, None], X[None, :, None], X[None, None, :]
    return ((np.minimum(a, c) <= b) & (b <= np.maximum(a, c))).all(axis=3)


def stars(X):
    return set().union(*(upsets_of(from_centre.T) for from_centre in betweenness(X)))


def apposed(first, second):
    return {one & other for one in first for other in second}


def heaviest(sets, weights):
    return max(sum(weights[row] for row in rows) for rows in sets)


def shattered_sets(sets, n_rows):
    return [rows for rows in subsets(range(n_rows)) if len({rows & one for one in sets}) == 2 ** len(rows)]


def differences(sets, is_first):
    """D+ and D-, as fractions."""
    n1, n2 = int(sum(is_first)), len(is_first) - int(sum(is_first))
    weights = [n2 if first else -n1 for first in is_first]
    return Fraction(heaviest(sets, weights), n1 * n2), -Fraction(
        heaviest(sets, [-w for w in weights]), n1 * n2
    )


def statistic(sets, is_first, alternative="two-sided"):
    plus, minus = differences(sets, is_first)
    return {"greater": plus, "less": -minus, "two-sided": max(plus, -minus)}[alternative]


def exact_pvalue(sets, is_first, alternative="two-sided", strata=None):
    n, strata = len(is_first), np.zeros(len(is_first), int) if strata is None else np.asarray(strata)
    labellings = [np.isin(range(n), rows) for rows in itertools.combinations(range(n), int(sum(is_first)))]
    null = [
        statistic(sets, labels, alternative)
        for labels in labellings
        if sorted(strata[labels]) == sorted(strata[np.asarray(is_first)])
    ]
    return Fraction(sum(value >= statistic(sets, is_first, alternative) for value in null), len(null))
