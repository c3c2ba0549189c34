"""From a path to a typed frame, whatever the format."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pandas as pd
import pyarrow as pa

from clearwood.table.apply import UnreadableCell, apply_reading
from clearwood.table.decide import read_column, with_file_habits
from clearwood.table.formats import open_file
from clearwood.table.grid import Grid, Shortcut, is_text
from clearwood.table.layout import Layout
from clearwood.table.limits import check_shape
from clearwood.table.names import settle_names
from clearwood.table.options import ReadOptions
from clearwood.table.parquet import read_parquet
from clearwood.table.plain import choose_shortcut, read_plain
from clearwood.table.reading import ColumnReading, Table
from clearwood.table.source import Source, reading_from
from clearwood.table.typed import reading_of

Column = tuple[ColumnReading, pd.Series]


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

    Examples
    --------
    >>> read_file("examples/penguins.csv").reading.columns[0].labels
    ['Adelie', 'Chinstrap', 'Gentoo']
    """
    with reading_from(path, is_held_whole=True) as source:
        return _read(source, options or ReadOptions())


def _read(source: Source, options: ReadOptions) -> Table:
    opened = open_file(source, options)
    remarks = opened.reading.remarks
    if opened.layout is None:
        with source.seekable() as stream:
            frame = read_parquet(stream, remarks)
        frame.columns = settle_names([str(name) for name in frame], options.names, remarks)
        readings = [reading_of(name, values) for name, values in frame.items()]
        return Table(frame, replace(opened.reading, columns=readings))

    if opened.declared:
        columns = _read_declared(opened.layout, opened.declared, options, remarks)
    else:
        columns = _read_undeclared(opened.layout, options, remarks)
    frame = pd.DataFrame({column.name: values for column, values in columns}, copy=False)
    return Table(frame, replace(opened.reading, columns=[column for column, _ in columns]))


def _read_declared(
    layout: Layout, declared: list[ColumnReading], options: ReadOptions, remarks: list[str]
) -> list[Column]:
    grid = Grid.stacked(list(layout.body(remarks, None)))
    names = settle_names(layout.names, options.names, remarks)
    readings = [
        replace(column, name=name, missing=[*column.missing, *options.missing])
        for name, column in zip(names, declared, strict=True)
    ]
    try:
        return list(zip(readings, map(apply_reading, readings, grid.columns), strict=True))
    except UnreadableCell as cell:
        raise ValueError(f"Line {grid.lines[cell.row]}: {cell}") from cell


def _read_undeclared(layout: Layout, options: ReadOptions, remarks: list[str]) -> list[Column]:
    options = with_file_habits(options, layout.sample.columns)
    shortcut = choose_shortcut(layout.sample, options) if layout.is_long else None
    grids = list(layout.body(remarks, shortcut))
    check_shape(sum(map(len, grids)), len(layout.names))
    used = layout.used_columns(grids)
    written = [layout.names[position] for position in used]
    names = dict(zip(used, settle_names(written, options.names, remarks), strict=True))
    columns = _convert(names, grids, layout.sample, shortcut, options)
    if lost := {position: name for position, name in names.items() if position not in columns}:
        # These began as plain numbers and did not stay so, and their text was not kept.
        columns |= _convert(lost, _text_of(layout, list(lost)), layout.sample, None, options)
    return [columns[position] for position in used]


def _text_of(layout: Layout, positions: list[int]) -> list[Grid]:
    """Go through the file again, and keep only these columns."""
    kept, dropped = set(positions), pa.chunked_array([], pa.string())
    return [
        Grid([cells if i in kept else dropped for i, cells in enumerate(grid.columns)], grid.lines)
        for grid in layout.body([], None)
    ]


def _convert(
    names: dict[int, str],
    grids: list[Grid],
    sample: Grid,
    shortcut: Shortcut | None,
    options: ReadOptions,
) -> dict[int, Column]:
    """Read the columns at these positions, except any whose text is needed and was not kept.

    The grids are emptied, so that a column's parts are freed as soon as they are joined.
    """
    waiting = {i: [part for grid in grids for part in grid.columns[i].chunks] for i in names}
    grids.clear()
    gap = shortcut.gap if shortcut else ""

    def read(position: int) -> Column | None:
        name, parts = names[position], waiting.pop(position)
        column = read_plain(name, sample.columns[position], parts, gap, options)
        if column is None and all(map(is_text, parts)):
            return read_column(name, pa.chunked_array(parts), options)
        return column

    # Arrow's kernels release the interpreter lock, so columns convert side by side.
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        columns = dict(zip(names, pool.map(read, names), strict=True))
    return {position: column for position, column in columns.items() if column is not None}
