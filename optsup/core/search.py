"""The state of one search for a heaviest set, shared by heuristics, kernels, solvers and the display."""

import math
from collections.abc import Callable

import numpy as np

from optsup.core.arrays import Ints, Mask
from optsup.core.deadline import Deadline

# Slots of `Search.ledger`, which kernels read and write while they run. The last counts steps.
VALUE, BOUND, FLOOR, TARGET, UNSPENT = range(5)
UNLIMITED = 2**62


class Search:
    """Holds the best set so far, and a bound that no member exceeds.

    Sets no heavier than `floor` are of no interest, and the search may stop at the first set that weighs
    `target`. Setting `floor = target - 1` therefore asks only whether the target can be reached.
    Without `needs_set`, only the value is of interest, and `members` may lag behind it. A proof may take
    `patience` modelled seconds.
    """

    def __init__(
        self,
        weights: Ints,
        deadline: Deadline,
        *,
        floor: int = -UNLIMITED,
        target: int = UNLIMITED,
        needs_set: bool = True,
        patience: float = math.inf,
    ) -> None:
        self.weights = weights
        self.deadline = deadline
        self.floor = floor
        self.target = target
        self.needs_set = needs_set
        self.patience = patience
        self.route = ""
        self._delegate: tuple[Search, int] | None = None
        self.members: Mask = np.zeros(len(weights), bool)
        self.ledger = np.array([-UNLIMITED, np.maximum(weights, 0).sum(), floor, target, 0], np.int64)

    @property
    def value(self) -> int:
        return int(self.ledger[VALUE])

    @property
    def bound(self) -> int:
        return max(int(self.ledger[BOUND]), self.value)

    @property
    def cutoff(self) -> int:
        """Only sets heavier than this are still worth finding."""
        return max(self.value, self.floor)

    @property
    def settled(self) -> bool:
        return self.bound <= self.cutoff or self.value >= self.target

    @property
    def over(self) -> bool:
        return self.settled or self.deadline.expired

    def affords(self, seconds: float) -> bool:
        """Whether a proof of this modelled length is worth beginning. The model may be twice too high."""
        return seconds <= min(self.patience, 2 * self.deadline.remaining + 0.2)

    def offer(self, members: Mask) -> None:
        """Keep `members` unless the best so far is heavier."""
        if (value := int(self.weights[members].sum())) >= self.value:
            self.members, self.ledger[VALUE] = members, value

    def limit(self, bound: int) -> None:
        """Record that no member weighs more than `bound`."""
        self.ledger[BOUND] = min(self.bound, bound)

    def branch(self, weights: Ints, deadline: Deadline | None = None, offset: int = 0) -> "Search":
        """A search elsewhere that only cares to beat this one, where its values plus `offset` count."""
        floor, target = self.cutoff - offset, self.target - offset
        return Search(
            weights,
            deadline or self.deadline,
            floor=floor,
            target=target,
            needs_set=self.needs_set,
            patience=self.patience,
        )

    def absorb(self, other: "Search", members: Mask, offset: int = 0) -> None:
        """Take over the best of a branch, which is `members` here."""
        if self.needs_set and other.value > -UNLIMITED:
            self.offer(members)
        elif other.value > -UNLIMITED:
            self.ledger[VALUE] = max(self.value, other.value + offset)

    def hand_over(
        self, step: Callable[["Search"], None], weights: Ints, lift: Callable[[Mask], Mask], offset: int = 0
    ) -> None:
        """Let `step` work on the same search in other terms, whose sets `lift` brings back."""
        other = self.branch(weights, offset=offset)
        self._delegate = other, offset
        try:
            step(other)
        finally:
            self._delegate = None
        self.absorb(other, lift(other.members), offset)
        self.limit(other.bound + offset)
        self.route = other.route

    def glimpse(self) -> tuple[int, int]:
        """The value and bound at this moment, also after a `hand_over`."""
        other, offset = self._delegate or (self, 0)
        return max(self.value, other.value + offset), min(self.bound, other.bound + offset)
