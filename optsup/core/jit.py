"""The one way in which functions are compiled."""

import os
from collections.abc import Callable
from typing import Any

import numba
import numba.extending
from numba.core.compiler_lock import global_compiler_lock

from optsup.core.kernel_cache import KernelCache, kernel_folder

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
    """Compile on first use, cache on disk, and release the GIL so that threads use all cores."""
    compiled: Any = numba.njit(function, nogil=True, error_model="numpy")
    if kernel_folder() is not None:
        # What `cache=True` does, which offers no choice of folder or key for one library alone.
        compiled._cache = KernelCache(function)
    return compiled
