"""Which rows of a text file are its header, its data and its comments."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

from optsup.core.errors import InputError
from optsup.core.words import counted
from optsup.io.cells import MISSING
from optsup.io.dialect import COMMENT, SPACES, Dialect, Record
from optsup.io.header import Request, header_row, uncommented
from optsup.io.numerals import is_numeral

_COMMENT_LINE = re.compile(f"\n{COMMENT}".encode())
_RULE = re.compile(r"[-=:+ ]*[-=]{3}[-=:+ ]*")


@dataclass(frozen=True)
class Layout:
    """Rows count from 0 here. With row names, `header` starts with an empty name for them."""

    top: int
    header: list[str]
    has_row_names: bool
    skipped: frozenset[int]
    # The first rows of data.
    sample: list[list[str]]

    def rows(self, data: bytes, dialect: Dialect) -> Iterator[tuple[int, Record]]:
        """The rows of data, each with its number in a spreadsheet."""
        for row, record in islice(enumerate(dialect.records(data)), self.top + 1, None):
            if row not in self.skipped and not record.is_blank:
                yield row + 1, record


def find_layout(data: bytes, dialect: Dialect, request: Request) -> Layout:
    head = dialect.head(data)
    rows = _without_comments(head, request)
    _refuse_baskets(rows, request)
    above_names = _header_above_row_names(head, rows, dialect, request)
    top = header_row(rows, request.named) if above_names is None else above_names
    header = rows[top] if above_names is None else ["", *rows[top]]
    layout = Layout(top, header, above_names is not None, _under_header(rows, top), [])
    start = sum(len(line.encode()) for record in head[: top + 1] for line in record.lines)
    if request.hash_rows != "keep" and _COMMENT_LINE.search(data, start - 1):
        layout = replace(layout, skipped=layout.skipped | _comments(data, dialect, layout, request))
    kept = [record.cells for row, record in enumerate(head) if row > top and row not in layout.skipped]
    return replace(layout, sample=kept)


def _without_comments(head: list[Record], request: Request) -> list[list[str]]:
    """The cells of each row, and none for a comment, unless it is the header, as NumPy writes it."""
    rows = [[] if record.is_comment else record.cells for record in head]
    plain = [cells for cells in rows if "".join(cells).strip()]
    first = rows.index(plain[0]) if plain else len(rows)
    width = len(plain[0] if plain else head[-1].cells)
    comments = {row: _as_names(record, width) for row, record in enumerate(head) if record.is_comment}
    if not comments:
        return rows
    for row in range(first):
        _require_one_line(row + 1, head[row])
    if request.named:
        top = max(comments, key=lambda row: (request.n_named(comments[row]), row))
        is_header = request.n_named(comments[top]) > max(map(request.n_named, plain), default=0)
    else:
        above = [row for row, cells in comments.items() if row < first and len(cells) == width]
        # Where every row starts with #, as colours do, the first is the header.
        above = above if plain else above[:1]
        top = max(above, default=min(comments))
        is_header = bool(above) and [any(map(is_numeral, cells)) for cells in plain[:2]] != [False, True]
    if is_header:
        names = comments[top]
        rows[top] = names if request.n_named(names[:1], exact=True) else [uncommented(names[0]), *names[1:]]
    return rows


def _as_names(comment: Record, width: int) -> list[str]:
    """NumPy writes its header as the user typed it, so it may have another separator than the rows."""
    words = re.findall(r'[^\s,;|"]+', comment.lines[0].lstrip("# "))
    return words if len(words) == width != len(comment.cells) else comment.cells


def _require_one_line(number: int, comment: Record) -> None:
    if len(comment.lines) > 1:
        raise InputError(f"The comment in row {number} opens a quotation mark. Close or remove it.")


def _refuse_baskets(rows: list[list[str]], request: Request) -> None:
    """Rows of differing lengths whose first row's items come again in other places have no header."""
    rows = [cells if len(cells) != 1 else cells[0].split() for cells in rows if cells]
    rows = [[cell.strip() for cell in cells if cell.strip()] for cells in rows]
    if request.named or len(set(map(len, rows))) < 2 or any(len(set(cells)) < len(cells) for cells in rows):
        return
    later = set().union(*rows[1:])
    are_items = all(cell.isdecimal() for cell in later.union(rows[0])) and max(map(len, rows)) > 1
    repeats = sum(cells == rows[0] for cells in rows) > 1
    if are_items or (
        len(rows[0]) > 1 and not repeats and 2 * len(later.intersection(rows[0])) > len(rows[0])
    ):
        raise InputError(
            "There is no header, and the rows differ in length. If each line lists the items of one "
            "transaction, give --layout baskets. Otherwise add a header that names every column."
        )


def _header_above_row_names(
    head: list[Record], rows: list[list[str]], dialect: Dialect, request: Request
) -> int | None:
    """The header, if it lacks a name for the first column: R writes tables so."""
    filled = [row for row, cells in enumerate(rows) if "".join(cells).strip()]
    if len(filled) < 2:
        return None
    header, *body = (rows[row] for row in filled)
    names = [cells[0] for cells in body]
    if any(len(cells) != len(header) + 1 for cells in body) or not any(cells[-1].strip() for cells in body):
        return None
    is_header = (
        request.n_named(header) > request.n_named(body[0]) if request.named else any(map(is_numeral, body[0]))
    )
    if not is_header or len(set(names)) < len(names):
        return None
    if all(head[row].lines[0].startswith('"') for row in filled):
        return filled[0]
    # Among commas, a decimal comma would give each row one cell more, too.
    counts_rows = names == [str(number) for number in range(1, len(names) + 1)]
    if dialect.separator == "," or not (counts_rows or not any(map(is_numeral, names))):
        return None
    warnings.warn("The header is one name short, so each row's first cell is read as its name.", stacklevel=2)
    return filled[0]


def _under_header(rows: list[list[str]], top: int) -> frozenset[int]:
    """A line of dashes that closes the header, and a row of units before it."""
    for rule, cells in enumerate(rows[top + 1 : top + 3], top + 1):
        if any(map(_RULE.fullmatch, cells)) and _RULE.fullmatch("".join(cells)):
            if any(map(str.strip, rows[rule - 1])) and rule > top + 1:
                if any(map(is_numeral, rows[rule - 1])):
                    break
                warnings.warn(f"Row {rule} is read as a row of units, and left out.", stacklevel=2)
            return frozenset(range(top + 1, rule + 1))
    return frozenset()


def _comments(data: bytes, dialect: Dialect, layout: Layout, request: Request) -> frozenset[int]:
    """The comments below the header. One that has the cells of a row could be either."""
    marked, n_rows = {}, 0
    for number, record in layout.rows(data, dialect):
        n_rows += 1
        if record.is_comment:
            marked[number] = record
    like_rows = [number for number, record in marked.items() if _is_like_row(record, layout, dialect)]
    if request.hash_rows is None and len(like_rows) == n_rows:
        return frozenset()
    if like_rows and request.hash_rows is None:
        raise InputError(
            f"Row {like_rows[0]} starts with #, so it could be a comment or a row of data. "
            "Say which: --hash-rows skip or --hash-rows keep."
        )
    for number, record in marked.items():
        _require_one_line(number, record)
    if marked:
        left_out = counted(len(marked), "comment")
        warnings.warn(f"Left out {left_out} below the header, from row {min(marked)}.", stacklevel=2)
    return frozenset(number - 1 for number in marked)


def _is_like_row(record: Record, layout: Layout, dialect: Dialect) -> bool:
    return len(record.cells) >= len(layout.header) and (
        dialect.separator != SPACES or (record.cells[0] != "#" and len(record.cells) == len(layout.header))
    )


def refuse_swallowed_rows(data: bytes, dialect: Dialect, layout: Layout) -> None:
    """Refuse a quoted cell of several lines if these lines look like rows of the table."""
    width = len(layout.header)
    columns = [
        {cells[place].strip() for cells in layout.sample if len(cells) >= width} for place in range(width)
    ]
    numeric = [
        place
        for place, values in enumerate(columns)
        if 2 * sum(map(is_numeral, values)) > len(values.difference(MISSING))
    ]

    def is_row(line: str, opened: int) -> bool:
        cells = [
            cell.strip(' \n"')
            for cell in line.split(None if dialect.separator == SPACES else dialect.separator)
        ]
        if len(cells) < width:
            return False
        # The text itself may hold separators, so the cells after it are counted from the end.
        own = {
            place: cells[place if place < opened else place - width]
            for place in range(width)
            if place != opened
        }
        if checked := [own[place] for place in numeric if place in own]:
            return any(map(is_numeral, checked)) and all(
                is_numeral(cell) or cell in MISSING for cell in checked
            )
        known = any(cell in columns[place] for place, cell in own.items())
        return known or (dialect.separator == "\t" and len(cells) == width)

    for row, record in islice(enumerate(dialect.records(data), 1), layout.top, None):
        if len(record.lines) > 1:
            opened = next((place for place, cell in enumerate(record.cells) if "\n" in cell), 0)
            if (n_rows := sum(is_row(line, opened) for line in record.lines)) > 1:
                raise InputError(
                    f"A quotation mark in row {row} opens a cell that swallows what looks like "
                    f"{counted(n_rows - 1, 'more row')}. Remove the mark, or give --quotes text if no cell "
                    "is in quotation marks, or --quotes cells if this one does run over several lines."
                )
