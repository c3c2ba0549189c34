"""``clearwood predict``: a file's rows, each with a saved model's prediction."""

import io
import os
import stat
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from clearwood.cli import options
from clearwood.cli.terminal import show_remarks, write_out
from clearwood.runtime.files import checked_destination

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


def predict(
    model: options.ModelFile,
    file: options.File,
    output: Output = None,
    why: Why = False,
    reasons: options.Reasons = None,
    positive: Positive = None,
    threshold: Threshold = None,
    top: Top = None,
    sheet: options.Sheet = None,
    names: options.Names = None,
    header_line: options.HeaderLine = None,
    separator: options.Separator = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    date_order: options.DateOrder = None,
    missing: options.Missing = None,
) -> None:
    """Write a file's rows, each with a saved model's prediction."""
    reading = options.read_options(locals())

    from clearwood.table.writing import separator_for
    from clearwood.workflow.predict.file import Predictor, Request

    output = None if output == Path("-") else output
    if output:
        checked_destination(output, [model, file])
        separator_for(output)
    else:
        with suppress(io.UnsupportedOperation):
            _refuse_appending(sys.stdout.fileno(), [model, file])
    if reasons is None:
        reasons = options.USUAL_REASONS if why else 0
    predictor = Predictor(model, Request(reasons, positive, threshold, top))
    shows_progress = sys.stderr.isatty() and (output or top or not sys.stdout.isatty())

    def on_progress(n_rows: int) -> None:
        if shows_progress:
            print(f"{n_rows:,} rows", end="\r", file=sys.stderr, flush=True)

    show_remarks(predictor.run(file, reading, output or write_out, on_progress))


def _refuse_appending(descriptor: int, inputs: Iterable[Path]) -> None:
    """With ``>> FILE``, the command would read its own output without end."""
    opened = os.fstat(descriptor)
    if not stat.S_ISREG(opened.st_mode):
        return
    for source in inputs:
        if os.path.samestat(opened, source.expanduser().stat()):
            raise ValueError(f"Standard output goes to {source} itself. Send it to another file.")
