"""Delimited text to a grid of cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.csv

from clearwood.table.grid import SAMPLE_ROWS, Grid
from clearwood.table.options import how_to_set
from clearwood.table.source import check_shape

# In order of precedence: a comma or a space also occurs inside numbers and names.
SEPARATORS = ("\t", ";", "|", ",", " ")
# The share of lines that a separator must split alike to win on precedence alone.
EVEN_SHARE = 0.8

LINE = re.compile(r"[^\n]*\n|[^\n]+")
SEPARATOR_HINT = re.compile(r'"?sep=(.)"?[ ,;\t]*\n', re.IGNORECASE)
# Prose may hold any separator or quote, so it is set aside before the cells are split.
OPENING_COMMENT = re.compile(r"\s*(?:/\*.*?\*/|```\w*)[ \t]*\n", re.DOTALL)


def split_text(text: str, separator: str | None, remarks: list[str]) -> tuple[Grid, str]:
    """Split text into cells, and return them with the separator that was used."""
    if hint := SEPARATOR_HINT.match(text):
        separator = separator or hint[1]
    first_line = 1
    if opening := hint or OPENING_COMMENT.match(text):
        first_line += opening[0].count("\n")
        text = text[opening.end() :]
        remarks.append(f"Skipped the comment that ends on line {first_line - 1}.")
    separator = separator or _find_separator(text)

    # The head is split line by line, since titles make it uneven.
    head = list(islice(_records(text, separator, first_line), SAMPLE_ROWS + 1))
    if len(head) > SAMPLE_ROWS:
        grid = _split_even_body(text, separator, first_line, head)
        if grid is not None:
            return grid, separator
    return _to_grid(list(_records(text, separator, first_line))), separator


def _lines(text: str) -> Iterator[str]:
    return (line[0] for line in LINE.finditer(text))


def _split(lines: Iterator[str], separator: str, *, strict: bool = False) -> Iterator[list[str]]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _find_separator(text: str) -> str:
    """Choose the separator that gives most lines the same number of cells."""
    sample = [line for line in islice(_lines(text), SAMPLE_ROWS) if line.strip()]
    sample = [line for line in sample if not line.startswith("#")] or sample
    evenness = {separator: _evenness(sample, separator) for separator in SEPARATORS}
    # Words in one column are also split by spaces, but seldom evenly or beside numbers.
    if evenness[" "] <= 1 / 2 or not re.search(r"(?<!\S)[-+]?[\d.,]+(?!\S)", sample[-1]):
        evenness[" "] = 0
    if _is_one_column_with_commas(sample):
        return ";"
    return max(SEPARATORS, key=lambda separator: min(evenness[separator], EVEN_SHARE))


def _evenness(sample: list[str], separator: str) -> float:
    """Return the share of rows with the commonest number of cells above one."""
    try:
        widths = [len(cells) for cells in _split(iter(sample), separator)]
    except csv.Error:
        return 0
    counts = Counter(width for width in widths if width > 1)
    # A separator on a single line of several is more likely punctuation.
    if not counts or (counts.total() == 1 and len(widths) > 2):
        return 0
    return max(counts.values()) / len(widths)


def _is_one_column_with_commas(sample: list[str]) -> bool:
    """Recognise a single name above numbers such as ``3,5``."""
    return bool(sample) and (
        not any(separator in sample[0] for separator in SEPARATORS[:-1])
        and all(re.fullmatch(r"\s*[-+]?\d+(,\d+)?\s*", line) for line in sample[1:])
    )


def _records(text: str, separator: str, first_line: int) -> Iterator[tuple[int, list[str]]]:
    """Yield each row's first line number and its cells."""
    consumed: list[str] = []

    def remembered() -> Iterator[str]:
        for line in _lines(text):
            consumed.append(line)
            yield line

    number = first_line
    try:
        for cells in _split(remembered(), separator):
            if len(consumed) > 1:
                # A stray quote would swallow the rows after it; strict parsing notices.
                next(_split(iter(consumed), separator, strict=True))
            yield number, cells
            number += len(consumed)
            consumed.clear()
    except csv.Error as error:
        raise ValueError(
            f"Line {number} opens a quote that is not closed, or has a cell too long ({error}). "
            f"Close the quote, or name the separator, as in {how_to_set('separator', 'tab')}."
        ) from error


def _to_grid(records: list[tuple[int, list[str]]]) -> Grid:
    return Grid.from_rows([cells for _, cells in records], [line for line, _ in records])


def _split_even_body(
    text: str, separator: str, first_line: int, head: list[tuple[int, list[str]]]
) -> Grid | None:
    """Split what follows the head with Arrow, if each line of it is one full row."""
    *above, (body_line, body_cells) = head
    top = _to_grid(above)
    width = len(body_cells)
    if separator == " " or not separator.isascii() or width != len(top.columns):
        return None
    # Arrow would keep a quote that follows a space as part of the cell.
    if '"' in text and f'{separator} "' in text:
        return None

    content = text.encode()
    start = sum(len(line.encode()) for line in islice(_lines(text), body_line - first_line))
    n_rows = content.count(b"\n", start) + (not content.endswith(b"\n"))
    check_shape(len(top) + n_rows, width)
    names = [str(position) for position in range(width)]
    try:
        body = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(content)[start:]),
            pyarrow.csv.ReadOptions(column_names=names),
            pyarrow.csv.ParseOptions(delimiter=separator),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        return None
    if len(body) != n_rows:
        return None
    columns = [
        pa.chunked_array(upper.chunks + lower.chunks)
        for upper, lower in zip(top.columns, body.columns, strict=True)
    ]
    return Grid(columns, np.concatenate([top.lines, body_line + np.arange(n_rows)]))
