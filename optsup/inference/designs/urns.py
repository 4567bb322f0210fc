"""Drawing without replacement from several urns at once."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from optsup.core.arrays import Ints

# With more urns than this, one pass over all of them beats a call for each.
_FEW_URNS = 8


@dataclass(frozen=True, eq=False)
class Urns:
    """Kinds of items, `sizes` of each. The kinds from `starts[u]` up to `starts[u + 1]` share urn u."""

    sizes: Ints
    starts: Ints

    @classmethod
    def of(cls, sizes: Ints, urn: Ints) -> "Urns":
        """`urn` is each kind's, and never falls."""
        return cls(sizes, np.flatnonzero(np.diff(urn, prepend=-1, append=-1)))

    def totals(self, values: Any = None) -> Any:
        """Each urn's total of one value a kind; by default, its number of items."""
        return np.add.reduceat(self.sizes if values is None else values, self.starts[:-1], axis=-1)

    def by_kind(self, values: Any) -> Any:
        return np.repeat(values, np.diff(self.starts), axis=-1)

    def draw(self, taken: Ints, count: int, rng: np.random.Generator) -> Ints:
        """How many of each kind come out when `taken` items leave each urn, `count` times over."""
        if len(taken) <= _FEW_URNS:
            parts = []
            for sizes, number in zip(np.split(self.sizes, self.starts[1:-1]), taken, strict=True):
                method: Any = "count" if sizes.sum() <= 20 * len(sizes) else "marginals"
                parts.append(rng.multivariate_hypergeometric(sizes, number, count, method))
            return parts[0] if len(parts) == 1 else np.hstack(parts)
        # Halve each range of kinds, and draw how many of its items come from the left half.
        before, edges = np.append(0, np.cumsum(self.sizes)), self.starts
        drawn_before = np.zeros((count, len(before)), np.int64)
        drawn_before[:, edges[1:]] = np.cumsum(taken)
        while len(wide := np.flatnonzero(np.diff(edges) > 1)):
            low, high = edges[wide], edges[wide + 1]
            middle, items = (low + high) // 2, drawn_before[:, high] - drawn_before[:, low]
            left = rng.hypergeometric(before[middle] - before[low], before[high] - before[middle], items)
            drawn_before[:, middle] = drawn_before[:, low] + left
            edges = np.insert(edges, wide + 1, middle)
        return np.diff(drawn_before, axis=1)

    def folds(self, n_folds: int, rng: np.random.Generator) -> Iterator[Ints]:
        """Deal the items out at random, so that each fold gets its share of each urn."""
        totals, rest = self.totals(), self.sizes
        # Dealing on from where the last urn stopped evens out the folds when the urns are small.
        dealt = np.cumsum(totals) - totals
        for fold in range(n_folds):
            taken = (dealt + totals + fold) // n_folds - (dealt + fold) // n_folds
            drawn = Urns(rest, self.starts).draw(taken, 1, rng)[0]
            rest = rest - drawn
            yield drawn

    def count_if_at_most(self, taken: Ints, limit: int) -> int | None:
        """The number of ways to draw, if they are few."""
        total = 1
        for size, number in zip(self.totals().tolist(), taken.tolist(), strict=True):
            fewer = min(number, size - number)
            if fewer > limit.bit_length() or (total := total * math.comb(size, fewer)) > limit:
                return None
        return total

    def every(self, taken: Ints, batch_size: int) -> Iterator[Ints]:
        """All draws, in batches. In each urn, whichever are fewer are placed: those taken or those left."""
        totals, ends = self.totals(), np.cumsum(self.sizes)
        places_the_rest = self.by_kind(2 * taken > totals)
        fewer, stops = np.minimum(taken, totals - taken), np.cumsum(totals)
        choices = [
            itertools.combinations(range(stops[urn] - totals[urn], stops[urn]), fewer[urn])
            for urn in np.flatnonzero(fewer)
        ]
        draws = (sum(choice, ()) for choice in itertools.product(*choices))
        while rows := list(itertools.islice(draws, batch_size)):
            placed = np.zeros((len(rows), len(ends)), np.int64)
            kinds = np.searchsorted(ends, np.array(rows, int), "right")
            np.add.at(placed, (np.arange(len(rows))[:, None], kinds), 1)
            yield np.where(places_the_rest, self.sizes - placed, placed)
