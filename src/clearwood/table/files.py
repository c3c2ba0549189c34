"""From a path to a typed frame, whatever the format."""

import io
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa

from clearwood.table.apply import apply_reading
from clearwood.table.arff import ARFF_OPENING, split_arff
from clearwood.table.decide import read_column, with_file_habits
from clearwood.table.delimited import split_text
from clearwood.table.grid import Grid
from clearwood.table.layout import find_layout
from clearwood.table.names import settle_names
from clearwood.table.options import ReadOptions, how_to_set
from clearwood.table.parquet import PARQUET_SIGNATURE, read_parquet
from clearwood.table.reading import ColumnReading, FileReading, Table
from clearwood.table.source import decode, read_bytes
from clearwood.table.typed import reading_of
from clearwood.table.workbook import OLD_EXCEL_SIGNATURE, ZIP_SIGNATURE, read_sheet

CELL_OPTIONS = {"header_line", "decimal", "date_order", "missing", "exact_labels"}
OPTIONS_OF_FORMAT = {
    "delimited": {"names", "encoding", "separator", *CELL_OPTIONS},
    "workbook": {"names", "sheet", *CELL_OPTIONS},
    "arff": {"names", "encoding", "missing"},
    "parquet": {"names"},
}


def read_table(
    path: str | os.PathLike[str],
    *,
    sheet: str | int | None = None,
    names: Sequence[str] | None = None,
    header_line: int | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    missing: Sequence[str] = (),
    exact_labels: bool = False,
) -> pd.DataFrame:
    """Read delimited text, Excel, ODS, Parquet or ARFF, gzipped or not, as a typed frame.

    Parameters
    ----------
    path : str or path-like
        The file. Its content decides the format, not its name.
    sheet, names, header_line, separator, encoding, decimal, date_order, missing, exact_labels
        See `clearwood.table.ReadOptions`. Most files need none.

    Returns
    -------
    pandas.DataFrame
        Numbers, dates, booleans, categories and text. ``attrs["remarks"]`` lists whatever
        was skipped, merged or assumed.

    Raises
    ------
    ValueError
        If the file is ambiguous, damaged or too large. The message says what to do.

    Examples
    --------
    >>> read_table("examples/penguins.csv").shape
    (344, 8)
    """
    options = ReadOptions(
        sheet, names, header_line, separator, encoding, decimal, date_order, missing, exact_labels
    )
    table = read_file(path, options)
    table.frame.attrs["remarks"] = table.reading.all_remarks()
    return table.frame


def read_file(path: str | os.PathLike[str], options: ReadOptions | None = None) -> Table:
    """Read a file as `read_table` does, and tell how it was read.

    Parameters
    ----------
    path : str or path-like
    options : ReadOptions, optional

    Returns
    -------
    Table
        The ``frame`` and its ``reading``.
    """
    file = Path(path).expanduser()
    try:
        return _read(file.name, read_bytes(file), options or ReadOptions())
    except ValueError as error:
        raise ValueError(f"Cannot read {file.name}. {error}") from error


def _read(source: str, content: bytes, options: ReadOptions) -> Table:
    remarks: list[str] = []
    if content.startswith(PARQUET_SIGNATURE):
        _check_options(options, "parquet")
        frame = read_parquet(io.BytesIO(content), remarks)
        frame.columns = settle_names([str(name) for name in frame], options.names, remarks)
        columns = [reading_of(name, values) for name, values in frame.items()]
        return Table(frame, FileReading(source, "parquet", columns, remarks))

    if content.startswith((ZIP_SIGNATURE, OLD_EXCEL_SIGNATURE)):
        _check_options(options, "workbook")
        grid, sheet = read_sheet(content, options.sheet, remarks)
        return _from_grid(grid, FileReading(source, "workbook", [], remarks, sheet=sheet), options)

    text, encoding = decode(content, options.encoding)
    if options.encoding is None and not encoding.startswith(("ascii", "utf")):
        remarks.append(
            f"Guessed the encoding {encoding}. If some letters look wrong, "
            f"use {how_to_set('encoding', 'NAME')}."
        )
    if ARFF_OPENING.match(text):
        _check_options(options, "arff")
        return _from_arff(text, FileReading(source, "arff", [], remarks, encoding), options)

    _check_options(options, "delimited")
    grid, separator = split_text(text, options.separator, remarks)
    reading = FileReading(source, "delimited", [], remarks, encoding, separator)
    return _from_grid(grid, reading, options)


def _check_options(options: ReadOptions, format: str) -> None:
    defaults = vars(ReadOptions())
    for option, value in vars(options).items():
        if option not in OPTIONS_OF_FORMAT[format] and value not in (defaults[option], []):
            raise ValueError(f"The option {option} does not apply to {format} files. Leave it out.")


def _from_grid(grid: Grid, reading: FileReading, options: ReadOptions) -> Table:
    layout = find_layout(grid, options, reading.remarks)
    names = settle_names(layout.names, options.names, reading.remarks)
    read = partial(read_column, options=with_file_habits(options, layout.body))
    # Arrow's kernels release the interpreter lock, so columns convert side by side.
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        columns = list(pool.map(read, names, layout.body.columns))
    return _assemble(columns, replace(reading, header_line=layout.header_line))


def _from_arff(text: str, reading: FileReading, options: ReadOptions) -> Table:
    declared, grid = split_arff(text)
    names = settle_names([column.name for column in declared], options.names, reading.remarks)
    columns = []
    for name, column, cells in zip(names, declared, grid.columns, strict=True):
        column = replace(column, name=name, missing=[*column.missing, *options.missing])
        columns.append((column, apply_reading(column, cells)))
    return _assemble(columns, reading)


def _assemble(columns: list[tuple[ColumnReading, pd.Series]], reading: FileReading) -> Table:
    frame = pd.DataFrame({column.name: values for column, values in columns}, copy=False)
    return Table(frame, replace(reading, columns=[column for column, _ in columns]))
