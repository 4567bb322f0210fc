"""Cells of about equal mass, by a k-d tree."""

import numpy as np

from optsup.core.arrays import Array, Floats, Ints
from optsup.core.jit import kernel

# A cell's spread is judged from about this many of its points.
_SAMPLE = 48


def partition(columns: Array, mass: Ints, most: int, *, fair: bool) -> Ints:
    """Each point's cell, of at most `most`, numbered along the tree; a lower `most` merges cells.

    `columns` is columns x points. A cell is cut in its widest column. With `fair`, width counts relative to
    how far the cells already tell a column's values apart, so that all of many columns get their turn.
    """
    table = np.ascontiguousarray(columns, np.float32)
    order, spans = np.arange(table.shape[1]), np.zeros((most, 2), np.int64)
    resolved = 1e-3 * table.var(axis=1).astype(float) + 1e-30 if fair else np.ones(len(table))
    count = _grow(table, mass / mass.sum(), order, spans, np.ones(most), resolved, float(fair))
    starts, cell = np.sort(spans[:count, 0]), np.empty_like(order)
    cell[order] = np.repeat(np.arange(count), np.diff(starts, append=len(order)))
    return cell


@kernel
def _widest(table: Array, order: Ints, first: int, stop: int, step: int, resolved: Floats) -> tuple:
    """The column to cut, or -1 if all are constant, with its mean and variance."""
    widest, middle, spread, record = -1, 0.0, 0.0, 0.0
    for column in range(len(table)):
        origin, total, squares, count = float(table[column, order[first]]), 0.0, 0.0, 0
        for position in range(first, stop, step):
            offset = table[column, order[position]] - origin
            total, squares, count = total + offset, squares + offset * offset, count + 1
        variance = squares / count - (total / count) ** 2
        if variance / resolved[column] > record:
            widest, middle, spread = column, origin + total / count, variance
            record = variance / resolved[column]
    return widest, middle, spread


@kernel
def _grow(
    table: Array, share: Floats, order: Ints, spans: Ints, held: Floats, resolved: Floats, memory: float
) -> int:
    """Cut the cells that hold more than a falling limit. Cell c is `order[spans[c, 0] : spans[c, 1]]`."""
    spans[0, 1], count, limit, is_open = len(order), 1, 1.0, True
    upper = np.empty(len(order), np.int64)
    while is_open:
        limit, cell, is_open = 0.8 * limit, 0, False
        while cell < count < len(spans):
            first, stop = spans[cell, 0], spans[cell, 1]
            if held[cell] <= limit:
                cell, is_open = cell + 1, is_open or held[cell] > 0
                continue
            step, column, middle, spread = 1 + (stop - first) // _SAMPLE, -1, 0.0, 0.0
            while step and column < 0:
                column, middle, spread = _widest(table, order, first, stop, step, resolved)
                step //= 8 if step >= 8 or step == 1 else step
            low, high, moved = first, 0, 0.0
            for position in range(first, stop if column >= 0 else first):
                point = order[position]
                is_above = table[column, point] > middle
                order[low], upper[high] = point, point
                low, high, moved = low + 1 - is_above, high + is_above, moved + is_above * share[point]
            for position in range(high):
                order[low + position] = upper[position]
            if low == first or high == 0:
                held[cell] = 0
                continue
            resolved[column] += memory * held[cell] * spread
            spans[cell, 1], spans[count, 0], spans[count, 1] = low, low, stop
            held[cell], held[count] = held[cell] - moved, moved
            count += 1
    return count
