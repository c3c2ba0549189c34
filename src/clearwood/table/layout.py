"""Find where a file's table is: its header, the titles above that, and its first row of data."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

import numpy as np
import pyarrow.compute as pc

from clearwood.table.body import Body, Grids, Skipped, described, squared
from clearwood.table.footer import MAX_FOOTER_ROWS, is_note
from clearwood.table.grid import SAMPLE_ROWS, Grid, Row, Shortcut, matches, trim
from clearwood.table.header import Profile, find_header, find_named_header, is_subheader
from clearwood.table.options import ReadOptions, how_to_set
from clearwood.table.remarks import Lines


@dataclass(frozen=True)
class Layout:
    """Where a file's table is.

    Attributes
    ----------
    names : list of str
        Each column's name as written, or "" if it has none.
    sample : Grid
        The first rows of data, as text.
    body : callable
        Takes a list to add remarks to and perhaps a shortcut, and yields all rows of data.
    """

    names: list[str]
    header_line: int | None
    sample: Grid
    body: Callable[[list[str], Shortcut | None], Iterator[Grid]]

    @property
    def is_long(self) -> bool:
        """Whether the table may go on after the sample."""
        return len(self.sample) > SAMPLE_ROWS // 2

    @classmethod
    def of_bare(cls, names: list[str], grid: Grid) -> "Layout":
        """Describe a grid that holds nothing but data."""
        return cls(names, None, grid[:SAMPLE_ROWS], lambda *_: iter([grid]))

    def used_columns(self, body: Iterable[Grid]) -> list[int]:
        """List the columns with a name or a value; a trailing separator makes one with neither."""
        unused = {position for position, name in enumerate(self.names) if not name.strip()}
        grids = iter(body)
        grid: Grid | None = self.sample
        while unused and grid is not None:
            unused -= {i for i in unused if pc.any(pc.not_equal(trim(grid.columns[i]), "")).as_py()}
            grid = next(grids, None) if unused else None
        return [position for position in range(len(self.names)) if position not in unused]


def find_layout(
    grids: Grids, options: ReadOptions, remarks: list[str], expected: Sequence[str] = ()
) -> Layout:
    """Separate the header from what is above it and from the data, remarking on each cut."""
    top = _top(grids(None), options.header_line or 0)
    if not len(top):
        raise ValueError("It is empty. Check that the export or download finished.")
    head = top[:SAMPLE_ROWS].rows()
    profile = Profile.of(head, options.missing)
    header, start = _choose_header(top, head, profile, options, remarks, expected)
    if start == len(top):
        raise _no_rows()

    body = Body(grids, int(top.lines[start]), header, profile, options.missing)
    rows = body.without_repeats(body.without_footer(top[start:], []), Lines())
    if not len(rows):
        raise _no_rows()
    names = [""] * profile.width if header is None else _names(top, header, rows, remarks)
    body = replace(body, width=len(names))
    sample = squared(rows[:SAMPLE_ROWS], len(names), Skipped())
    return Layout(names, header.line if header else None, sample, body.rows)


def _no_rows() -> ValueError:
    return ValueError(
        f"It has column names but no rows. If its only line is data, "
        f"use {how_to_set('header_line', 0)}."
    )


def _top(grids: Iterator[Grid], header_line: int) -> Grid:
    """Return a sample's worth of the first rows that are not blank, and room for a footer."""
    parts, n_rows = [], 0
    for grid in grids:
        parts.append(grid.without(grid.find([])))
        n_rows += int((parts[-1].lines >= header_line).sum())
        if n_rows >= SAMPLE_ROWS + 2 * MAX_FOOTER_ROWS:
            break
    return Grid.stacked(parts)


def _choose_header(
    top: Grid,
    head: list[Row],
    profile: Profile,
    options: ReadOptions,
    remarks: list[str],
    expected: Sequence[str],
) -> tuple[Row | None, int]:
    """Return the header, if any, and the position of the first row of data."""
    header: Row | None = None
    if options.header_line:
        above = int(np.searchsorted(top.lines, options.header_line))
        if options.header_line not in top.lines[above : above + 1]:
            raise ValueError(
                f"Its line {options.header_line} is empty. Choose another header line."
            )
        header = top[above : above + 1].rows()[0]
    else:
        if options.header_line is None:
            header = find_header(head, profile)
        if options.header_line is None and options.names is None:
            header = find_named_header(head, expected, header)
        titles = takewhile(lambda row: is_note(row, profile), head[:-1])
        above = len(list(titles)) if header is None else head.index(header)
    if above:
        remarks.append(f"Skipped {described(top[:above].rows())} above the table.")
    if header is None:
        if options.header_line is None and options.names is None:
            remarks.append(
                f"Found no header, so the columns are numbered. If line {head[above].line} holds "
                f"their names, use {how_to_set('header_line', head[above].line)}."
            )
        return None, above
    if options.names is not None:
        remarks.append(f"Replaced the names on {described([header])} with those given.")
    below = list(takewhile(lambda row: is_subheader(row, profile), head[above + 1 : -1]))
    if below:
        remarks.append(f"Skipped {described(below)} under the header, as units or further names.")
    return header, above + 1 + len(below)


def _names(top: Grid, header: Row, rows: Grid, remarks: list[str]) -> list[str]:
    """Return the header's cells as written. R writes no name above a column of row names."""
    position = int(np.searchsorted(top.lines, header.line))
    names = [column[position].as_py() for column in top.columns[: len(header.cells)]]
    beyond = rows.columns[len(names) :]
    if beyond and not beyond[0].null_count and not matches(beyond[0], r"\s*").any():
        first = rows.columns[0]
        if pc.count_distinct(first).as_py() == len(first):
            remarks.append("The header is one name short, so the first column holds row names.")
            return ["", *names]
    return names
