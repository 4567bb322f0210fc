"""Dates and times as people write them."""

import re
from functools import partial

import numpy as np
import pandas as pd

from optsup.core.arrays import Array, Mask
from optsup.core.errors import InputError
from optsup.io.labels import cell_at
from optsup.io.numerals import Shapes

_ORDERS = {"dmy": "%d{0}%m{0}{1}", "mdy": "%m{0}%d{0}{1}", "ymd": "{1}{0}%m{0}%d"}
_RESPELLINGS = {r" ?UTC$": "Z", r"(?i)\bSept\b": "Sep"}
_MONTH = "(?P<month>(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6})"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_CLOCK = r"\d\d?:\d\d(?P<seconds>:\d\d(?P<fraction>\.\d+)?)?(?P<half> ?[ap]m)?"
_TIME = rf"(?:(?P<join>T|,? ){_CLOCK}(?P<zone> ?(?:Z|UTC|[-+]\d\d(?::?\d\d)?))?)?"
_YEAR_FIRST, _MONTH_ONLY, _YEAR_LAST, _DAY_NAME, _NAME_DAY, _NAME_ONLY, _TIME_ONLY = _FORMS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?P<year>\d{{4}})(?P<cut>[-/.])\d\d?(?P=cut)\d\d?{_TIME}",
        r"(?P<year>\d{4})-\d\d",
        # 1.2.10 is the number of a version or a section.
        rf"(?!(?:\d\.\d\d?|\d\d\.\d)\.\d\d$)\d\d?(?P<cut>[-/.])\d\d?(?P=cut){_YEAR}{_TIME}",
        rf"\d\d?(?P<cut>[-/ ]?|\. ){_MONTH}(?P<second_cut>[-/ ]?|, ){_YEAR}{_TIME}",
        rf"{_MONTH}(?P<cut>[- ])\d\d?(?P<second_cut>-|,? )(?P<year>\d{{4}}){_TIME}",
        rf"{_MONTH}(?P<cut>[- ])(?P<year>\d{{4}})",
        _CLOCK,
    )
]


def as_dates(
    column: pd.Series, cells: Array, shapes: Shapes, missing: Mask, order: str | None
) -> pd.Series | None:
    """The column as dates, or as times of day; None unless most of its cells are such."""
    forms = [next(filter(None, (form.fullmatch(shape) for form in _FORMS)), None) for shape in shapes.shapes]
    n_filled = (~missing).sum()
    if 2 * np.array([form is not None for form in forms])[shapes.codes].sum() <= n_filled:
        return None
    found = [form for form in forms if form]
    if all(form.re is _MONTH_ONLY for form in found) and _are_seasons(cells[~missing]):
        return None
    is_clock = all(form.re is _TIME_ONLY for form in found)
    forms = [None if form and form.re is _TIME_ONLY and not is_clock else form for form in forms]
    text = pd.Series(cells, column.index, name=column.name, dtype=object)
    orders = [order] if order else _possible_orders(found)
    readings = {order: _parsed(text, shapes, forms, order) for order in orders}
    most = max(dates.count() for dates in readings.values())
    if is_clock and most < n_filled:
        # Past 24 hours these are lengths of time. Without seconds they could also be scores or ratios.
        lengths = pd.to_timedelta(text.where(~missing), errors="coerce")
        return lengths if all(form["seconds"] for form in found) and lengths.count() == n_filled else None
    if 2 * most < n_filled:
        return None
    (order, dates), *rivals = ((order, dates) for order, dates in readings.items() if dates.count() == most)
    if (bad := dates.isna().to_numpy() & ~missing).any():
        raise InputError(
            f"{cell_at(text, cells, bad)}, which is not a date like the others "
            f"({n_filled - most} in all). Correct or empty such cells."
        )
    for other_order, other in rivals:
        if (differ := (other != dates).to_numpy() & ~missing).any():
            raise InputError(
                f"{cell_at(text, cells, differ)}, which could be {dates[differ].iloc[0]:%d %B %Y} or "
                f"{other[differ].iloc[0]:%d %B %Y}. Say which: --dates {order} or --dates {other_order}."
            )
    return dates.dt.time.where(dates.notna(), np.nan) if is_clock else dates


def _are_seasons(cells: Array) -> bool:
    """2010-11 and 2011-12 are school years, not months."""
    parts = [re.fullmatch(r"\s*\d\d(\d\d)-(\d\d)\s*", cell) for cell in pd.unique(cells)]
    return all(int(part[2]) == (int(part[1]) + 1) % 100 for part in parts if part)


def _possible_orders(forms: list[re.Match[str]]) -> list[str]:
    open_forms = [form for form in forms if form.re is _YEAR_LAST]
    # No country writes the month first with dots.
    orders = ["dmy", "mdy"] if any(form["cut"] != "." for form in open_forms) else ["dmy"]
    return [*orders, "ymd"] if open_forms and all(len(form["year"]) == 2 for form in open_forms) else orders


def _parsed(text: pd.Series, shapes: Shapes, forms: list[re.Match[str] | None], order: str) -> pd.Series:
    """NaT where a cell is no date in this order. Dates with differing offsets from UTC are given in UTC."""
    zoned = [bool(form and form.groupdict().get("zone")) for form in forms]
    if (
        any(zoned)
        and (bare := np.array([bool(f) and not z for f, z in zip(forms, zoned, strict=True)])).any()
    ):
        raise InputError(
            f"{cell_at(text, text.to_numpy(), bare[shapes.codes])}, without the time zone of others. Add it."
        )
    formats = np.array([_format(form, order) if form else "" for form in forms], object)
    parts = []
    for format in filter(None, dict.fromkeys(formats)):
        cells = text[(formats == format)[shapes.codes]]
        parse = partial(pd.to_datetime, format=format, errors="coerce", utc=any(zoned))
        dates = parse(cells)
        # Tidying every cell would take longer than reading it.
        untidy = cells[dates.isna()].str.strip().replace(_RESPELLINGS, regex=True)
        parts += [dates.dropna(), parse(untidy)] if len(untidy) else [dates]
    if len(parts) > 1 and any(part.dt.unit == "ns" for part in parts):  # Nanoseconds span only 584 years.
        parts = [part[part.dt.year.between(1678, 2261)] for part in parts]
    dates = pd.concat(parts).reindex(text.index)
    if any(zoned) and dates.notna().any():
        written = text[dates.notna()].str.strip()
        if (offset := re.search(r"[-+]\d\d:\d\d$", written.iloc[0])) and written.str.endswith(
            offset[0]
        ).all():
            return dates.dt.tz_convert(offset[0])
    return dates


def _format(form: re.Match[str], order: str) -> str:
    """The strptime format of the cells that have this shape."""
    part = {name: text or "" for name, text in form.groupdict().items()}
    clock = ("%I:%M" if part.get("half") else "%H:%M") + ":%S" * bool(part.get("seconds"))
    clock += ".%f" * bool(part.get("fraction")) + re.sub(r"\w+", "%p", part.get("half", ""))
    if form.re is _TIME_ONLY:
        return clock
    if form.re is _MONTH_ONLY:
        return "%Y-%m"
    year, month = (
        "%Y" if len(part["year"]) == 4 else "%y",
        "%b" if part.get("month", "")[3:].lower() in ("", "t") else "%B",
    )
    if form.re is _YEAR_FIRST and part["cut"] == "-" and not part["half"] and part["join"] != ", ":
        return "ISO8601"
    if form.re in (_YEAR_FIRST, _YEAR_LAST):
        date = _ORDERS["ymd" if form.re is _YEAR_FIRST else order].format(part["cut"], year)
    elif form.re is _NAME_ONLY:
        return f"{month}{part['cut']}{year}"
    else:
        first, second = ("%d", month) if form.re is _DAY_NAME else (month, "%d")
        date = f"{first}{part['cut']}{second}{part['second_cut']}{year}"
    zone = re.sub(r"\S+", "%z", part["zone"].replace(" UTC", "Z"))
    return date + (part["join"] and part["join"] + clock + zone)
