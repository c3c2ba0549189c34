"""The array type alias, index casts for kernels, and aligned and growable buffers."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]

at: Any = np.uintp
"""Marks an index as non-negative, so that a kernel skips the wraparound check."""

signed: Any = np.int64
"""Widens a code for arithmetic. In a kernel `int` would leave it unsigned."""

CACHE_LINE = 64

# Outgrowing a buffer costs a copy, but reserving more than the machine has is refused.
HEADROOM = 1.25


def aligned_zeros(length: int, dtype: np.dtype[Any]) -> Array:
    """Allocate records so that none straddles two cache lines."""
    raw = np.zeros(length * dtype.itemsize + CACHE_LINE, np.uint8)
    skip = -raw.__array_interface__["data"][0] % CACHE_LINE
    return raw[skip : skip + length * dtype.itemsize].view(dtype)


class GrowingArray:
    """Concatenates pieces as they arrive, so that they are never all in memory twice.

    Capacity that is reserved but not written costs no memory.
    """

    def __init__(self, dtype: DTypeLike) -> None:
        self.dtype = np.dtype(dtype)
        self.bytes = np.empty(0, np.uint8)
        self.length = 0

    def append(self, piece: Array, pieces_to_come: int = 0) -> None:
        """Add a contiguous piece, expecting that many more of about its size."""
        start = self.length * self.dtype.itemsize
        end = start + piece.nbytes
        if end > len(self.bytes):
            expected = end + int(HEADROOM * piece.nbytes * pieces_to_come)
            larger = np.empty(max(expected, 2 * start), np.uint8)
            larger[:start] = self.bytes[:start]
            self.bytes = larger
        self.bytes[start:end] = piece.view(np.uint8)
        self.length = end // self.dtype.itemsize

    def since(self, start: int) -> Array:
        """View the items from `start` on, until the next piece is added."""
        size = self.dtype.itemsize
        return self.bytes[start * size : self.length * size].view(self.dtype)

    def finish(self, spare: int = 0) -> Array:
        """Release the unused capacity and return the array, with `spare` extra items."""
        self.bytes.resize((self.length + spare) * self.dtype.itemsize, refcheck=False)
        return self.bytes.view(self.dtype)
