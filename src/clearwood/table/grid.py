"""The cells of a file as text, before anything is known about what they mean."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, repeat, zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clearwood.table.source import check_shape

# Enough rows to show a table's layout and habits, and few enough to walk in Python.
SAMPLE_ROWS = 500


@dataclass(frozen=True)
class Row:
    """One row as it was written, without the spaces around its cells."""

    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        """The cells that hold something."""
        return [cell for cell in self.cells if cell]


@dataclass(frozen=True)
class Grid:
    """Columns of text cells, and the line or sheet row on which each row starts.

    An empty cell is ``""``. A null is a cell that a short row did not reach.
    """

    columns: list[pa.ChunkedArray]
    lines: np.ndarray

    @classmethod
    def from_rows(cls, rows: Sequence[Sequence[str | None]], lines: Sequence[int]) -> "Grid":
        """Turn rows of any lengths into columns."""
        check_shape(len(rows), max(map(len, rows), default=0))
        columns = [pa.chunked_array([cells], pa.string()) for cells in zip_longest(*rows)]
        return cls(columns, np.array(lines, dtype=np.int64))

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: slice) -> "Grid":
        return Grid([column[rows] for column in self.columns], self.lines[rows])

    def without(self, positions: np.ndarray) -> "Grid":
        """Return the grid less the rows at these positions."""
        if not len(positions):
            return self
        keep = np.ones(len(self), dtype=bool)
        keep[positions] = False
        return Grid([column.filter(keep) for column in self.columns], self.lines[keep])

    def rows(self) -> list[Row]:
        """Return the rows as Python objects."""
        columns = [trim(column).to_pylist() for column in self.columns]
        return [
            Row(int(line), [cell for cell in cells if cell is not None])
            for line, *cells in zip(self.lines, *columns, strict=True)
        ]

    def find(self, cells: Sequence[str]) -> np.ndarray:
        """Return the positions of the rows that hold these cells and then only empty ones."""
        found = np.arange(len(self))
        for column, wanted in zip(self.columns, chain(cells, repeat("")), strict=False):
            if not len(found):
                break
            candidates = column if len(found) == len(self) else column.take(found)
            found = found[as_mask(pc.equal(trim(candidates).fill_null(""), wanted))]
        return found


def trim(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Remove the spaces of any kind around each cell."""
    return pc.utf8_trim_whitespace(cells)


def as_mask(flags: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Turn Arrow booleans into NumPy's, with null as false."""
    return flags.fill_null(False).to_numpy(zero_copy_only=False)


def matches(cells: pa.Array | pa.ChunkedArray, pattern: str) -> np.ndarray:
    """Flag the cells that a regular expression matches whole, in any letter case."""
    return as_mask(pc.match_substring_regex(cells, f"^(?:{pattern})$", ignore_case=True))
