"""Tell a file's format from its content, and open the formats whose cells are text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from clearwood.table import limits
from clearwood.table.arff import ARFF_OPENING, split_arff
from clearwood.table.delimited import BLOCK_BYTES, Delimited
from clearwood.table.grid import Grid
from clearwood.table.layout import Layout, find_layout
from clearwood.table.options import ReadOptions, how_to_set
from clearwood.table.parquet import PARQUET_SIGNATURE
from clearwood.table.reading import ColumnReading, FileReading
from clearwood.table.source import Source
from clearwood.table.text import Text, lines_of
from clearwood.table.workbook import OLD_EXCEL_SIGNATURE, ZIP_SIGNATURE, read_sheet

CELL_OPTIONS = {"--header-line", "--decimal", "--date-order", "--missing", "--exact-labels"}
OPTIONS_OF_FORMAT = {
    "delimited": {"--names", "--encoding", "--separator", *CELL_OPTIONS},
    "workbook": {"--names", "--sheet", *CELL_OPTIONS},
    "arff": {"--names", "--encoding", "--missing"},
    "parquet": {"--names"},
}
# Narrow enough to pass column names such as [id], {a} and <DATE>.
JSON_OPENING = re.compile(rb"""\s*(?:(?:\[\s*)?\{\s*"(?:[^"\\]|\\.)*"\s*:|\[\s*[\["\n])""")
MARKUP_OPENING = re.compile(
    rb"\s*<(?:!doctype\s|!--|\?xml\s|(?:html|head|body|meta|style|div|table)[\s>])", re.IGNORECASE
)


@dataclass(frozen=True)
class Opened:
    """A file whose format is known.

    Attributes
    ----------
    reading : FileReading
        What is known so far. It has no columns yet.
    layout : Layout or None
        Where its rows are. Parquet has none.
    declared : list of ColumnReading
        The columns, if the file declares them.
    """

    reading: FileReading
    layout: Layout | None = None
    declared: list[ColumnReading] = field(default_factory=list)


def open_file(source: Source, options: ReadOptions, expected: Sequence[str] = ()) -> Opened:
    """Find a file's format and layout. A row that holds `expected` names is its header."""
    name, remarks = source.path.name, list[str]()
    if source.opening.startswith(PARQUET_SIGNATURE):
        _check_options(options, "parquet")
        return Opened(FileReading(name, "parquet", [], remarks))

    if source.opening.startswith((ZIP_SIGNATURE, OLD_EXCEL_SIGNATURE)):
        _check_options(options, "workbook")
        grid, sheet = read_sheet(source.content(), options.sheet, remarks)
        layout = find_layout(lambda _: iter([grid]), options, remarks, expected)
        reading = FileReading(name, "workbook", [], remarks, sheet=sheet)
        return Opened(replace(reading, header_line=layout.header_line), layout)

    text = Text.of(source, options.encoding)
    if options.encoding is None and not text.encoding.startswith(("ascii", "utf")):
        remarks.append(
            f"Guessed the encoding {text.encoding}. If some letters look wrong, "
            f"use {how_to_set('encoding', 'NAME')}."
        )
    opening = next(text.blocks(BLOCK_BYTES), b"")
    if ARFF_OPENING.match(opening):
        _check_options(options, "arff")
        declared, grid = _split_arff(text)
        layout = Layout.of_bare([column.name for column in declared], grid)
        return Opened(FileReading(name, "arff", [], remarks, text.encoding), layout, declared)

    if options.separator is None:
        _refuse_document(opening)
    _check_options(options, "delimited")
    delimited = Delimited.of(text, opening, options.separator, remarks)
    layout = find_layout(delimited.grids, options, remarks, expected)
    # A cell takes at least a byte, so only a large file can have too many.
    if source.is_held_whole and text.size > limits.MAX_CELLS:
        limits.check_shape(text.count_lines(), len(layout.names))
    reading = FileReading(name, "delimited", [], remarks, text.encoding, delimited.separator)
    return Opened(replace(reading, header_line=layout.header_line), layout)


def _split_arff(text: Text) -> tuple[list[ColumnReading], Grid]:
    limits.check_bytes(text.size)
    return split_arff(line for block in text.blocks(BLOCK_BYTES) for line in lines_of(block))


def _refuse_document(opening: bytes) -> None:
    """Refuse JSON, HTML and XML, whose commas and spaces would pass for separators."""
    if JSON_OPENING.match(opening):
        what, reader = "JSON", "pandas.read_json"
    elif MARKUP_OPENING.match(opening):
        what, reader = "HTML or XML", "a spreadsheet program"
    else:
        return
    raise ValueError(
        f"It is {what}, not delimited text, Excel, ODS, Parquet or ARFF. If it holds the table, "
        f"open it with {reader} and save it as CSV. If it is delimited text after all, name its "
        f"separator, as in {how_to_set('separator', ',')}."
    )


def _check_options(options: ReadOptions, file_format: str) -> None:
    for option in options.given():
        if option not in OPTIONS_OF_FORMAT[file_format]:
            raise ValueError(
                f"The option {option} does not apply to {file_format} files. Leave it out."
            )
