"""Read a file a part at a time, and its columns as another file's were read."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from clearwood.table.apply import UnreadableCell, apply_reading, apply_to_stored
from clearwood.table.decide import with_file_habits
from clearwood.table.formats import Opened, open_file
from clearwood.table.grid import SAMPLE_ROWS, Grid, is_text
from clearwood.table.layout import Layout
from clearwood.table.names import find_columns, settle_names
from clearwood.table.options import ReadOptions
from clearwood.table.parquet import parquet_batches
from clearwood.table.reading import ColumnReading
from clearwood.table.source import Source, reading_from

# Enough to spread what each chunk costs in Python, and little beside the libraries' own memory.
CHUNK_CELLS = 1 << 19
CHUNK_BYTES = 1 << 24
# A number that a sheet holds as a number. Such a cell never has the look of grouped thousands.
SHEET_NUMBER = r"^(-?\d+)\.(\d\d?|\d{4,}|\d+e[-+]\d+)$|^(-?(?:0|\d{4,}))\.(\d{3})$"

Rows = tuple[pa.Table, np.ndarray | None]
"""Cells as they were written, and each row's line if the format has lines."""


@dataclass(frozen=True)
class Chunk:
    """Some consecutive rows of a file.

    Attributes
    ----------
    frame : pandas.DataFrame
        The typed columns that were asked for, in the readings' order and under their names.
    written : pyarrow.Table
        Every column of the file: as text, or from Parquet with its stored type. All chunks
        of a file have the same schema.
    first_row : int
        How many rows came before.
    remarks : list of str
        Sentences on whatever was skipped or assumed. Only the last chunk has any.
    """

    frame: pd.DataFrame
    written: pa.Table
    first_row: int
    remarks: list[str]


def read_chunks(
    path: str | os.PathLike[str],
    readings: Sequence[ColumnReading],
    options: ReadOptions | None = None,
) -> Iterator[Chunk]:
    """Read a file of any length in constant memory, its columns as the readings prescribe.

    The layout is found as by `read_file`. Workbooks, ARFF and pipes are held whole.

    Parameters
    ----------
    path : str or path-like
    readings : sequence of ColumnReading
        From `read_file` or `reading_for`. Columns are matched by name, regardless of outer
        spaces and, where only one column can be meant, of letter case.
    options : ReadOptions, optional
        What is known of this file. Its decimal mark and date order overrule the readings'.

    Yields
    ------
    Chunk
        At least one, and none without rows.

    Raises
    ------
    ValueError
        If a column is absent, or a cell does not fit its reading.

    Examples
    --------
    >>> from clearwood.table import reading_for
    >>> chunk = next(read_chunks("examples/penguins.csv", [reading_for("year", "number")]))
    >>> chunk.frame.shape, chunk.written.shape
    ((344, 1), (344, 8))
    """
    with reading_from(path, is_held_whole=False) as source:
        yield from _chunks(source, readings, options or ReadOptions())


def _chunks(
    source: Source, readings: Sequence[ColumnReading], options: ReadOptions
) -> Iterator[Chunk]:
    wanted = [reading.name for reading in readings]
    opened = open_file(source, options, wanted)
    remarks = opened.reading.remarks
    parts = _stored_rows(source) if opened.layout is None else _text_rows(opened.layout, remarks)
    part = next(parts, None)
    if part is None:
        raise ValueError("It has no rows. Check that the export finished.")
    names = settle_names(part[0].column_names, options.names, remarks)
    positions = find_columns(names, wanted)
    converters = _converters(readings, positions, opened, options, part[0])

    first_row = 0
    while part is not None:
        (written, lines), columns = part, {}
        for name, position, convert in zip(wanted, positions, converters, strict=True):
            try:
                columns[name] = convert(written[position])
            except UnreadableCell as cell:
                line = "" if lines is None else f" (line {lines[cell.row]})"
                raise ValueError(f"Row {first_row + cell.row + 1}{line}: {cell}") from cell
        frame = pd.DataFrame(columns, pd.RangeIndex(len(written)), copy=False)
        part = next(parts, None)
        yield Chunk(frame, written.rename_columns(names), first_row, [] if part else remarks)
        first_row += len(written)


def _stored_rows(source: Source) -> Iterator[Rows]:
    with source.seekable() as stream:
        for batch in parquet_batches(stream):
            yield batch, None


def _text_rows(layout: Layout, remarks: list[str]) -> Iterator[Rows]:
    used = layout.used_columns(layout.body([], None))
    for grid in _regrouped(layout.body(remarks, None)):
        yield pa.table([grid.columns[i] for i in used], [layout.names[i] for i in used]), grid.lines


def _regrouped(grids: Iterable[Grid]) -> Iterator[Grid]:
    """Stack consecutive grids until each makes a chunk."""
    held, n_cells, n_bytes = [], 0, 0
    for grid in grids:
        held.append(grid)
        n_cells += len(grid) * len(grid.columns)
        n_bytes += sum(column.nbytes for column in grid.columns)
        if n_cells >= CHUNK_CELLS or n_bytes >= CHUNK_BYTES:
            yield Grid.stacked(held)
            held, n_cells, n_bytes = [], 0, 0
    if held:
        yield Grid.stacked(held)


def _converters(
    readings: Sequence[ColumnReading],
    positions: list[int],
    opened: Opened,
    options: ReadOptions,
    first: pa.Table,
) -> list[Callable[[pa.ChunkedArray], pd.Series]]:
    """Give each reading what it leaves to the file, and what the format and the options say."""
    texts = [cells for cells in first[:SAMPLE_ROWS].columns if is_text(cells)]
    habits = with_file_habits(options, texts)
    file_format = opened.reading.format

    def converter(reading: ColumnReading, position: int) -> Callable[[pa.ChunkedArray], pd.Series]:
        declared = opened.declared[position] if opened.declared else None
        mark = "." if declared and declared.kind == "number" else options.decimal
        order = (declared and declared.date_order) or options.date_order
        reading = replace(
            reading,
            decimal=mark or reading.decimal or habits.decimal,
            date_order=order or reading.date_order or habits.date_order,
            missing=[*reading.missing, *options.missing, *(declared.missing if declared else ())],
            exact_labels=reading.exact_labels or options.exact_labels,
        )
        if file_format == "parquet":
            return lambda cells: apply_to_stored(reading, cells)
        if file_format == "workbook" and reading.kind == "number" and reading.decimal == ",":
            return lambda cells: apply_reading(
                reading, pc.replace_substring_regex(cells, SHEET_NUMBER, r"\1\3,\2\4")
            )
        return lambda cells: apply_reading(reading, cells)

    return list(map(converter, readings, positions))
