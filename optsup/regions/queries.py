"""Rules as SQL and as pandas queries, in which no name or value can become code."""

from collections.abc import Callable, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import pandas as pd

from optsup.core.errors import InputError
from optsup.core.literals import COMPARISONS, Literal
from optsup.core.tables import show

_SIGNS = {"=": "=="}


def as_sql(terms: Sequence[Sequence[Literal]]) -> str:
    text = _joined(terms, _sql, " AND ", " OR ", "1 = 1") or "1 = 0"
    if "\0" in text:
        raise InputError("SQL cannot hold the NUL character in this rule. Remove it from the data.")
    return text


def as_query(terms: Sequence[Sequence[Literal]]) -> str:
    # A query must give one answer a row, so a bare True will not do.
    return _joined(terms, _query, " and ", " or ", "~index.isin([])") or "index.isin([])"


def _joined(
    terms: Sequence[Sequence[Literal]], spell: Callable[[Literal], str], both: str, either: str, always: str
) -> str:
    parts = [both.join(map(spell, term)) or always for term in terms]
    # Bracketed in halves: parsers recurse on a long chain, and the text can be joined to another by AND.
    while len(parts) > 1:
        groups = [parts[first : first + 16] for first in range(0, len(parts), 16)]
        parts = [f"({either.join(f'({part})' for part in group)})" for group in groups]
    return "".join(parts)


def _categories(literal: Literal) -> list[Any]:
    """Those that meet a comparison; neither language knows their order."""
    limit = literal.order.index(literal.value)
    return [it for place, it in enumerate(literal.order) if COMPARISONS[literal.relation](place, limit)]


def _limit(literal: Literal) -> Any:
    """Midnight is spelt so that it also works on dates that are kept as text, with or without a time."""
    is_early = literal.relation in (">=", "<") and isinstance(literal.value, datetime)
    return show(literal.value) if is_early else literal.value


def _sql(literal: Literal) -> str:
    name = '"' + literal.column.replace('"', '""') + '"'
    tests = {"missing": "IS NULL", "present": "IS NOT NULL", "is": "= TRUE", "not": "= FALSE"}
    if literal.relation in tests:
        return f"{name} {tests[literal.relation]}"
    if literal.order and literal.relation in COMPARISONS:
        held = _categories(literal)
        return f"{name} IN ({', '.join(map(_sql_value, held))})" if held else "1 = 0"
    return f"{name} {literal.relation.replace('!=', '<>')} {_sql_value(_limit(literal))}"


def _sql_value(value: Any) -> str:
    if isinstance(value, bool | int | float | Decimal):
        return str(value).upper()
    if isinstance(value, timedelta):
        return f"INTERVAL '{Decimal(pd.Timedelta(value) // pd.Timedelta(1, 'us')) / 10**6:f}' SECOND"
    # SQLite compares times as text, and is given them with six decimals.
    text = value.isoformat("microseconds") if isinstance(value, time) else str(value)
    return "'" + text.replace("'", "''") + "'"


def _query(literal: Literal) -> str:
    if len(f"{literal.column}.".splitlines()) > 1 or "\0" in literal.column or not literal.column:
        raise InputError(
            f"A pandas query cannot name the column {literal.column!r}. Rename it, or use contains."
        )
    name, relation = "`" + literal.column.replace("`", "``") + "`", literal.relation
    tests = {"missing": ".isna()", "present": ".notna()", "is": " == True", "not": " == False"}
    if relation in tests:
        return name + tests[relation]
    is_listed = literal.order and relation in COMPARISONS
    if isinstance(literal.value, pd.Interval):
        return _query_bins(name, literal)
    cells = _categories(literal) if is_listed else [_limit(literal)]
    casts, values = zip(*map(_query_value, cells), strict=True) if cells else ([""], [])
    cast = f".astype('{casts[0]}')" if casts[0] else ""
    test = f".isin([{', '.join(values)}])" if is_listed else f" {_SIGNS.get(relation, relation)} {values[0]}"
    # An empty cell differs from everything, and becomes a word when it is cast to text.
    return name + cast + test + f" and {name}.notna()" * (relation == "!=" or casts[0] == "str")


def _query_bins(name: str, literal: Literal) -> str:
    """For the categories of `pandas.cut`, which a query can only name by their spelling."""
    cells = _categories(literal) if literal.relation in COMPARISONS else [literal.value]
    spelt = ", ".join(_query_value(str(cell))[1] for cell in cells)
    test = f"{name}.cat.rename_categories({name}.cat.categories.astype('str')).isin([{spelt}])"
    return f"~{test} and {name}.notna()" if literal.relation == "!=" else test


def _query_value(value: Any) -> tuple[str, str]:
    """The type to which the column must be cast, if any, and the value as a query spells it."""
    if isinstance(value, bool | int | float):
        return "", str(value)
    if isinstance(value, Decimal):
        if Decimal(str(float(value))) != value:
            raise InputError(f"A pandas query cannot hold all digits of {value}. Use contains or to_sql.")
        return "float", str(float(value))
    # pandas looks for backticks first, and loses track of quotes at a backslash, so these are spelt in hex.
    text = str(pd.Timedelta(value) if isinstance(value, timedelta) else value)
    quoted = "'" + "".join(f"\\x{ord(it):02x}" if it in "`'\"\\" else repr(it)[1:-1] for it in text) + "'"
    if type(value) is date:
        return "datetime64[s]", quoted
    return "" if isinstance(value, str | datetime | timedelta) else "str", quoted
