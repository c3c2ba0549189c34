"""Read a file a part at a time, and its columns as another file's were read."""

import io
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from clearwood.table.apply import UnreadableCell, apply_reading, apply_to_stored
from clearwood.table.decide import with_file_habits
from clearwood.table.delimited import split_text
from clearwood.table.layout import find_layout
from clearwood.table.names import find_columns, settle_names
from clearwood.table.options import ReadOptions
from clearwood.table.parquet import PARQUET_SIGNATURE, parquet_batches
from clearwood.table.reading import ColumnReading
from clearwood.table.source import decode, read_bytes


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
    """Read a file in chunks, its columns as the readings prescribe."""
    file, options, remarks = Path(path).expanduser(), options or ReadOptions(), list[str]()
    content = read_bytes(file)
    if content.startswith(PARQUET_SIGNATURE):
        written, apply = pa.concat_tables(parquet_batches(io.BytesIO(content))), apply_to_stored
        habits = options
    else:
        grid, _ = split_text(decode(content, options.encoding)[0], options.separator, remarks)
        layout = find_layout(grid, options, remarks)
        written, apply = pa.table(layout.body.columns, layout.names), apply_reading
        habits = with_file_habits(options, layout.body)
    written = written.rename_columns(settle_names(written.column_names, options.names, remarks))
    positions = find_columns(written.column_names, [reading.name for reading in readings])
    columns = {}
    for reading, position in zip(readings, positions, strict=True):
        reading = replace(
            reading,
            decimal=reading.decimal or habits.decimal,
            date_order=reading.date_order or habits.date_order,
        )
        try:
            columns[reading.name] = apply(reading, written[position])
        except UnreadableCell as cell:
            raise ValueError(f"Cannot read {file.name}. Row {cell.row + 1}: {cell}") from cell
    yield Chunk(pd.DataFrame(columns, np.arange(len(written))), written, 0, remarks)
