"""The member with the largest likelihood ratio, by repeated linear solves.

The pairs (size, amount) that a family reaches have a convex hull. The best pair is one of its corners, and
each corner is the heaviest member under some weights `amount - slope * size`. Between two known corners,
their supporting lines bound what is left. Only a limit on the size can hide the best member below the hull;
then points are forced in or out until the limit no longer cuts an edge that matters.
"""

import heapq
import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from optsup.core.arrays import Array, Floats, Ints, Mask
from optsup.core.deadline import Deadline
from optsup.inference.scans.likelihoods import TOLERANCE, Likelihood

Solve = Callable[[Ints, Deadline], tuple[Mask, bool]]
# Weights add up to at most this, which leaves room to force any number of points in or out.
FINEST = 2**36


@dataclass(frozen=True, eq=False)
class Problem:
    """Each point's size and signed amount, and the limits on a member's size."""

    size: Ints
    amount: Ints
    likelihood: Likelihood
    least: int
    most: int
    finest: int = FINEST

    def ratio(self, members: Mask) -> float:
        """0 for a set outside the limits."""
        size = int(self.size[members].sum())
        return (
            float(self.likelihood(size, self.amount[members].sum()))
            if self.least <= size <= self.most
            else 0.0
        )

    def weights(self, run: float, rise: float) -> Ints:
        """Along the slope rise / run: exact if both are small whole numbers."""
        weights = self.amount * float(run) - self.size * float(rise)
        if (total := np.abs(weights).sum()) > self.finest or (total and (run % 1 or rise % 1)):
            weights *= self.finest / total
        whole = np.rint(weights).astype(np.int64)
        return whole // (np.gcd.reduce(whole) or 1)

    def tangent(self, members: Mask) -> Ints:
        """Weights under which any heavier set than `members` has a larger ratio too."""
        slope = self.likelihood.slope(self.size[members].sum(), self.amount[members].sum())
        return self.weights(0.5, float(slope) / 2)


def forced(weights: Ints, inside: Array | bool, outside: Array) -> Ints:
    """Weights whose heaviest member holds `inside` and avoids `outside`, if any member does."""
    free = weights * ~(inside | outside)
    heavy = np.abs(free).sum(axis=-1, keepdims=True) + 1
    return np.where(inside, heavy, np.where(outside, -heavy, free))


def trivial_lines(size: Array, amount: Array) -> Floats:
    """Slopes and heights of two lines above every set: none is richer than the richest point, nor its
    complement poorer than the poorest.
    """
    rates = amount[..., size > 0] / size[size > 0]
    richest, poorest = rates.max(axis=-1), rates.min(axis=-1)
    heights = [np.zeros_like(poorest), amount.sum(axis=-1) - poorest * size.sum()]
    return np.array([np.stack([richest, poorest], axis=-1), np.stack(heights, axis=-1)])


class _Corner(NamedTuple):
    size: int
    amount: int
    members: Mask
    slope: float  # Of the line that supports it; infinite at the two ends.


class _Stop(Exception):
    pass


class Frontier:
    """Finds `members`, with the ratio `value`. No member beats `bound`, unless it is at most `floor`.

    It stops at the first member that reaches `target`, or after `budget` solves.
    """

    def __init__(
        self, problem: Problem, solve: Solve, budget: float, floor: float = 0, target: float = math.inf
    ) -> None:
        self._problem, self._solve_linear, self._budget = problem, solve, budget
        self._floor, self._target, self._ties = floor, target, itertools.count()
        self._lines = trivial_lines(problem.size, problem.amount)
        self._is_proven = True
        self.members, self.value, self.bound = np.zeros(len(problem.size), bool), 0.0, math.inf

    @property
    def optimal(self) -> bool:
        return self.bound <= self.value

    @property
    def _cutoff(self) -> float:
        return max(self.value, self._floor) * (1 + TOLERANCE) + 1e-12

    def offer(self, members: Mask) -> None:
        if (value := self._problem.ratio(members)) > self.value * (1 + TOLERANCE):
            self.members, self.value = members, value

    def run(self, banned: Mask, deadline: Deadline, lines: Floats | None = None) -> "Frontier":
        """Search the members that avoid `banned`.

        `lines` holds the slopes and heights of lines that no member lies above, the most promising first.
        """
        self._deadline = deadline
        if lines is not None:
            self._lines = np.hstack([self._lines, lines])
            weights = self._problem.weights(0.5, lines[0, 0] / 2)
            self.offer(self._solve_linear(forced(weights, False, banned), deadline)[0])
            if self.value >= self._target:
                return self
        trivial = float(
            self._problem.likelihood.ceiling(self._lines, self._problem.least, self._problem.most)
        )
        nodes: list[Any] = [(-trivial, 0, np.zeros_like(banned), banned, [])]
        try:
            while nodes and -nodes[0][0] > self._cutoff:
                _, _, inside, outside, corners = nodes[0]
                bound, left, right = self._walk(inside, outside, corners)
                heapq.heappop(nodes)
                if left is None or right is None or bound <= self._cutoff:
                    continue
                point = (
                    np.arange(len(banned)) == ((left.members ^ right.members) * self._problem.size).argmax()
                )
                for child in ((inside | point, outside), (inside, outside | point)):
                    kept = [
                        it for it in corners if it.members[child[0]].all() and not it.members[child[1]].any()
                    ]
                    heapq.heappush(nodes, (-bound, next(self._ties), *child, kept))
                if outside is banned and not inside.any():
                    self._trim(right.members)
                if not self._is_proven:
                    break
        except _Stop:
            pass
        still_open = -nodes[0][0] if nodes and -nodes[0][0] > self._cutoff else self._floor
        self.bound = max(self.value, still_open if self._is_proven else trivial)
        return self

    def _solve(self, run: int, rise: int, inside: Mask, outside: Mask) -> _Corner | None:
        if self._budget <= 0 or self.value >= self._target or (self._deadline.expired and self.value):
            raise _Stop
        self._budget -= 1
        problem = self._problem
        members, is_proven = self._solve_linear(
            forced(problem.weights(run, rise), inside, outside), self._deadline
        )
        self._is_proven &= is_proven
        if (members & outside).any() or (inside & ~members).any():
            return None
        self.offer(members)
        slope = rise / run if run else math.inf
        return _Corner(int(problem.size[members].sum()), int(problem.amount[members].sum()), members, slope)

    def _bound(self, left: _Corner, right: _Corner, slopes: tuple[float, float]) -> float:
        least, most = max(left.size, self._problem.least), min(right.size, self._problem.most)
        if least > most:
            return 0.0
        lines = [
            (s, it.amount - s * it.size) for it, s in zip((left, right), slopes, strict=True) if s < math.inf
        ]
        own = np.array(lines).reshape(-1, 2).T
        return float(self._problem.likelihood.ceiling(np.hstack([self._lines, own]), least, most))

    def _walk(
        self, inside: Mask, outside: Mask, corners: list[_Corner]
    ) -> tuple[float, _Corner | None, _Corner | None]:
        """Add to `corners` all that could beat the best so far. Gives the most promising edge of the hull."""
        problem = self._problem
        if problem.size[inside].sum() > problem.most or problem.size[~outside].sum() < problem.least:
            return 0.0, None, None
        ends = [self._solve(0, rise, inside, outside) for rise in (1, -1)]
        if ends[0] is None or ends[1] is None:
            return 0.0, None, None
        if ends[0].size == ends[1].size:
            self._solve(1, 0, inside, outside)
        gaps: list[tuple[float, int, _Corner, _Corner]] = []

        def add(chain: list[_Corner]) -> None:
            for left, right in itertools.pairwise(chain):
                if left.size < right.size:
                    bound = self._bound(left, right, (left.slope, right.slope))
                    heapq.heappush(gaps, (-bound, next(self._ties), left, right))

        add([ends[0], *sorted(corners, key=lambda it: it.size), ends[1]])
        edge: tuple[float, _Corner | None, _Corner | None] = 0.0, None, None
        while gaps and -gaps[0][0] > self._cutoff:
            _, _, left, right = heapq.heappop(gaps)
            run, rise = right.size - left.size, right.amount - left.amount
            found = self._solve(run, rise, inside, outside)
            if found and (found.amount - left.amount) * run > (found.size - left.size) * rise:
                corners.append(found)
                add([left, found, right] if left.size <= found.size <= right.size else [])
            elif (bound := self._bound(left, right, (rise / run, math.inf))) > edge[0]:
                edge = bound, left, right
        return edge

    def _trim(self, too_large: Mask) -> None:
        """Look inside stretches of a set that passes the limit, since branching is slow to find members."""
        problem, points = self._problem, np.flatnonzero(too_large)
        sizes, amounts = (np.append(0, np.cumsum(it[points])) for it in (problem.size, problem.amount))
        if sizes[-1] <= problem.most:
            return
        stops = np.searchsorted(sizes, sizes + problem.most, "right") - 1
        ratios = problem.likelihood(sizes[stops] - sizes, amounts[stops] - amounts)
        # Points are sorted, so the first and last stretches suit families that only grow towards one end.
        for start in dict.fromkeys([int(ratios.argmax()), 0, int((stops == len(points)).argmax())]):
            stretch = np.zeros_like(too_large)
            stretch[points[start : stops[start]]] = True
            if ratios[start] > 0:
                weights = forced(problem.tangent(stretch), False, ~stretch)
                members = self._solve_linear(weights, self._deadline)[0]
                if not (members & ~stretch).any():
                    self.offer(members)
