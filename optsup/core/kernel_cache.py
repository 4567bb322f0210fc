"""Where compiled kernels are kept.

numba's own cache lies inside the package, where it outlives an uninstall, and it notices only an edit to a
kernel's own file, though a kernel also holds the code of those that it calls. So optsup's kernels go to a
folder of the user's, named after all their sources. Other libraries' kernels are not affected.
"""

import hashlib
import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import caching
from platformdirs import user_cache_path

_PACKAGE = Path(__file__).parents[1]
_NAME = re.compile(r"kernels-[0-9a-f]{16}")
_MOST_FOLDERS, _UNUSED_SECONDS = 8, 90 * 24 * 3600
# The settings that change the machine code. numba's own key has the processor and Python's version.
_SETTINGS = ("BOUNDSCHECK", "OPT", "DEBUGINFO_DEFAULT", "LOOP_VECTORIZE", "SLP_VECTORIZE")


def kernel_sources(package: Path) -> dict[str, bytes]:
    """The modules that define kernels, and all that they import: constants are compiled in, too."""
    sources = {
        ".".join(["optsup", *Path(folder, name).relative_to(package).with_suffix("").parts]): Path(
            folder, name
        )
        for folder, _, names in os.walk(package, followlinks=True)
        for name in names
        if name.endswith(".py") and name[:-3].isidentifier()
    }
    texts = {module: path.read_bytes() for module, path in sources.items()}
    found, pending = {}, [module for module, text in texts.items() if b"optsup.core.jit" in text]
    while pending:
        if (module := pending.pop()) not in found:
            found[module] = texts[module]
            for name in map(bytes.decode, re.findall(rb"(?:from|import) (optsup\.[\w.]+)", texts[module])):
                # What is imported from a package may be any module in it.
                pending += [name] if name in texts else [it for it in texts if it.rpartition(".")[0] == name]
    return found


@cache
def kernel_folder() -> Path | None:
    """The folder for these sources, libraries and settings; None if no place can be written."""
    settings = [repr(getattr(numba.config, name, None)) for name in _SETTINGS]
    versions = [library.__version__ for library in (numba, llvmlite, np)]
    key = repr((sorted(kernel_sources(_PACKAGE).items()), versions, settings))
    for root in _roots():
        folder = root / f"kernels-{hashlib.sha256(key.encode()).hexdigest()[:16]}"
        with suppress(OSError):
            is_new = not folder.exists()
            folder.mkdir(parents=True, exist_ok=True)
            # This proves that it can be written, and dates its last use.
            (folder / "used").write_bytes(b"")
            if is_new:
                _clear_out(root)
            return folder
    return None


def _roots() -> Iterator[Path]:
    if chosen := getattr(numba.config, "CACHE_DIR", ""):
        yield Path(chosen, "optsup").absolute()
    with suppress(RuntimeError):  # The user has no home at all.
        if (root := user_cache_path("optsup", appauthor=False)).is_absolute():
            yield root
    # For a home that cannot be written, as in many containers. Cached code is run, so it must be ours alone.
    if hasattr(os, "getuid"):
        with suppress(OSError):
            root = Path(tempfile.gettempdir(), f"optsup-kernels-{os.getuid()}")
            root.mkdir(mode=0o700, exist_ok=True)
            if (
                not root.is_symlink()
                and root.stat().st_uid == os.getuid()
                and not root.stat().st_mode & 0o077
            ):
                yield root


def _clear_out(root: Path) -> None:
    """Remove the folders of other versions that have fallen out of use."""
    with suppress(OSError):
        marks = [mark for mark in root.glob("*/used") if _NAME.fullmatch(mark.parent.name)]
        for rank, mark in enumerate(sorted(marks, key=os.path.getmtime, reverse=True)):
            if rank >= _MOST_FOLDERS or time.time() - mark.stat().st_mtime > _UNUSED_SECONDS:
                shutil.rmtree(mark.parent, ignore_errors=True)
    # pip would leave behind what numba once cached in the package, and that hides an editable install.
    with suppress(OSError):
        for leftover in _PACKAGE.glob("*/__pycache__/*.nb[ic]"):
            leftover.unlink()


class _Locator(caching.UserProvidedCacheLocator):
    """The same folder for every copy of the package, since the sources alone decide the code."""

    def __init__(self, function: Callable[..., Any], file: str) -> None:
        super().__init__(function, file)
        self._module = function.__module__

    @classmethod
    def from_function(cls, function: Callable[..., Any], file: str) -> "_Locator":
        return cls(function, file)

    def get_cache_path(self) -> str:
        return str(kernel_folder())

    def get_disambiguator(self) -> str:
        return f"{self._module}-{super().get_disambiguator()}"


class _Entries(caching.CompileResultCacheImpl):
    _locator_classes: Any = (_Locator,)


class KernelCache(caching.FunctionCache):
    _impl_class = _Entries

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # A full disk costs the next run its head start, and need not cost this one its result.
        with suppress(OSError):
            super().save_overload(signature, compiled)
