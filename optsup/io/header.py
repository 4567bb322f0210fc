"""Finding the header, and in it the columns that the user named."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from optsup.core.errors import InputError
from optsup.core.tables import column_position
from optsup.io.labels import fold, tidy

HEAD_ROWS = 200
UNNAMED = "unnamed"
CHOICES = {
    "decimal": (".", ","),
    "dates": ("dmy", "mdy", "ymd"),
    "quotes": ("cells", "text"),
    "hash_rows": ("skip", "keep"),
    "layout": ("context", "baskets"),
}


def header_row(head: list[list[str]], wanted: Sequence[str]) -> int:
    """The position of the row that holds the most of the wanted names, or else of the first full row."""
    width = max(map(len, head), default=0)
    folded = {cell: fold(cell) for cell in set().union(*head)}
    cells = np.array([[*map(folded.get, row)] + [""] * (width - len(row)) for row in head], object)
    filled = cells != ""
    if not filled.any():
        raise InputError(f"There is no header in the first {HEAD_ROWS} rows: they are empty.")
    # Titles fill the first column and side notes few rows; an index column has no name.
    counts = filled.sum(axis=0)
    usual = np.flatnonzero(2 * counts > counts[counts.argmax() :][1:].max(initial=0))
    full = int(filled[:, usual[1:] if len(usual) > 1 else usual].sum(axis=1).argmax())

    scores = np.zeros(len(head), int)
    for name in wanted:
        found = cells == fold(name)
        # What recurs down a column is a value, typed in place of the column's name.
        found[full + 1 :, found.sum(axis=0) > 1] = False
        scores += found.any(axis=1)
    if scores.any():
        return int(min(np.flatnonzero(scores == scores.max()), key=lambda row: (row > full, abs(row - full))))
    numeric = [bool(re.fullmatch(r"-?\d+([.,]\d+)?", cell)) for cell in cells[full] if cell]
    if all(numeric) or any(re.fullmatch(r"-?\d+[.,]\d+", cell) for cell in cells[full]):
        raise InputError(
            f"Row {full + 1} holds numbers, not column names. Add a header that names every column."
        )
    if (filled[:full].sum(axis=1) > 1).any():
        # More than a title: perhaps the real header, with a name missing.
        warnings.warn(
            f"Row {full + 1} is read as the header, and the rows above it are left out.", stacklevel=2
        )
    return full


def uncommented(name: str) -> str:
    """The first name of a header without the # before it. In "#" and "# of children" it means "number"."""
    return re.sub(r"^ *#+ *+(?!of\b|$)", "", name)


def column_names(header: Sequence[object]) -> list[str]:
    return [tidy(str(cell)) or f"{UNNAMED}{position}" for position, cell in enumerate(header, 1)]


def positions_of(wanted: str, names: dict[int, str]) -> list[int]:
    """The columns that go by this name. Letter case counts only where it tells two of them apart."""
    exact = [position for position, name in names.items() if name == tidy(wanted)]
    return exact or [position for position, name in names.items() if fold(name) == fold(wanted)]


def find_column(wanted: str, names: dict[int, str]) -> list[int]:
    """As `positions_of`, but an unknown name is answered with the nearest."""
    if not (found := positions_of(wanted, names)):
        # Similarity is measured letter by letter, so compare in the letter case of the header.
        capitals = sum(name.isupper() for name in names.values()) > len(names) / 2
        column_position(wanted.upper() if capitals else wanted, names.values())
    return found


@dataclass(frozen=True)
class Request:
    """What the user asked of a file."""

    columns: Sequence[str] = ()
    all_columns: bool = False
    exclude: Sequence[str] = ()
    labels: Sequence[str] = ()
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | int | None = None
    dates: str | None = None
    quotes: str | None = None
    hash_rows: str | None = None
    layout: str | None = None

    def __post_init__(self) -> None:
        for option, choices in CHOICES.items():
            if (value := getattr(self, option)) not in (None, *choices):
                flag = option.replace("_", "-")
                raise InputError(f"--{flag} must be {' or '.join(choices)} but is {value!r}.")
        for option in ("columns", "exclude", "labels"):
            given = getattr(self, option)
            object.__setattr__(self, option, [given] if isinstance(given, str) else list(given))
        if not self.named:
            object.__setattr__(self, "all_columns", True)

    @property
    def named(self) -> list[str]:
        return list(dict.fromkeys([*self.columns, *self.labels]))

    def n_named(self, cells: Sequence[str], exact: bool = False) -> int:
        """How many of the named columns this row holds; unless `exact`, also behind the # of a comment."""
        if not self.named or not cells:
            return 0
        found = {*map(fold, cells), fold(cells[0] if exact else uncommented(cells[0]))}
        return len(found.intersection(map(fold, self.named)))

    def positions(self, names: dict[int, str]) -> set[int]:
        """The columns whose values matter."""
        excluded, named = (
            {position for name in group for position in positions_of(name, names)}
            for group in (self.exclude, self.named)
        )
        return named | (set(names) - excluded if self.all_columns else set())

    def select(self, names: dict[int, str]) -> dict[str, int]:
        """The position of each column to return, under the name that it will have."""
        chosen = [(name, position) for name in self.named for position in find_column(name, names)]
        if self.all_columns:
            others = self.positions(names) - {position for _, position in chosen}
            chosen += [(names[position], position) for position in others]
            chosen.sort(key=lambda pair: pair[1])
        selected: dict[str, int] = {}
        for name, position in chosen:
            if selected.setdefault(name, position) != position:
                raise InputError(
                    f"Columns {selected[name] + 1} and {position + 1} are both named {name!r}. Rename one."
                )
        return selected
