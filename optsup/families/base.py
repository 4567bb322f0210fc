"""What every family of sets offers. Methods work on distinct points unless they say rows."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from optsup.core.arrays import Ints, Mask, mask_of
from optsup.core.deadline import DEFAULT_TIME_LIMIT, Deadline, run_within
from optsup.core.errors import InputError
from optsup.core.search import Search
from optsup.core.tables import require_same_index
from optsup.core.words import counted
from optsup.families import quick
from optsup.families.capacity import Capacity
from optsup.families.columns import Columns
from optsup.families.quick import Quick
from optsup.families.routes.base import OwnSearch, Route, Through
from optsup.families.view import View
from optsup.regions import Rows, Shape

if TYPE_CHECKING:
    from optsup.models.builder import SetModel

Description = Rows


class Family(ABC):
    """A collection of subsets of the rows, in which to look for a difference.

    Rows that no member separates are one *point*, and the methods that a subclass writes work on Boolean
    masks of points. It needs `separate`, `describe` and `model`; `guess`, `search` and `heaviest` are for
    speed. If the intersection of two members is always a member, subclass `ClosureSystem`, which needs less.

    Parameters
    ----------
    point_of_row
        Each row's point, numbered from 0.

    Attributes
    ----------
    name
        A plural for summaries, such as "boxes".
    n_rows, n_points, point_of_row
        The rows, and how they are merged.
    index
        The labels of the rows if the table was a pandas object, else None.
    coordinates
        Each point's values in the user's columns, where the family has any.
    route
        The algorithm behind `guess`, `search` and `heaviest`, with its tables and costs.
    capacity
        What the family knows about its number of members and its VC dimension.
    parts
        For a union, its parts.
    closure_system
        A closure system on the same points with these members, or with their complements if
        `is_complemented`; None if there is none.
    is_ordered
        True if the members are the upsets of an order, so that D+ and D- speak of dominance.

    Examples
    --------
    >>> import optsup
    >>> family = optsup.Boxes([10, 20, 20, 30])
    >>> family.n_points, [1, 2, 3] in family, [0, 3] in family
    (3, True, False)
    """

    name = "sets"
    index: pd.Index | None = None
    coordinates: Columns | None = None
    route: Route = Route()
    parts: Sequence[View] = ()
    is_complemented = False
    is_ordered = False

    def __init__(self, point_of_row: Ints) -> None:
        self.point_of_row = point_of_row
        self.n_rows = len(point_of_row)
        self.n_points = int(point_of_row.max()) + 1

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if type(cls.route) is Route and vars(cls).keys() & {"search", "heaviest"}:
            cls.route = OwnSearch()

    def __repr__(self) -> str:
        return f"<{self.name} on {counted(self.n_rows, 'row')}, {self.n_points:,} of them distinct>"

    # What makes a family.

    @abstractmethod
    def separate(self, inside: Mask, outside: Mask) -> Mask | None:
        """A member that holds all of `inside` and none of `outside`, or None if there is none."""

    @abstractmethod
    def describe(self, members: Mask) -> Shape:
        """A member in the user's terms.

        Parameters
        ----------
        members
            One Boolean for each point.

        Returns
        -------
        Shape
            `optsup.Description(text)` will do; a shape from `optsup.regions` also applies to new rows.
        """

    @abstractmethod
    def model(self, weights: Ints, point_of: Ints, deadline: Deadline) -> "SetModel":
        """A program whose optimum is a heaviest member.

        Item i weighs `weights[i]` and stands at point `point_of[i]`; items may share a point.
        """

    # What makes it fast.

    def guess(self, search: Search) -> None:
        """Call `search.offer` with good members under `search.weights`, quickly and without proof."""
        self.route.guess(self, search)

    def search(self, search: Search) -> None:
        """Offer the heaviest member and prove it with `search.limit`, as far as the deadline allows."""
        self.route.search(self, search)

    def heaviest(self, weights: Ints, target: int | None, deadline: Deadline) -> Ints:
        """Bounds (low, high) on the heaviest weight, for each row of `weights` reached in time.

        Given a target, the bounds need only show on which side of it the weight lies.
        """
        return self.route.heaviest(self, weights, target, deadline)

    def quick(self, mass: Ints) -> Quick:
        """A search of bounded cost for large data, where `mass` rows stand at each point."""
        return quick.sampled(self, mass)

    @property
    def capacity(self) -> Capacity:
        return Capacity(self)

    @property
    def closure_system(self) -> Any:
        return None

    def limited(self, size: Ints, least: int, most: int) -> "Family | None":
        """The empty set and the members whose total `size` is within limits; None if not known."""
        return None

    # What follows.

    def meet_distributive_cover(self, *, time_limit: float | None = DEFAULT_TIME_LIMIT) -> Any:
        """A meet-distributive closure system on the same rows that holds all of this family's members.

        In such a system each member has just one minimal generator, so an estimate of the generators
        estimates its size, which bounds this family's. A family that is meet-distributive is its own cover.
        Otherwise the cover holds the intersections of the leading parts of a few orders of the rows. It need
        not be the smallest one.

        Parameters
        ----------
        time_limit
            Seconds for a family whose members must first be listed; None for no limit.

        Returns
        -------
        ClosureSystem

        Raises
        ------
        TooLargeError
            If the members would have to be listed, and are too many.

        References
        ----------
        Edelman and Jamison (1985), The theory of convex geometries.

        Examples
        --------
        >>> import optsup
        >>> tied = optsup.Boxes([[0, 0], [0, 1], [1, 0], [1, 1]])
        >>> cover = tied.meet_distributive_cover()
        >>> tied.is_meet_distributive(), cover.is_meet_distributive(), optsup.count(tied).value
        (False, True, 10)
        """
        from optsup.families.cover import cover_of

        return run_within(time_limit, lambda deadline: cover_of(self, deadline))

    def is_member(self, points: Mask) -> bool:
        """Whether these points are a member. For rows, write `rows in family`."""
        return self.separate(points, ~points) is not None

    def offer_trivial(self, search: Search) -> None:
        """Offer a least and a greatest member, so that no search ends empty-handed."""
        nothing, everything = np.zeros(self.n_points, bool), np.ones(self.n_points, bool)
        for inside, outside in ((everything, nothing), (nothing, nothing), (nothing, everything)):
            if (members := self.separate(inside, outside)) is not None:
                search.offer(members)

    def __contains__(self, rows: Any) -> bool:
        """Whether these rows, as a Boolean mask or as positions, are a member."""
        points = self.points_of(rows)
        return np.array_equal(points[self.point_of_row], self._row_mask(rows)) and self.is_member(points)

    def points_of(self, rows: Any) -> Mask:
        """The points of these rows, which are a Boolean mask or positions."""
        return mask_of(self.point_of_row[self._row_mask(rows)], self.n_points)

    def _row_mask(self, rows: Any) -> Mask:
        array = np.asarray(rows if hasattr(rows, "shape") else list(rows))
        if array.dtype == bool and array.shape == (self.n_rows,):
            require_same_index(family=self.index, rows=rows)
            return array
        are_positions = array.dtype.kind in "iu" and ((array >= 0) & (array < self.n_rows)).all()
        if array.ndim == 1 and (are_positions or not array.size):
            return mask_of(array, self.n_rows)
        raise InputError(
            f"Give rows as a mask of {counted(self.n_rows, 'Boolean')}, or as positions below {self.n_rows}."
        )

    @property
    def first_rows(self) -> Ints:
        """Each point's first row."""
        return np.unique(self.point_of_row, return_index=True)[1]

    def on_rows(self, point_of_row: Ints) -> Self:
        """The same family of points, for other rows."""
        other = copy.copy(self)
        other.point_of_row, other.n_rows = point_of_row, len(point_of_row)
        return other

    def restricted(self, frequency: Ints) -> "Family":
        """This family as if each row had been written out `frequency` times, on the rows that then remain."""
        kept = np.asarray(frequency) > 0
        if not kept.any():
            raise InputError("Every frequency is 0, so there are no rows.")
        other = self._restricted(np.asarray(frequency, np.int64))
        if other is not self and self.index is not None:
            other.index = self.index[kept]
        return other

    def _restricted(self, frequency: Ints) -> "Family":
        return self if frequency.all() else Trace(self, frequency > 0)

    def _without_tables(self) -> Self:
        """A copy with the same options, to be set up on other rows."""
        other = object.__new__(type(self))
        vars(other).update({name: it for name, it in vars(self).items() if not name.startswith("_kept_")})
        return other

    def locate(self, shape: Shape) -> Mask | None:
        """The rows that lie in a shape which was found on a `restricted` family; None if it cannot say."""
        try:
            return None if (table := self._table()) is None else shape.contains(table)
        except InputError:
            return None

    def _table(self) -> pd.DataFrame | None:
        """The rows, in the columns of which the family's shapes speak."""
        return None if self.coordinates is None else self.coordinates.frame().iloc[self.point_of_row]


class OnColumns(Family):
    """A family on numeric or ordered columns. Its `__init__` stores the options and then calls `_build`."""

    coordinates: Columns

    def _build(self, X: Any, descending: Any = ()) -> None:
        self.index = index_of(X)
        self.coordinates = X if isinstance(X, Columns) else Columns.of(X, descending)
        self._set_up(self.coordinates)

    @abstractmethod
    def _set_up(self, columns: Columns) -> None:
        """Call `Family.__init__`, and choose the route."""

    def _restricted(self, frequency: Ints) -> Family:
        if frequency.all():
            return self
        other = self._without_tables()
        other._build(replace(self.coordinates, point_of_row=self.point_of_row).kept(frequency > 0))
        return other


class Trace(Family):
    """What the members of `whole` cut from some of its rows."""

    def __init__(self, whole: Family, rows: Mask) -> None:
        points, point_of_row = np.unique(whole.point_of_row[rows], return_inverse=True)
        super().__init__(point_of_row)
        self._whole, self.name, self.is_ordered = View(whole, points), whole.name, whole.is_ordered
        self.coordinates = None if whole.coordinates is None else whole.coordinates.take(points)
        self.route = Through(self._whole)

    def separate(self, inside: Mask, outside: Mask) -> Mask | None:
        members = self._whole.separate(inside, outside)
        return None if members is None else self._whole.lift(members)

    def describe(self, members: Mask) -> Shape:
        shape: Shape = self._whole.family.describe(self._whole.separate(members, ~members))
        return shape

    def model(self, weights: Ints, point_of: Ints, deadline: Deadline) -> "SetModel":
        model: SetModel = self._whole.family.model(weights, self._whole.point_of[point_of], deadline)
        return model


def index_of(table: Any) -> pd.Index | None:
    return table.index if isinstance(table, pd.DataFrame | pd.Series) else None


def require_family(family: Any) -> None:
    if not isinstance(family, Family):
        raise InputError(f"family must be one such as optsup.ConvexSets(X); got a {type(family).__name__}.")
