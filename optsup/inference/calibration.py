"""From an ordered stream of resampled scores to a p-value."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from optsup.core.arrays import Array, Floats
from optsup.core.errors import InputError, TooLargeError, require_count

MOST_RESAMPLES = 10**7
DEFAULT_RESAMPLES = 9999
# Stopping at the 200th resample that reaches the statistic leaves a relative error below 7%.
_ENOUGH = 200


@dataclass(frozen=True, eq=False)
class Null:
    """Bounds on the score of each resample that counts."""

    low: Array
    high: Array
    # All outcomes were due, the observed one among them; `n_missed` of them were not reached in time.
    enumerated: bool = False
    n_missed: int = 0
    stopped_early: bool = False

    def __len__(self) -> int:
        return len(self.low) + self.n_missed

    @property
    def is_exact(self) -> bool:
        return not self.n_missed and bool((self.low == self.high).all())

    def reached(self, target: Any) -> int:
        """Ties reach the target, and so do resamples that were left undecided."""
        return int((self.high >= target).sum()) + self.n_missed

    def undecided(self, target: Any) -> int:
        return self.reached(target) - int((self.low >= target).sum())

    def fields(self, target: Any, unit: float = 1) -> dict[str, Any]:
        """What a test and a scan both report. A bound stands on the side of `target` that it counts for."""
        values = np.where(self.low >= target, self.low, self.high) / unit
        return {
            "null_distribution": np.append(values, np.full(self.n_missed, max(1, target / unit))),
            "null_is_exact": self.is_exact,
            "n_resamples": len(self),
            "n_reached": self.reached(target),
            "n_undecided": self.undecided(target),
            "stopped_early": self.stopped_early,
            "enumerated": self.enumerated,
        }

    def pvalue(self, target: Any) -> float:
        observed = 0 if self.enumerated or self.stopped_early else 1
        return (observed + self.reached(target)) / (observed + len(self))


@dataclass(frozen=True)
class Calibration:
    """Reads `total` resamples, or stops at the one that makes `enough` reach the statistic.

    The share that reached it is then still a valid p-value: Besag and Clifford (1991), Biometrika 78.
    """

    total: int
    enough: int | None = None

    @classmethod
    def asked(cls, n_resamples: Any, default: int = DEFAULT_RESAMPLES) -> "Calibration":
        if n_resamples is None:
            return cls(default, _ENOUGH)
        require_count("n_resamples", n_resamples, 0)
        if n_resamples > MOST_RESAMPLES:
            raise TooLargeError(
                f"The limit is {MOST_RESAMPLES:,} resamples. For smaller p-values, use the bounds."
            )
        return cls(int(n_resamples))

    def read(self, stream: Iterable[Array], target: Any, enumerated: bool = False) -> Null:
        """`stream` gives batches of (low, high), in an order that does not depend on the workers."""
        batches, wanted = [np.empty((0, 2), np.int64)], None if enumerated else self.enough
        for bounds in stream:
            if wanted is not None:
                reaching = np.flatnonzero(bounds[:, 1] >= target)
                if len(reaching) >= wanted:
                    low, high = np.concatenate([*batches, bounds[: reaching[wanted - 1] + 1]]).T
                    return Null(low, high, stopped_early=True)
                wanted -= len(reaching)
            batches.append(bounds)
        low, high = np.concatenate(batches).T
        # Outcomes are listed in a fixed order, so those not reached cannot be left out as random ones can.
        return Null(low, high, enumerated, self.total - len(low) if enumerated else 0)


def require_level(name: str, level: float) -> None:
    if not 0 < level < 1:
        raise InputError(f"{name} must lie between 0 and 1; got {level!r}.")


def critical_value(null: Floats, enumerated: bool, level: float) -> float:
    require_level("level", level)
    observed = 0 if enumerated else 1
    allowed = math.floor(level * (len(null) + observed) + 1e-9) - observed
    return float(np.sort(null)[::-1][allowed]) if 0 <= allowed < len(null) else math.inf
