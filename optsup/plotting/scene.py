"""What a picture of regions shows, whichever result it comes from, and the choice of its columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from optsup.core.arrays import Floats, Ints, Mask
from optsup.core.geometry import distinct_points, ranks_of
from optsup.plotting.paints import Paint
from optsup.regions import Shape
from optsup.regions.points import Points


@dataclass(frozen=True, eq=False)
class Mark:
    """A region to point out."""

    shape: Shape
    held: Mask
    caption: str
    colour: str
    line: Any
    number: str = ""
    is_best: bool = True
    # A region that may be chance gets a thin line and no fill.
    is_finding: bool = True


@dataclass(frozen=True, eq=False)
class Scene:
    """The rows that count: their values, how many each stands for, and what to show of them."""

    rows: Points
    frequency: Ints
    paint: Paint
    marks: Sequence[Mark]

    @cached_property
    def ranks(self) -> Ints:
        return ranks_of(self.rows.values)

    @property
    def n_levels(self) -> Ints:
        return np.asarray(self.ranks.max(axis=0) + 1)

    def places(self, columns: Sequence[int]) -> tuple[Ints, Ints]:
        """One row for each distinct place in these columns, and each row's place."""
        return distinct_points(self.ranks[:, columns])

    def telling_columns(self) -> list[int]:
        """The columns that the regions use, or else all; first those in which a region stands out most."""
        used = {name for mark in self.marks for name in mark.shape.columns}
        if len(self.rows.axes) <= 2:
            return list(range(len(self.rows.axes)))
        scores = [
            (name in used, max((_gap(ranks, it) for it in self.marks), default=0), ranks.any())
            for name, ranks in zip(self.rows.names, self.ranks.T, strict=True)
        ]
        order = sorted(range(len(scores)), key=scores.__getitem__, reverse=True)
        return order[: max(2, len(used) or len(order))]

    def total(self, group_of_row: Ints, values: Any = 1) -> Floats:
        return np.bincount(group_of_row, self.frequency * values).astype(float)


def _gap(ranks: Ints, mark: Mark) -> float:
    """How far the region's rows are from the others in one column, by Kuiper's distance."""
    if mark.held.all() or not mark.held.any():
        return 0.0
    steps = np.where(mark.held, 1 / mark.held.sum(), -1 / (~mark.held).sum())
    return float(np.ptp(np.cumsum(np.bincount(ranks, steps)))) * (1 if mark.is_best else 0.5)
