"""Intersections of levels of chains: branch and bound, and sweeps where there are one or two columns."""

import math
from typing import Any

import numpy as np

from optsup.algorithms import intersections
from optsup.algorithms.chains import Chains
from optsup.algorithms.rectangles import Grid, heaviest_run, heaviest_run_values, narrowed
from optsup.core.arrays import Ints
from optsup.core.deadline import Deadline
from optsup.core.errors import MEMORY_LIMIT, TooLargeError
from optsup.core.once import once
from optsup.core.search import Search
from optsup.families import costs
from optsup.families.routes.base import Build, Route, Sets, exactly
from optsup.families.routes.branching import Branching
from optsup.families.view import View


class _Climbing(Route):
    def __init__(self, chains: Chains) -> None:
        self.chains = chains

    def guess(self, family: Sets, search: Search) -> None:
        family.offer_trivial(search)
        size = self.chains.depth.size
        work = min(3000 * size if search.needs_set else 100 * size, 10**8)
        search.offer(self.chains.members(self.chains.climb(search.weights, work, search.deadline.flag)))


class LevelBranching(_Climbing, Branching):
    def __init__(self, chains: Chains) -> None:
        super().__init__(chains)
        self.model_width, self._starts = len(chains.top), chains.starts
        self._cells = chains.n_points * int(self._starts[-1])
        self.slowdown = costs.slowdown(self._cells)

    def branch(self, search: Search, steps: int, deadline: Deadline) -> bool:
        chains, before, held = self.chains, search.value, np.zeros(self.chains.n_points, bool)
        finished = intersections.branch(
            chains.context(deadline).intents,
            self._starts,
            search.weights,
            search.ledger,
            steps,
            deadline.flag,
            held,
        )
        if search.needs_set and search.value > before:
            search.offer(chains.members(chains.tightest(held & (search.weights > 0))))
        return bool(finished)

    def least_seconds(self, weights: Ints) -> float:
        return costs.TABLE_SECONDS * self._cells if self._cells <= 2 * MEMORY_LIMIT else math.inf

    def has_small_parts(self) -> bool:
        """A typical attribute then leaves out few points."""
        left_out = (self.chains.depth < self.chains.top[:, None]).mean(axis=1)
        return bool(np.median(left_out) <= costs.RARE_SHARE)

    def row_seconds(self, weights: Ints) -> float:
        return costs.CALL_SECONDS + costs.LAYOUT_SECONDS * self._cells + 2 * costs.line_seconds(len(weights))


class LineSweep(_Climbing):
    """Intervals, or if not `bounded` upper ends, of chain number `axis`."""

    def __init__(self, chains: Chains, axis: int, bounded: bool) -> None:
        super().__init__(chains)
        self.order, self.bounded = np.argsort(chains.depth[axis]), bounded

    def search(self, family: Sets, search: Search) -> None:
        search.route, members = "sweep", np.zeros(family.n_points, bool)
        members[self.order[heaviest_run(search.weights[self.order], self.bounded)]] = True
        search.offer(members)
        search.limit(search.value)

    def heaviest(self, family: Sets, weights: Ints, target: int | None, deadline: Deadline) -> Ints:
        return exactly(heaviest_run_values(weights.take(self.order, axis=1), self.bounded))

    def seconds(self, family: Sets, weights: Ints, deadline: Deadline) -> float:
        return costs.line_seconds(family.n_points)


class GridSweep(_Climbing):
    """Boxes, or if not `bounded` quadrants, of the two chains numbered in `axes`."""

    def __init__(self, chains: Chains, axes: list[int], bounded: bool) -> None:
        super().__init__(chains)
        self._axes, self._bounded = axes, bounded
        self._n_starts = chains.top[axes].min() / 2 if bounded else 1

    @once
    def _grid(self) -> Grid:
        return Grid.of(self.chains.depth[self._axes], self._bounded)

    def models(self, family: Sets) -> list[Build]:
        from optsup.models.cycles import rectangle_model

        def flow(weights: Ints, point_of: Ints, deadline: Deadline) -> Any:
            n_edges = (weights > 0).sum() ** 2 / (1 if self._bounded else 4)
            if n_edges * costs.FLOW_SECONDS > deadline.remaining + 0.2:
                raise TooLargeError("The flow model could not be built in time.")
            ranks = self.chains.depth[self._axes][:, point_of]
            return rectangle_model(ranks, self._bounded, weights, View(family, point_of).close)

        return [flow, family.model]

    def search(self, family: Sets, search: Search) -> None:
        search.route = "sweep"
        members, finished = self._grid().heaviest(search.weights, search.deadline)
        if finished:
            search.limit(int(search.weights[members].sum()))
        else:
            family.guess(search)
        search.offer(members)

    def heaviest(self, family: Sets, weights: Ints, target: int | None, deadline: Deadline) -> Ints:
        return exactly(self._grid().values(narrowed(weights), deadline))

    def least_seconds(self, weights: Ints) -> float:
        # One weighting of quadrants costs as much as a vector of them.
        return costs.grid_seconds(weights, self._n_starts if self._bounded else 32)

    def seconds(self, family: Sets, weights: Ints, deadline: Deadline) -> float:
        fits = (
            Grid.n_bytes(family.n_points, int(self.chains.top[self._axes].max()), self._bounded)
            <= MEMORY_LIMIT
        )
        return costs.grid_seconds(weights, self._n_starts) if fits else math.inf
