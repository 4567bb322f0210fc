"""Ordered columns of every kind as exact numbers, and those numbers as the cells that they stand for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from optsup.core.arrays import Array, Floats, Ints
from optsup.core.errors import InputError
from optsup.core.exact import as_typed, computed_places, narrowest, to_floats, widened
from optsup.core.tables import exact_numbers, holds_numbers, is_ordered, show

# Times are counted in nanoseconds: since 1970, since midnight, or from 0.
TIMES = {"datetime": "dates", "date": "dates", "time": "times of day", "duration": "durations"}
KINDS = ("number", "decimal", "flag", "order", *TIMES)
_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
_SPANS = {"days": 86_400 * 10**9, "hours": 3600 * 10**9, "minutes": 60 * 10**9, "seconds": 10**9}
_INFERRED = {
    "boolean": "flag",
    "decimal": "decimal",
    "date": "date",
    "datetime": "datetime",
    "datetime64": "datetime",
    "time": "time",
    "timedelta": "duration",
    "timedelta64": "duration",
}
_CELL_KINDS = (
    (bool, "flag"),
    (datetime, "datetime"),
    (date, "date"),
    (time, "time"),
    (timedelta, "duration"),
)


def kind_of(column: pd.Series) -> str:
    """One of `KINDS` for a column without gaps that has an order, and "text" for any other."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        if is_ordered(column):
            return "order"
        return "flag" if column.cat.categories.dtype == bool else "text"
    kind = _INFERRED.get(infer_dtype(column))
    if kind == "date" and any(isinstance(cell, datetime) for cell in column):
        return "datetime"
    return kind or ("number" if holds_numbers(column) else "text")


@dataclass(frozen=True)
class Axis:
    """How one column's cells are read as numbers. A category counts by its position."""

    name: str
    kind: str = "number"
    categories: tuple[Any, ...] = ()
    zone: str | None = None
    # Decimals: the places that all were written with. Floats: those of computed multiples, as in 3 * 0.1.
    places: int | None = None
    # The least and greatest value in the data, at which outlines of unbounded shapes end.
    span: tuple[float, float] = (0.0, 0.0)

    @classmethod
    def of(cls, column: pd.Series) -> tuple["Axis", Array]:
        """The axis of a named column without gaps, and its values."""
        kind = kind_of(column)
        if kind == "text":
            exact_numbers(column, f"Column {column.name!r}")  # Names the first cell that is no number.
        if kind == "order":
            axis = cls(str(column.name), kind, tuple(column.cat.categories.tolist()))
        elif kind == "decimal":
            exponents = {cell.as_tuple().exponent for cell in column}
            axis = cls(str(column.name), kind, places=-exponents.pop() if len(exponents) == 1 else None)
        elif kind == "flag":
            axis = cls.like(str(column.name), True)
        else:
            axis = cls(str(column.name), kind, zone=_zone(column.iloc[0]) if kind == "datetime" else None)
        values = axis.read(column)
        return axis.fitted(values), values

    @classmethod
    def like(cls, name: str, cell: Any, order: Sequence[Any] = ()) -> "Axis":
        """An axis on which `cell` could lie."""
        kind = (
            "order" if order else next((kind for it, kind in _CELL_KINDS if isinstance(cell, it)), "number")
        )
        return cls(
            name, kind, (False, True) if kind == "flag" else tuple(order), None if order else _zone(cell)
        )

    def fitted(self, values: Array) -> "Axis":
        low, high = to_floats(values[[values.argmin(), values.argmax()]]).clip(-1e300, 1e300).tolist()
        places = computed_places(values) if self.kind == "number" else self.places
        return replace(self, places=places, span=(low, high))

    @property
    def is_time(self) -> bool:
        return self.kind in TIMES

    def read(self, column: pd.Series) -> Array:
        """The values of any column without gaps that holds cells of this kind."""
        if not len(column):
            return np.zeros(0, np.int64)
        if self.categories:
            positions = label_positions(column, self.categories)
            if (positions < 0).any():
                allowed = f"its ordered categories {', '.join(map(show, self.categories))}"
                wanted = "True/False or 0/1" if self.kind == "flag" else f"one of {allowed}"
                raise self._refusal(column, int(positions.argmin()), wanted)
            return positions
        if isinstance(column.dtype, pd.CategoricalDtype):
            column = column.astype(column.cat.categories.dtype)
        return self._times(column) if self.is_time else exact_numbers(column, f"Column {self.name!r}")

    def _refusal(self, column: pd.Series, row: int, wanted: str) -> InputError:
        return InputError(
            f"Column {self.name!r} must hold {wanted}, but row {column.index[row]} holds "
            f"{show(column.iloc[row])!r}. Correct the value."
        )

    def _times(self, column: pd.Series) -> Array:
        wanted = TIMES[self.kind]
        if wanted == "dates":
            wanted += " with a time zone" if self.zone else " without a time zone"
        if column.dtype.kind in "mM":
            self._require_time(column.iloc[0], column, 0, wanted)
            ticks, factor = column.array.asi8, _NANOSECONDS[column.array.unit]
            fits = max(-int(ticks.min()), int(ticks.max())) * factor < 2**63
            return np.asarray(ticks if fits else ticks.astype(object)) * factor
        codes, cells = distinct_cells(column)
        parse = {"time": time.fromisoformat, "duration": pd.Timedelta}.get(self.kind, _iso_timestamp)
        values = []
        for code, cell in enumerate(cells):
            try:
                values.append(self._nanoseconds(parse(cell) if isinstance(cell, str) else cell))
            except ValueError:
                raise self._refusal(column, int((codes == code).argmax()), wanted) from None
        return narrowest(values)[codes]

    def _require_time(self, cell: Any, column: pd.Series, row: int, wanted: str) -> None:
        try:
            self._nanoseconds(cell)
        except ValueError:
            raise self._refusal(column, row, wanted) from None

    def _nanoseconds(self, cell: Any) -> int:
        types = {"time": time, "duration": timedelta | np.timedelta64}.get(self.kind, date | np.datetime64)
        if not isinstance(cell, types) or cell is pd.NaT or (_zone(cell) is None) != (self.zone is None):  # type: ignore[arg-type]
            raise ValueError
        if isinstance(cell, time):
            cell = datetime.combine(date(1970, 1, 1), cell)
        stamp = pd.Timedelta(cell) if self.kind == "duration" else pd.Timestamp(cell)
        return int(stamp.asm8.view(np.int64)) * _NANOSECONDS[stamp.unit]

    def values(self, cells: Sequence[Any]) -> Array:
        if self.kind in ("number", "decimal"):
            return narrowest(cells)
        return self.read(pd.Series(list(cells), dtype=object))

    def cells(self, values: Array) -> list[Any]:
        return [self._cell(value) for value in values.tolist()]

    def _cell(self, value: Any) -> Any:
        if self.categories:
            return self.categories[value]
        if self.kind == "decimal":
            exact = Decimal(str(value))
            return exact if self.places is None else Decimal(f"{exact:.{max(self.places, 0)}f}")
        if not self.is_time:
            return value
        # Microseconds reach the years that nanoseconds cannot.
        nanoseconds = int(Decimal(str(value)))
        ticks: Any = (nanoseconds, "ns") if nanoseconds % 1000 else (nanoseconds // 1000, "us")
        if self.kind == "duration":
            return pd.Timedelta(np.timedelta64(*ticks))
        stamp = pd.Timestamp(np.datetime64(*ticks))
        if self.kind == "datetime":
            return stamp.tz_localize("UTC").tz_convert(self.zone) if self.zone else stamp
        return stamp.date() if self.kind == "date" else stamp.time()

    def typed(self, values: Array) -> Array:
        """The values for geometry, in which 3 * 0.1 is 0.3 if the data were made that way."""
        return as_typed(values, self.places) if self.kind == "number" else values

    @property
    def unit(self) -> str:
        """What `positions` counts on an axis of times."""
        if self.kind != "duration":
            return "hours" if self.kind == "time" else "days"
        longest = max(map(abs, self.span))
        return next((unit for unit, size in _SPANS.items() if longest >= 3 * size), "seconds")

    @property
    def unit_size(self) -> int:
        return _SPANS[self.unit] if self.is_time else 1

    def positions(self, values: Any) -> Floats:
        """Where values lie in a picture."""
        return to_floats(np.asarray(values)) / self.unit_size


def _iso_timestamp(text: str) -> pd.Timestamp:
    """Only ISO 8601, as 03/04/2024 could be either of two days."""
    return pd.to_datetime(text, format="ISO8601")


def _zone(cell: Any) -> str | None:
    """A name for the time zone of `cell` that pandas can read back."""
    if not isinstance(cell, datetime) or cell.tzinfo is None:
        return None
    named = getattr(cell.tzinfo, "key", None) or getattr(cell.tzinfo, "zone", None)
    return str(named or (f"UTC{cell:%z}"[:6] + ":" + f"{cell:%z}"[3:5]))


def distinct_cells(column: pd.Series) -> tuple[Ints, list[Any]]:
    """Each row's position among the distinct cells, and those as Python objects."""
    codes, cells = pd.factorize(column)
    return codes, (widened(np.asarray(cells)) if cells.dtype.kind == "f" else cells).tolist()


def label_positions(column: pd.Series, labels: Sequence[Any]) -> Ints:
    """Each cell's position among `labels`, or -1.

    A file may hold as text what was a number or an interval, or the reverse; those match by their spelling.
    """
    codes, cells = distinct_cells(column)
    are_text = {isinstance(cell, str) for cell in cells}
    place = {_label(label): position for position, label in enumerate(labels)}
    if are_text == {True}:
        place = {show(label): position for position, label in enumerate(labels)} | place
    by_spelling = are_text == {False} and any(isinstance(label, str) for label in labels)
    found = [place.get(_label(cell), place.get(show(cell), -1) if by_spelling else -1) for cell in cells]
    return np.array(found, np.int64)[codes]


def _label(cell: Any) -> Any:
    """One key for the types that spell the same value."""
    if isinstance(cell, Decimal) and Decimal(str(float(cell))) == cell:
        return float(cell)
    return pd.Timestamp(cell) if type(cell) is date else cell
