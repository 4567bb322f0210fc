"""A comparison of two groups in words: the answer, then the regions, then the method."""

import math
from typing import Any

from optsup.core.words import counted
from optsup.inference import wording
from optsup.inference.wording import LEVEL, p_equals, wrapped

_SYMBOL = {"two-sided": "D", "greater": "D+", "less": "-D-"}
_SHATTERS = (
    "This family shatters the data: it can single out any set of distinct rows, so only identical rows "
    "carry any evidence. Choose a smaller family."
)


def summarise(result: Any, with_intervals: bool) -> str:
    """`result` is a `Supremum`, or a `TwoSampleTest`."""
    is_tested = getattr(result, "pvalue", None) is not None
    answer = [_verdict(result) if is_tested else "", _size(result, is_tested, with_intervals)]
    lines = wrapped(
        " ".join(filter(None, [*answer, result.interpretation, _SHATTERS * result.shatters_data]))
    )
    for sign, region in ((1, result.plus), (-1, result.minus)):
        if region is not None:
            lines += ["", *_side(result, sign, region, with_intervals)]
    method = [*_test_notes(result), *_study_notes(result)] if is_tested else _study_notes(result)
    return "\n".join([*lines, *[""] * bool(method), *(line for note in method for line in wrapped(note))])


def _who(result: Any) -> list[str]:
    return [
        f"{name} ({counted(size, 'row')})"
        for name, size in zip(result.groups.names, result.sizes, strict=True)
    ]


def _verdict(test: Any) -> str:
    first, second = _who(test)[:: -1 if test.alternative == "less" else 1]
    p = p_equals(test.pvalue, test.n_undecided > 0 or (test.search == "exact" and not test.optimal))
    if wording.is_inconclusive(test):
        return f"Too few resamples to tell whether {first} and {second} differ: {p}. {wording.remedy(test)}"
    claim = (
        f"{first} and {second} differ"
        if test.alternative == "two-sided"
        else f"{first} exceeds {second} somewhere"
    )
    claim += " within strata" * bool(test.groups.strata.any())
    if test.pvalue > LEVEL:
        return f"No evidence that {claim}: {p}."
    return f"Evidence that {claim}: {p}{' or less' * (not test.n_reached and '<' not in p)}."


def _size(result: Any, is_tested: bool, with_intervals: bool) -> str:
    between = "" if is_tested else " of " + " and ".join(_who(result))
    text = (
        f"Over {result.family.name}, the largest difference {'found ' * (not result.optimal)}in the shares"
        f"{between} is {_SYMBOL[result.alternative]} = {result.statistic:.3f}"
    )
    if not with_intervals:
        return f"{text}."
    low, high = result.confidence_interval(1 - LEVEL)
    span = f"{low:.3f} to {high:.3f}" if high < 1 or not low else f"at least {low:.3f}"
    return f"{text}; in the populations it is {span} ({1 - LEVEL:.0%} interval)."


def is_finding(region: Any) -> bool:
    return bool(region.value > 0 and (region.pvalue is None or region.pvalue <= LEVEL))


def _side(result: Any, sign: int, region: Any, with_intervals: bool) -> list[str]:
    names = result.groups.names
    ahead, behind = names[::sign]
    sure = f"proven by {region.route}"
    if not region.optimal:
        low, high = sorted([sign * region.value + 0.0, sign * region.bound])
        sure = f"the best found, not proven: it lies between {low:.5f} and {high:.5f}"
    headline = f"D{'+' if sign > 0 else '-'} = {sign * region.value + 0.0:.5f} ({sure})"
    if region.pvalue is not None:
        headline += f", {p_equals(region.pvalue)}"
    if not region.value:
        return [*wrapped(headline), f"  {ahead} exceeds {behind} in no set{' found' * (not region.optimal)}."]
    is_chance = not is_finding(region) and not wording.is_inconclusive(result)
    if is_chance and region is not result.best:
        return [
            *wrapped(headline),
            *wrapped(f"Where {ahead} exceeds {behind}, it is no more than chance.", 2),
        ]
    adjusted = ", ".join(
        ["weighted"] * (result.groups.survey is not None)
        + ["within strata"] * bool(result.groups.strata.any())
    )
    held = " and ".join(
        f"{share:.1%} of {name} ({adjusted}; {counted(count, 'row')})"
        if adjusted
        else f"{count:,} of {size:,} {name} ({share:.1%})"
        for count, size, name, share in zip(region.counts, result.sizes, names, region.shares, strict=True)
    )
    ratio = f", {region.ratio:.3g} times the share" * math.isfinite(region.ratio)
    body = [f"{ahead} exceeds {behind} most in a set that holds {held}{ratio}:", region.description]
    body += ["That is no more than chance, and no finding."] * is_chance
    if with_intervals and is_finding(region) and not math.isnan(region.estimate):
        low, high = region.confidence_interval(1 - LEVEL)
        body.append(
            f"Allowing for the search, this set's true difference is about {region.estimate:.3f} "
            f"({1 - LEVEL:.0%} interval {low:.3f} to {high:.3f})."
        )
    return [*wrapped(headline), *(line for text in body for line in wrapped(text, 2))]


def _test_notes(test: Any) -> list[str]:
    notes = wording.resampling_notes(test)
    if test.n_resamples and not test.n_reached and test.pvalue <= LEVEL:
        notes.append(f"So p is at most {test.pvalue:.3g}; --bounds (compare_bounds) can go below that.")
    search = (
        f"The p-value is {test.alternative}, and rests on the {test.search} search: {test.search_method}."
    )
    return [search, " ".join(notes)]


def _study_notes(result: Any) -> list[str]:
    groups, notes = result.groups, wording.design_notes(result.tester.study)
    if groups.n_unmatched:
        notes.append(f"{counted(groups.n_unmatched, 'row')} had no counterpart in the same stratum.")
    if groups.survey is not None:
        first, second = (
            f"{size:,.0f} for {name}" for size, name in zip(result.effective_sizes, groups.names, strict=True)
        )
        notes.append(f"Shares are weighted; the weights leave effective sizes of {first} and {second}.")
    return [" ".join(notes)] * bool(notes)


def dominance_in_sample(names: tuple[str, str], plus: Any, minus: Any) -> str:
    """Without a test, only what holds in the sample itself can be said."""
    exceeds = [None if it is None or not (it.value or it.optimal) else it.value > 0 for it in (plus, minus)]
    for (ahead, behind), (leads, trails) in ((names, exceeds), (names[::-1], exceeds[::-1])):
        if leads and trails is False:
            return f"In this sample {ahead} dominates {behind}: no upset holds a larger share of {behind}."
        if leads is None and trails is False:
            return f"In this sample {ahead} dominates or equals {behind}."
    if exceeds == [False, False]:
        return "In this sample the groups have the same distribution."
    return "Only a test can tell whether one group dominates, since samples cross by chance."


def dominance(test: Any) -> tuple[str, str]:
    """The verdict that the two sides' p-values support, as a word and as a sentence."""
    leads = [p is not None and p <= LEVEL for p in (test.pvalue_plus, test.pvalue_minus)]
    if all(leads):
        return "crossing", "The distributions cross: each group is ahead on some upset, so neither dominates."
    if not any(leads):
        return "no evidence", ""
    ahead, behind = test.groups.names[:: 1 if leads[0] else -1]
    if (opposite := test.minus if leads[0] else test.plus) is None:
        return (
            "difference",
            f"So {behind} does not dominate {ahead}; a two-sided test says whether {ahead} does.",
        )
    limit = test.effects.upper_limit(opposite.bound, 1 - LEVEL)
    violation = f"; any lead of {behind} is at most {limit:.3f} ({1 - LEVEL:.0%} limit)" * (limit < 1)
    return (
        "dominance",
        f"This is evidence that {ahead} dominates {behind}: only {ahead} is ahead beyond chance{violation}.",
    )
