"""What every quick search offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import numpy as np

from optsup.algorithms.batches import rounded
from optsup.core.arrays import Array, Floats, Ints, Mask, sum_by
from optsup.core.deadline import Deadline
from optsup.core.search import Search

if TYPE_CHECKING:
    from optsup.families.quick.vocabulary import Vocabulary


class Quick(ABC):
    """A search of bounded cost, on cells of points that were formed without the labels.

    Its value is a function of the cells' weights alone, so a permutation test may rest on it.

    Attributes
    ----------
    cell_of_point, n_cells
        The cells.
    seconds
        The modelled cost of one row of `values`.
    method
        How it searches, as a phrase for a summary.
    """

    seconds: float
    method: str

    def __init__(self, cell_of_point: Ints) -> None:
        self.cell_of_point, self.n_cells = cell_of_point, int(cell_of_point.max()) + 1

    def on_cells(self, weights: Ints) -> Ints:
        return sum_by(self.cell_of_point, weights, self.n_cells)

    @abstractmethod
    def values(self, cell_weights: Ints, deadline: Deadline) -> Ints:
        """The weight that the search reaches, for each row of weights that is finished in time."""

    @abstractmethod
    def best(self, cell_weights: Ints) -> Mask:
        """The cells behind the value of one row."""

    def rough(self, point_weights: Ints) -> Mask:
        """A member on the family's own points, at little more than the cost of `best`."""
        return self.best(self.on_cells(point_weights))[self.cell_of_point]

    @abstractmethod
    def refine(self, search: Search) -> None:
        """Offer a member that a few seconds' work finds, and a bound if there is a cheap one."""

    @abstractmethod
    def vocabulary(self) -> "Vocabulary":
        """Simple members on the family's points, from which an apposition builds its own search."""


class Rounded(Quick):
    """Searches under weights that are rounded to narrow integers, which changes a value by a hair at most."""

    @abstractmethod
    def _values(self, small: Array, deadline: Deadline) -> Ints: ...

    def values(self, cell_weights: Ints, deadline: Deadline) -> Ints:
        small, units, is_short = rounded(cell_weights)
        found, done = np.zeros(len(small)), len(small)
        for rows, dtype in ((np.flatnonzero(is_short), np.int16), (np.flatnonzero(~is_short), np.int32)):
            if len(rows):
                own = self._values(
                    (small if len(rows) == len(small) else small[rows]).astype(dtype), deadline
                )
                found[rows[: len(own)]], done = own, min([done, *rows[len(own) :]])
        return np.rint(found * units).astype(np.int64)[:done]


def narrow(weights: Ints) -> Array:
    """One row as `Rounded.values` searches it."""
    small, _, is_short = rounded(weights[None])
    return np.asarray(small[0], np.int16 if is_short[0] else np.int32)


def wander(
    places: Floats, starts: Iterable[int], weigh: Callable[[int], int], tries: int, deadline: Deadline
) -> None:
    """Call `weigh` on about `tries` of `places`: the starts, then ever nearer to the heaviest so far."""
    rng = np.random.default_rng(0)
    seen: dict[int, int] = {}

    def visit(candidates: Iterable[int]) -> None:
        for place in candidates:
            if place not in seen and not (seen and deadline.expired):
                seen[place] = weigh(place)

    visit(starts)
    if len(places) <= tries:
        return visit(range(len(places)))
    for reach in np.geomspace(max(len(places) // 4, tries // 8), 1 + tries // 8, 8).astype(int):
        if deadline.expired:
            break
        distances = np.square(places - places[max(seen, key=seen.__getitem__)]).sum(axis=1)
        distances[list(seen)] = np.inf
        near = np.argpartition(distances, min(reach, len(places) - 1))[:reach]
        visit(rng.permutation(near)[: 1 + tries // 8].tolist())
