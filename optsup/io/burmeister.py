"""Formal contexts in Burmeister's .cxt format."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from optsup.core.errors import InputError
from optsup.core.words import counted
from optsup.io.decoding import read_text
from optsup.io.files import reading
from optsup.io.header import column_names
from optsup.io.labels import tidy
from optsup.io.sheet import Sheet

_START = re.compile(r"\s*+B[ \t]*\n(?:.*\n)??\s*+\d+[ \t]*\n\s*+\d+[ \t]*\n", re.IGNORECASE)
_MARKS = re.compile(r"^ *(?=.*X)[X.]+ *$", re.IGNORECASE | re.MULTILINE)


def read_context(path: str | Path, *, encoding: str | None = None) -> pd.DataFrame:
    """Read a formal context in Burmeister's format.

    Parameters
    ----------
    path : str or Path
        The .cxt file.
    encoding : str, optional
        The text encoding, if it is not Unicode or Windows-1252.

    Returns
    -------
    pandas.DataFrame
        True where an object (a row) has an attribute (a column). A repeated name gets a number:
        "leaf", "leaf (2)".

    Raises
    ------
    InputError
        If the file cannot be read, or its lines do not agree with the sizes that it states.

    Examples
    --------
    >>> _ = Path("birds.cxt").write_text("B\\n\\n2\\n1\\n\\nowl\\nemu\\nflies\\nX\\n.\\n")
    >>> read_context("birds.cxt")["flies"].to_dict()
    {'owl': True, 'emu': False}
    """
    with reading(Path(path)):
        return _incidence(read_text(Path(path), encoding))


def is_burmeister(text: str) -> bool:
    """Whether the text starts with B and two sizes, and has a row of crosses and dots, as no table does."""
    return bool(_START.match(text) and _MARKS.search(text))


def read_burmeister(text: str) -> Sheet:
    """The context as a table whose rows go by the objects' names."""
    table = _incidence(text)
    names = dict(enumerate(column_names(list(table))))
    return Sheet(names, table.set_axis(range(table.shape[1]), axis=1), is_context=True)


def _incidence(text: str) -> pd.DataFrame:
    lines = [(number, line.strip()) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if not lines or lines[0][1].upper() != "B":
        raise InputError("A Burmeister context starts with a line that holds only B.")
    n_objects, n_attributes, body = _sizes(lines[1:])
    names = [tidy(line) for _, line in body[:-n_objects]]
    for number, row in body[-n_objects:]:
        if len(row) != n_attributes or row.strip("Xx."):
            raise InputError(
                f"Line {number} must be {counted(n_attributes, 'mark')}, X or a dot, but is {row[:60]!r}."
            )
    marks = np.frombuffer("".join(row for _, row in body[-n_objects:]).encode(), "S1")
    incidence = (marks != b".").reshape(n_objects, n_attributes)
    return pd.DataFrame(incidence, _distinct(names[:n_objects]), _distinct(names[n_objects:]))


def _sizes(lines: list[tuple[int, str]]) -> tuple[int, int, list[tuple[int, str]]]:
    """The two sizes and the lines after them. The context's name may come first, and may be a number."""
    problem = "After the B and an optional name must come the numbers of objects and of attributes."
    fitting = []
    for start in (1, 0):
        sizes, body = [line for _, line in lines[start : start + 2]], lines[start + 2 :]
        if len(sizes) == 2 and all(size.isdecimal() for size in sizes):
            n_objects, n_attributes = map(int, sizes)
            if not n_objects or not n_attributes:
                problem = "The context needs at least one object and one attribute."
            elif len(body) == 2 * n_objects + n_attributes:
                fitting.append((n_objects, n_attributes, body))
            else:
                problem = (
                    f"Line {lines[start][0]} announces {counted(n_objects, 'object')} and "
                    f"{counted(n_attributes, 'attribute')}, which take {2 * n_objects + n_attributes} lines, "
                    f"but {len(body)} follow{'s' * (len(body) == 1)}. "
                    "Correct the numbers, or add what is missing."
                )
    if not fitting:
        raise InputError(problem)
    # Where objects are named by numbers, both readings can have the right number of lines.
    return max(
        fitting,
        key=lambda reading: sum(len(row) == reading[1] for _, row in reading[2][-reading[0] :]) / reading[0],
    )


def _distinct(names: list[str]) -> list[str]:
    taken, uses, result = set(names), Counter[str](), []
    for name in names:
        uses[name] += 1
        while uses[name] > 1 and f"{name} ({uses[name]})" in taken:
            uses[name] += 1
        result.append(name if uses[name] == 1 else f"{name} ({uses[name]})")
    return result
