"""From a file or a frame to a report."""

import copy
import html
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from clearwood.data.columns import as_datetimes
from clearwood.report.page import render
from clearwood.report.reading import columns_read, file_read
from clearwood.report.sentences import sentences
from clearwood.report.small_tree import describe_tree
from clearwood.runtime import progress
from clearwood.runtime.files import checked_destination, replacing
from clearwood.table import FileReading, ReadOptions, Table, read_file
from clearwood.table.names import settle_names
from clearwood.table.typed import reading_of
from clearwood.workflow.experiment import Experiment
from clearwood.workflow.findings import Data
from clearwood.workflow.findings.analysis import analyse
from clearwood.workflow.problem import ProblemOptions, make_problem

# A smaller table is done before anyone would wonder.
CELLS_WORTH_PROGRESS = 100_000
# Left as Python objects, these would pass for text, and so for identifiers.
CONVERSIONS = {
    "date": as_datetimes,
    "decimal": pd.to_numeric,
    "mixed-integer-float": pd.to_numeric,
}


class Report:
    """What `build_report` found. In a notebook it shows itself.

    Attributes
    ----------
    tree : fitted DecisionTreeClassifierCV or DecisionTreeRegressorCV
        The tree on the page. It takes the columns in its ``feature_names_in_``.
    forest : fitted RandomForestClassifier or RandomForestRegressor
        The forest on the page. Like the tree, it was fitted on the training rows only.
    held_out_rows : array of int
        The positions in the table of the rows kept back to test those two.
    """

    def __init__(self, experiment: Experiment, findings: Data, source: Path | None) -> None:
        self.tree, self.forest = experiment.tree, experiment.forest
        for estimator in (self.tree, self.forest):
            experiment.problem.mark_parsed(estimator)
        self.held_out_rows = experiment.problem.rows[experiment.folds[0].test]
        self._findings, self._source = findings | {"sentences": sentences(findings)}, source

    def to_dict(self) -> dict[str, Any]:
        """Give every figure and sentence of the page as data that can be written as JSON."""
        return copy.deepcopy(self._findings)

    def to_html(self) -> str:
        """Give the page, which needs no other file and no network."""
        return render(self._findings)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page to a file, which may not be the one that the table was read from."""
        checked_destination(path, [self._source] if self._source else [])
        with replacing(path) as draft:
            draft.write_text(self.to_html(), "utf-8", errors="xmlcharrefreplace")

    def _repr_html_(self) -> str:
        """The frame keeps the page's style and script apart from the notebook's."""
        return (
            '<iframe title="clearwood report" sandbox="allow-scripts" '
            'style="width:100%;height:48rem;border:0" '
            f'srcdoc="{html.escape(self.to_html())}"></iframe>'
        )

    def __repr__(self) -> str:
        said = self._findings["sentences"]
        return "\n".join([said["title"], said["headline"], *said["summary"], *said["cautions"]])


def table_of_frame(frame: Any) -> Table:
    """Give types to columns of Python objects."""
    if not isinstance(frame, pd.DataFrame):
        if not hasattr(frame, "to_pandas"):
            raise TypeError(
                "The table must be a path, or a pandas, polars or Arrow table, "
                f"not {type(frame).__name__}."
            )
        frame = frame.to_pandas()
    remarks: list[str] = []
    frame = frame.set_axis(settle_names(list(map(str, frame.columns)), None, remarks), axis=1)
    frame = frame.reset_index(drop=True).infer_objects()
    for name in frame.columns[frame.dtypes == "object"]:
        if convert := CONVERSIONS.get(pd.api.types.infer_dtype(frame[name])):
            frame[name] = convert(frame[name])
    columns = [reading_of(name, values) for name, values in frame.items()]
    return Table(frame, FileReading("", "frame", columns, remarks))


def _jsonable(value: Any) -> Any:
    """Turn NumPy's types into Python's, and a number that is not finite into None."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _jsonable(one) for key, one in value.items()}
    if isinstance(value, list | tuple):
        return [_jsonable(one) for one in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def report_on(table: Table, options: ProblemOptions, source: Path | None, verbose: bool) -> Report:
    problem = make_problem(table.frame, options, table.reading.source or "the table")

    def announce(step: str) -> None:
        if verbose and problem.X.size >= CELLS_WORTH_PROGRESS:
            progress.announce(f"{step}...")

    experiment = Experiment(problem, announce)
    found: Data = {"source": table.reading.source or None} | analyse(experiment, announce)
    found["tree"] = describe_tree(experiment, found["tree"])
    found["reading"] = file_read(table.reading) | {"columns": columns_read(experiment, table)}
    found["samples"] = experiment.samples
    return Report(experiment, _jsonable(found), source and source.expanduser().resolve())


def build_report(
    table: Any,
    target: str,
    *,
    task: str | None = None,
    ignore: Sequence[str] = (),
    keep: Sequence[str] = (),
    categorical: Sequence[str] = (),
    positive: str | int | None = None,
    above: str | float | None = None,
    group: str | None = None,
    time: str | None = None,
    seed: int = 0,
    verbose: bool = True,
    **reading: Any,
) -> Report:
    """Find how well a column can be predicted, by what rules, and whether to trust it.

    Parameters
    ----------
    table : path, or pandas, polars or Arrow table
    target : str
        The column to predict. Spaces around a column's name never matter.
    task : {"classification", "regression"}, optional
        By default, inferred from the target.
    ignore : sequence of str
        Columns not to predict from.
    keep : sequence of str
        Columns to use although they look like identifiers.
    categorical : sequence of str
        Columns whose numbers are only labels.
    positive : label, optional
        The class to look for. Any others count as one class.
    above : "median" or number, optional
        Predict whether the target is above this. A value equal to it is not.
    group : str, optional
        Test on unseen groups of rows, such as new patients. The column is not a feature.
    time : str, optional
        Test on the rows that are latest by this column, which is not a feature.
    seed : int, default=0
        Fixes every random draw.
    verbose : bool, default=True
        Whether to name each step on standard error, if the table is large.
    **reading
        For a path, the options of `read_table`, such as `sheet` and `names`.

    Returns
    -------
    Report
        With ``save(path)``, ``to_dict()``, ``to_html()``, ``tree`` and ``forest``.

    Examples
    --------
    >>> from clearwood import build_report
    >>> report = build_report("examples/penguins.csv", "species")
    >>> report.to_dict()["scores"]["models"]["forest"]["accuracy"]["value"] > 0.95
    True
    """
    options = ProblemOptions(
        target, task, ignore, categorical, positive, above, group, time, seed, keep
    )
    read_options = ReadOptions(**reading)
    if isinstance(table, str | os.PathLike):
        return report_on(read_file(table, read_options), options, Path(table), verbose)
    if reading:
        raise ValueError(f"{next(iter(reading))} says how to read a file, but this is a table.")
    return report_on(table_of_frame(table), options, None, verbose)
