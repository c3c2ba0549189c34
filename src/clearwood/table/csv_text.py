"""Arrow columns as lines of CSV in which no cell is a spreadsheet formula."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clearwood.table.numbers import is_number

# Some spreadsheets drop blanks before they look for a sign, and some accept its wide form.
SIGN = r"[-+=@\x{ff0d}\x{ff0b}\x{ff1d}\x{ff20}]"
FORMULA = rf"^(?:[\t\r]|[\s\p{{Z}}\x00\x{{feff}}]*{SIGN}[\s\S]*\S)"
# To a spreadsheet -inf and -USD5 are references, whatever they are to us.
SIGNED_NAME = r"^[-+][[:alpha:]]"
# A cell that starts with any other byte needs no closer look.
SUSPECT_BYTES = np.isin(np.arange(256), [*range(33), *b"-+=@", 0xC2, 0xE1, 0xE2, 0xE3, 0xEF])


def _scalar(value: str) -> pa.Scalar:
    return pa.scalar(value, pa.large_string())


def _joined(*parts: pa.Array | str, between: str = "") -> pa.Array:
    pieces = (_scalar(part) if isinstance(part, str) else part for part in parts)
    return pc.binary_join_element_wise(*pieces, _scalar(between))


def _offsets(cells: pa.Array) -> np.ndarray:
    return np.frombuffer(cells.buffers()[1], np.int64, len(cells) + 1, 8 * cells.offset)


def _content(cells: pa.Array) -> bytes:
    """Return all cells' bytes, end to end. Searching these is far quicker than each cell."""
    offsets = _offsets(cells)
    return cells.buffers()[2][offsets[0] : offsets[-1]].to_pybytes() if len(cells) else b""


def _as_text(column: pa.Array) -> pa.Array:
    """Format a column of any type. A missing value is an empty cell."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _as_text(column.dictionary_decode())
    if pa.types.is_floating(kind):
        column = pc.if_else(pc.is_nan(column), None, column)
    if pa.types.is_duration(kind):
        column = pa.array(column.to_pandas().map(str, na_action="ignore"), from_pandas=True)
    try:
        cells = column.cast(pa.large_string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        # Lists, records, and bytes that are not text.
        values = column.to_pylist()
        encoded = [None if value is None else json.dumps(value, default=str) for value in values]
        cells = pa.array(encoded, pa.large_string())
    if pa.types.is_timestamp(kind):
        cells = pc.replace_substring_regex(cells, r" 00:00:00(?:\.0+)?$|\.0+$", "")
    return cells.fill_null("")


def _are_formulas(cells: pa.Array) -> np.ndarray:
    try:
        return ~np.isfinite(cells.cast(pa.float64()).to_numpy()) & _match(cells, FORMULA)
    except pa.ArrowInvalid:
        bare = pc.utf8_trim(cells, " ")
        numbers = (is_number(bare, ".") | is_number(bare, ",")) & ~_match(bare, SIGNED_NAME)
        return _match(cells, FORMULA) & ~numbers


def _match(cells: pa.Array, pattern: str) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(cells, pattern))


def _guard_starts(cells: pa.Array) -> pa.Array:
    """Put an apostrophe before each cell that starts a formula."""
    offsets = _offsets(cells)
    # The added byte is for an empty last cell, which starts past the end.
    first_bytes = np.frombuffer(_content(cells) + b"x", np.uint8)[offsets[:-1] - offsets[0]]
    guarded = SUSPECT_BYTES[first_bytes] & (np.diff(offsets) > 0)
    if guarded.any():
        guarded[guarded] = _are_formulas(cells.filter(guarded))
    return pc.if_else(guarded, _joined("'", cells), cells) if guarded.any() else cells


def _without_formulas(cells: pa.Array) -> pa.Array:
    """Put an apostrophe before text that a spreadsheet would evaluate. Numbers stay as they are.

    Where the comma is the decimal mark, spreadsheets start a new cell at every semicolon.
    """
    if b";" in _content(cells):
        pieces = pc.split_pattern(cells, ";")
        later = pieces.flatten()
        later = pc.if_else(_match(later, f"^{SIGN}"), _guard_starts(later), later)
        cells = pc.binary_join(type(pieces).from_arrays(pieces.offsets, later), _scalar(";"))
    return _guard_starts(cells)


def _quoted(cells: pa.Array, separator: str) -> pa.Array:
    """Quote only the cells that need it. Arrow's own writer would quote every number's text."""
    special, content = f'"\r\n{separator}', _content(cells)
    if not any(byte in content for byte in special.encode()):
        return cells
    inside = pc.replace_substring(cells, '"', '""')
    return pc.if_else(_match(cells, f"[{special}]"), _joined('"', inside, '"'), cells)


def csv_lines(columns: list[pa.Array], separator: str) -> bytes:
    """Write a line for each row, in UTF-8."""

    def cells_of(column: pa.Array) -> pa.Array:
        if pa.types.is_integer(column.type):
            return _as_text(column)
        return _quoted(_without_formulas(_as_text(column)), separator)

    *leading, last = map(cells_of, columns)
    return _content(_joined(*leading, _joined(last, "\n"), between=separator))
