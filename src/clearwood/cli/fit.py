"""``clearwood fit``: the model that the report assessed, fitted on all rows and saved."""

import sys
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import clearwood
from clearwood.cli import options
from clearwood.cli.terminal import show_remarks
from clearwood.report.phrases import counted, interval_text, score_text
from clearwood.runtime.files import checked_destination
from clearwood.runtime.text import printable

if TYPE_CHECKING:
    from clearwood.workflow.fit.final_model import FitResult

UNREADABLE = "too many labels for a tree that is meant to be read"


class ModelKind(StrEnum):
    FOREST = "forest"
    TREE = "tree"


FileOrFolder = Annotated[
    Path,
    typer.Argument(metavar="FILE", help="A table, as for report; or a folder of Parquet files."),
]
Output = Annotated[
    Path, typer.Option(metavar="MODEL", help="The file to save it in, such as churn.clearwood.")
]
Model = Annotated[ModelKind, typer.Option(help="The report's forest, or its small tree.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="A parameter of the estimator. Repeatable."),
]
Scores = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Write each row with its held-out prediction and reasons."),
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Fit a folder on this Dask cluster.")
]


@options.shared(*options.PROBLEM, *options.READING, options.EXACT_LABELS)
def fit(
    file: FileOrFolder,
    target: options.Target,
    output: Output,
    model: Model = ModelKind.FOREST,
    settings: Settings = None,
    scores: Scores = None,
    reasons: options.Reasons = None,
    scheduler: Scheduler = None,
    **shared: Any,
) -> None:
    """Fit the report's forest or small tree on all rows, and save it."""
    if reasons is not None and not scores:
        raise ValueError("--reasons says how many reasons --scores writes. Add --scores FILE.")

    from clearwood.table import read_file
    from clearwood.workflow.fit.final_model import fit_folder, fit_table
    from clearwood.workflow.fit.held_out import write_held_out_predictions
    from clearwood.workflow.fit.settings import parse_settings, threads_limited

    parameters, verbose = parse_settings(settings or ()), sys.stderr.isatty()
    reading = options.read_options(shared)
    with threads_limited(parameters.get("n_jobs")):
        if (folder := file.expanduser()).is_dir() or scheduler:
            given = {"--scores": scores, "--model tree": model == ModelKind.TREE}
            _check_folder(folder, output, [*reading.given(), *filter(given.get, given)])
            problem = options.problem_options(target, shared)
            _save(fit_folder(folder, problem, parameters, scheduler, verbose), output)
            return
        checked_destination(output, [file])
        if scores:
            _check_scores(scores, file, output)
        table = read_file(file, reading)
        show_remarks(table.reading.all_remarks())
        problem = options.problem_options(target, shared, table.frame.columns)
        fitted = fit_table(table, problem, model, parameters, verbose)
        _save(fitted, output)
        if scores:
            count = options.USUAL_REASONS if reasons is None else reasons
            show_remarks(
                write_held_out_predictions(fitted, file, reading, len(table.frame), count, scores)
            )


def _check_scores(scores: Path, file: Path, output: Path) -> None:
    """Refuse before the fit what would stop the scores from being written after it."""
    from clearwood.table.writing import separator_for

    resolved = checked_destination(scores, [file, output])
    # Neither file need exist yet, so case is ignored as many file systems ignore it.
    if str(resolved).casefold() == str(output.expanduser().resolve()).casefold():
        raise ValueError(f"--output and --scores both name {output}. Give each its own file.")
    separator_for(scores)
    if file.expanduser().is_fifo():
        raise ValueError(f"--scores reads the table twice, and {file} is a pipe. Give a file.")


def _check_folder(folder: Path, output: Path, unusable: list[str]) -> None:
    if not folder.is_dir():
        raise ValueError(f"--scheduler needs a folder of Parquet files, and {folder} is not one.")
    if unusable:
        raise ValueError(
            f"{unusable[0]} cannot be used with a folder. Leave it out, or fit one file."
        )
    tables = (path for path in folder.rglob("*") if path.suffix != ".clearwood")
    checked_destination(output, tables)


def _save(fitted: "FitResult", output: Path) -> None:
    clearwood.save(fitted.estimator, output)
    lines = [*_summary(fitted), *_score_lines(fitted), f"Saved to {output}"]
    print(*map(printable, lines), sep="\n", flush=True)


def _summary(fitted: "FitResult") -> list[str]:
    """Say what was fitted, and on what."""
    problem, estimator = fitted.problem, fitted.estimator
    if hasattr(estimator, "n_estimators"):
        what = f"a forest of {len(estimator):,} trees"
        what += f" (min_samples_leaf={estimator.min_samples_leaf}"
        what += f", max_samples={estimator.max_samples})" if estimator.max_samples else ")"
    else:
        what = f"a tree with {counted(estimator.get_n_leaves(), 'leaf', 'leaves')}"
    task = problem.task
    task += "" if problem.positive is None else f', looking for "{problem.positive}"'
    used = set(estimator.feature_names_in_)
    left_out = problem.left_out | {name: UNREADABLE for name in problem.X if name not in used}
    skipped = {"target": problem.rows_without_target, "time": problem.rows_without_time}
    return [
        f"Predicting {problem.target.strip()} ({task})",
        f"Fitted {what} on {counted(fitted.n_rows, 'row')} and {counted(len(used), 'column')}.",
        *(f"Rows left out for having no {lack}: {n:,}." for lack, n in skipped.items() if n),
        *(f'Column "{name.strip()}" left out: {why}.' for name, why in left_out.items()),
    ]


def _score_lines(fitted: "FitResult") -> list[str]:
    """Say how the recipe scored, and on which rows."""
    time, group = fitted.problem.options.time, fitted.problem.options.group
    rows = "held-out rows" if time is None else f'the latest rows by "{time.strip()}"'
    rows += "" if group is None else f', each of a "{group.strip()}" not trained on'
    lines, width = [f"Scores of the same recipe on {rows}:"], max(map(len, fitted.scores))
    for metric, score in fitted.scores.items():
        interval = interval_text(metric, asdict(score))
        ending = interval and f"  (95% interval {interval})"
        lines.append(f"  {metric:{width}}  {score_text(metric, score.value)}{ending}")
    return lines
