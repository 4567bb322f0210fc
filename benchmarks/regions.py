"""Exact `contains` on a million new rows, against inexact tests in floats."""

from functools import partial

import numpy as np
from scipy.spatial import Delaunay

from benchmarks.harness import duration, header, row, times, warm
from optsup.algorithms.hulls import Hulls
from optsup.families.columns import Columns
from optsup.regions import Ball, Hull, Upset

ROWS = 10**6


def hull(rng, dimension):
    columns = Columns.of(rng.normal(size=(300, dimension)))
    corners = columns.points(Hulls.of_columns(columns.typed).corners(np.ones(300, bool)))
    return Hull(corners), "SciPy's Delaunay", lambda X: Delaunay(corners.positions()).find_simplex(X) >= 0


def ball(rng, dimension):
    centre, edge = (own := Columns.of(rng.normal(size=(2, dimension)))).positions()
    return Ball(own), "NumPy", lambda X: np.linalg.norm(X - centre, axis=1) <= np.linalg.norm(edge - centre)


def upset(rng, dimension):
    minimal = Columns.of(rng.dirichlet(np.ones(dimension), 100))
    return Upset(minimal), "NumPy", lambda X: np.any([(at <= X).all(axis=1) for at in minimal.positions()], 0)


def run(setting, wanted):
    header("contains, 1,000,000 rows", "optsup", "baseline", "its time", "ratio", "rows that differ")
    for build, dimension in ((hull, 2), (hull, 3), (ball, 3), (upset, 3)):
        if wanted(name := f"{build.__name__} in {dimension} columns"):
            shape, peer, baseline = build(setting.rng(), dimension)
            X = np.random.default_rng([setting.seed, 1]).normal(size=(ROWS, dimension))
            (ours, inside), (theirs, expected) = (
                warm(partial(it, X), 1) for it in (shape.contains, baseline)
            )
            row(
                name, duration(ours), peer, duration(theirs), times(theirs / ours), (inside != expected).sum()
            )
