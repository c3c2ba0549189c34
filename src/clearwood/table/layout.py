"""Cut the table out of a grid: its names and its rows, less titles, blanks and footers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

import numpy as np
import pyarrow.compute as pc

from clearwood.table.grid import SAMPLE_ROWS, Grid, Row, as_mask, matches, trim
from clearwood.table.header import Profile, find_header, forms_of, is_comment, is_subheader
from clearwood.table.options import ReadOptions, how_to_set
from clearwood.table.remarks import on_lines, quoted

MAX_FOOTER_ROWS = 50
TOTAL = re.compile(r"(grand )?totals?:?|sum:?|summe:?|gesamt:?", re.IGNORECASE)
# A remark, as opposed to a lone name: it has a colon, a leading sign or several words.
PROSE = re.compile(r".*:.*|[^\w\s].*|\S+(\s+\S+){3,}", re.DOTALL)


@dataclass(frozen=True)
class Layout:
    """The data rows of a grid, with each column's name as written ("" if it has none)."""

    names: list[str]
    body: Grid
    header_line: int | None


def find_layout(grid: Grid, options: ReadOptions, remarks: list[str]) -> Layout:
    """Separate the header and the data from what surrounds them, remarking on each cut."""
    blank = grid.find([])
    blank_lines, grid = grid.lines[blank], grid.without(blank)
    if not len(grid):
        raise ValueError("It is empty. Check that the export or download finished.")
    head = grid[:SAMPLE_ROWS].rows()
    profile = Profile.of(head, options.missing)

    header, start = _choose_header(grid, head, profile, options, remarks)
    body = _without_footer(grid[start:], profile, options.missing, remarks)
    if header is not None and len(repeats := body.find(header.cells)):
        remarks.append(f"Skipped the header where it is repeated: {on_lines(body.lines[repeats])}.")
        body = body.without(repeats)
    if not len(body):
        raise ValueError(
            "It has column names but no rows. If its only line is data, "
            f"use {how_to_set('header_line', 0)}."
        )
    inner = blank_lines[(blank_lines > body.lines[0]) & (blank_lines < body.lines[-1])]
    if len(inner):
        remarks.append(f"Skipped blank {on_lines(inner)}.")

    names = [""] * profile.width if header is None else _names(grid, header, body, remarks)
    names, body = _without_empty_columns(names, _squared(body, len(names), remarks))
    return Layout(names, body, header.line if header else None)


def _choose_header(
    grid: Grid, head: list[Row], profile: Profile, options: ReadOptions, remarks: list[str]
) -> tuple[Row | None, int]:
    """Return the header, if any, and the position of the first row of data."""
    if options.header_line:
        above = int(np.searchsorted(grid.lines, options.header_line))
        if options.header_line not in grid.lines[above : above + 1]:
            raise ValueError(
                f"Its line {options.header_line} is empty. Choose another header line."
            )
        header: Row | None = grid[above : above + 1].rows()[0]
    else:
        header = find_header(head, profile) if options.header_line is None else None
        titles = takewhile(lambda row: _is_note(row, profile), head[:-1])
        above = len(list(titles)) if header is None else head.index(header)
    if above:
        remarks.append(f"Skipped {_described(grid[:above].rows())} above the table.")
    if header is None:
        if options.header_line is None and options.names is None:
            remarks.append(
                f"Found no header, so the columns are numbered. If line {head[above].line} holds "
                f"their names, use {how_to_set('header_line', head[above].line)}."
            )
        return None, above
    below = list(takewhile(lambda row: is_subheader(row, profile), head[above + 1 : -1]))
    if below:
        remarks.append(f"Skipped {_described(below)} under the header, as units or further names.")
    return header, above + 1 + len(below)


def _described(rows: list[Row]) -> str:
    return f"{on_lines(row.line for row in rows)} ({quoted([' '.join(rows[0].filled)])})"


def _is_note(row: Row, profile: Profile) -> bool:
    """Tell whether a row at the edge of a table is a remark and not a sparse record."""
    if profile.width == 1:
        return False
    is_short = len(row.cells) < profile.width
    if is_comment(row) and (is_short or not profile.fits(row)):
        return True
    if profile.fits(row) or len(row.filled) > 2 or len(row.filled) >= profile.n_filled:
        return False
    return is_short or profile.misfits(row) > 0 or bool(PROSE.fullmatch(row.filled[0]))


def _without_footer(
    body: Grid, profile: Profile, missing: Sequence[str], remarks: list[str]
) -> Grid:
    tail = body[-MAX_FOOTER_ROWS:].rows()
    profile = replace(profile, forms=forms_of(tail, missing))
    end = len(tail)
    # After a blank line, a block of short rows is a footer whatever it says.
    for position in range(len(tail) - 1, 0, -1):
        row = tail[position]
        if 2 * len(row.filled) > profile.n_filled or profile.fits(row) == len(row.filled):
            break
        if row.line > tail[position - 1].line + 1:
            end = position
    while end > 1 and (_is_note(tail[end - 1], profile) or _is_total(tail[end - 1], body, profile)):
        end -= 1
    if end == len(tail):
        return body
    remarks.append(f"Skipped {_described(tail[end:])} below the table.")
    return body[: end - len(tail)]


def _is_total(row: Row, body: Grid, profile: Profile) -> bool:
    label, *rest = row.filled
    if not TOTAL.fullmatch(label) or any(profile.forms[cell] == "word" for cell in rest):
        return False
    # A label that other rows have too is a category.
    return pc.sum(pc.equal(trim(body.columns[row.cells.index(label)]), label)).as_py() == 1


def _names(grid: Grid, header: Row, body: Grid, remarks: list[str]) -> list[str]:
    position = int(np.searchsorted(grid.lines, header.line))
    names = [column[position].as_py() for column in grid.columns[: len(header.cells)]]
    beyond = body.columns[len(names) :]
    if beyond and not beyond[0].null_count and not matches(beyond[0], r"\s*").any():
        first = body.columns[0]
        if pc.count_distinct(first).as_py() == len(first):
            remarks.append("The header is one name short, so the first column holds row names.")
            return ["", *names]
    return names


def _squared(body: Grid, width: int, remarks: list[str]) -> Grid:
    """Give every row the table's width: drop comments, fill short rows, refuse long ones."""
    last = body.columns[width - 1]
    is_long = np.zeros(len(body), dtype=bool)
    for column in body.columns[width:]:
        is_long |= matches(column, r"(?s).*\S.*")
    if not last.null_count and not is_long.any():
        return Grid(body.columns[:width], body.lines)

    is_short = as_mask(last.is_null())
    comments = (is_short | is_long) & matches(body.columns[0], r"(?s)\s*(#|//).*")
    if (is_long := is_long & ~comments).any():
        raise ValueError(
            f"It has {width} columns, but more cells on {on_lines(body.lines[is_long])}. Put "
            "quotes around cells that hold the separator, or use --separator or --header-line "
            "(separator=, header_line= in Python)."
        )
    if comments.any():
        remarks.append(f"Skipped the comments on {on_lines(body.lines[comments])}.")
    if (is_short := is_short & ~comments).any():
        remarks.append(
            f"Found fewer than {width} cells on {on_lines(body.lines[is_short])}, "
            "and took the last ones as missing."
        )
    return Grid(body.columns[:width], body.lines).without(np.flatnonzero(comments))


def _without_empty_columns(names: list[str], body: Grid) -> tuple[list[str], Grid]:
    """Drop the columns with neither name nor value, as a trailing separator makes."""
    kept = [
        position
        for position, (name, column) in enumerate(zip(names, body.columns, strict=True))
        if name.strip() or pc.any(pc.not_equal(trim(column), "")).as_py()
    ]
    return [names[i] for i in kept], Grid([body.columns[i] for i in kept], body.lines)
