"""Numbers as people write them: decimal points or commas, and thousands separators."""

import re
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
import pandas as pd

from optsup.core.arrays import Array, Mask

_SPACERS = " '\u2019\u00a0\u2009\u202f"
_MINUS = "\u2212\u2013"
_TO_SHAPE = str.maketrans("0123456789\1", "99999999990")
_LONE_ZERO = re.compile(r"0(?<!\d0)(?=[.,])")
_OTHER = {".": ",", ",": "."}


def _pattern(mark: str) -> re.Pattern[str]:
    whole = rf"\d+|9{{1,3}}([{_OTHER[mark]}{_SPACERS}])999(\1(?:999))*"
    digits = rf"(?:{whole})(?:[{mark}]\d*)?|[{mark}]\d+"
    return re.compile(rf"[-+{_MINUS}]?(?:(?:{digits})(?:e[-+]?\d+)?|inf|infinity)", re.IGNORECASE | re.ASCII)


_NUMBER = {mark: _pattern(mark) for mark in ".,"}


@dataclass(frozen=True)
class Shapes:
    """Cells with their digits blanked to 9: a million numbers have only a few shapes to examine."""

    codes: Array
    shapes: list[str]

    @classmethod
    def of(cls, cells: Array) -> "Shapes":
        cell_codes, cells = pd.factorize(cells)
        # A lone zero stays, because 0,123 cannot be a number of thousands.
        blanked = _LONE_ZERO.sub("\1", "\0".join(cells)).translate(_TO_SHAPE).split("\0")
        codes, shapes = pd.factorize(np.array(blanked[: len(cells)], object))
        return cls(codes[cell_codes], [shape.strip() for shape in shapes])

    def match(self, pattern: re.Pattern[str]) -> Mask:
        return np.array([bool(pattern.fullmatch(shape)) for shape in self.shapes], bool)[self.codes]

    def numbers(self, mark: str) -> Mask:
        """The cells that are numbers if `mark` is the decimal mark."""
        return self.match(_NUMBER[mark])

    def settled_mark(self) -> str | None:
        """The decimal mark under which more cells are numbers; None if the cells do not tell."""
        point, comma = self.numbers(".").sum(), self.numbers(",").sum()
        return None if point == comma else "." if point > comma else ","


def is_numeral(cell: str) -> bool:
    """Whether the cell is a number under either decimal mark."""
    shape = cell.strip().translate(_TO_SHAPE)
    return any(pattern.fullmatch(shape) for pattern in _NUMBER.values())


def plain_numerals(cells: Array, mark: str) -> Array:
    """Numbers in any spelling, respelled as `float` and `int` read them."""
    changes = dict.fromkeys(_OTHER[mark] + _SPACERS, "") | dict.fromkeys(_MINUS, "-") | {mark: "."}
    text = "\0".join(cells)
    for old, new in changes.items():
        text = text.replace(old, new)
    return np.array(text.split("\0"), object)


def decimal_marks(rows: list[list[str]]) -> set[str]:
    """The decimal marks that the mainly numeric columns of these rows settle."""
    marks = set()
    for column in zip_longest(*rows):
        shapes = Shapes.of(np.array([cell for cell in column if cell], object))
        if (mark := shapes.settled_mark()) and shapes.numbers(mark).mean() > 0.5:
            marks.add(mark)
    return marks
