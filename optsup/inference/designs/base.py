"""What every design offers."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from optsup.core.arrays import Floats, Ints

# Fine enough for any p-value, and small enough that sums fit 32 bits, where the sweeps are twice as fast.
REAL_UNIT = 2**27
# Measured for NumPy's shuffles and hypergeometric draws, with the sums that follow them.
_SECONDS_A_NUMBER = 4e-8


@dataclass(frozen=True, eq=False)
class Cells:
    """The pieces that a search tells apart: a family's points, or coarser ones."""

    of_row: Ints
    count: int


class Design(ABC):
    """Whole amounts for each cell, along the last axis: as `observed`, and as `draw` resamples them.

    A set's amount over `unit` is what a score judges, give or take `rounding`.
    """

    name = "permutation"
    unit = 1
    rounding = 0
    observed: Ints
    # Random numbers drawn for one resample.
    width: int

    @abstractmethod
    def draw(self, count: int, rng: np.random.Generator) -> Ints: ...

    def count_if_at_most(self, limit: int) -> int | None:
        """The number of equally likely outcomes, if `every` can list them and they are so few."""
        return None

    def every(self, batch_size: int) -> Iterator[Ints]:
        raise NotImplementedError

    def adapt(self, statistic: Callable[[Ints], Ints]) -> None:
        """Learn, before the test, what a design may need to know of the `statistic` of drawn amounts."""
        return

    @property
    def seconds(self) -> float:
        """Roughly what one draw costs."""
        return self.width * _SECONDS_A_NUMBER


def rounded(shares: Floats) -> Ints:
    """Running totals are rounded, lest the errors of many equal shares add up."""
    return np.diff(np.rint(np.cumsum(shares, axis=-1) * REAL_UNIT), prepend=0).astype(np.int64)


def rounding_allowance(n_cells: int) -> int:
    """What `rounded` can put between two equal sums: the worst case for few cells, else seven deviations."""
    return min(2 * n_cells, 4 * math.isqrt(n_cells) + 4)
