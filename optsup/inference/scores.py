"""The score of a two-sample test: the difference between the groups' shares of a set."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from optsup.core.arrays import Ints
from optsup.core.deadline import Deadline
from optsup.inference.searches import Searcher


def interleaved(amounts: Ints, signs: Sequence[int]) -> Ints:
    """Each row under each sign in turn, which lets a sweep share its set-up between w and -w."""
    return (amounts[:, None] * np.array(signs)[:, None]).reshape(-1, amounts.shape[1])


@dataclass(frozen=True, eq=False)
class Difference:
    """The heaviest set under any of `signs`.

    Given `targets`, its bounds need only show on which side of each it lies, which can be much quicker.
    """

    searcher: Searcher
    signs: Sequence[int]
    targets: Sequence[int] = ()

    def __call__(self, amounts: Ints, deadline: Deadline) -> Ints:
        weights = interleaved(amounts, self.signs)
        # Few resamples reach even the lower target when both are large, and those that do not are decided.
        bounds = self.searcher.heaviest(weights, min(self.targets, default=None), deadline)
        for target in sorted(self.targets)[1:]:
            still_open = np.flatnonzero((bounds[:, 0] < target) & (bounds[:, 1] >= target))
            if len(still_open):
                low, high = self.searcher.heaviest(weights[still_open], target, deadline).T
                done = still_open[: len(low)]
                bounds[done] = np.column_stack(
                    [np.maximum(bounds[done, 0], low), np.minimum(bounds[done, 1], high)]
                )
        whole = len(bounds) - len(bounds) % len(self.signs)
        return np.asarray(bounds[:whole].reshape(-1, len(self.signs), 2).max(axis=1))
