"""Columns of numbers and dates as programs write them, for which converting is the only test."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from clearwood.data.placeholders import ALWAYS_MISSING
from clearwood.table import dates, numbers
from clearwood.table.grid import Grid, Shortcut, is_text, matches, trim
from clearwood.table.marks import remarks_on_marks
from clearwood.table.missing import blank_out, missing_remarks
from clearwood.table.options import ReadOptions
from clearwood.table.reading import ColumnReading


def choose_shortcut(sample: Grid, options: ReadOptions) -> Shortcut | None:
    """Bet on the columns that start with plain numbers. A lost bet only costs time."""
    # Once converted, a code such as -999 could not be told from -999.0.
    if any(map(str.isdigit, "".join(options.missing))):
        return None
    missing = pa.array([*ALWAYS_MISSING, *options.missing])
    decimal, types, gaps = options.decimal or ".", {}, {}
    for position, cells in enumerate(sample.columns):
        is_missing = pc.is_in(cells, missing)
        filled = cells.filter(pc.invert(is_missing)).drop_null()
        values = numbers.parse_plain(filled, decimal)
        if values is not None and len(values) and isinstance(values.dtype, np.dtype):
            types[position] = pa.int64() if matches(filled, r"-?\d+").all() else pa.float64()
            gaps[position] = set(pc.unique(cells.filter(is_missing)).to_pylist())
    counts = Counter(gap for found in gaps.values() for gap in found)
    gap = max(sorted(counts), key=counts.__getitem__, default="")
    types = {position: types[position] for position in types if gaps[position] <= {gap}}
    return Shortcut(len(sample.columns), types, gap, decimal) if types else None


def read_plain(
    name: str, head: pa.ChunkedArray, parts: Sequence[pa.Array], gap: str, options: ReadOptions
) -> tuple[ColumnReading, pd.Series] | None:
    """Read a column if it is plain throughout.

    `head` is its first cells. Its `parts` are text, or numbers whose nulls were written as `gap`.
    """
    missing = [*ALWAYS_MISSING, *options.missing]
    head = blank_out(trim(head), missing)
    if head.null_count == len(head):
        return None
    decimal = options.decimal or "."
    is_numeric = numbers.parse_plain(head, decimal) is not None
    if not is_numeric and dates.parse_iso([head]) is None:
        return None
    parse = partial(numbers.join_plain, decimal=decimal) if is_numeric else dates.parse_iso

    # Looking for missing values costs as much as converting, so first hope for none.
    blanked = parts
    values = None if head.null_count or options.missing else parse(parts)
    if values is None or _has_spelled_nan(values, parts):
        blanked = [blank_out(trim(part), missing) if is_text(part) else part for part in parts]
        values = parse(blanked)
        if values is None or (not all(map(is_text, parts)) and _has_spelled_nan(values, blanked)):
            return None
    gaps = [
        trim(part.filter(after.is_null())) if is_text(part) else pa.array([gap])
        for part, after in zip(parts, blanked, strict=True)
        if after.null_count
    ]
    remarks = missing_remarks(pa.chunked_array(gaps, pa.string()), missing)
    if not is_numeric:
        return ColumnReading(name, "date", missing, remarks=remarks), values
    try:
        remarks = _number_remarks(name, head, blanked, options.decimal) + remarks
    except ValueError:
        # The cells that are numbers already may hold the one that settles the mark.
        return None
    return ColumnReading(name, "number", missing, decimal, remarks=remarks), values


def _number_remarks(
    name: str, head: pa.ChunkedArray, parts: Sequence[pa.Array], decimal: str | None
) -> list[str]:
    """Remark on leading zeros and doubtful marks. Unless the head has decimals, all text counts."""
    cells = head.drop_null()
    if len(numbers.possible_marks(cells)) > 1:
        cells = pa.chunked_array(list(filter(is_text, parts)), pa.string()).drop_null()
    return numbers.leading_zero_remarks(cells) + remarks_on_marks(name, cells, decimal)


def _has_spelled_nan(values: pd.Series, parts: Sequence[pa.Array]) -> bool:
    if values.dtype != np.float64:
        return False
    return int(np.count_nonzero(np.isnan(values.to_numpy()))) > sum(
        part.null_count for part in parts
    )
