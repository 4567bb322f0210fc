"""What every family of sets offers. Methods work on distinct points unless they say rows."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from optsup.core.arrays import Array, Ints, Mask, mask_of
from optsup.core.deadline import Deadline
from optsup.core.errors import InputError
from optsup.core.search import Search
from optsup.families.batches import in_turn
from optsup.families.columns import Columns
from optsup.families.modelled import ModelRoute
from optsup.families.view import View

if TYPE_CHECKING:
    from optsup.families.closure import ClosureSystem
    from optsup.models.builder import SetModel

# Shattering is checked subset by subset, so larger sets are out of reach.
MOST_CHECKED = 16


@dataclass(frozen=True)
class Description:
    """A set in the user's column names: as a phrase, and as data."""

    text: str
    details: dict[str, Any] = field(default_factory=dict)


class Family(ABC):
    """A collection of subsets of the rows. Rows that no member separates are one point.

    A subclass passes each row's point to `__init__`, and writes `separate`, `describe` and `model`.
    The other methods have defaults, which faster routes may replace.
    """

    name = "sets"
    # Each point's values in the user's columns, where the family has any.
    coordinates: Columns | None = None
    # True if the members are the complements of those of `closure_system`.
    is_complemented = False
    # True if the members are the upsets of an order, so that D+ and D- speak of dominance.
    is_ordered = False
    # The labels of the rows, if the table was a pandas object.
    index: pd.Index | None = None

    def __init__(self, point_of_row: Ints) -> None:
        self.point_of_row = point_of_row
        self.n_rows = len(point_of_row)
        self.n_points = int(point_of_row.max()) + 1

    def __repr__(self) -> str:
        return f"<{self.name} on {self.n_rows:,} rows, {self.n_points:,} of them distinct>"

    def __contains__(self, rows: Any) -> bool:
        """Whether these rows, as a Boolean mask or as positions, are a member."""
        points = self.points_of(rows)
        return np.array_equal(points[self.point_of_row], self._row_mask(rows)) and self.is_member(points)

    def points_of(self, rows: Any) -> Mask:
        return mask_of(self.point_of_row[self._row_mask(rows)], self.n_points)

    def _row_mask(self, rows: Any) -> Mask:
        array = np.asarray(rows if hasattr(rows, "shape") else list(rows))
        if array.dtype == bool and array.shape == (self.n_rows,):
            return array
        are_positions = array.dtype.kind in "iu" and ((array >= 0) & (array < self.n_rows)).all()
        if array.ndim == 1 and (are_positions or not array.size):
            return mask_of(array, self.n_rows)
        raise InputError(
            f"Give rows as a mask of {self.n_rows} Booleans, or as positions below {self.n_rows}."
        )

    def on_rows(self, point_of_row: Ints) -> Self:
        """The same family of points, for other rows."""
        other = copy.copy(self)
        other.point_of_row, other.n_rows = point_of_row, len(point_of_row)
        return other

    @property
    def first_rows(self) -> Ints:
        return np.unique(self.point_of_row, return_index=True)[1]

    @abstractmethod
    def separate(self, inside: Mask, outside: Mask) -> Mask | None:
        """A member that holds all of `inside` and none of `outside`, if there is one."""

    @abstractmethod
    def describe(self, members: Mask) -> Description: ...

    @abstractmethod
    def model(self, weights: Ints, point_of: Ints, deadline: Deadline) -> "SetModel":
        """The model for items with these weights.

        Item i stands at point `point_of[i]`; some may share one.
        """

    def is_member(self, points: Mask) -> bool:
        return self.separate(points, ~points) is not None

    def limited(self, size: Ints, least: int, most: int) -> "Family | None":
        """The empty set and the members whose total `size` is within limits; None if not known."""
        return None

    # The heaviest member.

    def offer_trivial(self, search: Search) -> None:
        """Offer a least and a greatest member, so that no search ends empty-handed."""
        nothing, everything = np.zeros(self.n_points, bool), np.ones(self.n_points, bool)
        for inside, outside in ((everything, nothing), (nothing, nothing), (nothing, everything)):
            if (members := self.separate(inside, outside)) is not None:
                search.offer(members)

    def guess(self, search: Search) -> None:
        """Offer good members, quickly and without proof."""
        self.offer_trivial(search)

    def search(self, search: Search) -> None:
        """Settle `search` by the fastest exact route, or get as far as its deadline allows."""
        self.search_by_model(search, ModelRoute("highs"))

    def search_by_model(self, search: Search, route: ModelRoute) -> None:
        self.guess(search)
        route.solve(
            lambda: self.model(search.weights, np.arange(self.n_points), search.deadline), search, self
        )

    def heaviest(self, weights: Ints, target: int | None, deadline: Deadline) -> Ints:
        """Bounds (low, high) on the heaviest weight for each row of `weights` reached in time.

        Given a target, the bounds need only show on which side of it the weight lies.
        """
        return in_turn(self.search, weights, target, deadline)

    # Capacity.

    @property
    def closure_system(self) -> "ClosureSystem | None":
        """One on the same points, with as many members and the same shattered sets."""
        return None

    @property
    def parts(self) -> Sequence[View]:
        """For a union: its parts, each with its own point for every point here."""
        return ()

    def most_members(self) -> int:
        """An upper bound on the number of members that needs no search."""
        return 1 << self.n_points

    def vc_ceiling(self) -> int:
        """An upper bound on the VC dimension that needs no search."""
        return min(self.n_points, self.most_members().bit_length() - 1)

    def traces(self, points: Array) -> Mask | None:
        """Which subsets of a few `points`, numbered in binary, are cut out; None if there is no quick way."""
        return None

    def shatters(self, points: Array) -> bool:
        """Whether every subset of `points` is cut out by some member."""
        if len(points) <= MOST_CHECKED and (traces := self.traces(points)) is not None:
            return bool(traces.all())
        everything = mask_of(points, self.n_points)
        for code in range(1 << len(points)):
            # Hard subsets, of about half the points, come early in this order.
            inside = mask_of(points[(code * 0x9E3779B1 >> np.arange(len(points))) & 1 == 1], self.n_points)
            if self.separate(inside, everything & ~inside) is None:
                return False
        return True

    def shatters_all(self) -> bool:
        """Whether the family is known to hold every set of points."""
        return self.n_points <= min(MOST_CHECKED, self.vc_ceiling()) and self.shatters(
            np.arange(self.n_points)
        )

    def shattering_model(self, deadline: Deadline) -> "SetModel":
        """A model whose optimum is a largest shattered set."""
        from optsup.models.lazy import shattering_model

        def shatters(points: Ints) -> bool:
            deadline.check()
            return self.shatters(points)

        return shattering_model(self.n_points, self.vc_ceiling(), shatters)


def index_of(table: Any) -> pd.Index | None:
    return table.index if isinstance(table, pd.DataFrame | pd.Series) else None


def require_family(family: Any) -> None:
    if not isinstance(family, Family):
        raise InputError(f"family must be one such as optsup.ConvexSets(X); got a {type(family).__name__}.")
