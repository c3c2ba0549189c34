"""Find the row that names the columns, among titles, comments and data."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from statistics import median_high

import pyarrow as pa

from clearwood.table import dates, numbers
from clearwood.table.apply import BOOLEAN
from clearwood.table.grid import Row, matches
from clearwood.table.missing import placeholders
from clearwood.table.names import bare
from clearwood.table.options import DECIMAL_MARKS

COMMENT = re.compile(r"#(?!\w*$)|//|```")
YEAR = re.compile(r"(1[89]|2[01])\d\d")
# Fewer columns numbered 0, 1, 2 could as well be a row of data.
FEWEST_NUMBERED_COLUMNS = 4


@dataclass(frozen=True)
class Profile:
    """What a table's ordinary rows look like.

    Attributes
    ----------
    width, n_filled : int
        The cells that a typical row has, and how many of them hold something.
    forms : dict
        For each cell of the sample, ``"number"``, ``"date"``, ``"boolean"``, ``"word"``
        or ``"missing"``.
    typed : dict
        The form of each column, by position, that mostly holds other things than words.
    counts : list of Counter
        How often each cell occurs in each column.
    """

    width: int
    n_filled: int
    forms: dict[str, str]
    typed: dict[int, str]
    counts: list[Counter[str]]

    @classmethod
    def of(cls, rows: Sequence[Row], missing: Sequence[str]) -> "Profile":
        """Profile a sample of rows, none of them blank."""
        forms = forms_of(rows, missing)
        # Titles are short and come first, so the table is what the wider, later rows show.
        widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1) or Counter([1])
        width = max(widths, key=lambda n: (widths[n], n))
        full = [row for row in rows if len(row.cells) == width]
        later = full[len(full) // 2 :]
        typed = {}
        for position in range(width):
            found = Counter(forms[row.cells[position]] for row in later)
            del found["missing"]
            if found and (form := found.most_common(1)[0][0]) != "word":
                typed[position] = form
        counts = [Counter(row.cells[position] for row in full) for position in range(width)]
        return cls(width, median_high(len(row.filled) for row in later), forms, typed, counts)

    def misfits(self, row: Row) -> int:
        """Count the cells of a row that are not of their column's form."""
        return sum(
            self.forms[cell] not in (self.typed[position], "missing")
            for position, cell in enumerate(row.cells)
            if position in self.typed
        )

    def fits(self, row: Row) -> int:
        """Count the cells of a row that are of their column's form, or repeat its labels."""
        return sum(
            self.forms[cell] == self.typed[position]
            if position in self.typed
            else bool(cell) and self.counts[position][cell] > 1
            for position, cell in enumerate(row.cells[: self.width])
        )


def forms_of(rows: Sequence[Row], missing: Sequence[str]) -> dict[str, str]:
    """Class each cell by its look alone."""
    cells = {cell for row in rows for cell in row.cells}
    texts = pa.array(list(cells), pa.string())
    forms = dict.fromkeys(cells, "word")
    for form, flagged in [
        *(("number", numbers.is_number(texts, mark)) for mark in DECIMAL_MARKS),
        ("date", dates.is_date(texts)),
        ("boolean", matches(texts, BOOLEAN)),
    ]:
        forms |= dict.fromkeys(texts.filter(flagged).to_pylist(), form)
    return forms | dict.fromkeys(placeholders(texts, missing), "missing")


def is_comment(row: Row) -> bool:
    """Tell whether a row starts like a comment. A cell such as ``#`` or ``#12`` does not."""
    return bool(COMMENT.match(row.cells[0]))


def find_header(rows: Sequence[Row], profile: Profile) -> Row | None:
    """Return the row with most names above the first row of data, if any row names columns."""
    candidates = []
    for row, following in zip_longest(rows, rows[1:]):
        is_full = len(row.filled) >= profile.n_filled and not is_comment(row)
        if _could_be_header(row, profile):
            is_adjacent = following is not None and following.line == row.line + 1
            candidates.append(((not is_comment(row), len(set(row.filled)), is_adjacent), row))
            # Without typed columns, nothing tells a second row of names from data.
            if not profile.typed and not is_comment(row) and len(row.cells) >= profile.width:
                break
        elif is_full:
            break
    return max(candidates, key=lambda candidate: candidate[0])[1] if candidates else None


def find_named_header(rows: Sequence[Row], names: Sequence[str], guess: Row | None) -> Row | None:
    """Correct a guess at the header if another row holds more of these names, and most of them."""
    wanted = set(map(bare, names))
    if not wanted:
        return guess

    def n_held(row: Row) -> int:
        return len(wanted.intersection(map(bare, row.cells)))

    if guess is not None and n_held(guess) == len(wanted):
        return guess
    best = max(rows if guess is None else [guess, *rows], key=n_held)
    return best if 2 * n_held(best) > len(wanted) else guess


def is_subheader(row: Row, profile: Profile) -> bool:
    """Tell whether a row under the header holds units or further names, and no data."""
    if not "".join(row.filled).strip("-="):
        return True
    # A single misfit beside a record's name is more likely a typing error.
    return profile.misfits(row) >= (2 if row.cells[0] else 1) and not profile.fits(row)


def _could_be_header(row: Row, profile: Profile) -> bool:
    # An index column is often left without a name.
    n_named = len(row.filled) + (not row.cells[0])
    if 2 * n_named <= profile.n_filled:
        return False
    if not profile.typed:
        return 2 * profile.fits(row) <= len(row.filled)
    figures = [cell for cell in row.cells if profile.forms[cell] == "number"]
    if not figures and not any(profile.forms[cell] in ("date", "boolean") for cell in row.cells):
        return any(profile.forms[cell] == "word" for cell in row.cells) and (
            profile.misfits(row) > 0 or len(row.cells) < profile.width
        )
    return _are_headings(figures, profile) or profile.misfits(row) >= max(1, profile.fits(row))


def _are_headings(figures: list[str], profile: Profile) -> bool:
    """Tell whether the numbers of a row are years or positions that head other numbers."""
    if len(figures) >= FEWEST_NUMBERED_COLUMNS and any(
        figures == [str(first + step) for step in range(len(figures))] for first in (0, 1)
    ):
        return all(
            counts[figure] == 1 or len(counts) > len(figures)
            for counts, figure in zip(profile.counts[-len(figures) :], figures, strict=False)
        )
    return (
        len(figures) > 1
        and all(map(YEAR.fullmatch, figures))
        and not all(
            YEAR.fullmatch(cell) or profile.forms[cell] != "number"
            for position in profile.typed
            for cell in profile.counts[position]
        )
    )
