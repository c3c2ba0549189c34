"""Split a block of text with Arrow, where that is sure to give what `csv` would."""

import csv
import re
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from clearwood.table.grid import Grid, Shortcut, is_text
from clearwood.table.limits import check_shape
from clearwood.table.separators import split_lines
from clearwood.table.text import count_byte, lines_of

# A quote that has been open for longer is more likely an inch sign.
MOST_LINES_IN_A_CELL = 200


def cut_outside_quotes(blocks: Iterable[tuple[bytes, bool]]) -> Iterator[tuple[bytes, bool]]:
    """Move a row that a block seems to cut inside a quoted cell to the next block.

    This only saves time: `split_even` declines a block that ends in an open quote.
    """
    carried = b""
    for block, is_edge in blocks:
        block = carried + block
        end = len(block)
        if b'"' in block and count_byte(block, b'"') % 2:
            for _ in range(MOST_LINES_IN_A_CELL):
                end = block.rfind(b"\n", 0, max(0, end - 1)) + 1
                if block.count(b'"', end) % 2:
                    break
            else:
                end = len(block)
        carried = block[end:]
        if end:
            yield block[:end], is_edge
    if carried:
        yield carried, True


def split_even(block: bytes, separator: str, shortcut: Shortcut | None) -> tuple[Grid, int] | None:
    """Return a block's rows and its number of lines, or None unless all rows are equally wide."""
    if separator == " " or not separator.isascii():
        return None
    try:
        width = len(next(split_lines(lines_of(block), separator))) or 1
    except csv.Error:
        return None
    check_shape(1, width)
    if shortcut is not None and shortcut.width != width:
        shortcut = None
    columns = _parse(block, separator, width, shortcut)
    if columns is None and shortcut is not None:
        shortcut, columns = None, _parse(block, separator, width, None)
    if columns is None or (columns := _without_padding(columns, block, separator)) is None:
        return None
    spans = _lines_of_rows(columns, block, separator)
    if spans is None:
        return None
    n_lines = int(spans.sum())
    if n_lines > len(spans) and b"\r" in block:
        columns = [pc.replace_substring(c, "\r\n", "\n") if is_text(c) else c for c in columns]
    return Grid(columns, np.cumsum(spans) - spans, shortcut.gap if shortcut else ""), n_lines


def _parse(
    block: bytes, separator: str, width: int, shortcut: Shortcut | None
) -> list[pa.ChunkedArray] | None:
    types = dict.fromkeys(range(width), pa.string())
    if shortcut is not None:
        types |= shortcut.types
        if pa.int64() in types.values() and _may_have_codes(block, separator):
            types |= {position: pa.string() for position in types if types[position] == pa.int64()}
    names = [str(position) for position in range(width)]
    whole = pyarrow.csv.ReadOptions(
        use_threads=False, block_size=len(block) + 1, column_names=names
    )
    splitting = pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False)
    converting = pyarrow.csv.ConvertOptions(
        column_types=dict(zip(names, types.values(), strict=True)),
        null_values=[shortcut.gap] if shortcut else [],
        decimal_point=shortcut.decimal if shortcut else ".",
        check_utf8=False,
    )
    try:
        return pyarrow.csv.read_csv(pa.BufferReader(block), whole, splitting, converting).columns
    except pa.ArrowInvalid:
        return None


def _may_have_codes(block: bytes, separator: str) -> bool:
    """Tell whether a cell may start like 007 or 0x1F, which Arrow would take for plain integers."""
    content, edge = np.frombuffer(block, np.uint8), ord(separator)
    before, after = content[:-2], content[2:]
    found = content[1:-1] == ord("0")
    found &= (before <= ord('"')) | (before == edge)
    found &= (after >= ord("0")) & (after != edge)
    return bool(found.any()) or (block.startswith(b"0") and block[1:2].isalnum())


def _without_padding(
    columns: list[pa.ChunkedArray], block: bytes, separator: str
) -> list[pa.ChunkedArray] | None:
    """Drop the spaces after separators, unless quotes make it unclear which spaces those are."""
    if b" " not in block:
        return columns
    columns = list(columns)
    for position, cells in enumerate(columns):
        if is_text(cells) and pc.any(pc.starts_with(cells, " ")).as_py():
            columns[position] = pc.utf8_ltrim(cells, " ")
            if b'"' in block and (
                pc.any(pc.starts_with(columns[position], '"')).as_py()
                or block.startswith(b'" ')
                or any(f'{edge}" '.encode() in block for edge in (separator, "\n", "\r"))
            ):
                return None
    return columns


def _lines_of_rows(
    columns: list[pa.ChunkedArray], block: bytes, separator: str
) -> np.ndarray | None:
    """Count the lines that each row takes, or return None if a quote may be astray."""
    spans = np.ones(len(columns[0]), np.int64)
    if b'"' not in block:
        return spans
    if b"\r" in block and _has_lone_return(block):
        return None
    # A last line without an end has no row after it to swallow.
    n_lines = count_byte(block, b"\n") + (not block.endswith(b"\n"))
    last = columns[-1]
    if n_lines == len(spans) and not (is_text(last) and last[-1].as_py().endswith("\n")):
        return spans
    cell = rf'(?:"(?:[^"]|"")*"|[^"\n{re.escape(separator)}]*)'
    well_quoted = rf"^{cell}(?:(?:{re.escape(separator)}|\r?\n){cell})*$"
    if not pc.match_substring_regex(pa.scalar(block), well_quoted).as_py():
        return None
    for cells in filter(is_text, columns):
        spans += pc.count_substring(cells, "\n").to_numpy()
    return spans if spans.sum() == n_lines else None


def _has_lone_return(block: bytes) -> bool:
    content = np.frombuffer(block, np.uint8)
    after = content.take(np.flatnonzero(content == ord("\r")) + 1, mode="clip")
    return bool((after != ord("\n")).any())
