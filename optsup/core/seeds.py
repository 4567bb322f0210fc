"""The one check of a seed."""

from typing import Any

import numpy as np

from optsup.core.errors import InputError


def generator(seed: Any, argument: str = "rng") -> np.random.Generator:
    """`seed` as a generator. scikit-learn passes a RandomState, which NumPy accepts only from 2.2."""
    if isinstance(seed, np.random.RandomState):
        seed = seed.randint(2**31, size=4)
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError):
        raise InputError(
            f"{argument} must be None, a seed of 0 or more, or a Generator; got {seed!r}."
        ) from None
