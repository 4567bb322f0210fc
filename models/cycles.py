"""Sets in the plane as one unit of flow round their boundary.

The weight of a set is a sum over the edges of its boundary, so it is linear in the flow. A fractional flow
is a curve that winds more than once, which seldom pays: the relaxation is nearly always exact.
Only the places of positive items need be corners.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from optsup.core.arrays import Array, Floats, Ints, Mask, mask_of, sum_by
from optsup.models.builder import Builder, SetModel, require_model_size

Close = Callable[[Mask], Mask]


def require_cycle_size(n_corners: int) -> None:
    """Refuse a polygon's model before the directions are sorted for it."""
    require_model_size(3 * n_corners**2)


def polygon_model(directions: Array, weights: Ints, point_of: Ints, close: Close) -> SetModel:
    """Convex sets. `directions[p, q]` ranks the direction from point p to q, anticlockwise.

    A line that rolls once round the polygon meets each point outside it just once with its forward half.
    So the polygon weighs the total, less what the line passes as it turns at each corner.
    """
    corners, first = np.unique(point_of[weights > 0], return_index=True)
    among = directions[np.ix_(corners, corners)]
    tails, heads = _shortest_edges(among)
    turns = among[tails, heads]

    # Each corner's view of all points in the order of direction, and how far into it each edge comes.
    order = np.argsort(directions[corners], axis=1)
    span = int(directions.max()) + 1
    keys = np.take_along_axis(directions[corners], order, axis=1) + span * np.arange(len(corners))[:, None]
    leaving, arriving = (np.searchsorted(keys.ravel(), span * ends + turns) + ends for ends in (tails, heads))
    builder, with_waits = _walk(len(corners), tails, heads, 2 * turns + 1, 2 * turns)

    def measure(values: Ints) -> Floats:
        by_point = sum_by(point_of, values, len(directions))
        passed = np.pad(by_point[order].cumsum(axis=1), ((0, 0), (1, 0))).ravel()
        own = by_point[corners]
        # A corner's view includes itself, which its line never passes.
        return _padded(builder, own, passed[arriving] - own[heads] - passed[leaving] + own[tails])

    items = np.flatnonzero(weights > 0)[first]
    everyone = np.arange(len(corners))
    ends = items[np.append(everyone, tails)], items[np.append(everyone, heads)]

    def encode(members: Mask) -> Floats:
        held, half_turn = np.flatnonzero(members[items]), span // 2
        # The boundary leaves a point in the direction that follows half a turn without any other point.
        views = np.sort(among[np.ix_(held, held)], axis=1)[:, 1:]
        gaps = np.diff(views, axis=1, prepend=views[:, -1:] - 2 * half_turn)
        exits = (span * held[:, None] + views)[gaps >= half_turn]
        return with_waits(np.append(mask_of(held[:1], len(corners)), np.isin(span * tails + turns, exits)))

    return replace(_model(builder, measure, weights, ends, close), encode=encode)


def most_corners_model(directions: Array) -> SetModel:
    """A largest subset in convex position, of two or more points."""
    n = len(directions)
    tails, heads = np.nonzero(~np.eye(n, dtype=bool))
    # Departures come before the arrivals of the same direction, so that no walk goes straight on.
    turns = directions[tails, heads]
    builder, _ = _walk(n, tails, heads, 2 * turns, 2 * turns + 1)
    edges = _padded(builder, np.zeros(n), np.ones(len(tails)))
    ends = np.append(np.arange(n), tails), np.append(np.arange(n), heads)
    return _model(builder, lambda _: edges, np.ones(n, np.int64), ends, np.asarray)


def _shortest_edges(directions: Array) -> tuple[Ints, Ints]:
    """The edges that pass over no third point. Points on a line are numbered in its order."""
    tails, heads = np.nonzero(~np.eye(len(directions), dtype=bool))
    by_length = np.argsort(np.abs(tails - heads), kind="stable")
    rays = directions[tails, heads].astype(np.int64) * len(directions) + tails
    kept = np.sort(by_length[np.unique(rays[by_length], return_index=True)[1]])
    return tails[kept], heads[kept]


def _walk(
    n: int, tails: Ints, heads: Ints, departures: Array, arrivals: Array
) -> tuple[Builder, Callable[[Mask], Floats]]:
    """One turn of a walk whose edges leave and arrive at these times, and which may wait at any corner.

    The variables say at which corner the turn begins, which edges are taken, and where the walk waits.
    The function completes a solution from the first two kinds.
    """
    places = np.concatenate([np.arange(n), tails, heads])
    is_departure = np.repeat([False, True, False], [n, len(tails), len(tails)])
    order = np.lexsort((np.concatenate([np.full(n, -1), departures, arrivals]), places))
    # A run of arrivals and the run of departures after it need only one node.
    is_new = (order < n) | (~is_departure[order] & np.roll(is_departure[order], 1))
    node = np.empty(len(order), np.int64)
    node[order] = np.cumsum(is_new) - 1
    first, leaves, enters = np.split(node, [n, n + len(tails)])
    n_nodes = int(is_new.sum())
    last = np.append(first, n_nodes)[1:] - 1
    waiting = np.setdiff1d(np.arange(n_nodes), last)

    builder = Builder()
    arcs = builder.variables(n + len(tails) + len(waiting))
    sources, sinks = np.concatenate([last, leaves, waiting]), np.concatenate([first, enters, waiting + 1])
    builder.rows(n_nodes, (sources, arcs, -1), (sinks, arcs, 1), lower=0, upper=0)
    builder.rows(1, (0, arcs[:n], 1), upper=1)

    def with_waits(taken: Mask) -> Floats:
        gained, lost = (np.bincount(it[: len(taken)], taken, n_nodes) for it in (sinks, sources))
        return np.append(taken, np.cumsum(gained - lost)[waiting])

    return builder, with_waits


def rectangle_model(ranks: Array, is_bounded: bool, weights: Ints, close: Close) -> SetModel:
    """Boxes, or else upper orthants, of items whose two `ranks` are given.

    An edge joins the items that touch two neighbouring sides, and so fixes the corner between them. The
    weight of a box is an alternating sum of the orthants at its four corners.
    """
    positive = np.flatnonzero(weights > 0)
    items = positive[np.unique(ranks[:, positive], axis=1, return_index=True)[1]]
    require_model_size((3 if is_bounded else 1) * len(items) ** 2)
    cuts = [np.union1d(0, [axis[items], axis[items] + 1]) for axis in ranks]
    x, y = cells = [np.searchsorted(cut, axis, "right") - 1 for cut, axis in zip(cuts, ranks, strict=True)]
    rightwards, upwards = (axis[items][:, None] <= axis[items] for axis in cells)

    # Anticlockwise from the left side: which edges exist, and the column, row and sign of their corner.
    left, bottom = np.nonzero(rightwards & upwards.T)
    sides = [(left, bottom, x[items[left]], y[items[bottom]], 1)]
    if is_bounded:
        bottom, right = np.nonzero(rightwards & upwards)
        sides.append((bottom, right, x[items[right]] + 1, y[items[bottom]], -1))
        right, top = np.nonzero(rightwards.T & upwards)
        sides.append((right, top, x[items[right]] + 1, y[items[top]] + 1, 1))
        top, left = np.nonzero(rightwards.T & upwards.T)
        sides.append((top, left, x[items[left]], y[items[top]] + 1, -1))

    builder = Builder()
    arcs = [builder.variables(len(side[0])) for side in sides]
    builder.rows(1, (0, arcs[0], 1), upper=1)
    for i in range(4 * is_bounded):
        arriving, leaving = (sides[i - 1][1], arcs[i - 1], 1), (sides[i][0], arcs[i], -1)
        builder.rows(len(items), arriving, leaving, lower=0, upper=0)

    def measure(values: Ints) -> Floats:
        grid = np.zeros([len(cut) for cut in cuts], np.int64)
        np.add.at(grid, (x, y), values)
        orthants = np.flip(np.flip(grid).cumsum(axis=0).cumsum(axis=1))
        return _padded(builder, *(sign * orthants[column, row] for _, _, column, row, sign in sides))

    tails, heads = (items[np.concatenate([side[end] for side in sides])] for end in (0, 1))

    def encode(members: Mask) -> Floats:
        if not len(held := np.flatnonzero(members[items])):
            return np.zeros(builder.size)
        across, up = x[items[held]], y[items[held]]
        touching = held[[across.argmin(), up.argmin(), across.argmax(), up.argmax(), across.argmin()]]
        return _padded(
            builder, *((it[0] == touching[i]) & (it[1] == touching[i + 1]) for i, it in enumerate(sides))
        )

    model = replace(_model(builder, measure, weights, (tails, heads), close), encode=encode)
    if is_bounded:
        return model
    # The one row implies these bounds, and the dual simplex method would flip them one by one.
    return replace(model, program=replace(model.program, upper=np.full(builder.size, np.inf)))


def _padded(builder: Builder, *coefficients: Array) -> Floats:
    leading = np.concatenate(coefficients).astype(float)
    return np.append(leading, np.zeros(builder.size - len(leading)))


def _model(
    builder: Builder, measure: Callable[[Ints], Floats], weights: Ints, ends: tuple[Ints, Ints], close: Close
) -> SetModel:
    """The leading variables are edges between the items in `ends`, and the set is the closure of those."""
    no_variables = np.full(len(weights), -1)
    program = builder.program(no_variables, weights)
    program = replace(program, objective=measure(weights), has_tight_relaxation=True)

    def decode(x: Floats) -> Mask:
        taken = x[: len(ends[0])] > 0.5
        return close(mask_of(np.append(ends[0][taken], ends[1][taken]), len(weights)))

    return SetModel(program, no_variables, decode, measure=measure, edges=ends)
