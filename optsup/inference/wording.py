"""What the summaries share: lines of at most 100 columns, and sentences on how a p-value was found."""

import re
import textwrap
from typing import Any

from optsup.core.words import counted
from optsup.inference.study import Study

WIDTH = 100
# Summaries judge at this level, and give intervals to match.
LEVEL = 0.05
_UNBROKEN = re.compile(r" (?=[<>]?=)|(?<==) |(?<=\d) of (?=\d)|(?<=\d), (?=-?\d)")


def wrapped(text: str, indent: int = 0) -> list[str]:
    """Formulas such as `p = 0.01` stay on one line."""
    glued = _UNBROKEN.sub(lambda match: match[0].replace(" ", "\0"), text)
    margin = " " * indent
    lines = textwrap.wrap(
        glued, WIDTH, initial_indent=margin, subsequent_indent=margin, break_on_hyphens=False
    )
    return [line.replace("\0", " ") for line in lines]


def p_equals(pvalue: float, is_bound: bool = False) -> str:
    return f"p {'<=' if is_bound else '='} {pvalue:.3g}"


def design_notes(study: Study) -> list[str]:
    notes = []
    if study.n_strata > 1:
        notes.append(f"Rows are compared within {study.n_strata:,} strata.")
    if study.clusters is not None:
        notes.append(f"Rows move together in {counted(int(study.clusters.max()) + 1, 'cluster')}.")
    if study.sampling_strata is not None:
        strata = counted(int(study.sampling_strata.max()) + 1, "sampling stratum", "sampling strata")
        notes.append(f"The sample was drawn within {strata}.")
    return notes


def is_inconclusive(test: Any) -> bool:
    """Whether p is large only for want of resamples, or of the time to decide them."""
    if test.pvalue <= LEVEL:
        return False
    if test.n_resamples < 1 / LEVEL - (not test.enumerated):
        return True
    return bool(test.n_undecided and 1 + test.n_reached - test.n_undecided <= LEVEL * (1 + test.n_resamples))


def remedy(test: Any) -> str:
    if test.n_undecided or (test.n_resamples < test.n_requested and not test.enumerated):
        quick = ', or use search="quick" (--search quick)' * (test.search == "exact")
        return f"Time ran out. Raise time_limit (--time-limit){quick}."
    if test.enumerated:
        return (
            f"There are only {counted(test.n_resamples, 'way')} to relabel the data; it takes more of them."
        )
    return "Raise n_resamples (--resamples) to 999 or more."


def resampling_notes(test: Any) -> list[str]:
    """From the fields that a test and a scan have in common."""
    ran, reached = test.n_resamples, test.n_reached - test.n_undecided
    if test.enumerated:
        notes = [f"p is exact: {reached:,} of all {ran:,} labellings reach the observed value."]
    else:
        notes = [
            f"Monte Carlo, {counted(ran, 'resample')} by {test.resampling}: chance alone reached the "
            f"observed value in {reached:,} of them."
        ]
    if test.stopped_early:
        notes.append("Resampling stopped there, as p was clearly not small.")
    elif ran < test.n_requested and not test.enumerated:
        notes.append(f"Work stopped after {ran:,} of {test.n_requested:,} resamples; p is still valid.")
    if test.n_undecided:
        notes.append(f"Resamples that time left undecided ({test.n_undecided:,}) count as reaching it.")
    return notes
