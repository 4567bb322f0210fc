"""The one way in which functions are compiled."""

import os
from collections.abc import Callable
from typing import Any

import numba
import numba.extending
from numba.core.compiler_lock import global_compiler_lock

# Untyped, since a kernel calls an intrinsic without its first parameter.
intrinsic: Any = numba.extending.intrinsic

# A child that was forked while another thread compiled would wait for that thread for ever.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, cache on disk, and release the GIL so that threads use all cores.

    numba's cache does not notice an edit to a kernel that is called from another file: after such an
    edit, delete the `__pycache__` folders.
    """
    try:
        return numba.njit(function, cache=True, nogil=True, error_model="numpy")
    except RuntimeError:  # No cache folder is writable.
        return numba.njit(function, nogil=True, error_model="numpy")
