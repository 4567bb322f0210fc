"""The heaviest upset where all columns but one have few values, for many weightings side by side.

A cell is a combination of the short columns' values. At each value of the long column an upset holds a
staircase, an upset of the cells, and the staircase can only grow as that value rises. So the points are
visited in that order, keeping for each staircase the best weight of an upset that has stayed within it.
"""

from dataclasses import dataclass

import numpy as np

from optsup.core.arrays import Array, Ints, distinct_rows
from optsup.core.jit import kernel
from optsup.core.lanes import add, aligned_empty, load, maximum, narrowest_type, store

# More staircases outgrow the second cache, and more cells make them slow to list.
_MOST_STAIRCASES, _MOST_CELLS = 12_000, 256


@dataclass(frozen=True, eq=False)
class Staircases:
    """Cell c has the entries `starts[c]:starts[c + 1]`: staircases with it, and cut back to lack it."""

    order: Ints
    cells: Ints  # Of the points, in that order.
    starts: Ints
    holding: Array
    without: Array
    n_staircases: int

    @classmethod
    def of(cls, ranks: Array) -> "Staircases | None":
        """For distinct rows of ranks; None if the staircases are too many."""
        long = int(ranks.max(axis=0).argmax())
        short = np.delete(ranks, long, axis=1)
        first, cell_of = distinct_rows(short)
        if len(first) > _MOST_CELLS:
            return None
        leq: Array = np.asarray((short[first, None] <= short[first]).all(axis=2))
        stairs: Array = np.zeros((1, len(leq)), bool)
        for cell in reversed(range(len(leq))):
            larger = stairs | (np.arange(len(leq)) == cell)
            stairs = np.vstack([stairs, larger[larger[:, leq[cell]].all(axis=1)]])
            if len(stairs) > _MOST_STAIRCASES:
                return None
        # They were listed in rising order as binary numbers, so a binary search finds any of them.
        packed = np.packbits(stairs, axis=1)
        cells, holding = np.nonzero(stairs.T)
        parts = packed[holding] & np.packbits(~leq.T, axis=1)[cells]
        as_text = f"S{packed.shape[1]}"
        without = np.searchsorted(packed.view(as_text)[:, 0], np.ascontiguousarray(parts).view(as_text)[:, 0])
        order, starts = np.lexsort((cell_of, ranks[:, long])), np.searchsorted(cells, np.arange(len(leq) + 1))
        return cls(
            order, cell_of[order], starts, holding.astype(np.uint16), without.astype(np.uint16), len(stairs)
        )

    @property
    def n_steps(self) -> int:
        """Vector operations in one pass."""
        return int(np.diff(self.starts)[self.cells].sum())

    def heaviest_values(self, weights: Ints, flag: Array) -> Ints:
        """The heaviest upset's weight, for each row of `weights` that is finished in time."""
        dtype = narrowest_type(weights, (np.int16, np.int32, np.int64))
        best, lanes = (aligned_empty(rows, 1, dtype) for rows in (self.n_staircases, len(self.order)))
        values = [np.empty(0, np.int64)]
        for block in np.split(weights, range(lanes.shape[1], len(weights), lanes.shape[1])):
            lanes[:, : len(block)], best[:] = block.T[self.order], 0
            _climb(self.cells, self.starts, self.holding, self.without, lanes, best, flag)
            if flag[0]:
                break
            values.append(best[-1, : len(block)].astype(np.int64))
        return np.concatenate(values)


@kernel
def _climb(
    cells: Ints, starts: Ints, holding: Array, without: Array, weights: Array, best: Array, flag: Array
) -> None:
    for point in range(len(cells)):
        if flag[0]:
            return
        weight = load(weights, point, 0)
        for entry in range(np.uint64(starts[cells[point]]), np.uint64(starts[cells[point] + 1])):
            stair = holding[entry]
            store(best, stair, 0, maximum(add(load(best, stair, 0), weight), load(best, without[entry], 0)))
