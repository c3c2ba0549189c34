"""``clearwood report``: how well a column can be predicted, by what rules, and from what."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.table import Column, Table

from clearwood.cli import options
from clearwood.cli.terminal import open_console, plain, show_remarks
from clearwood.report.phrases import interval_text, model_title, percent, score_text
from clearwood.runtime.files import checked_destination
from clearwood.workflow.findings import Data

BAR_WIDTH, LISTED_COLUMNS = 30, 5

Output = Annotated[
    Path | None, typer.Option(metavar="PAGE", help="Write the full report here, as one HTML file.")
]


@options.shared(*options.PROBLEM, *options.READING, options.EXACT_LABELS)
def report(
    file: options.File,
    target: options.Target,
    output: Output = None,
    as_json: options.Json = False,
    **shared: Any,
) -> None:
    """Find how well a column can be predicted, by what rules, and whether to trust it."""
    from clearwood.table import read_file

    if output:
        checked_destination(output, [file])
    table = read_file(file, options.read_options(shared))

    from clearwood.report.building import report_on

    show_remarks(table.reading.all_remarks())
    problem_options = options.problem_options(target, shared, table.frame.columns)
    built = report_on(table, problem_options, file, verbose=True)
    if output:
        built.save(output)
    if as_json:
        print(json.dumps(built.to_dict(), indent=2))
    else:
        _show(built.to_dict(), open_console())
    sys.stdout.flush()
    if output:
        show_remarks([f"Wrote the full report to {output}"])
    elif not as_json:
        show_remarks(["For the full report, with pictures, add --output report.html"])


def _show(findings: Data, console: Console) -> None:
    said = findings["sentences"]
    checks = [said["without_top_column"], *said["unseen_entities"], said["stability"]]
    cautions = [f"Caution: {one}" for one in said["cautions"]]
    _show_section(console, said["title"], [said["task"]])
    _show_section(console, said["headline"], said["summary"] + cautions)
    sections = {"How well can it be predicted?": [_score_table(findings), *said["testing"]]}
    # What a model learned from noise is not worth a reader's time.
    if not said["only_noise"]:
        sections |= {
            "The rules": said["rules"] if findings["tree"]["questions"] else said["tree"],
            "What matters: the error added by shuffling a column": [
                _importance_table(findings),
                said["cause"],
            ],
            "Where it is wrong": said["mistakes"],
            "Can it be trusted?": [one for one in checks if one and one not in said["cautions"]],
        }
    sections["How the file was read"] = said["reading"]
    for heading, parts in sections.items():
        if parts:
            _show_section(console, heading, parts)


def _show_section(console: Console, heading: str, parts: list[str | Table]) -> None:
    console.print(plain(heading, "bold"))
    for part in parts:
        console.print(plain(part) if isinstance(part, str) else part)
    console.print()


def _score_table(findings: Data) -> Table:
    table = Table("", *findings["scores"]["measures"], box=None, pad_edge=False)
    for model, scores in findings["scores"]["models"].items():
        cells = [
            f"{score_text(metric, one['value'])} ({interval_text(metric, one)})"
            for metric, one in scores.items()
        ]
        texts = [model_title(findings, model), *(cell.removesuffix(" ()") for cell in cells)]
        table.add_row(*map(plain, texts))
    return table


def _importance_table(findings: Data) -> Table:
    table = Table("", Column(justify="right"), "", box=None, pad_edge=False, show_header=False)
    leading = findings["importance"][:LISTED_COLUMNS]
    top = max(leading[0]["permutation"], 1e-9)
    for one in leading:
        bar = "#" * round(BAR_WIDTH * one["permutation"] / top)
        table.add_row(plain(one["column"]), percent(one["permutation"]), bar)
    return table
