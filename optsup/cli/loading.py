"""From a command's file options to a complete table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from optsup.core.errors import InputError
from optsup.core.tables import column_position, require_complete
from optsup.io import drop_missing, read_table, read_two, refuse_row_ids, with_order
from optsup.io.labels import fold


@dataclass(frozen=True, eq=False)
class Loaded:
    frame: pd.DataFrame
    n_dropped: int
    # With two files, each row's file.
    source: pd.Series | None = None


def own_name(typed: str, names: Sequence[str]) -> str:
    """The column that `typed` means, whatever its letter case."""
    folded = {fold(name): name for name in names}
    return names[column_position(typed if typed in names else folded.get(fold(typed), typed), names)]


def settings(typed: Sequence[str], flag: str, example: str) -> dict[str, str]:
    """Values of a repeatable option that reads COL=SETTING."""
    if bad := [text for text in typed if "=" not in text]:
        raise InputError(f"{flag} {bad[0]} lacks its setting. Write it as {flag} COL={example}.")
    return {name.strip(): value.strip() for name, _, value in (text.partition("=") for text in typed)}


def load(
    options: dict[str, Any],
    named: Sequence[str],
    labels: Sequence[str] = (),
    second: str | None = None,
    *,
    allow_missing: bool = False,
    complete: Sequence[str] = (),
) -> Loaded:
    """Read `named`, `labels` and, under --all-columns, the rest.

    Takes the file's options out of `options`. With `allow_missing`, gaps stay unless --drop-missing is given,
    but `labels` and the columns in `complete` may have none.
    """
    orders, spelt = (
        settings(options.pop("order"), "--order", "low,middle,high"),
        {fold(it): it for it in named},
    )
    ordered = [spelt.get(fold(name), name) for name in orders]
    request = {name: options.pop(name) for name in ("all_columns", "exclude", "decimal", "encoding", "sheet")}
    if not request["all_columns"]:
        ordered = [own_name(name, list(named)) for name in ordered]
    request.update(columns=list(dict.fromkeys(named)), labels=list(dict.fromkeys([*labels, *ordered])))
    path = options.pop("file")
    frame, source = read_two(path, second, **request) if second else (read_table(path, **request), None)
    for name, levels in zip(ordered, orders.values(), strict=True):
        frame[name] = with_order(frame[name], [level.strip() for level in levels.split(",")])
    refuse_row_ids(frame.drop(columns=[*named, *labels, *ordered]))
    frame, n_dropped = drop_missing(frame) if options.pop("drop_missing") else (frame, 0)
    for name, column in frame.items():
        keeps_gaps = allow_missing and name not in (*labels, *complete)
        try:
            require_complete(column.dropna() if keeps_gaps else column, f"Column {name!r}")
        except InputError as error:
            raise InputError(
                f"{error} --drop-missing drops them." if column.hasnans and not keeps_gaps else str(error)
            ) from None
    return Loaded(frame, n_dropped, None if source is None else source[frame.index])
