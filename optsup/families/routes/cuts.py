"""Upsets: a minimum cut, or for many weightings of a narrow order a sweep over its staircases or layers."""

from contextlib import suppress

import numpy as np

from optsup.algorithms.chains import Chains
from optsup.algorithms.minimum_cut import heaviest_upset, heaviest_upset_values
from optsup.algorithms.orders import Covers, skyline
from optsup.algorithms.staircases import Staircases
from optsup.algorithms.upset_layers import Layers
from optsup.core.arrays import Array, Ints, Mask
from optsup.core.deadline import Deadline, OutOfBudget
from optsup.core.once import is_built, once
from optsup.core.search import Search
from optsup.families import costs
from optsup.families.routes.base import NO_ROWS, Route, Sets, exactly
from optsup.families.routes.modelled import ModelRoute


class Order:
    """A partial order: from distinct rows of `ranks` in lexicographic order, or a triangular table `leq`."""

    def __init__(self, ranks: Array | None = None, leq: Mask | None = None) -> None:
        self.ranks, self.leq = ranks, leq

    @once
    def covers(self, deadline: Deadline) -> Covers:
        if self.ranks is not None:
            return Covers.of_ranks(self.ranks, deadline)
        assert self.leq is not None
        return Covers.of_relation(self.leq)

    def close(self, points: Mask) -> Mask:
        if points.all() or not points.any():
            return points.copy()
        if self.ranks is None or is_built(self, "covers"):
            return self.covers(Deadline()).close(points)
        return skyline(self.ranks, points)[0]

    def minimal(self, points: Mask) -> Mask:
        if self.ranks is None or is_built(self, "covers"):
            return self.covers(Deadline()).minimal(self.close(points))
        return skyline(self.ranks, points)[1]

    def layers(self, most_edges: int, deadline: Deadline) -> Layers:
        """The layered graph of the first linear extension that fits, with a long column leading."""
        if self.ranks is not None and len(self.ranks) > costs.LAYERED_POINTS:
            raise OutOfBudget
        covers = self.covers(deadline)
        orders = [np.arange(covers.n_points)]
        if (ranks := self.ranks) is not None:
            by_length = np.argsort(ranks.max(axis=0), kind="stable")
            orders = [
                np.lexsort(ranks.T[[*by_length[by_length != lead], lead]]) for lead in by_length[:-4:-1]
            ]
        for order in orders:
            with suppress(OutOfBudget):
                return Layers.build(covers.renumbered(order).upsets(), order, most_edges, deadline)
            deadline.check()
        raise OutOfBudget


class MinimumCut(Route):
    """One of a union's many parts does without the layered graph, which would take too much memory."""

    def __init__(self, order: Order, *, may_layer: bool = True) -> None:
        self.order, self._may_layer = order, may_layer

    def search(self, family: Sets, search: Search) -> None:
        search.route = "minimum cut"
        family.offer_trivial(search)
        with suppress(OutOfBudget):
            members, bound = heaviest_upset(
                self.order.covers(search.deadline), search.weights, search.deadline
            )
            if search.weights[members].sum() > search.value:
                search.offer(members)
            search.limit(bound)

    def by_model(self, family: Sets, search: Search, models: ModelRoute) -> None:
        super().by_model(family, search, models)
        # An LP that time stopped may have found nothing, so a good orthant stands in.
        if not search.settled and self.order.ranks is not None:
            orthants = Chains.of_ranks(self.order.ranks.T)
            search.offer(orthants.members(orthants.climb(search.weights, 0, search.deadline.flag)))

    def heaviest(self, family: Sets, weights: Ints, target: int | None, deadline: Deadline) -> Ints:
        if stairs := self._few_staircases():
            return exactly(stairs.heaviest_values(weights, deadline.flag))
        try:
            if len(weights) >= costs.LAYERED_ROWS and (layers := self._small_layers(deadline)):
                return exactly(layers.heaviest_values(weights))
            return exactly(heaviest_upset_values(self.order.covers(deadline), weights, deadline))
        except OutOfBudget:
            return NO_ROWS

    @once
    def _few_staircases(self) -> Staircases | None:
        """None unless they beat the cut."""
        ranks = self.order.ranks
        stairs = Staircases.of(ranks) if self._may_layer and ranks is not None else None
        cut = costs.cut_seconds(n := self._size()[0], 4 * n) * costs.TIED_CUT_FACTOR
        return stairs if stairs and costs.staircase_seconds(n, stairs.n_steps) < cut else None

    @once
    def _small_layers(self, deadline: Deadline) -> Layers | None:
        if self._may_layer:
            covers = self.order.covers(deadline)
            most = min(costs.EDGES_PER_ARC * (covers.n_points + len(covers.above)), costs.LAYERED_EDGES)
            with suppress(OutOfBudget):
                return self.order.layers(most, deadline)
            deadline.check()  # A time-out says nothing about the graph, and must not be kept.
        return None

    def _size(self) -> tuple[int, int]:
        """Points, and the columns that they are ordered by; a table counts as one."""
        ranks, leq = self.order.ranks, self.order.leq
        if ranks is None:
            return len(np.asarray(leq)), 1
        # A column of few values multiplies the cover pairs less than a continuous one.
        worth = np.minimum(1, np.log1p(ranks.max(axis=0)) / np.log(np.sqrt(len(ranks)) + 1))
        return len(ranks), max(1, round(worth.sum()))

    def least_seconds(self, weights: Ints) -> float:
        n, n_columns = self._size()
        return costs.order_seconds(n, n_columns) + costs.cut_seconds(n, costs.order_arcs(n, n_columns))

    def seconds(self, family: Sets, weights: Ints, deadline: Deadline) -> float:
        n, n_columns = self._size()
        if stairs := self._few_staircases():
            return costs.staircase_seconds(n, stairs.n_steps)
        if self.least_seconds(weights[0]) > costs.NEARLY_FREE / 10:
            return costs.cut_seconds(n, costs.order_arcs(n, n_columns))
        if n <= costs.PILOT_LAYERED_POINTS and (layers := self._small_layers(deadline)):
            return costs.layered_seconds(n, len(layers.tails))
        return costs.cut_seconds(n, len(self.order.covers(deadline).above))
