"""A few rows in the user's columns: the corners, centres and tips that fix a shape."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from optsup.core.arrays import Array, Floats, Mask
from optsup.core.axes import Axis
from optsup.core.exact import common_integers, comparable, to_floats
from optsup.core.tables import require_complete, show

# A description lists points while they fit into this many characters.
_LISTING_WIDTH = 120


@dataclass(frozen=True, eq=False)
class Points:
    """Rows as exact numbers, one array for each axis."""

    axes: tuple[Axis, ...]
    values: list[Array]

    @staticmethod
    def read(axes: Sequence[Axis], frame: pd.DataFrame) -> "Points":
        for axis in axes:
            require_complete(frame[axis.name], f"Column {axis.name!r}")
        return Points(tuple(axes), [axis.read(frame[axis.name]) for axis in axes])

    @staticmethod
    def from_records(axes: Sequence[Axis], records: Sequence[Mapping[str, Any]]) -> "Points":
        return Points(tuple(axes), [axis.values([it[axis.name] for it in records]) for axis in axes])

    def __len__(self) -> int:
        return len(self.values[0])

    @property
    def names(self) -> list[str]:
        return [axis.name for axis in self.axes]

    @property
    def typed(self) -> list[Array]:
        """The values for geometry: computed multiples, such as 3 * 0.1, are put back on their decimals."""
        return [axis.typed(column) for axis, column in zip(self.axes, self.values, strict=True)]

    def points(self, chosen: Any) -> "Points":
        """Some of the rows, by position or by a mask."""
        chosen = np.asarray(chosen)
        chosen = chosen if chosen.dtype == bool else chosen.astype(np.int64)
        return Points(self.axes, [column[chosen] for column in self.values])

    def positions(self, names: Sequence[str] | None = None) -> Floats:
        """Rows x columns, as they lie in a picture."""
        wanted = range(len(self.axes)) if names is None else map(self.names.index, names)
        return np.column_stack([self.axes[j].positions(self.values[j]) for j in wanted])

    def records(self, chosen: Any = None) -> list[dict[str, Any]]:
        values = self.values if chosen is None else self.points(chosen).values
        columns = (axis.cells(column) for axis, column in zip(self.axes, values, strict=True))
        return [dict(zip(self.names, row, strict=True)) for row in zip(*columns, strict=True)]

    def listing(self, chosen: Any = None) -> str:
        """`(x, y) = (1, 2), (3, 4)`, cut short if it is long."""
        chosen = np.arange(len(self)) if chosen is None else chosen
        rows = [
            f"({', '.join(map(show, it.values()))})" for it in self.records(chosen[: _LISTING_WIDTH // 4])
        ]
        fitting = max(1, int((np.cumsum([len(row) + 2 for row in rows]) <= _LISTING_WIDTH).sum()))
        # The remark on one more point would be longer than the point.
        fitting += len(chosen) == fitting + 1
        more = f" and {len(chosen) - fitting:,} more (all in .details, or --regions)" * (
            len(chosen) > fitting
        )
        return f"({', '.join(self.names)}) = {', '.join(rows[:fitting])}{more}"


def at_least_zero(
    formula: Callable[[Array], Array], size: Callable[[Floats], Floats], own: Points, rows: Points
) -> Mask:
    """Exactly where a homogeneous polynomial is 0 or more. Floats decide the rows that they can.

    `formula` maps a matrix of `own` points followed by `rows` to one number for each. `size` maps the
    absolute values of that matrix to a bound on the sum of the polynomial's terms.
    """
    pairs = list(zip(own.typed, rows.typed, strict=True))
    floats = np.array([np.concatenate([to_floats(part) for part in pair]) for pair in pairs]).T
    with np.errstate(all="ignore"):
        values = formula(floats)[len(own) :]
        error = (size(np.abs(floats) + 1e-150) * (len(pairs) + 8) * 2.0**-50)[len(own) :] + 1e-300
    inside, doubtful = values > 0, np.flatnonzero(~(np.abs(values) > error))
    if len(doubtful):
        pooled = [np.concatenate(comparable(fixed, asked[doubtful])) for fixed, asked in pairs]
        inside[doubtful] = formula(common_integers(pooled)[0].astype(object))[len(own) :] >= 0
    return inside
