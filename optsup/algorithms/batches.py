"""Rows of weights, laid out for the kernels that weigh many side by side."""

from collections.abc import Iterator

import numpy as np

from optsup.core.arrays import Array, Ints
from optsup.core.lanes import aligned_empty, narrowest_type


def in_lanes(weights: Ints) -> Iterator[tuple[Array, int]]:
    """Rows of weights as tables of points x lanes, with the number of lanes in use."""
    lanes = aligned_empty(weights.shape[1], 1, narrowest_type(weights, (np.int32, np.int64)))
    lanes[:] = 0
    for first in range(0, len(weights), lanes.shape[1]):
        block = weights[first : first + lanes.shape[1]]
        lanes[:, : len(block)] = block.T
        yield lanes, len(block)
