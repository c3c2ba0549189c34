"""Split a folder's rows into training and held-out ones, a file at a time.

Each row has a *unit*: a random 64-bit number that it shares with its group or its duplicates, in
whichever file they are. The rows whose units do not exceed a *limit* are held out.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from clearwood.evaluation.folds import subsample_indices
from clearwood.runtime.arrays import Array
from clearwood.workflow.column_roles import is_int64, is_number
from clearwood.workflow.fit.folder_sample import joined
from clearwood.workflow.holdout import QUARTERS
from clearwood.workflow.problem import Problem, ProblemOptions, as_categories
from clearwood.workflow.text_columns import parse_as


@dataclass(frozen=True, eq=False)
class PartitionReader:
    """Reads any file as the problem's sample was read, and picks its held-out rows."""

    options: ProblemOptions
    features: list[str]
    categories: list[str]
    """The features that are categorical, even in a file where their text spells numbers."""
    parsed: dict[str, Any]
    """The dtype of each feature, or the target, that is parsed from text."""
    classes: Array | None
    threshold: float | None
    by_chance: bool
    """Whether equal rows are separate cases, which may fall on either side of the test."""

    @classmethod
    def of(cls, problem: Problem) -> "PartitionReader":
        by_chance = problem.X.duplicated().any() and len(set(problem.records)) == len(problem.y)
        columns = list(problem.X)
        labels = list(problem.X.select_dtypes("category"))
        used = [*columns, problem.target]
        parsed = {name: column.dtype for name, column in problem.parsed.items() if name in used}
        return cls(
            problem.options, columns, labels, parsed, problem.classes, problem.threshold, by_chance
        )

    def target_values(self, column: pd.Series) -> Array:
        """Turn a file's target column into the problem's numbers or classes."""
        classes = self.classes
        if classes is None:
            return column.to_numpy(np.float64)
        if self.threshold is not None:
            return classes[1 - (column.to_numpy(np.float64) > self.threshold)]
        if classes.dtype != object:
            if len(column) and not is_int64(column):
                raise ValueError(
                    f'The target "{column.name}" has whole numbers in most rows, but not in all. '
                    "Correct the others, or use --task regression."
                )
            return column.to_numpy(np.int64)
        # Numbers are classes of text only if some are not whole, or to set one against the rest.
        if column.dtype.kind in "iu" and not all(label.isdigit() for label in classes):
            column = column.astype(np.float64)
        for positive in classes if self.options.positive is not None else ():
            if f"not {positive}" in classes:
                wanted = float(positive) if is_number(column) else positive
                found = (column if is_number(column) else column.astype(str)) == wanted
                return np.where(found, positive, f"not {positive}").astype(object)
        return column.astype(str).to_numpy(object)

    def rows(self, file: Any) -> pd.DataFrame:
        """Give the features, the target and any group of the rows that have a target."""
        target, group = self.options.target, self.options.group
        frame = file.read([*self.features, target, *([group] if group else [])])
        for name, dtype in self.parsed.items():
            frame[name] = parse_as(frame[name], dtype)
        frame = frame[frame[target].notna()]
        frame[target] = self.target_values(frame[target])
        for name in self.categories:
            frame[name] = as_categories(frame[name])
        return frame

    def units(self, frame: pd.DataFrame, number: int) -> Array:
        """Give a random number to each group, or record, that is the same in every file."""
        if self.by_chance and not self.options.group:
            random = np.random.default_rng([self.options.seed, number])
            return random.integers(2**64, size=len(frame), dtype=np.uint64)
        units = np.full(len(frame), self.options.seed, np.uint64)
        for name in [self.options.group] if self.options.group else self.features:
            column = frame[name]
            # A missing value changes a column's type in one file, and must not change its numbers.
            values = column.astype(np.float64) if column.dtype.kind in "biuf" else column
            hashes = pd.util.hash_pandas_object(values, index=False).to_numpy()
            units = pd.util.hash_array(units + hashes * column.notna().to_numpy())
        return units


def training_rows(
    numbered: tuple[int, Any], reader: PartitionReader, limit: int | None
) -> pd.DataFrame:
    """Read a file without the units up to the limit."""
    number, file = numbered
    frame = reader.rows(file)
    return frame if limit is None else frame[reader.units(frame, number) > limit]


def rows_of_both_sides(
    number: int, file: Any, reader: PartitionReader, limit: int, fraction: float
) -> list[tuple[pd.DataFrame, Array]]:
    """Give some of a file's training rows and some of its held-out rows, with their units."""
    frame = reader.rows(file)
    units = reader.units(frame, number)
    draws = np.random.default_rng([number, 1]).random(len(frame))
    sides = (units > limit) & (draws < fraction), (units <= limit) & (draws < fraction * QUARTERS)
    return [(frame[chosen], units[chosen]) for chosen in sides]


def held_out_limit(units: Array) -> int:
    """Find the number that a quarter of some units do not exceed, even if they are few."""
    distinct = np.unique(units)
    return int(distinct[max(len(distinct) // QUARTERS - 1, 0)])


def some_units(number: int, file: Any, reader: PartitionReader, most: int) -> Array:
    """Draw at most so many of a file's distinct units."""
    units = pd.unique(reader.units(reader.rows(file), number))
    return units[subsample_indices(len(units), most, number)]


def with_rows(problem: Problem, parts: Sequence[tuple[pd.DataFrame, Array]]) -> Problem:
    """Make the same problem on other rows."""
    frame, units = joined([rows for rows, _ in parts]), np.concatenate([own for _, own in parts])
    X, y = frame[list(problem.X)], frame[problem.target].to_numpy()
    X = X.astype(dict.fromkeys(problem.X.select_dtypes("category"), "category"))
    classes = None if problem.classes is None else np.union1d(problem.classes, pd.unique(y))
    numbers = pd.factorize(units)[0]
    groups = None if problem.groups is None else numbers
    rows = np.arange(len(y))
    return replace(
        problem, X=X, y=y, rows=rows, classes=classes, groups=groups, records=numbers, entities={}
    )
