"""A table's rows of data, less blank lines, comments, repeated headers and the footer.

They pass through a grid at a time, so a file is read in the same way whether it is kept or not.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow.compute as pc

from clearwood.table.footer import MAX_FOOTER_ROWS, find_footer
from clearwood.table.grid import Grid, Row, Shortcut, as_mask, is_text, matches, trim
from clearwood.table.header import Profile
from clearwood.table.remarks import Lines, on_lines, quoted

Grids = Callable[[Shortcut | None], Iterator[Grid]]
"""Each call goes through a file from its top."""


@dataclass(frozen=True)
class Skipped:
    """The lines among the data that were not ordinary rows."""

    repeats: Lines = field(default_factory=Lines)
    blanks: Lines = field(default_factory=Lines)
    comments: Lines = field(default_factory=Lines)
    short: Lines = field(default_factory=Lines)

    def remarks(self, width: int) -> list[str]:
        """Give a sentence on each sort that occurred."""
        sentences = {
            self.repeats: "Skipped the header where it is repeated: {}.",
            self.blanks: "Skipped blank {}.",
            self.comments: "Skipped the comments on {}.",
            self.short: f"Found fewer than {width} cells on {{}}, "
            "and took the last ones as missing.",
        }
        return [sentence.format(lines) for lines, sentence in sentences.items() if lines.count]


@dataclass(frozen=True)
class Body:
    """The part of a file from its first row of data on."""

    grids: Grids
    first_line: int
    header: Row | None
    profile: Profile
    missing: Sequence[str]
    width: int = 0

    def rows(self, remarks: list[str], shortcut: Shortcut | None) -> Iterator[Grid]:
        """Yield the rows of data, all equally wide. The remarks are complete after the last."""
        skipped = Skipped()
        for grid in self._above_footer(shortcut, skipped.blanks, remarks):
            grid = squared(self.without_repeats(grid, skipped.repeats), self.width, skipped)
            if len(grid):
                yield grid
        remarks.extend(skipped.remarks(self.width))

    def _from_first_line(self, shortcut: Shortcut | None) -> Iterator[Grid]:
        for grid in self.grids(shortcut):
            above = int(np.searchsorted(grid.lines, self.first_line))
            yield grid[above:] if above else grid

    def _above_footer(
        self, shortcut: Shortcut | None, blanks: Lines, remarks: list[str]
    ) -> Iterator[Grid]:
        """Pass on the rows that are not blank, holding back those that may prove a footer."""
        tail = nothing = Grid.stacked([])
        # Blank lines after the last row of data are not worth a remark.
        undecided = nothing.lines
        for grid in self._from_first_line(shortcut):
            blank = grid.find([])
            undecided = np.append(undecided, grid.lines[blank])
            if not len(grid := grid.without(blank)):
                continue
            if grid.is_text:
                grid = Grid.stacked([tail, grid])
                grid, tail = grid[:-MAX_FOOTER_ROWS], grid[-MAX_FOOTER_ROWS:]
            else:
                yield tail
                tail = nothing
            undecided = _count_inner(undecided, grid, blanks)
            yield grid
        tail = self.without_footer(tail, remarks)
        _count_inner(undecided, tail, blanks)
        yield tail

    def without_footer(self, rows: Grid, remarks: list[str]) -> Grid:
        """Cut the footer off a table's last rows."""
        tail = rows[-MAX_FOOTER_ROWS:].rows()
        footer = find_footer(tail, self.profile, self.missing, self._count_label)
        if not footer:
            return rows
        remarks.append(f"Skipped {described(footer)} below the table.")
        return rows[: -len(footer)]

    def _count_label(self, position: int, label: str) -> int:
        columns = (grid.widened(position + 1).columns for grid in self._from_first_line(None))
        return sum(int(as_mask(pc.equal(trim(c[position]), label)).sum()) for c in columns)

    def without_repeats(self, rows: Grid, repeats: Lines) -> Grid:
        """Drop the rows that repeat the header, unless that is numbers and so may they be."""
        if self.header is None or all(cell.isdigit() for cell in self.header.filled):
            return rows
        found = rows.widened(len(self.header.cells)).find(self.header.cells)
        repeats.add(rows.lines[found])
        return rows.without(found)


def _count_inner(blank_lines: np.ndarray, rows: Grid, inner: Lines) -> np.ndarray:
    """Count the blank lines that are above the last of these rows, and return the others."""
    n_inner = np.searchsorted(blank_lines, rows.lines[-1]) if len(rows) else 0
    inner.add(blank_lines[:n_inner])
    return blank_lines[n_inner:]


def squared(rows: Grid, width: int, skipped: Skipped) -> Grid:
    """Give every row the table's width: drop comments, fill short rows, refuse long ones."""
    rows = rows.widened(width)
    cut, last = replace(rows, columns=rows.columns[:width]), rows.columns[width - 1]
    is_long = np.zeros(len(rows), dtype=bool)
    for column in rows.columns[width:]:
        is_long |= matches(column, r"(?s).*\S.*")
    if not (is_text(last) and last.null_count) and not is_long.any():
        return cut

    is_short = as_mask(last.is_null()) & is_text(last)
    comments = (is_short | is_long) & matches(rows.columns[0].cast("str"), r"(?s)\s*(#|//).*")
    if (is_long := is_long & ~comments).any():
        raise ValueError(
            f"It has {width} columns, but more cells on {on_lines(rows.lines[is_long])}. Put "
            "quotes around cells that hold the separator, or use --separator or --header-line "
            "(separator=, header_line= in Python)."
        )
    skipped.comments.add(rows.lines[comments])
    skipped.short.add(rows.lines[is_short & ~comments])
    return cut.without(np.flatnonzero(comments))


def described(rows: list[Row]) -> str:
    """Word rows for a remark: their lines, and the text of the first."""
    return f"{on_lines([row.line for row in rows])} ({quoted([' '.join(rows[0].filled)])})"
