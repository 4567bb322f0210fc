"""Files that are written whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from optsup.core.errors import InputError


def require_suffix(path: str | Path, known: Collection[str]) -> str:
    """The ending of `path` in lower case, which must be one of `known`."""
    if (suffix := Path(path).suffix.lower()) not in known:
        *others, last = filter(None, known)
        raise InputError(f"Cannot tell the format of {path}. End the name in {', '.join(others)} or {last}.")
    return suffix


def require_writable(path: str | Path) -> None:
    """Refuse a place in which `replacing` would fail."""
    with _draft(path):
        pass


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Write a file whole or not at all.

    Parameters
    ----------
    path : str or Path
        The file to write. One that exists keeps its permissions, and a link keeps pointing to it.

    Yields
    ------
    Path
        A temporary file with the same ending. It becomes `path` if the block succeeds, and is removed if not.

    Raises
    ------
    InputError
        If the folder is missing or cannot be written, or `path` is a folder or a read-only file.

    Examples
    --------
    >>> with replacing("note.txt") as draft:
    ...     _ = draft.write_text("whole")
    >>> Path("note.txt").read_text()
    'whole'
    """
    with _draft(path) as (draft, target):
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


@contextmanager
def _draft(path: str | Path) -> Iterator[tuple[Path, Path]]:
    """A new empty file beside the real target, since only a rename within one file system is atomic."""
    target = Path(os.path.realpath(path))
    draft = target.parent / f".{secrets.token_hex(8)}{Path(path).suffix}"
    try:
        if not target.parent.is_dir():
            raise InputError(f"Cannot write {path}: there is no folder {Path(path).parent}. Create it first.")
        if target.exists() and not target.is_file():
            raise InputError(f"Cannot write {path}: it is a folder or a device. Name a file.")
        # A rename asks only the folder for permission, and an administrator has access to any file.
        if target.exists() and not (os.access(target, os.W_OK) and target.stat().st_mode & 0o222):
            raise InputError(
                f"Cannot write {path}: it is read-only. Make it writable, or choose another name."
            )
        try:
            draft.touch(exist_ok=False)
            yield draft, target
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}. Choose another place.") from None
