"""Where rows go: to standard output, or to a file that appears whole or not at all."""

import gzip
import os
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet

from clearwood.runtime.files import replacing
from clearwood.table.csv_text import csv_lines

SEPARATORS = {"": ",", ".csv": ",", ".txt": ",", ".tsv": "\t", ".tab": "\t"}
PARQUET_ENDINGS = (".parquet", ".pq")
# Text is built for this many rows at a time.
LINES_AT_ONCE = 32_768
# Higher levels take several times as long and save little.
GZIP_LEVEL = 3

Destination = Path | Callable[[bytes], object]
"""A file, whose ending decides the format, or a function that is given pieces of CSV."""


def separator_for(path: Path) -> str | None:
    """Tell the format from a file's ending. Parquet has no separator."""
    name = path.name.lower()
    if name.endswith(PARQUET_ENDINGS):
        return None
    ending = os.path.splitext(name.removesuffix(".gz"))[1]
    if ending not in SEPARATORS:
        raise ValueError(
            f"Cannot write {path.name} as {ending}. "
            "End its name with .csv, which spreadsheets open, or .tsv, .csv.gz or .parquet."
        )
    return SEPARATORS[ending]


def _as_csv(tables: Iterator[pa.Table], separator: str) -> Iterator[bytes]:
    for number, table in enumerate(tables):
        if number == 0:
            yield csv_lines([pa.array([name]) for name in table.column_names], separator)
        for batch in table.to_batches(LINES_AT_ONCE):
            yield csv_lines(batch.columns, separator)


def _write_parquet(tables: Iterator[pa.Table], path: Path) -> None:
    # What pandas noted about the input's columns and index does not describe these rows.
    first = next(tables).replace_schema_metadata()
    with pyarrow.parquet.ParquetWriter(path, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(first.schema))


def write_rows(tables: Iterable[pa.Table], destination: Destination) -> None:
    """Write one or more tables with the same columns as one, holding one at a time."""
    if not isinstance(destination, Path):
        for piece in _as_csv(iter(tables), ","):
            destination(piece)
        return
    separator = separator_for(destination)
    with replacing(destination) as draft:
        if separator is None:
            _write_parquet(iter(tables), draft)
            return
        packs = destination.suffix.lower() == ".gz"
        with draft.open("wb") as file:
            for piece in _as_csv(iter(tables), separator):
                file.write(gzip.compress(piece, GZIP_LEVEL, mtime=0) if packs else piece)
