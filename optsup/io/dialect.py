"""How a text file is cut into rows and cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from optsup.core.errors import InputError
from optsup.io.header import HEAD_ROWS, Request
from optsup.io.numerals import is_numeral

NO_SEPARATOR, SPACES = "\x1f", " "
UNCLOSED = (
    "A quotation mark in row {} is never closed. Close or remove it, or give --quotes text if no cell of "
    "the file is in quotation marks."
)
# Excel's error values, such as #N/A and #DIV/0!, are cells.
COMMENT = r" *#(?!N/A\b|[A-Z/0]+[!?])"
_SEPARATORS = ",;\t|"
# A cell that ends in a backslash, such as a folder, is followed by a separator or the end of its line.
_ESCAPED_QUOTE = re.compile(rb'\\"[^\s,;|]')
_DOUBLED_QUOTE = re.compile(rb'[^\\\s,;|]""|""[^\s,;|]')
_SAMPLE_CHARACTERS = 10_000


class Record(NamedTuple):
    """One row: its cells, and the lines of the file that hold them."""

    cells: list[str]
    lines: list[str]

    @property
    def is_comment(self) -> bool:
        return bool(re.match(COMMENT, self.lines[0]))

    @property
    def is_blank(self) -> bool:
        return not "".join(self.cells).strip()


@dataclass(frozen=True)
class Dialect:
    separator: str
    quoted: bool = True
    escape: str | None = None

    @property
    def options(self) -> dict[str, Any]:
        """Those that the csv module and pandas share."""
        quoting = csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE
        return {"quoting": quoting, "escapechar": self.escape, "skipinitialspace": True}

    def records(self, data: bytes) -> Iterator[Record]:
        taken: list[str] = []

        def lines() -> Iterator[str]:
            for line in map(bytes.decode, io.BytesIO(data)):
                taken.append(line)
                yield line.replace("\t", " ").strip() + "\n" if self.separator == SPACES else line

        n_read = 0
        try:
            for cells in csv.reader(lines(), delimiter=self.separator, **self.options):
                yield Record(cells, taken)
                taken, n_read = [], n_read + 1
        except csv.Error:
            raise InputError(UNCLOSED.format(n_read + 1)) from None

    def head(self, data: bytes) -> list[Record]:
        return list(islice(self.records(data), HEAD_ROWS))


def find_dialect(data: bytes, request: Request) -> Dialect:
    """The separator under which one row holds the most of the named columns, or else the likeliest."""
    lines = list(islice(io.BytesIO(data), HEAD_ROWS))
    quoted, sample = request.quotes != "text", b"".join(lines)
    # R starts each row with its quoted name, and writes a quotation mark within a cell as \".
    escaped = lines[-1].startswith(b'"') and _ESCAPED_QUOTE.search(data) and not _DOUBLED_QUOTE.search(data)
    escape = "\\" if quoted and escaped else None
    heads = {mark: _trial(Dialect(mark, quoted, escape), lines) for mark in (*_SEPARATORS, SPACES)}
    if not _is_spaced(heads[SPACES]):
        del heads[SPACES]
    found = {key: _most_named(head, request) for key, head in heads.items()}
    most = max(found.values())
    best = [separator for separator in _SEPARATORS if found[separator] == most]
    if not best or (not most and SPACES in heads and _needs_spaces(heads)):
        return Dialect(SPACES, quoted, escape)
    return Dialect(best[0] if len(best) == 1 else _likeliest(sample, best), quoted, escape)


def _trial(dialect: Dialect, lines: list[bytes]) -> list[Record]:
    """Line by line, so that a quotation mark misread under a wrong separator spoils only its own line."""
    rows = []
    for line in lines:
        with suppress(InputError):
            rows += [row for row in dialect.records(line) if not row.is_blank]
    return rows


def _most_named(head: list[Record], request: Request) -> int:
    """In one row. A comment counts only if it has as many cells as some row of data, apart from its #."""
    widths = {len(row.cells) for row in head if not row.is_comment}
    rows = [
        row.cells
        for row in head
        if not row.is_comment or widths & {len(row.cells), len(row.cells) - row.cells.count("#")}
    ]
    return max(map(request.n_named, rows), default=0)


def _needs_spaces(heads: dict[str, list[Record]]) -> bool:
    """Whether spaces alone cut out a header. A decimal comma cuts only rows of values."""
    for separator in _SEPARATORS:
        for position, row in enumerate(row for row in heads[separator] if not row.is_comment):
            if len(row.cells) > 1 and not (position and re.search(r'\d,\d|^"', row.lines[0])):
                return False
    rows = [row.cells for row in heads[SPACES] if not row.is_comment]
    # One word above the rows is a title only if names follow it, and then numbers.
    return len(rows[0]) > 1 or [any(map(is_numeral, cells)) for cells in rows[1:3]] == [False, True]


def _likeliest(data: bytes, separators: list[str]) -> str:
    import clevercsv

    text = data.decode()
    text = re.sub(rf"(?m)^{COMMENT}.*\n?", "", text).strip("\n") or text
    text = text[: text.find("\n", _SAMPLE_CHARACTERS) + 1 or None]
    dialect = clevercsv.Detector().detect(text.strip("\n"), delimiters=separators)
    if dialect is None:
        raise InputError(
            "It is unclear what separates the columns. Use commas, semicolons or tabs throughout."
        )
    return dialect.delimiter or NO_SEPARATOR


def _is_spaced(head: list[Record]) -> bool:
    """Whether spaces cut most rows into the same number of cells, and more than one."""
    widths = Counter(len(record.cells) for record in head if not record.is_comment)
    return any(width > 1 and 2 * n_rows > widths.total() for width, n_rows in widths.items())
