"""Linear rules in the user's columns: what each coefficient multiplies, and how gaps are read."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from optsup.core import tables
from optsup.core.arrays import Floats
from optsup.core.errors import InputError
from optsup.core.literals import Literal, evaluate
from optsup.regression.encoding import require_plain
from optsup.regression.inputs import numeric, present
from optsup.regression.wording import rounded

_LEAST_GAPS = 5  # With fewer, a coefficient for the gaps would fit only their noise.
_MOST_NUMERALS = 20  # Text with more different numerals than this is a measurement with a bad cell.


@dataclass(frozen=True)
class Predictor:
    """A column's numbers with `fill` in the gaps, their excess over `knot`, or 1 where `literal` holds."""

    column: str
    fill: float = math.nan
    in_days: bool = False
    knot: float | None = None
    literal: Literal | None = None

    def __str__(self) -> str:
        if self.literal:
            return f"[{self.literal}]"
        name = f"days({self.column})" if self.in_days else self.column
        if self.knot is None:
            return name
        return f"max(0, {name} {'+' if self.knot < 0 else '-'} {tables.show(abs(self.knot))})"

    def values(self, frame: pd.DataFrame) -> Floats:
        if self.literal:
            return evaluate([self.literal], frame)[:, 0].astype(float)
        column, values = frame[self.column], np.full(len(frame), self.fill)
        if math.isnan(self.fill):
            tables.require_complete(column, f"Column {self.column!r}")
        if len(cells := present(column)):
            values[column.notna().to_numpy()] = self._numbers(cells)
        return values if self.knot is None else np.maximum(values - self.knot, 0)

    def _numbers(self, cells: pd.Series) -> Floats:
        if not self.in_days:
            return numeric(cells.infer_objects(), f"Column {self.column!r}", "Correct the value.")
        if not _is_time(cells):
            raise InputError(f"Column {self.column!r} held dates or times in fit. Give it that type again.")
        if cells.dtype.kind != "m":
            cells = pd.to_datetime(cells, utc=True) - pd.Timestamp(0, unit="s", tz="UTC").as_unit("s")
        return (cells / pd.Timedelta(days=1).as_unit("s")).to_numpy(float)


def _is_time(cells: pd.Series) -> bool:
    return cells.dtype.kind in "mM" or infer_dtype(cells) in ("date", "datetime")


def predictors_of(column: pd.Series) -> list[Predictor]:
    """What a rule may use of one column: its numbers, or an indicator for each value but the commonest."""
    name, cells = str(column.name), present(column)
    require_plain(cells)
    if not len(cells):
        return []
    gaps = [Predictor(name, literal=Literal(name, "missing"))] * (len(column) - len(cells) >= _LEAST_GAPS)
    if tables.is_number(cells) or _is_time(cells):
        plain = Predictor(name, in_days=_is_time(cells))
        median = np.quantile(plain.values(cells.to_frame()), 0.5, method="lower")
        return [replace(plain, fill=float(median)), *gaps]
    counts = cells.value_counts()
    levels = sorted(counts.index[counts > 0].tolist(), key=str)
    n_numerals = pd.to_numeric(pd.Series(levels).astype(str), errors="coerce").count()
    if n_numerals > _MOST_NUMERALS and not isinstance(cells.dtype, pd.CategoricalDtype):
        numeric(cells, f"The predictor {name!r}", "Convert the column to numbers, or to categories.")
    levels.remove(max(levels, key=counts.to_dict().get))
    return [*(Predictor(name, literal=Literal(name, "=", level)) for level in levels), *gaps]


def hinges_of(predictor: Predictor, values: Floats) -> list[Predictor]:
    """A bend at each quartile that lies strictly inside the values."""
    quartiles = np.quantile(values, [0.25, 0.5, 0.75], method="lower")
    low, high = values.min(), values.max()
    knots = {rounded(float(knot), np.ptp(quartiles)) for knot in quartiles if low < knot < high}
    return [replace(predictor, knot=knot) for knot in sorted(knots)]


def design(predictors: Sequence[Predictor], frame: pd.DataFrame) -> Floats:
    table = np.empty((len(frame), len(predictors)))
    for j, predictor in enumerate(predictors):
        table[:, j] = predictor.values(frame)
    return table


@dataclass(frozen=True, eq=False)
class Formula:
    """A rule that reads only the columns in which it has a coefficient."""

    coefficients: dict[Predictor, float]
    intercept: float

    @property
    def named(self) -> dict[str, float]:
        return {str(predictor): value for predictor, value in self.coefficients.items()}

    def __call__(self, frame: pd.DataFrame) -> Floats:
        used = {predictor: value for predictor, value in self.coefficients.items() if value}
        return design(list(used), frame) @ np.array(list(used.values())) + self.intercept
