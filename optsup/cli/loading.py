"""From a command's file options to a complete table."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from optsup.core.errors import InputError
from optsup.core.tables import column_position, require_complete
from optsup.core.words import counted
from optsup.io import drop_missing, refuse_row_ids, with_order
from optsup.io.crosses import is_yes_or_no
from optsup.io.decoding import inner_suffix
from optsup.io.header import CHOICES, Request
from optsup.io.labels import fold
from optsup.io.screening import only_labels
from optsup.io.table import one_file, two_files


@dataclass(frozen=True, eq=False)
class Loaded:
    """A file's `Table` after the command's options were applied to it."""

    frame: pd.DataFrame
    n_dropped: int
    source: pd.Series | None = None
    attributes: frozenset[str] = frozenset()
    nominal: frozenset[str] = frozenset()

    def is_context(self, table: pd.DataFrame) -> bool:
        """Whether only "true" is an attribute in these columns. Says so if they could be meant that way."""
        if self.attributes.issuperset(table.columns):
            return True
        if all(is_yes_or_no(column) for _, column in table.items()):
            warnings.warn(
                "False values (0, no) count as attributes too. For true values alone, as in a formal "
                "context, give --layout context.",
                stacklevel=2,
            )
        return False

    def scales(self, table: pd.DataFrame) -> dict[str, str]:
        """The scales that the file declares for these columns."""
        return {name: "nominal" for name in table.columns if name in self.nominal}


def names_context(options: dict[str, Any]) -> bool:
    """Whether the command line shows, before the file is read, that it holds a formal context."""
    return bool(options["layout"]) or inner_suffix(Path(options["file"])) in (".cxt", ".ctx")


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
    drop_flag: str | None = None,
) -> Loaded:
    """Read `named`, `labels` and, under --all-columns, the rest.

    Takes the file's options out of `options`. With `allow_missing`, gaps stay unless --drop-missing is given,
    but `labels` and the columns in `complete` may have none. `drop_flag` is the command's own flag, if it has
    one, that drops only the rows with a gap in `complete`. --only picks among the first of `labels`.
    """
    orders, spelt = (
        settings(options.pop("order"), "--order", "low,middle,high"),
        {fold(it): it for it in named},
    )
    ordered = [spelt.get(fold(name), name) for name in orders]
    request = {name: options.pop(name) for name in ("all_columns", "exclude", "encoding", "sheet", *CHOICES)}
    if not request["all_columns"]:
        ordered = [own_name(name, list(named)) for name in ordered]
    request.update(columns=list(dict.fromkeys(named)), labels=list(dict.fromkeys([*labels, *ordered])))
    path, asked = Path(options.pop("file")), Request(**request)
    table = two_files((path, Path(second)), asked) if second else one_file(path, asked)
    frame, source = table.frame, table.source
    if only := options.pop("only", ()):
        if second or not labels:
            raise InputError("--only picks labels of the --group column. Give --group, or leave --only out.")
        frame = only_labels(frame, labels[0], only)
    for name, levels in zip(ordered, orders.values(), strict=True):
        frame[name] = with_order(frame[name], [level.strip() for level in levels.split(",")])
    refuse_row_ids(frame.drop(columns=[*named, *labels, *ordered]))
    frame, n_dropped = drop_missing(frame) if options.pop("drop_missing") else (frame, 0)
    if drop_flag and options.pop(drop_flag.removeprefix("--").replace("-", "_")):
        kept, n_lacking = drop_missing(frame[list(complete)])
        frame, n_dropped = frame.loc[kept.index], n_dropped + n_lacking
    remedy = f"{drop_flag or '--drop-missing'} drops them."
    for name, column in frame.items():
        keeps_gaps = allow_missing and name not in (*labels, *complete)
        try:
            require_complete(column.dropna() if keeps_gaps else column, f"Column {name!r}")
        except InputError as error:
            raise InputError(
                f"{error} {remedy}" if column.hasnans and not keeps_gaps else str(error)
            ) from None
    if n_gaps := int(frame.isna().any(axis=1).sum()):
        warnings.warn(
            f"Kept {counted(n_gaps, 'row')} with a missing value, since a rule can say 'is missing'. "
            "--drop-missing drops such rows.",
            stacklevel=2,
        )
    source = None if source is None else source[frame.index] if n_dropped else source
    return Loaded(frame, n_dropped, source, table.attributes, table.nominal.difference(ordered))
