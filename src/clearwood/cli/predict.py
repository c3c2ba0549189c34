"""``clearwood predict``: a file's rows, each with a saved model's prediction."""

import io
import os
import stat
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from clearwood.cli import options
from clearwood.cli.terminal import show_remarks, write_out
from clearwood.report.phrases import counted
from clearwood.runtime.files import checked_destination

if TYPE_CHECKING:
    from clearwood.workflow.predict.file import FilePredictor

MAX_COLUMNS_NAMED = 5

Output = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="A .csv, .tsv, .csv.gz or .parquet. By default, standard output."
    ),
]
Why = Annotated[bool, typer.Option("--why", help="Add each prediction's top reasons.")]
Positive = Annotated[
    str | None,
    typer.Option(metavar="CLASS", help="The class to look for. By default, the one that fit did."),
]
Threshold = Annotated[
    float | None,
    typer.Option(metavar="P", help="Predict that class where its probability is at least P."),
]
Top = Annotated[
    int | None,
    typer.Option(metavar="N", min=1, help="Write only the N likeliest rows, the likeliest first."),
]


@options.shared(*options.READING)
def predict(
    model: options.ModelFile,
    file: options.File,
    output: Output = None,
    why: Why = False,
    reasons: options.Reasons = None,
    positive: Positive = None,
    threshold: Threshold = None,
    top: Top = None,
    **shared: Any,
) -> None:
    """Write a file's rows, each with a saved model's prediction."""
    reading = options.read_options(shared)

    from clearwood.table.writing import separator_for
    from clearwood.workflow.predict.file import FilePredictor, PredictOptions

    output = None if output == Path("-") else output
    if output:
        checked_destination(output, [model, file])
        separator_for(output)
    else:
        with suppress(io.UnsupportedOperation):
            _refuse_appending(sys.stdout.fileno(), [model, file])
    if reasons is None:
        reasons = options.USUAL_REASONS if why else 0
    predictor = FilePredictor(model, PredictOptions(reasons, positive, threshold, top))
    shows_progress = sys.stderr.isatty() and (output or top or not sys.stdout.isatty())

    def on_progress(n_rows: int) -> None:
        if shows_progress:
            print(f"{n_rows:,} rows", end="\r", file=sys.stderr, flush=True)

    remarks = predictor.run(file, reading, output or write_out, on_progress)
    remarks += [_count_remark(predictor), _range_remark(predictor)]
    if warning := _training_remark(predictor, file.name):
        remarks.append(warning)
    show_remarks(remarks)


def _refuse_appending(descriptor: int, inputs: Iterable[Path]) -> None:
    """With ``>> FILE``, the command would read its own output without end."""
    opened = os.fstat(descriptor)
    if not stat.S_ISREG(opened.st_mode):
        return
    for source in inputs:
        if os.path.samestat(opened, source.expanduser().stat()):
            raise ValueError(f"Standard output goes to {source} itself. Send it to another file.")


def _count_remark(run: "FilePredictor") -> str:
    rows = counted(run.detector.n_rows, "row")
    if run.request.top:
        by = "prediction" if run.positive is None else f'probability of "{run.positive}"'
        return f"Listed {run.n_written:,} of {rows}, by highest {by}."
    if run.positive is None:
        return f"Predicted {rows}."
    return f'Predicted {rows}, {run.n_positive:,} of them as "{run.positive}".'


def _range_remark(run: "FilePredictor") -> str:
    if run.model.ranges is None:
        return "Out-of-range rows cannot be counted: the model was not fitted by clearwood."
    opening = f"Out of range: {run.n_outside:,} of {counted(run.detector.n_rows, 'row')}"
    if not run.n_outside:
        return f"{opening}."
    counts, schema = run.outside_by_column, run.model.schema
    columns = (-counts).argsort(kind="stable")[: (counts > 0).sum()]
    named = [f'{counts[column]:,} in "{schema.name(column).strip()}"' for column in columns]
    if len(named) > MAX_COLUMNS_NAMED:
        named[MAX_COLUMNS_NAMED:] = ["..."]
    return (
        f"{opening} ({', '.join(named)}). Training had no such value, label or gap, "
        "so trust those predictions less."
    )


def _training_remark(run: "FilePredictor", source: str) -> str | None:
    if run.detector.is_training_table:
        finding = f"{source} is the model's training table"
    elif fraction := run.detector.overlap:
        how_many = "Nearly all" if fraction >= 0.95 else f"About {round(fraction, 1):.0%}"
        finding = f"{how_many} of the rows of {source} were training rows"
    else:
        return None
    return (
        f"Warning: {finding}. A model remembers its training rows, so its predictions for "
        "them lean towards the known answers. `clearwood fit --scores FILE` scores each of "
        "those rows with trees that never saw it."
    )
