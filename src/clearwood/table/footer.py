"""Recognise the remarks and totals at the edges of a table."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from clearwood.table.grid import Row
from clearwood.table.header import Profile, forms_of, is_comment

MAX_FOOTER_ROWS = 50
TOTAL = re.compile(r"(grand )?totals?:?|sum:?|summe:?|gesamt:?", re.IGNORECASE)
# A remark, as opposed to a lone name: it has a colon, a leading sign or several words.
PROSE = re.compile(r".*:.*|[^\w\s].*|\S+(\s+\S+){3,}", re.DOTALL)


def is_note(row: Row, profile: Profile) -> bool:
    """Tell whether a row at the edge of a table is a remark and not a sparse record."""
    if profile.width == 1:
        return False
    is_short = len(row.cells) < profile.width
    if is_comment(row) and (is_short or not profile.fits(row)):
        return True
    if profile.fits(row) or len(row.filled) > 2 or len(row.filled) >= profile.n_filled:
        return False
    return is_short or profile.misfits(row) > 0 or bool(PROSE.fullmatch(row.filled[0]))


def find_footer(
    tail: list[Row],
    profile: Profile,
    missing: Sequence[str],
    count_label: Callable[[int, str], int],
) -> list[Row]:
    """Return those of a table's last rows that are no records.

    `count_label` tells how often a column, given by position, holds a label in the whole table.
    """
    profile = replace(profile, forms=forms_of(tail, missing))

    def is_total(row: Row) -> bool:
        label, *rest = row.filled
        if not TOTAL.fullmatch(label) or any(profile.forms[cell] == "word" for cell in rest):
            return False
        # A label that other rows have too is a category.
        return count_label(row.cells.index(label), label) == 1

    end = len(tail)
    # After a blank line, a block of short rows is a footer whatever it says.
    for position in range(len(tail) - 1, 0, -1):
        row = tail[position]
        if 2 * len(row.filled) > profile.n_filled or profile.fits(row) == len(row.filled):
            break
        if row.line > tail[position - 1].line + 1:
            end = position
    while end > 1 and (is_note(tail[end - 1], profile) or is_total(tail[end - 1])):
        end -= 1
    return tail[end:]
