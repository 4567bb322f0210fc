"""Which reader a file needs: a binary one by its ending, a text one by what it holds."""

import re
from pathlib import Path

from optsup.core.errors import InputError
from optsup.io.binary import read_arff, read_labelled, read_parquet, read_workbook
from optsup.io.burmeister import is_burmeister, read_burmeister
from optsup.io.crosses import read_baskets
from optsup.io.decoding import inner_suffix, read_text
from optsup.io.delimited import read_delimited
from optsup.io.header import Request
from optsup.io.sheet import Sheet

_BINARY = {
    ".xlsx": read_workbook,
    ".xlsm": read_workbook,
    ".parquet": read_parquet,
    ".pq": read_parquet,
    ".dta": read_labelled,
    ".sav": read_labelled,
    ".zsav": read_labelled,
}
_UNREAD = (
    ".xls .xlsb .ods .numbers .rds .rda .rdata .sas7bdat .feather .json .jsonl .ndjson .geojson .xml .html "
    ".tar .tgz .7z .zst"
).split()
_ARFF = re.compile(r"(?:\s*%.*\n)*+\s*@relation\s", re.IGNORECASE)


def read_sheet(path: Path, request: Request) -> Sheet:
    suffix = inner_suffix(path)
    if suffix in _UNREAD:
        raise InputError(f"Files ending in {suffix} are not read. Save the table as CSV or .xlsx.")
    if request.sheet is not None and _BINARY.get(suffix) is not read_workbook:
        raise InputError("Only an Excel workbook has sheets. Leave out --sheet.")
    if suffix in _BINARY:
        if suffix != path.suffix.lower():
            raise InputError(f"Only text files are read compressed. Unpack this {suffix} file first.")
        if request.layout == "baskets":
            raise InputError("--layout baskets is for text files. Save the transactions as CSV.")
        return _BINARY[suffix](path, request)
    text = read_text(path, request.encoding)
    if request.layout == "baskets":
        return read_baskets(text, request)
    if suffix == ".cxt" or is_burmeister(text):
        return read_burmeister(text)
    return read_arff(text) if _ARFF.match(text) else read_delimited(text.encode(), request)
