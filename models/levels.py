"""Models of extents, boxes and orthants. Point p is in the levels of chain j up to `depth[j, p]`."""

from collections.abc import Callable

import numpy as np

from optsup.core.arrays import Array, Floats, Ints, Mask
from optsup.models.builder import Builder, SetModel, chosen, memberships, require_model_size


def _useful_levels(depth: Array, top: Ints, positive: Mask) -> tuple[Array, Ints]:
    """The chains with only those levels that are the last to hold some positive point, or the last of all."""
    starts = np.append(0, np.cumsum(top + 1))[:-1, None]
    useful = np.zeros(int((top + 1).sum()), bool)
    useful[starts + depth[:, positive]] = useful[starts[:, 0] + top] = True
    useful[starts] = False
    counts = np.cumsum(useful)
    return counts[starts + depth] - counts[starts], counts[starts[:, 0] + top] - counts[starts[:, 0]]


def _exclusive_groups(depth: Array, top: Ints) -> Ints:
    """Number runs of single attributes that share no point, such as the values of one column."""
    groups, taken, group = np.empty(len(top), np.int64), None, -1
    for chain, levels in enumerate(depth):
        if taken is None or top[chain] > 1 or levels[taken].any():
            group, taken = group + 1, np.zeros(len(levels), bool)
        groups[chain], taken = group, (taken | (levels > 0) if top[chain] == 1 else None)
    return groups


def chain_model(
    depth: Array, top: Ints, weights: Ints, close: Callable[[Mask], Mask], *, needs_empty: bool = False
) -> SetModel:
    """A variable for each level says that the set lies within it.

    Two attributes that share no point make the empty set, so, unless `needs_empty`, at most one of such a
    group is taken, and one row speaks for all of them.
    """
    require_model_size(2 * depth.size)
    positive, negative = np.flatnonzero(weights > 0), np.flatnonzero(weights < 0)
    groups = np.arange(len(top)) if needs_empty else _exclusive_groups(depth, top)
    depth, top = _useful_levels(depth, top, weights > 0)
    builder, starts = Builder(), np.append(0, np.cumsum(top))
    levels = builder.variables(int(starts[-1]))
    variable_of = builder.variables_for(weights != 0)

    later = np.setdiff1d(levels, starts)
    builder.rows(len(later), (..., later, 1), (..., later - 1, -1), upper=0)
    builder.rows(groups.max(initial=-1) + 1, (groups, starts[:-1], 1), upper=1)
    # A point is out as soon as the first level that lacks it is taken, in any chain.
    chain, i = np.nonzero(depth[:, positive] < top[:, None])
    pairs, row = np.unique(groups[chain] * len(positive) + i, return_inverse=True)
    own = variable_of[positive[pairs % max(len(positive), 1)]]
    builder.rows(len(pairs), (..., own, 1), (row, starts[chain] + depth[chain, positive[i]], 1), upper=1)
    chain, i = np.nonzero(depth[:, negative] < top[:, None])
    excluding = starts[chain] + depth[chain, negative[i]]
    builder.rows(len(negative), (..., variable_of[negative], 1), (i, excluding, 1), lower=1)

    def encode(members: Mask) -> Floats:
        x, held = memberships(members, variable_of, builder.size), members & (weights > 0)
        tightest = depth[:, held].min(axis=1) if held.any() else top
        x[levels] = levels < np.repeat(starts[:-1] + tightest, top)
        return x

    def decode(x: Floats) -> Mask:
        return close(chosen(x, variable_of, weights > 0))

    return SetModel(builder.program(variable_of, weights), variable_of, decode, encode)


def shattering_model(depth: Array, top: Ints) -> SetModel:
    """A largest shattered set: each chosen point is, in a chain of its own, strictly the least deep."""
    require_model_size(6 * depth.size)
    builder, starts = Builder(), np.append(0, np.cumsum(top))
    # Per level: whether its chain belongs to a point that stops at this level or later.
    claimed = builder.variables(int(starts[-1]), integer=False)
    points = builder.variables(depth.shape[1])
    chain, point = np.nonzero(depth < top[:, None])
    owns, level = builder.variables(len(chain)), starts[chain] + depth[chain, point]
    later = np.setdiff1d(claimed, starts)
    builder.rows(len(claimed), (..., claimed, -1), (later - 1, later, 1), (level, owns, 1), lower=0, upper=0)
    builder.rows(len(points), (..., points, -1), (point, owns, 1), lower=0, upper=0)
    builder.rows(len(owns), (..., points[point], 1), (..., level, 1), (..., owns, -1), upper=1)

    def encode(members: Mask) -> Floats:
        x = memberships(members, points, builder.size)
        least = np.where(members, depth, top[:, None]).min(axis=1, keepdims=True)
        at_least = members & (depth == least)
        pairs = np.flatnonzero((at_least & (at_least.sum(axis=1, keepdims=True) == 1))[chain, point])
        pairs = pairs[np.unique(point[pairs], return_index=True)[1]]
        x[owns[pairs]] = 1
        for first, last in zip(starts[chain[pairs]], level[pairs], strict=True):
            x[first : last + 1] = 1
        return x

    program = builder.program(points, np.ones(len(points), int))
    return SetModel(program, points, lambda x: chosen(x, points), encode)
