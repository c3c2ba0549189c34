"""Numbers as people write them: grouped, with a decimal comma, a currency or another unit."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from clearwood.table.grid import SAMPLE_ROWS, as_mask, is_text, matches
from clearwood.table.options import DECIMAL_MARKS

UNIT = r"(?:US|R|A|C)?\p{Sc}|%|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY"
SPACE = r"\p{Zs}"
# A measure counts only after a space, so that codes such as 4G stay labels.
MEASURE = rf"{SPACE}(?:[mck]?m|[mk]?g|lbs?|oz|ft|ml|kWh?|km/h|mph|°[CF])$"
MINUS = r"\x{2212}\x{2013}"
FULL_WIDTH = r"[\x{FF01}-\x{FF19}]"
TO_NARROW = {wide: wide - 0xFF01 + ord("!") for wide in range(0xFF01, 0xFF1A)}
# Above this, floats no longer hold every whole number.
LARGEST_EXACT_FLOAT = 2**53


def is_number(cells: pa.Array, decimal: str) -> np.ndarray:
    """Flag the cells that are numbers when read with this decimal mark."""
    mark = re.escape(decimal)
    group = rf"[{',' if decimal == '.' else '.'}'\x{{2019}}{SPACE}]"
    # Groups of two digits are the Indian style, as in 12,34,567.
    whole = rf"\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}}"
    digits = rf"(?:(?:{whole})(?:{mark}\d*)?|{mark}\d+)(?:e[-+]?\d+)?|inf|infinity"
    sign, before, after = f"[-+{MINUS}]", f"(?:(?:{UNIT}){SPACE}?)?", f"(?:{SPACE}?(?:{UNIT}))?"
    signed = f"(?:{sign}?{before}|{before}{sign})(?:{digits}){after}"
    # Bookkeeping programs put the minus last, or brackets around the number.
    minus_last = rf"(?:{whole})(?:{mark}\d+)?-"
    accounting = rf"{before}\({before}(?:{digits}){after}\){after}"
    number = f"{signed}|{sign}?(?:{digits}){MEASURE}|{minus_last}|{accounting}"
    return matches(_narrowed(cells), number)


def _narrowed(cells: pa.Array) -> pa.Array:
    """Rewrite the full-width digits and signs that East Asian keyboards type."""
    is_wide = pc.match_substring_regex(cells, FULL_WIDTH).fill_null(False)
    if not pc.any(is_wide).as_py():
        return cells
    narrow = [cell.translate(TO_NARROW) for cell in cells.filter(is_wide).to_pylist()]
    return pc.replace_with_mask(cells, as_mask(is_wide), pa.array(narrow, pa.string()))


def possible_marks(cells: pa.Array) -> list[str]:
    """Return the decimal marks with which every cell is a number."""
    # The full pattern takes a millisecond to compile, which adds up over many columns.
    if matches(cells, r"-?\d+(?:\.\d+)?").all():
        may_be_grouped = matches(cells, r"-?(?:\d+|[1-9]\d{0,2}\.\d{3})").all()
        return list(DECIMAL_MARKS) if may_be_grouped else ["."]
    if not matches(cells[:1], r"(?s).*(?:\pN|inf).*").all():
        return []
    return [mark for mark in DECIMAL_MARKS if is_number(cells, mark).all()]


def units_of(cells: pa.Array) -> list[str]:
    """Return the currencies, percent signs and measures that these numbers carry."""
    return sorted(pc.unique(unit_of_each(cells)).drop_null().to_pylist())


def unit_of_each(cells: pa.Array) -> pa.Array:
    """Return each number's unit, or null where it has none."""
    found = pc.extract_regex(_narrowed(cells), f"(?i)(?P<unit>{UNIT}|{MEASURE})")
    return pc.utf8_trim_whitespace(pc.struct_field(found, "unit"))


def to_plain(cells: pa.Array, decimal: str) -> pa.Array:
    """Rewrite cells that `is_number` accepts in the notation of programs."""
    cells = pc.replace_substring_regex(_narrowed(cells), f"[({MINUS}]", "-")
    cells = pc.replace_substring_regex(cells, "^(.+)-$", r"-\1")
    group = "," if decimal == "." else "."
    cells = pc.replace_substring_regex(
        cells, rf"(?i){UNIT}|{MEASURE}|^\+|[{group})'\x{{2019}}{SPACE}]", ""
    )
    return pc.replace_substring(cells, decimal, ".")


def leading_zero_remarks(cells: pa.Array | pa.ChunkedArray) -> list[str]:
    """Say that codes such as ``007`` lose their zeros."""
    cells = cells.filter(pc.starts_with(cells, "0"))
    padded = cells.filter(matches(cells, r"0\d+"))
    return [f'Read codes such as "{padded[0]}" as numbers.'] if len(padded) else []


def parse_plain(cells: pa.Array | pa.ChunkedArray, decimal: str = ".") -> pd.Series | None:
    """Convert cells such as ``-1.5e3``, or return None if some cell is written otherwise.

    Whole numbers with none missing become integers. Whole numbers too long for 64 bits are
    identifiers, which a float would round, so they are not converted.
    """
    return join_plain([cells], decimal)


def join_plain(parts: Sequence[pa.Array | pa.ChunkedArray], decimal: str) -> pd.Series | None:
    """Do as `parse_plain` to a column in parts, of which some may be numbers already.

    Returns None too if only the text of those parts could tell what they are.
    """
    if decimal != ".":
        if any(pc.any(pc.match_substring(part, ".")).as_py() for part in filter(is_text, parts)):
            return None
        parts = [pc.replace_substring(p, decimal, ".") if is_text(p) else p for p in parts]
    try:
        converted = [part.cast(pa.float64()) if is_text(part) else part for part in parts]
    except pa.ArrowInvalid:
        return None
    values = _joined_whole(converted)
    if values is None:
        values = _joined(converted, np.float64)
        if (np.abs(np.modf(values[:SAMPLE_ROWS])[0]) > 0).any():
            return pd.Series(values, copy=False)
    size = max(-float(np.fmin.reduce(values, initial=0)), float(np.fmax.reduce(values, initial=0)))
    if size < LARGEST_EXACT_FLOAT:
        return pd.Series(values, copy=False)
    if not all(map(is_text, parts)):
        return None
    if not all(matches(part.drop_null(), r"-?\d+").all() for part in parts):
        return pd.Series(_joined(converted, np.float64), copy=False)
    try:
        exact = [part.cast(pa.int64()) for part in parts]
    except pa.ArrowInvalid:
        return None
    whole = _joined([part.fill_null(0) for part in exact], np.int64)
    return pd.Series(pd.arrays.IntegerArray(whole, _joined([p.is_null() for p in exact], np.bool_)))


def require_finite(column: pd.Series, source: str, first_row: int = 0) -> None:
    """Refuse an infinite number by its row. `first_row` rows of `source` came before these."""
    if column.dtype.kind != "f":
        return
    infinite = np.isinf(column.to_numpy(np.float64, na_value=np.nan))
    if infinite.any():
        raise ValueError(
            f'Column "{column.name}" of {source} is infinite in data row '
            f"{first_row + infinite.argmax() + 1}. Write a number there, or leave the cell empty."
        )


def _joined_whole(parts: Sequence[pa.Array | pa.ChunkedArray]) -> np.ndarray | None:
    if any(part.null_count for part in parts):
        return None
    try:
        return _joined([part.cast(pa.int64()) for part in parts], np.int64)
    except pa.ArrowInvalid:
        return None


def _joined(parts: Sequence[pa.Array | pa.ChunkedArray], dtype: type) -> np.ndarray:
    return np.concatenate([part.to_numpy(zero_copy_only=False) for part in parts], dtype=dtype)
