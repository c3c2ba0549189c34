"""A table encoded for growing: each value replaced by its rank in its column.

Trees only ever compare values, so ranks split exactly as the values would, and they
are small enough to index a histogram. All trees of a forest share one encoding.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from clearwood.data.schema import Ranges
from clearwood.runtime.arrays import Array

MISSING = 0
"""The code of a missing value, in a column that has any, and in every category."""

COLUMN = np.dtype(
    [
        ("start", np.int64),  # of its codes, in bytes
        ("width", np.int64),  # bytes a code
        ("row_start", np.int64),  # of its first code in the row-major copy
        ("codes", np.int64),  # how many different ones there are
        ("first_value", np.int64),  # where its entries start in the table of values
        ("zero", np.int64),  # sparse only: the code of the cells that are not stored
        ("has_missing", np.bool_),
        ("is_category", np.bool_),
        ("is_time", np.bool_),
    ],
    align=True,
)


class DenseCodes(NamedTuple):
    """Each column's codes in turn, in the fewest bytes that hold them."""

    columns: Array
    bytes: Array
    row_bytes: int
    max_row_major_rows: int
    """Nodes up to this size read a row-major copy, where a sample's codes share cache lines."""


class SparseCodes(NamedTuple):
    """CSC layout: column j's entries run from its start to that of column j + 1."""

    columns: Array
    starts: Array
    rows: Array
    codes: Array


@dataclass(frozen=True)
class Encoded:
    """The codes, and the way back from a split between codes to one between values."""

    codes: DenseCodes | SparseCodes
    n_rows: int
    ranges: Ranges
    bottoms: Array
    """The lowest value that has each code. Incomplete where `matrix` serves instead."""
    tops: Array
    """The highest; it differs from the lowest only with `max_bins`."""
    matrix: Array | None = None
    """The input itself, where looking values up by row saves holding a sorted copy."""

    def neighbours(self, columns: Array, below: Array, above: Array) -> tuple[Array, Array]:
        """Look up the values on either side of splits, given as sample indices or else as codes."""
        if self.matrix is not None:
            low, high = self.matrix[below, columns], self.matrix[above, columns]
            return low.astype(np.float64, copy=False), high.astype(np.float64, copy=False)
        first = self.codes.columns["first_value"][columns]
        return self.tops[first + below], self.bottoms[first + above]
