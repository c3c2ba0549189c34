"""``clearwood report``: how well a column can be predicted, by what rules, and from what."""

import json
import sys
from dataclasses import asdict
from enum import StrEnum
from itertools import starmap
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console
from rich.table import Column, Table

from clearwood.cli import options
from clearwood.cli.terminal import open_console, plain

if TYPE_CHECKING:
    from clearwood.report.findings import Findings

BAR_WIDTH = 30


class Task(StrEnum):
    CLASSIFICATION = "classification"
    REGRESSION = "regression"


def report(
    file: options.File,
    target: Annotated[str, typer.Option(metavar="COLUMN", help="The column to predict.")],
    task: Annotated[Task | None, typer.Option(help="By default, inferred from the target.")] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Fixes every random draw.")] = 0,
    as_json: options.Json = False,
    sheet: options.Sheet = None,
    names: options.Names = None,
    header_line: options.HeaderLine = None,
    separator: options.Separator = None,
    encoding: options.Encoding = None,
    decimal: options.Decimal = None,
    date_order: options.DateOrder = None,
    missing: options.Missing = None,
    exact_labels: options.ExactLabels = False,
) -> None:
    """Fit a small tree and a forest, and score them on rows that neither saw."""
    table = options.read_with(locals())
    for remark in table.reading.all_remarks():
        print(plain(remark), file=sys.stderr)

    from clearwood.report.findings import analyse
    from clearwood.report.problem import pose_problem

    problem = pose_problem(table.frame, target, file.name, task and task.value)
    findings = analyse(problem, seed, verbose=sys.stderr.isatty())
    if as_json:
        print(json.dumps(asdict(findings), indent=2))
    else:
        show(findings, open_console())


def show(findings: "Findings", console: Console) -> None:
    console.print(plain(f"Predicting {findings.target.strip()} ({findings.task})", "bold"))
    console.print(
        f"Fitted on {findings.training_rows:,} rows, tested on {findings.held_out_rows:,} others."
    )
    if findings.rows_without_target:
        console.print(f"Rows left out for having no target: {findings.rows_without_target:,}.")
    for name, reason in findings.left_out.items():
        console.print(plain(f'Column "{name}" left out: {reason}.'))
    for name in findings.forest_only:
        console.print(plain(f'Column "{name}" used only by the forest: too many labels to read.'))

    bare = ["No split did better than none."] if len(findings.tree) == 1 else []
    for heading, lines in [
        ("A small tree, pruned by cross-validation", findings.tree + bare),
        ("Its rules, with counts from the fitted rows", findings.rules),
    ]:
        console.print()
        console.print(plain(heading, "bold"))
        for line in lines:
            console.print(plain(line), soft_wrap=True)
    for heading, table in [
        ("Scores on the held-out rows", score_table(findings)),
        (
            "Most important columns (the forest's share of the fall in impurity)",
            importance_table(findings),
        ),
    ]:
        console.print()
        console.print(plain(heading, "bold"))
        console.print(table)
    console.print("This measure favours columns with many values, and does not show cause.")


def score_table(findings: "Findings") -> Table:
    measures = [Column(name, justify="right") for name in findings.scores["forest"]]
    table = Table("model", *measures, box=None, pad_edge=False)
    for model, scores in findings.scores.items():
        table.add_row(plain(model), *starmap(score_text, scores.items()))
    return table


def score_text(measure: str, score: float | None) -> str:
    if score is None:
        return "undefined"
    if measure.endswith("error") and 0 < score < 0.1:
        return f"{score:#.3g}"
    return f"{score:,.0f}" if abs(score) >= 100 else f"{score:z.3f}"


def importance_table(findings: "Findings") -> Table:
    table = Table("", Column(justify="right"), "", box=None, pad_edge=False, show_header=False)
    top = max(findings.importances.values()) or 1
    for name, share in findings.importances.items():
        table.add_row(plain(name), f"{share:.1%}", "#" * round(BAR_WIDTH * share / top))
    return table
