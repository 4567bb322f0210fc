"""The two-sample test in SciPy's form: one table for each sample."""

import graphlib
import inspect
import itertools
from typing import Any

import numpy as np
import pandas as pd

from optsup.core.axes import TIMES, kind_of
from optsup.core.errors import InputError
from optsup.core.exact import comparable
from optsup.core.frames import to_pandas
from optsup.core.tables import as_column, as_frame, exact_numbers, is_ordered, require_same_index
from optsup.families.named import family_named
from optsup.inference.two_sample import TwoSampleTest, two_sample_test

_WEIGHTS = ("frequency", "sample_weight")
_LABELS = ("strata", "clusters", "sampling_strata")
_HELD = {"text": "text", "flag": "numbers", "number": "numbers", "decimal": "numbers", **TIMES}


def ks_2samp(x: Any, y: Any, family: Any, **options: Any) -> TwoSampleTest:
    """Test whether two samples, each in a table of its own, have the same distribution.

    This is `two_sample_test` on the pooled rows, with `x` as group 1. "greater" asks whether `x` has the
    larger share of some set. For upper orthants that means larger values, which SciPy calls "less".

    Parameters
    ----------
    x, y : DataFrame or array
        The samples, one row an observation. Two tables are matched by column name, and arrays by position.
        Floats of two widths are compared at the smaller, and two lists of ordered categories are merged.
    family : str or callable
        "convex", "halfspaces", "balls", "upsets", "orthants", "boxes", "extents", "dnf" or "star", or a
        function that builds a family from the pooled rows.
    **options
        Those of `two_sample_test`, and those of the family, such as ``directions="all"`` or ``k=2``.
        `frequency`, `sample_weight`, `strata`, `clusters` and `sampling_strata` take one list for the pooled
        rows, or a pair with one list a sample. A label in both lists names one stratum or cluster.

    Returns
    -------
    TwoSampleTest
        It unpacks as ``statistic, pvalue``.

    Raises
    ------
    InputError
        If the samples differ in their columns or in what a column holds, or an option is unknown.

    Examples
    --------
    >>> import optsup
    >>> optsup.ks_2samp([1, 2, 3, 4], [3, 4, 5, 6], family="orthants").statistic
    0.5
    >>> optsup.ks_2samp([1, 2], [1, 2], "orthants", frequency=([3, 1], [1, 3])).statistic
    0.5
    """
    x, y = to_pandas(x), to_pandas(y)
    takes_gaps = callable(family) or family in ("extents", "dnf")
    first, second = _checked(x, "x", takes_gaps), _checked(y, "y", takes_gaps)
    if first.shape[1] == second.shape[1] and not (
        isinstance(x, pd.DataFrame) and isinstance(y, pd.DataFrame)
    ):
        names = (second if isinstance(y, pd.DataFrame) else first).columns
        first, second = first.set_axis(names, axis=1), second.set_axis(names, axis=1)
    if set(first.columns) != set(second.columns):
        raise InputError(
            f"x and y need the same columns, but have {list(first.columns)} and {list(second.columns)}."
        )
    pooled = pd.DataFrame({name: _pooled(first[name], second[name], f"Column {name!r}") for name in first})
    for name in {*_WEIGHTS, *_LABELS} & set(options):
        options[name] = _by_row(options[name], name, {"x": (x, len(first)), "y": (y, len(second))})
    of_test = inspect.signature(two_sample_test).parameters
    own = {name: options.pop(name) for name in list(options) if name not in of_test}
    try:
        sets = family(pooled, **own) if callable(family) else family_named(family, pooled, **own)
    except TypeError as error:
        if unknown := [name for name in own if f"argument {name!r}" in str(error)]:
            raise InputError(f"{unknown[0]} is an option of neither the test nor this family.") from None
        raise
    groups = np.repeat(["x", "y"], [len(first), len(second)])
    return two_sample_test(sets, groups, **{"first": "x", **options})


def _checked(sample: Any, name: str, allow_missing: bool) -> pd.DataFrame:
    try:
        return as_frame(sample, name, allow_missing)
    except InputError as error:
        raise InputError(f"Sample {name}: {error}") from None


def _by_row(given: Any, argument: str, samples: dict[str, tuple[Any, int]]) -> Any:
    """An option for the pooled rows, from one that may be a pair."""
    if not isinstance(given, list | tuple | np.ndarray) or len(given) != 2 or all(map(np.isscalar, given)):
        return given
    parts = []
    for part, (name, (sample, size)) in zip(given, samples.items(), strict=True):
        require_same_index(**{name: sample, argument: part})
        part = np.ones(size, np.int64) if part is None and argument in _WEIGHTS else part
        parts.append(as_column(part, f"{argument} of {name}", size))
    return _pooled(parts[0], parts[1], argument).rename(None)


def _pooled(first: pd.Series, second: pd.Series, what: str) -> pd.Series:
    """One column after the other, in a type in which equal values are equal."""
    if is_ordered(first) or is_ordered(second):
        dtype = pd.CategoricalDtype(_merged_order(first, second, what), ordered=True)
        return pd.concat([it.astype(object) for it in (first, second)], ignore_index=True).astype(dtype)
    are_labels = any(isinstance(it.dtype, pd.CategoricalDtype) for it in (first, second))
    filled = [it.dropna().astype(object) if are_labels else it.dropna() for it in (first, second)]
    held = [_HELD[kind_of(it)] for it in filled if len(it)]
    if len(set(held)) > 1:
        raise InputError(
            f"{what} holds {held[0]} in x, such as {filled[0].tolist()[0]!r}, and {held[1]} in y, such as "
            f"{filled[1].tolist()[0]!r}. Give both the same type."
        )
    if first.dtype.kind == second.dtype.kind == "f":
        narrow = min(first.dtype, second.dtype)
        with np.errstate(over="ignore"):
            if not any(np.isinf(it.to_numpy(narrow)).any() for it in filled):
                first, second = first.astype(narrow), second.astype(narrow)
    if are_labels or first.dtype == second.dtype or held[:1] != ["numbers"]:
        pooled = pd.concat([first, second], ignore_index=True)
        return pooled.astype("category") if are_labels else pooled
    values = pd.Series(np.concatenate(comparable(*(exact_numbers(it, what) for it in filled))))
    is_filled = np.concatenate([first.notna(), second.notna()])
    if is_filled.all():
        return values
    return values.astype(object).set_axis(np.flatnonzero(is_filled)).reindex(range(len(is_filled)))


def _merged_order(first: pd.Series, second: pd.Series, what: str) -> list[Any]:
    """The one order of all categories that agrees with both columns."""
    sorter: graphlib.TopologicalSorter[Any] = graphlib.TopologicalSorter()
    for column in (first, second):
        cells = column.cat.categories.tolist() if is_ordered(column) else column.dropna().unique().tolist()
        for cell in cells:
            sorter.add(cell)
        for lower, higher in itertools.pairwise(cells if is_ordered(column) else []):
            sorter.add(higher, lower)
    remedy = "Give both samples the same ordered categories."
    try:
        sorter.prepare()
    except graphlib.CycleError:
        raise InputError(
            f"{what} has its categories in one order in x and in another in y. {remedy}"
        ) from None
    order: list[Any] = []
    while lowest := sorter.get_ready():
        if len(lowest) > 1:
            raise InputError(f"{what} leaves open whether {lowest[0]!r} or {lowest[1]!r} is lower. {remedy}")
        order += lowest
        sorter.done(*lowest)
    return order
