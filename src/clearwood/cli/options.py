"""The arguments that commands share."""

import csv
import dataclasses
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from clearwood.table import ReadOptions, Table
    from clearwood.workflow.problem import ProblemOptions

USUAL_REASONS, MAX_REASONS = 3, 100

File = Annotated[
    Path,
    typer.Argument(metavar="FILE", help="Delimited text, Excel, ODS, Parquet or ARFF; or gzipped."),
]
ModelFile = Annotated[
    Path, typer.Argument(metavar="MODEL", help="A file from `clearwood fit` or clearwood.save.")
]
Reasons = Annotated[
    int | None,
    typer.Option(metavar="N", min=0, max=MAX_REASONS, help="How many reasons a row; usually 3."),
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


class TaskName(StrEnum):
    CLASSIFICATION = "classification"
    REGRESSION = "regression"


Target = Annotated[str, typer.Option(metavar="COLUMN", help="The column to predict.")]
Task = Annotated[TaskName | None, typer.Option(help="By default, inferred from the target.")]
Ignore = Annotated[
    list[str] | None,
    typer.Option(metavar="A,B,...", help="Columns not to predict from. Repeatable."),
]
Keep = Annotated[
    list[str] | None,
    typer.Option(metavar="A,B,...", help="Columns to use although they look like identifiers."),
]
Categorical = Annotated[
    list[str] | None,
    typer.Option(metavar="A,B,...", help="Columns whose numbers are only labels. Repeatable."),
]
Positive = Annotated[
    str | None,
    typer.Option(metavar="CLASS", help="The class to look for; any others count as one."),
]
Above = Annotated[
    str | None,
    typer.Option(
        metavar="median|NUMBER", help="Predict whether the target is above this. Equal is not."
    ),
]
Group = Annotated[
    str | None,
    typer.Option(metavar="COLUMN", help="Test on unseen groups of rows, such as new patients."),
]
Time = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="Test on the rows that are latest by this.")
]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Fixes every random draw.")]


def split_names(names: str) -> list[str]:
    """Split a list of names at its commas. A name that holds a comma stands in quotes."""
    return next(csv.reader(names.splitlines(), skipinitialspace=True), [])


def _given(arguments: dict[str, Any], options: type) -> dict[str, Any]:
    """Pick the arguments that are set, and are fields of a dataclass of options."""
    names = (field.name for field in dataclasses.fields(options))
    return {name: arguments[name] for name in names if arguments.get(name) is not None}


def read_options(arguments: dict[str, Any]) -> "ReadOptions":
    """Gather those of a command's arguments that say how to read its file."""
    from clearwood.table import ReadOptions

    given = _given(arguments, ReadOptions)
    if "names" in given:
        given["names"] = split_names(given["names"])
    return ReadOptions(**given)


def read_with(arguments: dict[str, Any]) -> "Table":
    """Read a command's `file` with its reading options."""
    from clearwood.table import read_file

    return read_file(arguments["file"], read_options(arguments))


def problem_options(arguments: dict[str, Any], names: Iterable[str] = ()) -> "ProblemOptions":
    """Gather those of a command's arguments that say what to predict, and from what."""
    from clearwood.workflow.problem import ProblemOptions

    known = {name.strip() for name in names}

    def columns(text: str) -> list[str]:
        """A text that is one of the table's `names` is not split, even if it has commas."""
        return [text] if text.strip() in known else split_names(text)

    given = _given(arguments, ProblemOptions)
    for option in ("ignore", "keep", "categorical"):
        given[option] = tuple(name for text in given.get(option, ()) for name in columns(text))
    if "task" in given:
        given["task"] = str(given["task"])
    return ProblemOptions(**given)
