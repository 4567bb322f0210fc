"""The heaviest member under side conditions.

Heavy weights keep points in or out of a family's own search, and a price for each row stands in for the limit
on size. Where the best price leaves a gap, the search branches on a point, and at last turns to the model.
"""

import heapq
import itertools
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial

import numpy as np

from optsup.core.arrays import Mask, mask_of
from optsup.core.deadline import Deadline
from optsup.core.errors import SolverError, TooLargeError
from optsup.core.search import UNLIMITED, Search
from optsup.families import costs
from optsup.families.base import Family
from optsup.families.conditions import Conditions
from optsup.families.routes.modelled import ModelRoute
from optsup.families.view import View, leaves

# Searches with heavy weights keep the total of all weights below this.
_ROOM = 2**60
# The points that branching may fix, and the finest price, that weights leave room for.
_DEPTH, _PRICE_STEPS = 64, 16
# Searches for each part, and the share of the time, after which the model has its turn.
_MOST_SEARCHES, _BRANCHING_SHARE = 3000, 0.5
# A named solver starts from the family's guesses at a few prices.
_GUESSING_SHARE = 0.2
Solve = Callable[[Family, Search], None]


def weight_bits(conditions: Conditions) -> int:
    """The bits of the weights' total that leave room for heavy ones."""
    heavy = int((conditions.inside | conditions.outside).sum())
    factor = (heavy + _DEPTH) * _PRICE_STEPS if conditions.limits_size else 1 + heavy
    return (_ROOM // factor).bit_length() - 1


def settle_under(conditions: Conditions, solve: Solve, family: Family, solver: str, search: Search) -> None:
    """Find the heaviest member that meets the conditions; `solve` is the search without any.

    Raises InputError if there is none.
    """
    # A price that suits one part of a union need not suit another.
    is_split = solver != "auto" or (conditions.limits_size and getattr(family.parts, "keeps", True))
    views = leaves(family) if is_split else [View(family, np.arange(family.n_points))]
    solve = solve if solver == "auto" else lambda part, step: part.guess(step)
    parts = [_Part(view, conditions.seen_from(view), solve, search) for view in views]
    if solver == "auto":
        _settle_by_branching(parts, search)
    else:
        _in_turn(parts, partial(_Part.branch, most_searches=1), search, _GUESSING_SHARE)
        search.route = f"model on {solver}"
        _settle_by_model(parts, ModelRoute(solver), search)
    search.route = search.route or "the conditions alone"
    if search.bound == -UNLIMITED:
        raise conditions.refusal(family)
    if search.value == -UNLIMITED:
        raise TooLargeError("No set that meets the conditions was found in time. Raise time_limit.")
    if not conditions.admit(search.members):
        raise SolverError(f"The set found by {search.route} breaks a condition. Try another solver.")


@dataclass(frozen=True, eq=False)
class _Node:
    """The members that meet `conditions`, some of which are `known`. None is heavier than `bound`."""

    bound: int
    conditions: Conditions
    known: tuple[Mask, ...] = ()


class _Part:
    """The search of one part of a union, or of a whole family. It reports its sets to `whole`."""

    def __init__(self, view: View, conditions: Conditions, solve: Solve, whole: Search) -> None:
        self.view, self.family, self.whole, self._solve = view, view.family, whole, solve
        if conditions.limits_size and (small := self.family.limited(conditions.size, 0, conditions.most)):
            self.family, conditions = small, replace(conditions, most=UNLIMITED)
        self.conditions = conditions
        self.weights, self.n_searches = view.push(whole.weights), 0
        self._is_stuck, self._rng = False, np.random.default_rng(0)
        self._queue: list[tuple[int, int, _Node]] = []
        self._ties = itertools.count(0, -1)
        if (least := self._least(conditions)) is not None:
            bound = np.where(conditions.inside, self.weights, self.weights.clip(0))[~conditions.outside].sum()
            self._ceiling = int(bound)
            self._push(_Node(self._ceiling, conditions, (least,)))

    @property
    def bound(self) -> int:
        return min(-self._queue[0][0], self._ceiling) if self._queue else -UNLIMITED

    @property
    def is_open(self) -> bool:
        return self.bound > self.whole.value

    def _push(self, node: _Node) -> None:
        heapq.heappush(self._queue, (-node.bound, next(self._ties), node))

    def _offer(self, members: Mask) -> None:
        if self.conditions.admit(members) and self.weights[members].sum() > self.whole.value:
            self.whole.offer(self.view.lift(members))

    def _least(self, conditions: Conditions) -> Mask | None:
        """A member with the right points, and the least one if there is such; None if none can do."""
        inside, outside = conditions.inside, conditions.outside
        if (inside & outside).any() or (members := self.family.separate(inside, outside)) is None:
            return None
        held = members if self.family.closure_system is self.family else conditions.inside
        self._offer(members)
        return members if conditions.size[held].sum() <= conditions.most else None

    def solve_model(self, models: ModelRoute, deadline: Deadline) -> None:
        from optsup.models.combined import conditional_model

        inside, outside, size = self.conditions.inside, self.conditions.outside, self.conditions.size
        limits = [(1 * inside, int(inside.sum())), (-1 * outside, 0)]
        limits += [(-size, -self.conditions.most)] * self.conditions.limits_size
        search, nothing = self.whole.branch(self.weights, deadline), np.zeros_like(inside)
        # A model may overlook the empty set. The best set so far starts the solver off.
        for start in (nothing, self.view.touch(self.whole.members)):
            if self.conditions.admit(start) and self.family.is_member(start):
                search.offer(start)
        search.limit(self.bound)
        builds = self.family.route.models(self.family)
        models.solve_first(
            [partial(conditional_model, it, self.weights, limits, deadline) for it in builds], search
        )
        if search.value > self.whole.value:
            self.whole.offer(self.view.lift(search.members))
        self._ceiling = search.bound
        self.whole.route = search.route if search.settled else self.whole.route or search.route

    def branch(self, deadline: Deadline, most_searches: float) -> None:
        """Best first, until the part is settled, has had so many searches, or one of them fails."""
        self._is_stuck = False
        while self.is_open and self.n_searches < most_searches and not (self._is_stuck or deadline.expired):
            node = self._tightened(heapq.heappop(self._queue)[2], deadline)
            if node.bound <= self.whole.value:
                continue
            if len(node.known) < 2 or self._is_stuck:
                return self._push(node)
            point = mask_of(self._branching_point(node), len(self.weights))
            inside, outside = node.conditions.inside, node.conditions.outside
            for fixed in ((inside, outside | point), (inside | point, outside)):
                conditions = Conditions(*fixed, node.conditions.size, node.conditions.most)
                if (least := self._least(conditions)) is not None:
                    self._push(_Node(node.bound, conditions, (least, *filter(conditions.fit, node.known))))

    def _branching_point(self, node: _Node) -> int:
        small, large = node.known
        free = large & ~node.conditions.inside
        candidates = np.flatnonzero(free & ~small if (free & ~small).any() else free)
        if (self.weights[candidates] > 0).any():
            candidates = candidates[self.weights[candidates] > 0]
        # Any rule by position can get stuck at the edge of the small set, and then gains a point at a time.
        return int(self._rng.choice(candidates))

    def _tightened(self, node: _Node, deadline: Deadline) -> _Node:
        """Newton's method for the price of a row at which a small and a too large member are both best."""
        conditions, bound = node.conditions, node.bound
        size, most = conditions.size, conditions.most
        small = large = None
        for members in node.known:
            small, large = (members, large) if size[members].sum() <= most else (small, members)
        seen = set()
        while bound > self.whole.value and not deadline.expired:
            if large is None:
                scale, price = 1, 0
            elif small is None:
                scale, price = 0, 1
            else:
                gain, growth = (int(by[large].sum()) - int(by[small].sum()) for by in (self.weights, size))
                price, scale = (
                    Fraction(max(gain, 0), growth).limit_denominator(self._finest).as_integer_ratio()
                )
            if (scale, price) in seen:
                break
            seen.add((scale, price))
            needed = scale * (self.whole.value + 1) - price * most if self.whole.value > -UNLIMITED else None
            found, priced = self._heaviest(conditions, scale, price, needed if scale else -most, deadline)
            if scale:
                bound = min(bound, (priced + price * most) // scale)
            elif priced < -most:
                bound = -UNLIMITED
            if found is None:
                break
            self._offer(found)
            small, large = (found, large) if size[found].sum() <= most else (small, found)
        return _Node(bound, conditions, tuple(members for members in (small, large) if members is not None))

    @property
    def _finest(self) -> int:
        """The largest denominator of a price."""
        heavy = int((self.conditions.inside | self.conditions.outside).sum()) + _DEPTH
        return max(1, min(_ROOM // (4 * (1 + heavy) * (1 + int(np.abs(self.weights).sum()))), 2**20))

    def _heaviest(
        self, conditions: Conditions, scale: int, price: int, needed: int | None, deadline: Deadline
    ) -> tuple[Mask | None, int]:
        """The best member by `scale * weight - price * size` if it reaches `needed`, and a bound on that."""
        inside, free = conditions.inside, ~(conditions.inside | conditions.outside)
        total = price * int(conditions.size.sum()) + scale * int(np.abs(self.weights).sum()) + 1
        if total * (1 + int((~free).sum())) > 2 * _ROOM:
            self._is_stuck = True
            return None, UNLIMITED
        priced = scale * self.weights - price * conditions.size
        heavy = int(np.abs(priced[free]).sum()) + 1
        offset = int(priced[inside].sum()) - heavy * int(inside.sum())
        weights = np.where(free, priced, np.where(inside, heavy, -heavy))
        floor = -UNLIMITED if needed is None else max(needed - 1 - offset, -UNLIMITED)
        # A search that cannot end must leave time for other prices.
        with deadline.share(0.3 if conditions.limits_size else 1) as share:
            self._solve(self.family, step := Search(weights, share, floor=floor))
        # Where the search is itself a model, the model with the conditions is the better way.
        self.n_searches += _MOST_SEARCHES if step.route.startswith("model") else 1
        self.whole.route, self._is_stuck = self.whole.route or step.route, self._is_stuck or not step.settled
        is_right = step.value > -UNLIMITED and conditions.fit(step.members)
        return step.members if is_right else None, max(step.bound, floor) + offset


def _in_turn(
    parts: Sequence[_Part], step: Callable[[_Part, Deadline], None], search: Search, share: float
) -> None:
    """One step for each part that is still open, in equal shares of a share of the time."""
    still_open = sorted((part for part in parts if part.is_open), key=lambda part: -part.bound)
    with search.deadline.share(share) as whole:
        for left, part in zip(range(len(still_open), 0, -1), still_open, strict=True):
            with whole.share((costs.FIRST_ROUND_SHARES if left > costs.MANY_PARTS else 1) / left) as own:
                if part.is_open:
                    step(part, own)
    search.limit(max((part.bound for part in parts), default=-UNLIMITED))


def _settle_by_model(parts: Sequence[_Part], models: ModelRoute, search: Search, share: float = 1) -> None:
    for _ in range(1 + (len(parts) > 1)):
        _in_turn(parts, lambda part, deadline: part.solve_model(models, deadline), search, share)


def _settle_by_branching(parts: Sequence[_Part], search: Search) -> None:
    is_sized = any(part.conditions.limits_size for part in parts)
    for most in (1, _MOST_SEARCHES):
        _in_turn(
            parts, partial(_Part.branch, most_searches=most), search, _BRANCHING_SHARE if is_sized else 1
        )
    if not any(part.family.parts for part in parts):
        with suppress(TooLargeError):
            _settle_by_model(parts, ModelRoute("highs"), search, 0.8)
    _in_turn(parts, partial(_Part.branch, most_searches=math.inf), search, 1)
