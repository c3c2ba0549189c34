"""The arguments that commands share."""

import csv
import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from clearwood.table import Table

File = Annotated[
    Path,
    typer.Argument(metavar="FILE", help="Delimited text, Excel, ODS, Parquet or ARFF; or gzipped."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, for programs.")]

Sheet = Annotated[
    str | None, typer.Option(metavar="NAME", help="The sheet, by name or position from 1.")
]
Names = Annotated[
    str | None, typer.Option(metavar="A,B,...", help="A name for every column, between commas.")
]
HeaderLine = Annotated[
    int | None,
    typer.Option(metavar="N", min=0, help="The line that names the columns; 0 if none does."),
]
Separator = Annotated[
    str | None, typer.Option(metavar="CHARACTER", help='What stands between cells, or "tab".')
]
Encoding = Annotated[
    str | None, typer.Option(metavar="NAME", help="The text encoding, such as cp1252.")
]
Decimal = Annotated[
    str | None, typer.Option(metavar="MARK", help='"." or ",": the decimal mark, as for 1,234.')
]
DateOrder = Annotated[
    str | None, typer.Option(metavar="ORDER", help="dmy or mdy: the order, as for 03/04/2020.")
]
Missing = Annotated[
    list[str] | None,
    typer.Option(metavar="TEXT", help="A further spelling of a missing value. Repeatable."),
]
ExactLabels = Annotated[
    bool, typer.Option("--exact-labels", help="Keep labels apart that differ only in case.")
]


def split_names(names: str | None) -> list[str] | None:
    """Split a list of names at its commas. A name that holds a comma stands in quotes."""
    return (
        None if names is None else next(csv.reader(names.splitlines(), skipinitialspace=True), [])
    )


def read_with(arguments: dict[str, Any]) -> "Table":
    """Read a command's `file` with those of its arguments that are reading options."""
    from clearwood.table import ReadOptions, read_file

    chosen = {field.name: arguments[field.name] for field in dataclasses.fields(ReadOptions)}
    chosen |= {"names": split_names(chosen["names"]), "missing": chosen["missing"] or ()}
    return read_file(arguments["file"], ReadOptions(**chosen))
