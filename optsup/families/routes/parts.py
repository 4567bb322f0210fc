"""Families made of others: a union part by part, and an apposition by branching on one side."""

import heapq
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import count, islice

import numpy as np

from optsup.algorithms.chains import Chains
from optsup.core.arrays import Ints
from optsup.core.deadline import Deadline
from optsup.core.errors import TooLargeError
from optsup.core.search import UNLIMITED, Search
from optsup.families import costs
from optsup.families.base import Family
from optsup.families.routes.base import Route, Sets
from optsup.families.routes.branching import Branching, forecast, is_hopeless
from optsup.families.routes.modelled import ModelRoute
from optsup.families.view import Alike, View, representatives


def attempt(family: Family, search: Search, least_seconds: float | None = None) -> None:
    """`family.search`, unless a set is wanted and the proof is too large or too slow to begin."""
    if not search.needs_set:
        return family.search(search)
    with suppress(TooLargeError):
        if search.affords(
            family.route.least_seconds(search.weights) if least_seconds is None else least_seconds
        ):
            family.search(search)


class PartByPart(Route):
    """Each part is searched on its own route, or by its own model."""

    def __init__(self, parts: Sequence[View]) -> None:
        self._parts = parts

    def search(self, family: Sets, search: Search) -> None:
        self._in_rounds(attempt, search)

    def by_model(self, family: Sets, search: Search, models: ModelRoute) -> None:
        self._in_rounds(lambda part, branch: part.route.by_model(part, branch, models), search)

    def _in_rounds(self, solve: Callable[[Family, Search], None], search: Search) -> None:
        """Give each part an equal share of the time, and then what is left to those that ran out of it."""
        bounds, first = np.full(len(self._parts), search.bound), self._parts[0]
        routes: dict[str, None] = {}
        first.family.offer_trivial(start := search.branch(first.push(search.weights)))
        search.absorb(start, first.lift(start.members))
        is_given_up = np.zeros(len(bounds), bool)
        for shares in (costs.FIRST_ROUND_SHARES, 1):
            still_open = np.flatnonzero((bounds > search.cutoff) & ~is_given_up).tolist()
            for left, number in zip(range(len(still_open), 0, -1), still_open, strict=True):
                # If one of many like parts is hopeless, so is their union.
                if (search.over and routes) or (isinstance(self._parts, Alike) and is_given_up.any()):
                    break
                part, fraction = self._parts[number], (shares if left > costs.MANY_PARTS else 1) / left
                fraction += costs.LEAST_PART_SECONDS / (search.deadline.remaining or 1)
                with search.deadline.share(min(1, fraction)) as share:
                    branch = search.branch(part.push(search.weights), share)
                    branch.patience /= min(len(bounds), costs.MANY_PARTS)
                    solve(part.family, branch)
                    is_given_up[number] = not branch.over
                if branch.value > search.value:
                    search.absorb(branch, part.lift(branch.members))
                bounds[number], routes[branch.route] = min(bounds[number], branch.bound), None
                search.limit(int(bounds.max()))
        search.route = ", ".join(filter(None, routes))

    def heaviest(self, family: Sets, weights: Ints, target: int | None, deadline: Deadline) -> Ints:
        found = np.full((len(weights), 2), -UNLIMITED)
        for number, part in enumerate(self._parts):
            if number and deadline.expired:
                return found[:0]
            bounds = part.family.heaviest(part.push(weights[: len(found)]), target, deadline)
            found = np.maximum(found[: len(bounds)], bounds)
            if not len(found):
                break
        return found

    def least_seconds(self, weights: Ints) -> float:
        if not isinstance(self._parts, Alike):  # Each part decides for itself.
            return 0.0
        part = self._parts[len(self._parts) // 2]
        making = costs.NODE_SECONDS + costs.PART_SECONDS * len(weights)
        each = part.family.route.least_seconds(part.push(weights))
        each *= costs.BRANCHING_OVER_TABLES if isinstance(part.family.route, Branching | BestFirst) else 1
        return len(self._parts) * (making + each)

    def seconds(self, family: Sets, weights: Ints, deadline: Deadline) -> float:
        return sum(
            copies
            * (
                part.family.route.seconds(part.family, part.push(weights), deadline)
                + costs.line_seconds(family.n_points)
            )
            for part, copies in representatives(self._parts)
        )


class Alternation(Route):
    """For the intersections of a member of each side. The proof is left to the model."""

    def __init__(self, closed: View, other: View) -> None:
        self._closed, self._other = closed, other

    def guess(self, family: Sets, search: Search) -> None:
        """Improve each side in turn, with the other held fixed."""
        family.offer_trivial(search)
        fixed = np.ones(family.n_points, bool)
        for side in 2 * (self._other, self._closed):
            with search.deadline.share(costs.ALTERNATION_SHARE) as share:
                step = Search(side.push(search.weights * fixed), share, patience=search.patience / 4)
                side.family.offer_trivial(step)
                attempt(side.family, step)
            search.offer(fixed & side.lift(step.members))
            fixed = side.lift(step.members)


class BestFirst(Alternation):
    """Branches on the closed side's `chains`. One search of the other side bounds a whole range of levels."""

    def __init__(self, closed: View, other: View, chains: Chains) -> None:
        super().__init__(closed, other)
        self._chains = chains

    def least_seconds(self, weights: Ints) -> float:
        return costs.NODE_SECONDS + self._other.family.route.least_seconds(self._other.push(weights))

    def search(self, family: Sets, search: Search) -> None:
        search.route = "branch and bound"
        family.offer_trivial(search)
        node_seconds, before = self.least_seconds(search.weights), (search.bound, 0.0)
        for n_nodes in self._explore(search):
            if (spent := n_nodes * node_seconds) > search.patience:
                break
            if search.needs_set and spent >= 2 * before[1] and not search.settled:
                now = search.bound, spent
                if (
                    spent > costs.APPOSITION_TRIAL
                    and before[1]
                    and is_hopeless(search, forecast(search, before, now))
                ):
                    break
                before = now

    def seconds(self, family: Sets, weights: Ints, deadline: Deadline) -> float:
        other = self._other.family
        node_seconds = costs.NODE_SECONDS + other.route.seconds(other, self._other.push(weights), deadline)
        most_nodes = (
            costs.PILOT_STEPS * costs.STEP_SECONDS / max(node_seconds, self.least_seconds(weights[0]))
        )
        family.offer_trivial(search := Search(weights[0], deadline))
        n_nodes = max(islice(self._explore(search), int(most_nodes)), default=0)
        return node_seconds * max(1, n_nodes) if search.settled else math.inf

    def _explore(self, search: Search) -> Iterator[int]:
        """Yields the number of nodes after each."""
        top, weights, other = self._chains.top, search.weights, self._other
        depth, ties, n_nodes = self._chains.depth[:, self._closed.point_of], count(), 0
        queue = [(-search.bound, next(ties), np.zeros_like(top), top)]
        while queue and not search.over:
            bound, _, low, high = heapq.heappop(queue)
            outer, inner = ((depth >= levels[:, None]).all(axis=0) for levels in (low, high))
            hopeful = other.push(np.where(weights > 0, outer, inner) * weights)
            other.family.search(
                step := Search(hopeful, search.deadline, floor=search.cutoff, patience=search.patience)
            )
            held = other.lift(step.members)
            if step.value > search.cutoff:
                search.offer(held & outer)
            if not step.settled:
                break
            bound = max(bound, -step.bound)
            undecided = (depth < high[:, None]) & outer & (weights != 0)
            if -bound > search.cutoff and undecided.any():
                chain = int((undecided @ (np.abs(weights) * (1 + 3 * held))).argmax())
                middle = int(np.sort(depth[chain, undecided[chain]])[undecided[chain].sum() // 2])
                is_chain = np.arange(len(low)) == chain
                heapq.heappush(queue, (bound, next(ties), np.where(is_chain, middle + 1, low), high))
                heapq.heappush(queue, (bound, next(ties), low, np.where(is_chain, middle, high)))
            search.limit(max(search.cutoff, -queue[0][0]) if queue else search.cutoff)
            yield (n_nodes := n_nodes + 1)
