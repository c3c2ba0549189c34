"""``clearwood predict``: a file's rows, each with a saved model's prediction."""

import io
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from clearwood.cli import options
from clearwood.cli.rules import ModelFile
from clearwood.cli.terminal import printable
from clearwood.runtime.files import checked_destination

USUAL_REASONS, MOST_REASONS = 3, 100

Output = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="A .csv, .tsv, .csv.gz or .parquet. By default, standard output."
    ),
]
Why = Annotated[bool, typer.Option("--why", help="Add each prediction's top reasons.")]
Reasons = Annotated[
    int | None,
    typer.Option(metavar="N", min=0, max=MOST_REASONS, help="How many reasons a row; usually 3."),
]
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
    model: ModelFile,
    file: options.File,
    output: Output = None,
    why: Why = False,
    reasons: Reasons = None,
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

    from clearwood.scoring.outputs import refuse_appending
    from clearwood.scoring.predicting import Predictor, Request
    from clearwood.scoring.writing import separator_for

    output = None if output == Path("-") else output
    if output:
        checked_destination(output, [model, file])
        separator_for(output)
    else:
        with suppress(io.UnsupportedOperation):
            refuse_appending(sys.stdout.fileno(), [model, file])
    count = USUAL_REASONS * why if reasons is None else reasons
    predictor = Predictor(model, Request(count, positive, threshold, top))
    shows_progress = sys.stderr.isatty() and (output or top or not sys.stdout.isatty())

    def on_progress(n_rows: int) -> None:
        if shows_progress:
            print(f"{n_rows:,} rows", end="\r", file=sys.stderr, flush=True)

    show_remarks(predictor.run(file, reading, output or _write, on_progress))


def show_remarks(remarks: Iterable[str]) -> None:
    for remark in remarks:
        print(printable(remark), file=sys.stderr)


def _write(lines: bytes) -> None:
    if sys.stdout.isatty():
        print(*map(printable, lines.decode().split("\n")), sep="\n", end="")
    else:
        sys.stdout.buffer.write(lines)
    sys.stdout.flush()
