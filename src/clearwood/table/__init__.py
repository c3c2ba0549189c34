"""Files to typed frames.

A file's bytes (`source`, `encoding`, `text`) become grids of text cells (`delimited`, `workbook`,
`arff`). The table is cut out of the grids (`layout`, `header`, `body`, `footer`). For each column
a reading is decided (`plain`, `decide`) and then applied (`apply`). Parquet has its types already.
`files` keeps all the rows; `chunks` passes them on, read as another file's were.
"""

from clearwood.table.apply import apply_reading
from clearwood.table.chunks import Chunk, read_chunks
from clearwood.table.files import read_file, read_table
from clearwood.table.names import find_column
from clearwood.table.options import ReadOptions
from clearwood.table.reading import ColumnReading, FileReading, Table
from clearwood.table.typed import reading_for

__all__ = [
    "Chunk",
    "ColumnReading",
    "FileReading",
    "ReadOptions",
    "Table",
    "apply_reading",
    "find_column",
    "read_chunks",
    "read_file",
    "read_table",
    "reading_for",
]
