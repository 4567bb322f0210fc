"""Numeric or ordered columns as distinct points."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from optsup.core.arrays import Ints, Mask
from optsup.core.axes import Axis
from optsup.core.frames import array_names
from optsup.core.geometry import distinct_points, ranks_of
from optsup.core.tables import as_frame, column_position
from optsup.regions.points import Points


@dataclass(frozen=True, eq=False)
class Columns(Points):
    """Distinct rows, sorted by their ranks, so that the order of the rows leaves no trace."""

    ranks: Ints
    point_of_row: Ints

    @classmethod
    def of(cls, X: Any, descending: Any = ()) -> "Columns":
        if (
            type(X) is np.ndarray
            and X.ndim == 2
            and X.size
            and X.dtype in (float, int)
            and np.isfinite(X).all()
        ):
            # A clean array needs no frame, which would take longer than a small job itself.
            read = [(Axis(name).fitted(it), it) for name, it in zip(array_names(X), X.T, strict=True)]
        else:
            read = [Axis.of(column) for _, column in as_frame(X).items()]
        axes, values = zip(*read, strict=True)
        ranks = ranks_of(values)
        named = [descending] if isinstance(descending, str | int) else descending
        for position in {column_position(name, (axis.name for axis in axes)) for name in named}:
            ranks[:, position] = ranks[:, position].max() - ranks[:, position]
        first, point_of_row = distinct_points(ranks)
        return cls(axes, [column[first] for column in values], ranks[first], point_of_row)

    @property
    def categories(self) -> list[list[Any] | None]:
        """For ordered and Boolean columns: the cell that each value stands for."""
        return [list(axis.categories) or None for axis in self.axes]

    def take(self, points: Ints) -> "Columns":
        """For plots: the values of these points, in this order."""
        return replace(self, values=[column[points] for column in self.values], ranks=self.ranks[points])

    def kept(self, rows: Mask) -> "Columns":
        """As if built on these rows alone."""
        points, point_of_row = np.unique(self.point_of_row[rows], return_inverse=True)
        values = [column[points] for column in self.values]
        axes = tuple(axis.fitted(column) for axis, column in zip(self.axes, values, strict=True))
        return Columns(axes, values, ranks_of(self.ranks[points].T), point_of_row)

    def frame(self) -> pd.DataFrame:
        """The points as a table that `of` would accept."""
        return pd.DataFrame(
            {
                axis.name: pd.Categorical.from_codes(values, list(axis.categories), ordered=True)
                if axis.kind == "order"
                else (values if axis.kind == "number" else axis.cells(values))
                for axis, values in zip(self.axes, self.values, strict=True)
            }
        )
