"""Scores under a design: on all workers, in order, in bounded memory and time."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

import numpy as np

from optsup.core.arrays import Array, Ints
from optsup.core.deadline import Deadline
from optsup.core.progress import progress_bar
from optsup.core.workers import Stream, Workers
from optsup.inference.calibration import Calibration, Null
from optsup.inference.designs.base import Design


class Score(Protocol):
    def __call__(self, amounts: Ints, deadline: Deadline, /) -> Array:
        """Bounds (low, high) on the best set's score, for each row of `amounts` that is done in time."""


def resample(
    design: Design,
    score: Score,
    calibration: Calibration,
    target: Any,
    workers: Workers,
    deadline: Deadline,
    stream: int = Stream.RESAMPLES,
) -> Null:
    """Score what chance could have given, until `calibration` knows how often that reaches `target`."""
    if few := design.count_if_at_most(calibration.total):
        calibration = replace(calibration, total=few)
    size = batch_size(design, calibration.total)
    batches = design.every(size) if few else batch_sizes(calibration.total, size)
    with deadline.share(1) as running, progress_bar(calibration.total, "resamples") as advance:
        results = workers.map(partial(score_batch, design, score), batches, running, stream)

        def announced() -> Iterator[Array]:
            for bounds in results:
                advance(len(bounds))
                yield bounds

        null = calibration.read(announced(), target, enumerated=bool(few))
        running.cancel()
        for _ in results:  # Tasks under way end at once, and none may outlive the call.
            pass
    return null


def batch_size(design: Design, total: int) -> int:
    """The same for any number of workers. Sweeps want many at once; slow searches want all cores busy."""
    return max(1, min(128, max(8, total // 256 * 16), -(-total // 4), 2**21 // design.width))


def batch_sizes(total: int, size: int) -> Iterable[int]:
    return (min(size, total - first) for first in range(0, total, size))


def score_batch(
    design: Design, score: Score, batch: int | Ints, rng: np.random.Generator, deadline: Deadline
) -> Array:
    if deadline.expired:
        return np.empty((0, 2), np.int64)
    return score(batch if isinstance(batch, np.ndarray) else design.draw(batch, rng), deadline)
