"""Convex sets: a sweep in the plane, and above it branch and bound or lazy rows."""

import math
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from optsup.algorithms import polygons, polytopes
from optsup.algorithms.chains import Chains
from optsup.algorithms.contexts import Context
from optsup.algorithms.hulls import Hulls
from optsup.algorithms.hyperplanes import Hyperplanes, table_bytes
from optsup.algorithms.polygon_counts import direction_ranks
from optsup.core.arrays import Floats, Ints, dense_ranks, mask_of
from optsup.core.bitsets import unpack, word_count
from optsup.core.deadline import Deadline, OutOfBudget
from optsup.core.errors import MEMORY_LIMIT, require_memory
from optsup.core.once import once
from optsup.core.search import Search
from optsup.families import costs
from optsup.families.routes.base import NO_ROWS, Build, Route, Sets, exactly
from optsup.families.routes.branching import Branching
from optsup.families.routes.modelled import ModelRoute, solvers_are_exact
from optsup.families.view import View


class HullRoute(Route):
    """The guess and the tables that serve convex sets in any dimension."""

    def __init__(self, hulls: Hulls) -> None:
        self.hulls, self.n_points, self.dimension = hulls, len(hulls.rounded), hulls.dimension

    @once
    def _whitened(self) -> Floats:
        return np.linalg.svd(self.hulls.rounded - self.hulls.rounded.mean(axis=0), full_matrices=False)[0]

    def guess(self, family: Sets, search: Search) -> None:
        """Local search over polytopes whose facets have given directions."""
        family.offer_trivial(search)
        rng = np.random.default_rng(0)
        for _ in range(4 if search.needs_set else 1):
            directions = rng.normal(size=(self.dimension, 12 * self.dimension + 8))
            chains = Chains.of_ranks(dense_ranks(self._whitened() @ directions).T)
            work = min(1000 * chains.depth.size, 2 * 10**7) // (1 if search.needs_set else 10)
            held = chains.members(chains.climb(search.weights, work, search.deadline.flag))
            search.offer(self.hulls.close(held & (search.weights > 0)))
            if search.over:
                break

    @property
    def has_table(self) -> bool:
        return self.n_points > 1 and table_bytes(self.n_points, self.dimension) <= costs.HYPERPLANE_BYTES

    @once
    def hyperplanes(self, deadline: Deadline) -> Hyperplanes:
        return Hyperplanes.of(self.hulls.exact, deadline)

    @once
    def context(self, deadline: Deadline) -> Context:
        return self.hyperplanes(deadline).context()


class PolygonSweep(HullRoute):
    @property
    def _n_edges(self) -> int:
        return math.comb(self.n_points, 2)

    @once
    def edges(self, deadline: Deadline) -> polygons.Edges:
        what = f"The sweep over {self.n_points:,} distinct points"
        require_memory(self._n_edges * polygons.BYTES_PER_EDGE, what, "Round the coordinates, or use boxes.")
        # Sorting cannot be interrupted, so it is not begun without the time for it.
        if self._n_edges * costs.EDGE_SECONDS > deadline.remaining + 0.2:
            raise OutOfBudget
        return polygons.Edges.between(self.hulls.exact)

    def models(self, family: Sets) -> list[Build]:
        from optsup.models.cycles import polygon_model, require_cycle_size

        def flow(weights: Ints, point_of: Ints, deadline: Deadline) -> Any:
            require_cycle_size(n_corners := int((weights > 0).sum()))
            if n_corners**2 * costs.FLOW_SECONDS > deadline.remaining + 0.2:
                raise OutOfBudget
            directions = direction_ranks(self.edges(deadline))
            return polygon_model(directions, weights, point_of, View(family, point_of).close)

        return [flow, family.model]

    def search(self, family: Sets, search: Search) -> None:
        search.route, finished = "planar sweep", False
        with suppress(OutOfBudget):
            edges = self.edges(search.deadline)
            corners, finished = polygons.heaviest_polygon(edges, search.weights, search.deadline)
            search.offer(self.hulls.close(mask_of(corners, self.n_points)))
        if finished:
            search.limit(search.value)
        else:
            family.guess(search)

    def heaviest(self, family: Sets, weights: Ints, target: int | None, deadline: Deadline) -> Ints:
        try:
            return exactly(polygons.heaviest_values(self.edges(deadline), weights, deadline))
        except OutOfBudget:
            return NO_ROWS

    def least_seconds(self, weights: Ints) -> float:
        return self._n_edges * costs.EDGE_SECONDS / 2 + self._sweep_seconds(weights)

    def seconds(self, family: Sets, weights: Ints, deadline: Deadline) -> float:
        return self._sweep_seconds(weights)

    def _sweep_seconds(self, weights: Ints) -> float:
        fits = self._n_edges * polygons.BYTES_PER_EDGE <= MEMORY_LIMIT
        return costs.polygon_seconds(weights) if fits else math.inf


class PolytopeBranching(HullRoute, Branching):
    """In many dimensions few points lie inside others, and lazy rows end before the tables are built."""

    def _simplex_seconds(self, weights: Ints) -> float:
        """What branching spends on simplices under the worst of `weights`; infinite if they do not fit."""
        most = int((weights > 0).sum(axis=-1).max(initial=0))
        if (
            not self.has_table
            or 2 * polytopes.fan_bytes(most, self.n_points, self.dimension) > costs.HYPERPLANE_BYTES
        ):
            return math.inf
        return costs.SIMPLEX_SECONDS * most ** (self.dimension + 1) / (self.dimension + 1)

    @property
    def _table_seconds(self) -> float:
        return costs.SIDE_SECONDS * math.comb(self.n_points, self.dimension) * self.n_points

    def _enclosed(self, weights: Ints, most_tried: int = 300) -> float:
        """About how many negative points lie in the hull of the positive ones; of many, a sample is tried."""
        positive, negative = np.flatnonzero(weights > 0), np.flatnonzero(weights < 0)
        positive = positive[:: 1 + len(positive) // 5000]
        tried = negative[:: 1 + len(negative) // most_tried]
        inside = sum(self.hulls.simplex(positive, point) is not None for point in tried)
        return inside * len(negative) / max(len(tried), 1)

    def _should_branch(self, search: Search) -> bool:
        seconds = self._simplex_seconds(search.weights)
        if seconds == math.inf:
            return False
        if seconds <= costs.LAZY_SECONDS or not solvers_are_exact(search.weights):
            return True
        # Resamples share the hyperplanes, but their target helps lazy rows more than branching.
        seconds = seconds + self._table_seconds if search.needs_set else 4 * seconds
        return self._enclosed(search.weights) > math.log(seconds / costs.LAZY_SECONDS, costs.LAZY_GROWTH)

    def branch(self, search: Search, steps: int, deadline: Deadline) -> bool:
        outermost_first = np.argsort(-np.square(self._whitened()).sum(axis=1), kind="stable")
        positive = outermost_first[search.weights[outermost_first] > 0]
        planes, best = self.hyperplanes(deadline), np.zeros(word_count(self.n_points), np.uint64)
        finished = polytopes.branch(planes, positive, search.weights, search.ledger, steps, deadline, best)
        if search.needs_set and (best.any() or search.value == 0):
            search.offer(unpack(best, self.n_points))
        return finished

    def _is_hopeless(self, search: Search, forecasts: Iterable[float]) -> bool:
        """The simplices cost the same at any floor, which defeats forecasts. The enclosed points decide."""
        return super()._is_hopeless(search, forecasts) and not search.affords(
            self.least_seconds(search.weights)
        )

    def search(self, family: Sets, search: Search) -> None:
        if self._should_branch(search):
            super().search(family, search)
        else:
            self.by_model(family, search, ModelRoute("highs"))

    def heaviest(self, family: Sets, weights: Ints, target: int | None, deadline: Deadline) -> Ints:
        route = Branching if self._simplex_seconds(weights) <= costs.LAZY_SECONDS else Route
        return route.heaviest(self, family, weights, target, deadline)

    def least_seconds(self, weights: Ints) -> float:
        simplices = self._simplex_seconds(weights)
        if simplices <= costs.LAZY_SECONDS:
            return simplices
        enclosed = self._enclosed(weights, 60)
        # The growth of lazy rows is a guess, so it only rules out a proof that is to be nearly free.
        lazy = min(self._lazy_seconds(enclosed), 2 * costs.NEARLY_FREE)
        return min(lazy, simplices + self._table_seconds) if enclosed <= costs.MOST_ENCLOSED else math.inf

    def _lazy_seconds(self, enclosed: float) -> float:
        return 1e-4 * self.n_points + costs.LAZY_SECONDS * costs.LAZY_GROWTH ** min(enclosed, 500)

    def seconds(self, family: Sets, weights: Ints, deadline: Deadline) -> float:
        if (
            self._simplex_seconds(weights) <= costs.LAZY_SECONDS
            and self._table_seconds < costs.NEARLY_FREE / 3
        ):
            return super().seconds(family, weights, deadline)
        return self._lazy_seconds(self._enclosed(weights[0], 60))
