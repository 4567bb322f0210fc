"""Cells and bins that ignore the labels, and the bound that a grid gives in the plane."""

from collections.abc import Sequence

import numpy as np

from optsup.algorithms.partitions import partition
from optsup.core.arrays import Array, Floats, Ints, distinct_rows, sum_by

# A resample is drawn on the cells, so their number limits its cost.
MOST_CELLS = 16_384
_FINEST_GRID, _LEVELS = 512, 255


def quantiles(ranks: Array, mass: Ints) -> Floats:
    """For each rank: the share of the mass below it, and half of its own."""
    held = np.bincount(ranks, mass)
    return np.asarray((np.cumsum(held) - held / 2) / held.sum())


def bins_of_ranks(ranks: Array, mass: Ints, most: int, tails: float = 0.0) -> Ints:
    """For each rank, one of at most `most` bins, in order and none empty. `tails` narrows the outer ones."""
    is_held = np.bincount(ranks) > 0
    place = np.arange(len(is_held))
    if is_held.sum() > most:
        share = quantiles(ranks, mass)
        place = (most * ((1 - tails) * share + tails * np.arccos(1 - 2 * share) / np.pi)).astype(np.int64)
    bins = np.zeros(len(is_held), np.int64)
    bins[np.flatnonzero(is_held)[1:]] = np.diff(place[is_held]) > 0
    return np.cumsum(bins)


def safe_levels(heights: Array, errors: Floats | None) -> Array:
    """Each point's bin among a few hundred, which are in order whatever the `errors`."""
    margins = np.zeros(len(heights)) if errors is None else errors
    sample = np.sort((heights + 3 * margins)[:: 1 + len(heights) // 20_000])
    cuts = np.concatenate([[-np.inf], np.unique(sample[:: 1 + len(sample) // _LEVELS]), [np.inf]])
    bins, is_safe = np.searchsorted(cuts, heights), np.ones(len(cuts) + 1, np.int32)
    is_safe[bins[heights - cuts[bins - 1] <= margins]] = 0
    is_safe[bins[cuts[bins] - heights < margins] + 1] = 0
    levels = np.cumsum(is_safe, dtype=np.int32)[bins]
    return np.asarray(levels - levels.min())


def rank_cells(ranks: Sequence[Array] | Array, mass: Ints, most: int = MOST_CELLS) -> Ints:
    """Cells that treat all columns of `ranks` (columns x points) alike, however many there are."""
    if len(mass) <= most:
        return np.arange(len(mass))
    table = np.array([quantiles(column, mass).astype(np.float32)[column] for column in ranks])
    return partition(table, mass, most, fair=True)


def compact_cells(points: Floats, mass: Ints, most: int) -> Ints:
    """Cells of small diameter."""
    if len(mass) <= most:
        return np.arange(len(mass))
    centred = points - np.median(points[:: 1 + len(points) // 1000], axis=0)
    return partition(centred.T / (np.abs(centred).max() or 1), mass, most, fair=False)


def cell_means(cell_of_point: Ints, points: Floats, mass: Ints) -> Floats:
    sums = np.column_stack([np.bincount(cell_of_point, column * mass) for column in points.T])
    return np.asarray(sums / np.bincount(cell_of_point, mass)[:, None])


def grid_cells(ranks: Ints, mass: Ints, most: int, *, always: bool = False) -> tuple[Ints, Ints]:
    """Each point's cell in a grid of at most `most`, and the cells' own ranks, sorted lexicographically.

    Points that are no more than `most` keep their ranks, unless `always`.
    """
    binned, lengths, room = ranks.copy(), ranks.max(axis=0) + 1, float(most)
    for done, column in enumerate(np.argsort(lengths, kind="stable") if always or len(ranks) > most else ()):
        share = int(room ** (1 / (len(lengths) - done)) + 1e-9)
        binned[:, column] = bins_of_ranks(ranks[:, column], mass, share)[ranks[:, column]]
        room /= binned[:, column].max() + 1
    first, cell_of_point = distinct_rows(binned)
    return cell_of_point, binned[first]


def planar_bound(x: Array, y: Array, weights: Ints) -> int:
    """No region weighs more whose edge crosses each level and each upright line at most twice.

    In each column of a g x g grid it touches one run of cells. It holds them whole, but for at most 4g on
    its edge, where at best it avoids the negative points.
    """
    size, cell = _FINEST_GRID, np.zeros(len(weights), np.int64)
    for values in (x, y):
        sample = np.sort(values[:: 1 + len(values) // 20_000])
        cell = cell * size + np.searchsorted(sample[np.arange(1, size) * len(sample) // size], values)
    net, loss = (sum_by(cell, it, size**2).reshape(size, size) for it in (weights, np.maximum(-weights, 0)))
    bounds = []
    while size > 8:
        sums = np.pad(np.cumsum(net, axis=1), ((0, 0), (1, 0)))
        runs = (sums - np.minimum.accumulate(sums, axis=1)).max(axis=1)
        bounds.append(int(runs.sum()) + int(np.sort(loss, axis=None)[-4 * size :].sum()))
        size //= 2
        net, loss = (it.reshape(size, 2, size, 2).sum(axis=(1, 3)) for it in (net, loss))
    return min(bounds)
