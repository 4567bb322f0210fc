"""Every family beside its oracle. A new family needs one line here to join all contract tests."""

import numpy as np
import oracles
from hypothesis import strategies as st

import optsup


def _by_function(X):
    leq = (X[:, None] <= X).all(axis=2)
    shared = X > 1
    return optsup.ClosureSystem.from_function(
        lambda rows: leq[rows].any(axis=0) & shared[:, shared[rows].all(axis=0)].all(axis=1), len(X)
    )


def _nudged(X):
    """A grid whose points are off by less than floats can see."""
    return X * 10**18 + X[::-1]


def _cuts(X):
    return np.hstack([cut < X for cut in range(5)])


# Name: (columns, the family on a table X, its sets by brute force).
CASES = {
    "convex line": (1, optsup.ConvexSets, oracles.convex_sets),
    "convex plane": (2, optsup.ConvexSets, oracles.convex_sets),
    "convex decimals": (2, lambda X: optsup.ConvexSets(np.round(X / 10 + 0.7, 1)), oracles.convex_sets),
    "convex floats": (2, lambda X: optsup.ConvexSets(X / 3), lambda X: oracles.convex_sets(X / 3)),
    "convex nearly flat": (
        2,
        lambda X: optsup.ConvexSets(_nudged(X)),
        lambda X: oracles.convex_sets(_nudged(X)),
    ),
    "convex 3-d floats": (3, lambda X: optsup.ConvexSets(X / 7), lambda X: oracles.convex_sets(X / 7)),
    "convex 3-d": (3, optsup.ConvexSets, oracles.convex_sets),
    "convex 4-d": (4, optsup.ConvexSets, oracles.convex_sets),
    "balls plane": (2, optsup.Balls, oracles.balls),
    "balls 3-d floats": (3, lambda X: optsup.Balls(X / 7), lambda X: oracles.balls(X / 7)),
    "half-lines": (1, optsup.HalfSpaces, oracles.half_spaces),
    "half-planes": (2, optsup.HalfSpaces, oracles.half_spaces),
    "half-spaces": (3, optsup.HalfSpaces, oracles.half_spaces),
    "upsets": (3, optsup.Upsets, oracles.upsets),
    "upsets descending": (
        2,
        lambda X: optsup.Upsets(X, descending=[1]),
        lambda X: oracles.upsets(X * [1, -1]),
    ),
    "upsets of a relation": (
        2,
        lambda X: optsup.Upsets.from_order(X[:, :1] == X[:, 1]),
        lambda X: oracles.upsets_of(X[:, :1] == X[:, 1]),
    ),
    "orthants line": (1, optsup.Orthants, oracles.orthants),
    "orthants plane": (2, optsup.Orthants, oracles.orthants),
    "orthants 3-d lower": (3, lambda X: optsup.Orthants(X, "lower"), lambda X: oracles.orthants(-X)),
    "orthants all": (2, lambda X: optsup.Orthants(X, directions="all"), oracles.all_orthants),
    "boxes line": (1, optsup.Boxes, oracles.boxes),
    "boxes plane": (2, optsup.Boxes, oracles.boxes),
    "boxes 3-d": (3, optsup.Boxes, oracles.boxes),
    "extents": (5, lambda X: optsup.Extents(X % 3 != 1), lambda X: oracles.extents(X % 3 != 1)),
    "extents nominal": (
        3,
        lambda X: optsup.Extents.from_table(X.astype(str)),
        lambda X: oracles.extents(np.column_stack([c == v for c in X.T for v in set(c)])),
    ),
    "extents ordinal": (
        2,
        lambda X: optsup.Extents.from_table(X, scales={0: "ordinal", 1: "ordinal"}),
        lambda X: oracles.extents(_cuts(X)[:, _cuts(X).any(axis=0)]),
    ),
    "1-dnf": (4, lambda X: optsup.KDNF(X % 2, k=1), lambda X: oracles.dnf(X % 2 == 1, 1, None)),
    "2-dnf": (4, lambda X: optsup.KDNF(X % 2, k=2), lambda X: oracles.dnf(X % 2 == 1, 2, None)),
    "2-dnf, 1 term": (3, lambda X: optsup.KDNF(X % 2, max_terms=1), lambda X: oracles.dnf(X % 2 == 1, 2, 1)),
    "2-dnf, 2 terms": (4, lambda X: optsup.KDNF(X % 2, max_terms=2), lambda X: oracles.dnf(X % 2 == 1, 2, 2)),
    "1-dnf of a table": (
        2,
        lambda X: optsup.KDNF.from_table(X, k=1, cuts=None),
        lambda X: oracles.dnf(_cuts(X), 1, 3),
    ),
    "star": (2, optsup.StarShaped, oracles.stars),
    "star of a relation": (
        2,
        lambda X: optsup.StarShaped.from_betweenness(oracles.betweenness(X)),
        oracles.stars,
    ),
    "function": (3, _by_function, lambda X: oracles.apposed(oracles.upsets(X), oracles.extents(X > 1))),
}


def _combined(operation, oracle, first, second):
    (split, family, sets), (more, other, other_sets) = CASES[first], CASES[second]
    return (
        split + more,
        lambda X: operation(family(X[:, :split]), other(X[:, split:])),
        lambda X: oracle(sets(X[:, :split]), other_sets(X[:, split:])),
    )


for _pair in [("convex plane", "upsets"), ("boxes line", "2-dnf, 2 terms")]:
    CASES[" or ".join(_pair)] = _combined(optsup.union, set.union, *_pair)
for _pair in [
    ("convex plane", "boxes line"),
    ("boxes line", "extents"),
    ("balls plane", "boxes line"),
    ("upsets descending", "convex line"),
    ("2-dnf, 2 terms", "orthants line"),
    ("1-dnf", "upsets descending"),
    ("star", "boxes line"),
    ("function", "upsets descending"),
]:
    CASES[" and ".join(_pair)] = _combined(optsup.apposition, oracles.apposed, *_pair)


@st.composite
def tables(draw, columns, most_rows=8):
    """Few values, so ties, duplicates and collinear rows abound; sometimes a constant column."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    X = rng.integers(0, rng.choice([2, 3, 5]), (max(rng.integers(2, most_rows + 1, 2)), columns))
    if rng.random() < 0.15:
        X[:, rng.integers(columns)] = 1
    return X


@st.composite
def instances(draw, name, most_rows=8):
    """A family, its sets by brute force, and a random generator."""
    columns, family, oracle = CASES[name]
    X = draw(tables(columns, most_rows))
    return family(X), oracle(X), np.random.default_rng(draw(st.integers(0, 10**6)))


def labelling(n_rows, rng):
    """Both groups have a row, and often just one."""
    return rng.permutation(n_rows) < rng.integers(1, n_rows)
