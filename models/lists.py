"""One set out of a list."""

import numpy as np

from optsup.core.arrays import Ints, Mask
from optsup.models.builder import Builder, SetModel, chosen


def list_model(sets: Mask, weights: Ints) -> SetModel:
    """`sets` is sets x points."""
    builder = Builder()
    points, picks = builder.variables(len(weights)), builder.variables(len(sets), integer=False)
    builder.rows(1, (0, picks, 1), lower=1, upper=1)
    pick, point = np.nonzero(sets)
    builder.rows(len(points), (..., points, -1), (point, picks[pick], 1), lower=0, upper=0)
    return SetModel(builder.program(points, weights), points, lambda x: chosen(x, points))
