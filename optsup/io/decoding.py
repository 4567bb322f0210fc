"""Bytes into text."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from optsup.core.errors import MEMORY_LIMIT, InputError, TooLargeError

_PART = 2**24
# Given every code page to choose from, a detector reads the ñ of a short file as ń.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


def _only_member(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        # The Finder adds a folder of its own.
        names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX/" not in name]
        if len(names) != 1:
            raise InputError(f"The archive holds {len(names)} files. Unpack it, and name one.")
        return archive.open(names[0])


_OPENERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _only_member,
}


def inner_suffix(path: Path) -> str:
    """The ending in lower case, apart from that of the compression."""
    return (Path(path.stem) if path.suffix.lower() in _OPENERS else path).suffix.lower()


def _unpacked(path: Path) -> bytes:
    if (opener := _OPENERS.get(path.suffix.lower())) is None:
        return path.read_bytes()
    parts: list[bytes] = []
    try:
        with opener(path) as file:
            while part := file.read(_PART):
                parts.append(part)
                if len(parts) * _PART > MEMORY_LIMIT:
                    raise TooLargeError(
                        f"It unpacks to over {MEMORY_LIMIT >> 30} GB. Use fewer rows or columns."
                    )
    except PermissionError:
        raise
    except (OSError, EOFError, RuntimeError, lzma.LZMAError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"This cannot be unpacked ({error}). Check its ending, or fetch it again.") from None
    return b"".join(parts)


def read_text(path: Path, encoding: str | None = None) -> str:
    """The file's text, with plain line feeds and no byte-order mark."""
    import chardet

    data = _unpacked(path)
    if not data.strip():
        raise InputError("The file is empty.")
    encoding = encoding or chardet.detect(data, max_bytes=len(data), include_encodings=_ENCODINGS)["encoding"]
    try:
        text = data.decode(encoding) if encoding else None
    except LookupError:
        raise InputError(f"There is no encoding {encoding!r}. Try one such as utf-8 or cp1250.") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"Line {line} is not {encoding} text. Give the right --encoding.") from None
    if text is None or "\0" in text:
        raise InputError(
            "This is not text in a known encoding. Give --encoding, or, if it is no CSV file, "
            "the ending of its format: .xlsx, .parquet, .dta or .sav."
        )
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
