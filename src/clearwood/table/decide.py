"""Decide what kind of values a column of text cells holds, and how they are written."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from clearwood.table import dates, numbers
from clearwood.table.apply import BOOLEAN, convert_encoded, encode
from clearwood.table.grid import SAMPLE_ROWS, as_mask, matches, trim
from clearwood.table.labels import merge_spellings
from clearwood.table.marks import remarks_on_marks
from clearwood.table.missing import (
    ALWAYS_MISSING,
    blank_out,
    missing_labels,
    missing_remarks,
    placeholders,
)
from clearwood.table.options import DECIMAL_MARKS, ReadOptions, how_to_set
from clearwood.table.reading import ColumnReading
from clearwood.table.remarks import quoted

# A column with more labels than this, most of them used once, is text and not a category.
FEW_LABELS = 30
# Labels of which this share of rows are numbers or dates were probably meant to be so.
MOSTLY = 0.8
# Enough columns to show a file's habits; examining one takes over a millisecond.
SAMPLE_COLUMNS = 200
# If this many first cells hardly repeat, the column is probably text.
TEXT_SAMPLE_ROWS = 10_000
HARDLY_REPEATED = 0.99
# If nearly all cells differ, this share of them shows that more than half do.
PROVING_SHARE = 0.55
# The bytes of one uint64.
WORD_BYTES = 8


def with_file_habits(options: ReadOptions, columns: Sequence[pa.ChunkedArray]) -> ReadOptions:
    """Fill in the decimal mark and date order where the clear columns agree on them."""
    marks, orders = set[str](), set[str]()
    for cells in columns[:SAMPLE_COLUMNS]:
        spellings, _ = encode(cells[:SAMPLE_ROWS])
        values = blank_out(spellings, placeholders(spellings, options.missing)).drop_null()
        if len(possible := numbers.possible_marks(values)) == 1:
            marks.update(possible)
        elif dates.needs_order(values).any() and dates.is_date(values).all():
            possible = dates.possible_orders(values)
            if len(possible) == 1:
                orders.update(possible)
    return replace(
        options,
        decimal=options.decimal or (marks.pop() if len(marks) == 1 else None),
        date_order=options.date_order or (orders.pop() if len(orders) == 1 else None),
    )


def read_column(
    name: str, cells: pa.ChunkedArray, options: ReadOptions
) -> tuple[ColumnReading, pd.Series]:
    """Decide how a column is read, and read it so."""
    if text := _read_distinct_words(name, cells, options):
        return text
    spellings, codes = encode(cells)
    reading = _decide(name, spellings, np.bincount(codes), options)
    reading.remarks.extend(missing_remarks(spellings, reading.missing))
    return reading, convert_encoded(reading, spellings, codes)


def _read_distinct_words(
    name: str, cells: pa.ChunkedArray, options: ReadOptions
) -> tuple[ColumnReading, pd.Series] | None:
    """Read identifiers or free text without numbering every cell, if `_decide` would say text."""
    if len(cells) < 2 * TEXT_SAMPLE_ROWS:
        return None
    spellings, codes = encode(cells[:TEXT_SAMPLE_ROWS])
    missing = missing_labels(spellings, options.missing)
    n_filled = as_mask(blank_out(spellings, missing).is_valid())[codes].sum()
    if len(spellings) < max(HARDLY_REPEATED * n_filled, 2 * SAMPLE_ROWS):
        return None
    if not _starts_with_words(spellings):
        return None
    trimmed = trim(cells)
    values = blank_out(trimmed, missing)
    half = (len(values) - values.null_count) / 2
    proof = values[: int(PROVING_SHARE * len(values))]
    if _fewest_distinct(proof) <= half and pc.count_distinct(proof).as_py() <= half:
        return None
    gaps = trimmed.filter(values.is_null()) if values.null_count else trimmed[:0]
    reading = ColumnReading(name, "text", missing, remarks=missing_remarks(gaps, missing))
    return reading, values.to_pandas()


def _fewest_distinct(cells: pa.ChunkedArray) -> int:
    """Return a lower bound on the number of distinct cells, quicker than counting them.

    A cell's digest is a weighted sum of four 8-byte words, spread from its start to its end.
    Cells whose digests differ are distinct. Cells shorter than a word are not counted.
    """
    digests = [np.empty(0, np.uint64)]
    for chunk in cells.drop_null().chunks:
        bounds = np.frombuffer(chunk.buffers()[1], np.int32)[chunk.offset :][: len(chunk) + 1]
        content = chunk.buffers()[2]
        is_long = np.diff(bounds) >= WORD_BYTES
        if is_long.any():
            words = np.ndarray(len(content) - WORD_BYTES + 1, np.uint64, content, strides=(1,))
            starts, room = bounds[:-1][is_long], np.diff(bounds)[is_long] - WORD_BYTES
            samples = [words[starts + room * k // 3] * (2 * k + 1) for k in range(4)]
            digests.append(np.add.reduce(samples))
    ordered = np.sort(np.concatenate(digests))
    return int(np.count_nonzero(ordered[1:] != ordered[:-1]))


def _decide(
    name: str, spellings: pa.Array, counts: np.ndarray, options: ReadOptions
) -> ColumnReading:
    usual = [*ALWAYS_MISSING, *options.missing]
    if blank_out(spellings, usual).null_count == len(spellings):
        return ColumnReading(name, "empty", usual)
    if _starts_with_words(spellings):
        return _as_labels(name, spellings, counts, options)
    missing = list(dict.fromkeys(usual + placeholders(spellings, options.missing)))
    is_value = as_mask(blank_out(spellings, missing).is_valid())
    values = spellings.filter(is_value)
    if not len(values):
        return _as_labels(name, spellings, counts, options)
    if matches(values, BOOLEAN).all():
        return ColumnReading(name, "boolean", missing)
    if reading := _as_numbers(name, values, options) or _as_dates(name, values, options):
        return replace(reading, missing=missing)
    reading = _as_labels(name, spellings, counts, options)
    return replace(reading, remarks=reading.remarks + _near_misses(values, counts[is_value]))


def _starts_with_words(spellings: pa.Array) -> bool:
    """Spare a column of names or identifiers the search for numbers and dates in all of it."""
    head = spellings[:SAMPLE_ROWS]
    return len(spellings) > SAMPLE_ROWS and not (
        dates.is_date(head).any() or any(numbers.is_number(head, m).any() for m in DECIMAL_MARKS)
    )


def _as_numbers(name: str, values: pa.Array, options: ReadOptions) -> ColumnReading | None:
    marks = numbers.possible_marks(values)
    if not marks or len(units := numbers.units_of(values)) > 1:
        return None
    remarks = numbers.leading_zero_remarks(values)
    decimal = marks[0] if len(marks) == 1 else options.decimal or "."
    remarks += remarks_on_marks(name, values, options.decimal)
    if numbers.parse_plain(numbers.to_plain(values, decimal)) is None:
        return None
    if units:
        remarks.append(f'Took "{units[0]}" off the numbers, without scaling them.')
    if len(booked := values.filter(matches(values, r".*\(.*|.*-"))):
        remarks.append(f'Read numbers such as "{booked[0]}" as negative.')
    unit = units[0] if units else None
    return ColumnReading(name, "number", decimal=decimal, unit=unit, remarks=remarks)


def _as_dates(name: str, values: pa.Array, options: ReadOptions) -> ColumnReading | None:
    if not dates.is_date(values).all() or not (orders := dates.possible_orders(values)):
        return None
    order = orders[0] if len(orders) == 1 else options.date_order
    if dates.parse_dates(values, order or orders[0]).hasnans:
        return None
    remarks = dates.assumptions(values)
    in_figures = values.filter(dates.needs_order(values))
    if not len(in_figures):
        return ColumnReading(name, "date", remarks=remarks)
    if order is None and dates.depend_on_order(values):
        raise ValueError(
            f'In column "{name}", dates such as "{in_figures[0]}" may have the day or the month '
            f"first. Use {how_to_set('date_order', 'dmy')} for the day, or mdy for the month."
        )
    order = order or orders[0]
    remarks.append(f"Read dates with the {'day' if order == 'dmy' else 'month'} first.")
    return ColumnReading(name, "date", date_order=order, remarks=remarks)


def _as_labels(
    name: str, spellings: pa.Array, counts: np.ndarray, options: ReadOptions
) -> ColumnReading:
    missing = missing_labels(spellings, options.missing)
    is_label = as_mask(blank_out(spellings, missing).is_valid())
    spellings, counts = spellings.filter(is_label), counts[is_label]
    if len(spellings) > max(FEW_LABELS, counts.sum() / 2):
        return ColumnReading(name, "text", missing)

    # Commonest first, so that the usual spelling names its group.
    ranked = pc.unique(spellings.take(np.argsort(-counts, kind="stable")))
    distinct, seconds = (ranked, {}) if options.exact_labels else merge_spellings(ranked)
    labels = distinct.sort().to_numpy(zero_copy_only=False).tolist()
    remarks = []
    if merged := [f'{second}" as "{label}' for label, second in seconds.items()]:
        remarks.append(
            f"Merged labels that differ only in case or spacing, reading {quoted(merged)}. "
            "To keep them apart, use --exact-labels (exact_labels=True in Python)."
        )
    if len(ranked) < len(spellings):
        remarks.append("Merged labels that differ only in the spaces around them.")
    if "NA" in labels:
        remarks.append(
            'Kept "NA" as a code like the others. If it is not, use --missing NA '
            "(missing=['NA'] in Python)."
        )
    return ColumnReading(
        name,
        "category",
        missing,
        labels=labels,
        exact_labels=options.exact_labels,
        remarks=remarks,
    )


def _near_misses(values: pa.Array, counts: np.ndarray) -> list[str]:
    """Say why a column that looks like numbers or dates was not read so."""
    fits = [("numbers", numbers.is_number(values, mark)) for mark in DECIMAL_MARKS]
    fits.append(("dates", dates.is_date(values)))
    kind, fit = max(fits, key=lambda candidate: counts[candidate[1]].sum())
    if counts[fit].sum() < MOSTLY * counts.sum():
        return []
    if not fit.all():
        return [
            f"Not read as {kind} because of {quoted(values.filter(~fit).to_pylist())}. Correct "
            "those cells, or name them with --missing (missing=[...] in Python)."
        ]
    if kind == "dates":
        return ["Not read as dates: some do not exist, or day and month change places."]
    if len(units := numbers.units_of(values)) > 1:
        return [f"Not read as numbers: they mix {quoted(units)}. Convert them to one unit."]
    return ["Not read as numbers: they have too many digits to be held exactly."]
