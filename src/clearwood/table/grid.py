"""The cells of a file as text, before anything is known about what they mean."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, repeat, zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clearwood.table.limits import check_shape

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
class Shortcut:
    """The columns that Arrow may convert to numbers as it splits, so that no text is kept.

    Attributes
    ----------
    width : int
        The cells in a row.
    types : dict
        By position, ``int64`` or ``float64``.
    gap : str
        The one spelling of a missing value that those columns may have.
    decimal : str
        Their decimal mark.
    """

    width: int
    types: dict[int, pa.DataType]
    gap: str
    decimal: str


@dataclass(frozen=True)
class Grid:
    """Columns of text cells, and the line or sheet row on which each row starts.

    An empty cell is ``""``. A null is a cell that a short row did not reach. After a
    `Shortcut` some columns hold numbers instead, and there a null was written as `gap`.
    """

    columns: list[pa.ChunkedArray]
    lines: np.ndarray
    gap: str = ""

    @classmethod
    def from_rows(cls, rows: Sequence[Sequence[str | None]], lines: Sequence[int]) -> "Grid":
        """Turn rows of any lengths into columns."""
        check_shape(len(rows), max(map(len, rows), default=0))
        columns = [pa.chunked_array([cells], pa.string()) for cells in zip_longest(*rows)]
        return cls(columns, np.array(lines, dtype=np.int64))

    @classmethod
    def stacked(cls, grids: Sequence["Grid"]) -> "Grid":
        """Put grids of text, of any widths, one below the other."""
        if len(grids := [grid for grid in grids if len(grid)]) == 1:
            return grids[0]
        width = max((len(grid.columns) for grid in grids), default=0)
        columns = [
            pa.chunked_array([chunk for part in parts for chunk in part.chunks], pa.string())
            for parts in zip(*(grid.widened(width).columns for grid in grids), strict=True)
        ]
        return cls(columns, np.concatenate([np.empty(0, np.int64), *(g.lines for g in grids)]))

    @property
    def is_text(self) -> bool:
        """Whether every cell is still as it was written."""
        return all(map(is_text, self.columns))

    def widened(self, width: int) -> "Grid":
        """Return the grid with at least this many columns."""
        if width <= len(self.columns):
            return self
        unreached = pa.chunked_array([pa.nulls(len(self), pa.string())])
        return replace(self, columns=self.columns + [unreached] * (width - len(self.columns)))

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: slice) -> "Grid":
        return Grid([column[rows] for column in self.columns], self.lines[rows], self.gap)

    def without(self, positions: np.ndarray) -> "Grid":
        """Return the grid less the rows at these positions."""
        if not len(positions):
            return self
        keep = np.ones(len(self), dtype=bool)
        keep[positions] = False
        return Grid([column.filter(keep) for column in self.columns], self.lines[keep], self.gap)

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
        pairs = zip(self.columns, chain(cells, repeat("")), strict=False)
        # A column of numbers rules out most rows at no cost, so those go first.
        for column, wanted in sorted(pairs, key=lambda pair: is_text(pair[0])):
            if not len(found):
                break
            candidates = column if len(found) == len(self) else column.take(found)
            found = found[self._equal(candidates, wanted)]
        return found

    def _equal(self, cells: pa.ChunkedArray, wanted: str) -> np.ndarray:
        if is_text(cells):
            return as_mask(pc.equal(trim(cells), wanted).fill_null(not wanted))
        if wanted == self.gap:
            return as_mask(cells.is_null())
        try:
            return cells.to_numpy() == float(wanted)
        except ValueError:
            return np.zeros(len(cells), dtype=bool)


def is_text(cells: pa.Array | pa.ChunkedArray) -> bool:
    """Tell text from the numbers that a `Shortcut` leaves."""
    return pa.types.is_string(cells.type)


def trim(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Remove the spaces of any kind around each cell."""
    return pc.utf8_trim_whitespace(cells)


def as_mask(flags: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Turn Arrow booleans into NumPy's, with null as false."""
    return flags.fill_null(False).to_numpy(zero_copy_only=False)


def matches(cells: pa.Array | pa.ChunkedArray, pattern: str) -> np.ndarray:
    """Flag the cells that a regular expression matches whole, in any letter case."""
    return as_mask(pc.match_substring_regex(cells, f"^(?:{pattern})$", ignore_case=True))
