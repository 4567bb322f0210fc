"""Star-shaped sets: with each member, all rows between it and a centre."""

from typing import Any

import numpy as np

from optsup.core.arrays import Ints, Mask, dense_ranks, distinct_rows
from optsup.core.errors import InputError, TooLargeError
from optsup.families.base import Description, index_of
from optsup.families.columns import Columns
from optsup.families.unions import Union
from optsup.families.upsets import Upsets

MOST_CENTRES = 4000


class StarShaped(Union):
    """The sets that hold, for some row as the centre, every row coordinatewise between it and a member.

    For one centre these are the upsets of "is nearer the centre", so a statistic costs one cut for each row.

    Examples
    --------
    >>> import optsup
    >>> cross = [[0, 0], [0, 2], [2, 0], [1, 1]]
    >>> optsup.maximize(optsup.StarShaped(cross), [1, 1, 1, -9]).value
    3
    """

    _columns: Columns | None = None

    def __init__(self, X: Any) -> None:
        self._columns = columns = Columns.of(X)
        if len(columns.ranks) > MOST_CENTRES:
            raise TooLargeError(
                f"Star-shaped sets take at most {MOST_CENTRES:,} distinct rows; there are "
                f"{len(columns.ranks):,}. "
                "Round the columns."
            )
        super().__init__([_towards(centre, columns.ranks) for centre in columns.ranks], "star-shaped sets")
        self.index = index_of(X)
        # The parts were built on distinct rows, to keep their memory independent of the duplicates.
        self.coordinates = columns.take(np.argsort(self.point_of_row))
        self.point_of_row, self.n_rows = self.point_of_row[columns.point_of_row], len(columns.point_of_row)

    @classmethod
    def from_betweenness(cls, between: Any) -> "StarShaped":
        """From an N x N x N Boolean array in which `between[a, b, c]` says that row b is between a and c."""
        between = np.asarray(between)
        if between.dtype != bool or between.shape != between.shape[:1] * 3 or between.ndim != 3:
            raise InputError(
                f"between must be N x N x N Booleans; got {between.dtype} of shape {between.shape}."
            )
        star = cls.__new__(cls)
        Union.__init__(
            star, [Upsets.from_order(from_centre.T) for from_centre in between], "star-shaped sets"
        )
        return star

    def describe_in(self, part: int, members: Mask) -> Description:
        upsets = self.parts[part][0]
        assert isinstance(upsets, Upsets)
        if not members.any():
            return Description("no rows")
        tips = np.sort(upsets.first_rows[upsets.extremes(members)])
        if (columns := self._columns) is None:
            text = f"between row {part} and one of the rows {tips.tolist()}"
            return Description(text, {"centre_row": part, "tip_rows": tips.tolist()})
        centre = np.array([part])
        return Description(
            f"between the centre {columns.listing(centre)} and one of {columns.listing(tips)}",
            {"centre": columns.records(centre)[0], "tips": columns.records(tips)},
        )


def _towards(centre: Ints, ranks: Ints) -> Upsets:
    nearness = dense_ranks(np.hstack([np.minimum(ranks, centre), -np.maximum(ranks, centre)]))
    first, point_of = distinct_rows(nearness)
    return Upsets.of_ranks(nearness[first].astype(np.int16), point_of)
