"""The kinds of outcome that a scan takes: labels, counts and numbers."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from optsup.core.arrays import Array, Floats, Ints, sum_by
from optsup.core.errors import InputError, TooLargeError
from optsup.core.exact import integer_weights
from optsup.core.tables import is_number, numbers
from optsup.core.words import counted
from optsup.inference.designs.base import Cells, Design
from optsup.inference.designs.outcomes import CaseScatter, ValueShuffle
from optsup.inference.designs.shuffles import LabelShuffle
from optsup.inference.groups import split
from optsup.inference.scans.likelihoods import Likelihood, bernoulli, normal, poisson
from optsup.inference.study import MOST_ROWS, Study, non_negative, numbered, title

MOST_LABELS = 50
# A shift of the mean must be borne by so many rows, unless the user says otherwise.
_FEWEST_FOR_A_MEAN = 5
# Real numbers are rounded to integers of about this total, whose sums are exact in floats.
_TOTAL = 2**40


@dataclass(frozen=True, eq=False)
class Measure:
    """One thing that may be high or low in a set, by row: a label's cases, a count, or a number.

    The search sees whole `amount`s and `size`s; the user is shown `observed` and `expected`.
    """

    label: Any
    amount: Ints
    size: Ints
    # With the totals that no resample changes, which under clusters are not the observed ones.
    likelihood: Likelihood
    observed: Array
    expected: Floats
    # The size of one row, or of 1 in the population or the expected counts.
    size_unit: float = 1.0


@dataclass(frozen=True, eq=False)
class Outcome:
    """A design's amounts hold the measures one after another along their last axis."""

    kind: str
    name: str
    measures: list[Measure]
    design: Callable[[Cells], Design]
    min_size: float = 0

    @classmethod
    def of(cls, study: Study, first: Any, alternative: str, min_size: float | None) -> "Outcome":
        column = study.columns["outcome"]
        name = "the outcome" if column.name is None else str(column.name)
        codes, labels = numbered(column) if not is_number(column) or column.nunique() <= 2 else (None, [])
        if "population" in study.columns or "expected" in study.columns:
            outcome = _counts(study, name)
        elif study.clusters is not None and not _can_shuffle_clusters(study, column.factorize()[0]):
            raise InputError(
                "A scan can allow for clusters only where each has one outcome and lies in one stratum. To "
                "compare rows within their clusters, give the clusters as strata; or use two_sample_test."
            )
        elif codes is None:
            outcome = _number(study, name, _FEWEST_FOR_A_MEAN if min_size is None else min_size)
        elif len(labels) <= 2:
            labels_in_order, is_first = split(column, "outcome", first, alternative, study.kept.all())
            outcome = _labels(study, name, 1 - is_first, labels_in_order[:1])
        elif first is not None:
            if first not in labels:
                raise InputError(f"first is {first!r}, which is no label of {title(column, 'outcome')}.")
            outcome = _labels(study, name, (codes != labels.index(first)).astype(np.int64), [first])
        elif len(labels) > MOST_LABELS:
            raise TooLargeError(
                f"{title(column, 'outcome')} has {len(labels):,} different labels, and the limit is "
                f"{MOST_LABELS}. Merge the rare ones; or, if these are numbers, correct those that are text."
            )
        else:
            outcome = _labels(study, name, codes, labels)
        if first is not None and outcome.kind != "labels":
            raise InputError(f"first names a label, but {title(column, 'outcome')} holds {outcome.kind}.")
        return outcome if min_size is None else replace(outcome, min_size=float(min_size))


def _can_shuffle_clusters(study: Study, values: Ints) -> bool:
    return study.is_constant_in_clusters(values) and study.is_constant_in_clusters(study.strata)


def _stratum_means(study: Study, values: Array) -> Floats:
    """By row. Each cluster counts once, so that shuffling the clusters changes no mean."""
    weights: Array = study.frequency
    if study.clusters is not None:
        weights = weights / np.bincount(study.clusters, weights)[study.clusters]
    return (np.bincount(study.strata, values * weights) / np.bincount(study.strata, weights))[study.strata]


def _whole(values: Floats) -> tuple[Ints, float]:
    unit = _TOTAL / np.abs(values).sum()
    return np.rint(values * unit).astype(np.int64), float(unit)


def _labels(study: Study, name: str, codes: Ints, labels: Any) -> Outcome:
    """Each of `labels` against the rest. Within strata, a set's size is its expected cases."""
    measures, rows, varies = [], float(study.frequency.sum()), False
    for code, label in enumerate(labels):
        cases, share = study.frequency * (codes == code), _stratum_means(study, codes == code)
        expected, varies = share * study.frequency, varies or bool(((share > 0) & (share < 1)).any())
        likelihood, size, unit = Likelihood(bernoulli, rows, expected.sum()), study.frequency, 1.0
        if study.n_strata > 1:
            size = study.frequency * np.rint(share * (_TOTAL / expected.sum())).astype(np.int64)
            likelihood, unit = Likelihood(poisson, float(size.sum()), expected.sum()), size.sum() / rows
        measures.append(
            Measure(label, cases, size, likelihood, cases, expected * cases.sum() / expected.sum(), unit)
        )
    if not varies:
        raise InputError(f"Within each stratum {name} has one label, so there is nothing to compare.")
    design: Callable[[Cells], Design] = partial(ValueShuffle, study=study, values=codes, n_labels=len(labels))
    if len(labels) == 1 and study.clusters is None:
        values = np.tile([1, 0], (study.n_strata, 1))
        design = partial(
            LabelShuffle, is_first=codes == 0, frequency=study.frequency, strata=study.strata, values=values
        )
    return Outcome("labels", name, measures, design)


def _counts(study: Study, name: str) -> Outcome:
    if "population" in study.columns and "expected" in study.columns:
        raise InputError("Give either population or expected, not both.")
    if study.clusters is not None:
        raise InputError("Counts have no valid test with clusters. Add up each cluster.")
    argument = "population" if "population" in study.columns else "expected"
    column, base_column = study.columns["outcome"], study.columns[argument]
    cases, base = non_negative(column, "outcome", whole=True), non_negative(base_column, argument)
    if not 0 < (total := float(cases @ study.frequency.astype(float))) <= MOST_ROWS:
        raise InputError(
            f"{title(column, 'outcome')} adds up to {total:,.0f}; it needs 1 to {MOST_ROWS:,} cases."
        )
    if (impossible := (cases > 0) & (base == 0)).any():
        raise InputError(
            f"Row {column.index[impossible.argmax()]} has "
            f"{counted(int(cases[impossible.argmax()]), 'case')}, but its "
            f"{title(base_column, argument)} is 0. Correct it, or merge the row with a neighbour."
        )
    cases, largest = cases.astype(np.int64) * study.frequency, float(base.max())
    by_stratum = np.bincount(study.strata, cases) / np.maximum(
        np.bincount(study.strata, base / largest * study.frequency), 1e-300
    )
    expected = base / largest * by_stratum[study.strata]
    # Whole populations stay as they are, so that "at most half" is decided exactly.
    size = integer_weights(base)[0] if study.n_strata == 1 and 1e-9 < largest < _TOTAL else None
    if size is None or size @ study.frequency.astype(float) > _TOTAL:
        size = np.ceil(expected * (_TOTAL / total)).astype(np.int64)
    size = size * study.frequency
    likelihood, unit = (
        Likelihood(poisson, float(size.sum()), total),
        size.sum() / largest / ((base / largest) @ study.frequency),
    )
    measure = Measure(None, cases, size, likelihood, cases, expected * study.frequency, unit)
    return Outcome(
        "counts", name, [measure], partial(CaseScatter, cases=cases, size=size, strata=study.strata)
    )


def _number(study: Study, name: str, min_size: float) -> Outcome:
    """Values past the `min_size`-th largest or smallest count as that one, so fewer rows make no finding."""
    raw = numbers(study.columns["outcome"], "outcome").astype(float)
    order = np.argsort(raw)
    rows = np.cumsum(study.frequency[order])
    depth = max(min(math.ceil(min_size), int(rows[-1]) // 4), 1)
    low, high = raw[order[np.searchsorted(rows, [depth, rows[-1] + 1 - depth])]]
    # Where all but a few rows are equal, clipping would leave nothing, so those few keep only their sign.
    clipped = np.clip(raw, low, high) if low < high else np.sign(raw - low)
    clipped = np.rint((clipped - clipped.min()) / np.ptp(clipped) * (_TOTAL / rows[-1]))
    values = (clipped - np.rint(_stratum_means(study, clipped))).astype(np.int64)
    if not values.any():
        raise InputError(f"Within each stratum {name} has one value, so there is nothing to compare.")
    squares = float(_stratum_means(study, values.astype(float) ** 2) @ study.frequency)
    likelihood = Likelihood(normal, float(rows[-1]), 0.0, squares)
    observed, expected = raw * study.frequency, _stratum_means(study, raw) * study.frequency
    measure = Measure(None, values * study.frequency, study.frequency, likelihood, observed, expected)
    return Outcome("numbers", name, [measure], partial(ValueShuffle, study=study, values=values), min_size)


def on_points(values: Ints, cells: Cells) -> Ints:
    return sum_by(cells.of_row, values, cells.count)
