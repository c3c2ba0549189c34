"""Decide what to predict, and from which columns, on a sample of a folder's files."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from clearwood.evaluation.folds import subsample_indices
from clearwood.runtime.arrays import Array
from clearwood.workflow.column_roles import is_number, reason_to_leave_out
from clearwood.workflow.problem import Problem, ProblemOptions, make_problem
from clearwood.workflow.text_columns import parse_text_columns, with_columns

# A file's column with no more values than this shows each of them to the client.
FEW_VALUES = 30
# In fewer rows, any whole numbers may count up by chance.
MIN_NUMBERED_ROWS = 50


@dataclass(frozen=True, eq=False)
class FileSample:
    """What the client sees of one file."""

    sample: pd.DataFrame
    examples: pd.DataFrame
    """A row for each value of the columns that have few, so that no rare value is missed."""
    counts: pd.Series
    """Of each column's values that are not missing."""
    serial: dict[str, str]
    """The columns that number the rows, which a sample cannot show; with the reason to give."""


def _first_rows_of_values(column: pd.Series) -> Array:
    """Find where each value first occurs, if the values are few."""
    if column.dtype == object:
        column = column.astype(str)
    firsts = np.flatnonzero(~column.duplicated())
    return firsts if len(firsts) <= FEW_VALUES else firsts[:0]


def _sample_file(file: Any, rows: Array) -> FileSample:
    frame = file.read()
    firsts = np.unique(np.concatenate([_first_rows_of_values(frame[name]) for name in frame]))
    typed = with_columns(frame, parse_text_columns(frame, frame))
    reasons = {name: reason_to_leave_out(typed[name]) for name in typed if is_number(typed[name])}
    serial = {name: reason for name, reason in reasons.items() if reason}
    return FileSample(frame.iloc[rows], frame.iloc[firsts], frame.count(), serial)


def joined(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """Stack the rows of several files, whose types may differ."""
    return pd.concat(frames, ignore_index=True).infer_objects()


def _with_rare_values(sample: pd.DataFrame, examples: pd.DataFrame) -> pd.DataFrame:
    """Add the examples that bring a new value to a column with few."""
    both = joined([sample, examples])
    firsts = np.unique(np.concatenate([_first_rows_of_values(both[name]) for name in both]))
    return both.iloc[np.union1d(np.arange(len(sample)), firsts)].reset_index(drop=True)


def make_problem_on_sample(
    client: Any, files: list[Any], options: ProblemOptions, name: str, size: int
) -> Problem:
    """Make the problem on about `size` rows, drawn from all files of the folder called `name`."""
    starts = np.cumsum([0, *(file.n_rows for file in files)])
    drawn = subsample_indices(starts[-1], size, 0)
    by_file = np.split(drawn, np.searchsorted(drawn, starts[1:-1]))
    rows = [own - start for own, start in zip(by_file, starts, strict=False)]
    file_samples = client.gather(client.map(_sample_file, files, rows, pure=False))
    sample = joined([one.sample for one in file_samples])
    if len(drawn) == starts[-1]:
        return make_problem(sample, options, name)
    sample = _with_rare_values(sample, joined([one.examples for one in file_samples]))
    problem = make_problem(sample, options, name)
    # A column that numbers the rows of every file is left out, as it would be from one file.
    wanted = {*problem.options.keep, *problem.options.categorical}
    per_file = [one.serial for one in file_samples if one.counts.max() >= MIN_NUMBERED_ROWS]
    serial = {
        column: per_file[0][column]
        for column in problem.X
        if per_file and column not in wanted and all(column in found for found in per_file)
    }
    if serial:
        ignoring = replace(problem.options, ignore=(*problem.options.ignore, *serial))
        without = make_problem(sample, ignoring, name)
        problem = replace(without, options=problem.options, left_out=without.left_out | serial)
    with_target = sum(int(one.counts.get(problem.target, 0)) for one in file_samples)
    return replace(problem, rows_without_target=int(starts[-1]) - with_target)
