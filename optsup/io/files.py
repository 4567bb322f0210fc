"""Errors that name the file, or the package that its format needs."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from optsup.core.errors import InputError


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Start every complaint about the file with its name."""
    try:
        if not path.exists():
            raise InputError("There is no such file. Check the name and the folder.")
        if path.is_dir():
            raise InputError("This is a folder. Name a file in it.")
        yield
    except OSError as error:
        raise InputError(f"{path}: The file cannot be read: {error.strerror or error}.") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def extra_package(package: str, extra: str, task: str) -> Any:
    try:
        return importlib.import_module(package)
    except ImportError:
        raise InputError(
            f"{task} needs {package}. Run pip install '.[{extra}]' in optsup's source folder, "
            f"or pip install {package}."
        ) from None
