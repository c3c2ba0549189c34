"""Cut the table out of a file's grids: its names and its rows, less titles, blanks and footers.

The top of the file settles the header. The rows then pass through a grid at a time, so a file
is read in the same way whether it is kept or not.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile

import numpy as np
import pyarrow.compute as pc

from clearwood.table.footer import MAX_FOOTER_ROWS, find_footer, is_note
from clearwood.table.grid import SAMPLE_ROWS, Grid, Row, Shortcut, as_mask, is_text, matches, trim
from clearwood.table.header import Profile, find_header, find_named_header, is_subheader
from clearwood.table.options import ReadOptions, how_to_set
from clearwood.table.remarks import Lines, on_lines, quoted

Grids = Callable[[Shortcut | None], Iterator[Grid]]
"""Each call goes through a file from its top."""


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
    sample = _squared(rows[:SAMPLE_ROWS], len(names), Skipped())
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
        remarks.append(f"Skipped {_described(top[:above].rows())} above the table.")
    if header is None:
        if options.header_line is None and options.names is None:
            remarks.append(
                f"Found no header, so the columns are numbered. If line {head[above].line} holds "
                f"their names, use {how_to_set('header_line', head[above].line)}."
            )
        return None, above
    if options.names is not None:
        remarks.append(f"Replaced the names on {_described([header])} with those given.")
    below = list(takewhile(lambda row: is_subheader(row, profile), head[above + 1 : -1]))
    if below:
        remarks.append(f"Skipped {_described(below)} under the header, as units or further names.")
    return header, above + 1 + len(below)


def _described(rows: list[Row]) -> str:
    return f"{on_lines([row.line for row in rows])} ({quoted([' '.join(rows[0].filled)])})"


def _names(top: Grid, header: Row, rows: Grid, remarks: list[str]) -> list[str]:
    position = int(np.searchsorted(top.lines, header.line))
    names = [column[position].as_py() for column in top.columns[: len(header.cells)]]
    beyond = rows.columns[len(names) :]
    if beyond and not beyond[0].null_count and not matches(beyond[0], r"\s*").any():
        first = rows.columns[0]
        if pc.count_distinct(first).as_py() == len(first):
            remarks.append("The header is one name short, so the first column holds row names.")
            return ["", *names]
    return names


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
            grid = _squared(self.without_repeats(grid, skipped.repeats), self.width, skipped)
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
        remarks.append(f"Skipped {_described(footer)} below the table.")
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


def _squared(rows: Grid, width: int, skipped: Skipped) -> Grid:
    """Give every row the table's width: drop comments, fill short rows, refuse long ones."""
    rows = rows.widened(width)
    squared, last = replace(rows, columns=rows.columns[:width]), rows.columns[width - 1]
    is_long = np.zeros(len(rows), dtype=bool)
    for column in rows.columns[width:]:
        is_long |= matches(column, r"(?s).*\S.*")
    if not (is_text(last) and last.null_count) and not is_long.any():
        return squared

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
    return squared.without(np.flatnonzero(comments))
