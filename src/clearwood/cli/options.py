"""The arguments that commands share."""

import csv
import dataclasses
from collections.abc import Callable, Iterable
from enum import StrEnum
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from clearwood.table import ReadOptions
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
Target = Annotated[str, typer.Option(metavar="COLUMN", help="The column to predict.")]


class TaskName(StrEnum):
    CLASSIFICATION = "classification"
    REGRESSION = "regression"


def _option(
    name: str, kind: Any, metavar: str | None, help: str, default: Any = None, **limits: Any
) -> Parameter:
    option = typer.Option("--" + name.replace("_", "-"), metavar=metavar, help=help, **limits)
    annotation: Any = Annotated[kind | None if default is None else kind, option]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


READING = [
    _option("sheet", str, "NAME", "The sheet, by name or position from 1."),
    _option("names", str, "A,B,...", "A name for every column, between commas."),
    _option("header_line", int, "N", "The line that names the columns; 0 if none does.", min=0),
    _option("separator", str, "CHARACTER", 'What stands between cells, or "tab".'),
    _option("encoding", str, "NAME", "The text encoding, such as cp1252."),
    _option("decimal", str, "MARK", '"." or ",": the decimal mark, as for 1,234.'),
    _option("date_order", str, "ORDER", "dmy or mdy: the order, as for 03/04/2020."),
    _option("missing", list[str], "TEXT", "A further spelling of a missing value. Repeatable."),
]
EXACT_LABELS = _option(
    "exact_labels", bool, None, "Keep labels apart that differ only in case.", default=False
)
PROBLEM = [
    _option("task", TaskName, None, "By default, inferred from the target."),
    _option("ignore", list[str], "A,B,...", "Columns not to predict from. Repeatable."),
    _option("keep", list[str], "A,B,...", "Columns to use although they look like identifiers."),
    _option(
        "categorical", list[str], "A,B,...", "Columns whose numbers are only labels. Repeatable."
    ),
    _option("positive", str, "CLASS", "The class to look for; any others count as one."),
    _option(
        "above", str, "median|NUMBER", "Predict whether the target is above this. Equal is not."
    ),
    _option("group", str, "COLUMN", "Test on unseen groups of rows, such as new patients."),
    _option("time", str, "COLUMN", "Test on the rows that are latest by this."),
    _option("seed", int, None, "Fixes every random draw.", default=0, min=0, max=2**32 - 1),
]


def shared(*added: Parameter) -> Callable[[Any], Any]:
    """Give a command more options, which it receives in its ``**`` parameter."""

    def extend(command: Any) -> Any:
        *own, _ = signature(command).parameters.values()
        command.__signature__ = Signature([*own, *added])
        command.__annotations__ |= {one.name: one.annotation for one in added}
        return command

    return extend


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


def problem_options(
    target: str, arguments: dict[str, Any], names: Iterable[str] = ()
) -> "ProblemOptions":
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
    return ProblemOptions(target, **given)
