"""Why the sets lately found are members, where working that out again would be slow."""

from hashlib import blake2b
from typing import Generic, TypeVar

import numpy as np

from optsup.core.arrays import Mask

T = TypeVar("T")
_MOST_KEPT = 1000


class Witnesses(Generic[T]):
    def __init__(self) -> None:
        self._known: dict[bytes, T] = {}

    def remember(self, members: Mask, witness: T) -> None:
        if len(self._known) > _MOST_KEPT:
            self._known = dict(list(self._known.items())[_MOST_KEPT // 2 :])
        self._known[_key(members)] = witness

    def of(self, members: Mask) -> T | None:
        return self._known.get(_key(members))


def _key(members: Mask) -> bytes:
    return blake2b(np.packbits(members).tobytes()).digest()
