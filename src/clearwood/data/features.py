"""X as numbers, read by feature for fitting and in blocks of samples for predicting.

None of the three forms copies the whole table.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from clearwood.runtime.arrays import Array

# Each block reads every tree again, and in a larger block more samples take similar paths.
BLOCK_CELLS = 1 << 20
MIN_BLOCK_ROWS = 256
MAX_BLOCK_CELLS = 1 << 22

# Transposing this many rows at a time keeps them in the cache.
TRANSPOSED_ROWS = 2048


def block_starts(start: int, stop: int, width: int) -> range:
    rows = max(BLOCK_CELLS // width, min(MIN_BLOCK_ROWS, MAX_BLOCK_CELLS // width), 1)
    return range(start, stop, rows)


@dataclass(frozen=True)
class MatrixFeatures:
    """A two-dimensional array of any real type and memory order."""

    matrix: Array

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.matrix), self.matrix.shape[1]

    def take(self, rows: Array) -> "MatrixFeatures":
        return MatrixFeatures(self.matrix[rows])

    def columns(self, start: int, stop: int) -> Array:
        """Copy some columns out, each as a contiguous row of float64."""
        selected = self.matrix[:, start:stop]
        columns = np.empty(selected.shape[::-1])
        for first in range(0, len(selected), TRANSPOSED_ROWS):
            columns[:, first : first + TRANSPOSED_ROWS] = selected[
                first : first + TRANSPOSED_ROWS
            ].T
        return columns

    def blocks(self, start: int, stop: int) -> Iterator[tuple[int, Array]]:
        """Yield the index of the first sample, and a C-ordered float64 block."""
        starts = block_starts(start, stop, self.shape[1])
        for first in starts:
            rows = self.matrix[first : min(first + starts.step, stop)]
            block = np.ascontiguousarray(rows, np.float64)
            # Numba would compile again for a read-only array.
            yield first, block if block.flags.writeable else block.copy()


@dataclass(frozen=True)
class ColumnFeatures:
    """A separate array for each column."""

    arrays: list[Array]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.arrays[0]), len(self.arrays)

    def take(self, rows: Array) -> "ColumnFeatures":
        return ColumnFeatures([array[rows] for array in self.arrays])

    def columns(self, start: int, stop: int) -> Array:
        return np.array(self.arrays[start:stop], np.float64)

    def blocks(self, start: int, stop: int) -> Iterator[tuple[int, Array]]:
        starts = block_starts(start, stop, self.shape[1])
        for first in starts:
            last = min(first + starts.step, stop)
            block = np.empty((last - first, len(self.arrays)))
            for column, array in enumerate(self.arrays):
                block[:, column] = array[first:last]
            yield first, block


@dataclass(frozen=True)
class SparseFeatures:
    """A SciPy CSR array with sorted indices and no duplicates."""

    matrix: Any

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape[0], self.matrix.shape[1]

    def take(self, rows: Array) -> "SparseFeatures":
        return SparseFeatures(self.matrix[rows])

    def columns(self, start: int, stop: int) -> Array:
        return np.asarray(self.by_column[:, start:stop].toarray(order="F").T)

    @cached_property
    def by_column(self) -> Any:
        return self.matrix.tocsc()

    def blocks(self, start: int, stop: int) -> Iterator[tuple[int, Array]]:
        """Write the stored values into one reused block, and clear only those afterwards."""
        starts = block_starts(start, stop, self.shape[1])
        block = np.zeros((min(starts.step, stop - start), self.shape[1]))
        for first in starts:
            bounds = self.matrix.indptr[first : min(first + starts.step, stop) + 1]
            stored = slice(bounds[0], bounds[-1])
            rows = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
            block[rows, self.matrix.indices[stored]] = self.matrix.data[stored]
            yield first, block[: len(bounds) - 1]
            block[rows, self.matrix.indices[stored]] = 0.0


Features = MatrixFeatures | ColumnFeatures | SparseFeatures


def copy_rows(features: Features, rows: Array, copies: Array) -> Array:
    """Fill a float64 matrix with some of the rows, and return it."""
    for first, block in features.take(rows).blocks(0, len(rows)):
        copies[first : first + len(block)] = block
    return copies
