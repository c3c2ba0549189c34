"""Turning a table and a target's name into a prediction problem."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from clearwood.estimators.base import model_of
from clearwood.evaluation.folds import FoldMaker, subsample_indices
from clearwood.runtime.arrays import Array
from clearwood.table import find_column
from clearwood.table.numbers import require_finite
from clearwood.workflow.column_roles import (
    IDENTIFIER,
    is_int64,
    is_repeated_entity,
    is_text,
    names_individuals,
    reason_to_leave_out,
    reason_unusable,
)
from clearwood.workflow.groups import checked_groups, group_numbers, record_numbers, time_ranks
from clearwood.workflow.target import CLASSIFICATION, REGRESSION, read_target
from clearwood.workflow.text_columns import parse_target, parse_text_columns, with_columns

IGNORED = "ignored on request"
MIN_ROWS = 8


@dataclass(frozen=True)
class ProblemOptions:
    """What to predict, from what, and how to test it. `build_report` describes each field."""

    target: str
    task: str | None = None
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    positive: str | int | None = None
    above: str | float | None = None
    group: str | None = None
    time: str | None = None
    seed: int = 0
    keep: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Problem:
    """Features and a target, with the structure that validation must respect."""

    options: ProblemOptions
    """With each column named as the table names it."""
    X: pd.DataFrame
    y: Array
    rows: Array
    """Each sample's position in the table."""
    classes: Array | None
    """Sorted; None for regression."""
    positive: Any
    """The positive class of a binary problem."""
    threshold: float | None
    """The value that `above` resolved to."""
    groups: Array | None
    times: Array | None
    """Each sample's rank in time; equal times have equal ranks."""
    records: Array
    """Duplicate samples have one number."""
    entities: dict[str, Array]
    """For each column that looks like a repeated entity, the samples' groups by it."""
    private: frozenset[str]
    """The features whose values may name individuals."""
    left_out: dict[str, str]
    """The reason for each column that is not a feature."""
    parsed: dict[str, pd.Series]
    """The table's columns of text that were parsed as numbers or dates, for all its rows."""
    rows_without_target: int
    rows_without_time: int

    @property
    def target(self) -> str:
        return self.options.target

    @property
    def task(self) -> str:
        return REGRESSION if self.classes is None else CLASSIFICATION

    @property
    def seed(self) -> int:
        return self.options.seed

    @cached_property
    def y_encoded(self) -> Array:
        """The target as numbers: for classification, indices into `classes`."""
        return self.y if self.classes is None else pd.Index(self.classes).get_indexer(self.y)

    @property
    def positive_index(self) -> int:
        """The position of `positive` in `classes`."""
        assert self.classes is not None
        return int(self.classes.tolist().index(self.positive))

    @cached_property
    def units(self) -> Array:
        """Number from 0 the independent sampling units: groups, or else records."""
        return pd.factorize(self.records if self.groups is None else self.groups)[0]

    @property
    def cv(self) -> FoldMaker:
        labels, is_grouped = (
            None if self.classes is None else self.y_encoded,
            self.groups is not None,
        )
        return FoldMaker(self.units, is_grouped, self.records, labels, self.times, self.seed)

    def mark_parsed(self, estimator: Any) -> None:
        """Have a fitted model parse the columns that were text here, in its SQL too."""
        positions = (k for k, name in enumerate(estimator.feature_names_in_) if name in self.parsed)
        model_of(estimator).schema.from_text.update(positions)

    def subsample(self, size: int) -> "Problem":
        """Keep at most `size` samples, drawn at random."""
        n_samples = len(self.y)
        return (
            self if n_samples <= size else self.take(subsample_indices(n_samples, size, self.seed))
        )

    def with_column(self, name: str, values: Any) -> "Problem":
        return replace(self, X=with_columns(self.X, {name: values}))

    def without(self, name: str) -> "Problem":
        return replace(self, X=self.X.drop(columns=name))

    def take(self, rows: Array) -> "Problem":
        """Keep some samples, given by their positions in `X`."""
        return replace(
            self,
            X=self.X.iloc[rows],
            y=self.y[rows],
            rows=self.rows[rows],
            groups=None if self.groups is None else self.groups[rows],
            times=None if self.times is None else self.times[rows],
            records=self.records[rows],
            entities={name: groups[rows] for name, groups in self.entities.items()},
        )


def resolved(options: ProblemOptions, frame: pd.DataFrame, source: str) -> ProblemOptions:
    """Find each named column, and refuse two roles that contradict each other."""

    def find(name: Any) -> Any:
        return None if name is None else find_column(frame, str(name), source)

    def find_all(names: Sequence[str]) -> tuple[str, ...]:
        return tuple(map(find, [names] if isinstance(names, str) else names))

    if not isinstance(options.seed, Integral) or not 0 <= options.seed < 2**32:
        raise ValueError(f"The seed must be a whole number below 2**32, not {options.seed!r}.")
    found = replace(
        options,
        target=find(options.target),
        ignore=find_all(options.ignore),
        categorical=find_all(options.categorical),
        keep=find_all(options.keep),
        group=find(options.group),
        time=find(options.time),
        seed=int(options.seed),
    )
    removed = {"--ignore": found.ignore, "--group": [found.group], "--time": [found.time]}
    for option, names in removed.items():
        if found.target in names:
            raise ValueError(f'"{found.target}" is the target, so {option} cannot name it too.')
        if both := set(found.keep).intersection(names):
            raise ValueError(f'"{both.pop()}" is given to both --keep and {option}. Drop one.')
    if found.time in found.categorical:
        raise ValueError(f'"{found.time}" is given to both --categorical and --time. Drop one.')
    if found.target in found.categorical:
        if found.above is not None:
            raise ValueError(f'--above needs numbers, but --categorical names "{found.target}".')
        if found.task == REGRESSION:
            raise ValueError(f'--categorical names the target "{found.target}" of a regression.')
        return replace(found, task=CLASSIFICATION)
    return found


def exclusions(frame: pd.DataFrame, options: ProblemOptions, known: Array) -> dict[str, str]:
    """Give the reason for each column that is neither the target nor a feature."""
    reasons: dict[Any, str] = dict.fromkeys(options.ignore, IGNORED)
    reasons |= {options.group: "used to group the rows", options.time: "used to order the rows"}
    wanted = {*options.keep, *options.categorical}

    def reason(name: str) -> str | None:
        unusable = reasons.get(name) or reason_unusable(frame[name][known])
        return unusable or (None if name in wanted else reason_to_leave_out(frame[name]))

    return {name: why for name in frame if name != options.target and (why := reason(name))}


def as_categories(column: pd.Series) -> pd.Series:
    if column.dtype.kind in "mM":
        raise ValueError(f'--categorical cannot take "{column.name}", which holds dates or times.')
    return (column.astype("Int64") if is_int64(column) else column).astype("category")


def repeated_entities(
    private: list[pd.Series], frame: pd.DataFrame, left_out: dict[str, str]
) -> dict[str, Array]:
    """Look among the columns left out too, since the others can still identify an entity."""
    dropped = [
        frame[name]
        for name, reason in left_out.items()
        if reason == IDENTIFIER or (reason == IGNORED and not reason_unusable(frame[name]))
    ]
    return {one.name: group_numbers(one) for one in private + dropped if is_repeated_entity(one)}


def parsed_columns(frame: pd.DataFrame, options: ProblemOptions) -> dict[str, pd.Series]:
    target, labels = options.target, options.categorical
    parsed = parse_text_columns(frame, [name for name in frame if name not in (target, *labels)])
    task = options.task if options.above is None else REGRESSION
    if target not in labels and (numbers := parse_target(frame[target], task)) is not None:
        parsed[target] = numbers
    return parsed


def make_problem(
    frame: pd.DataFrame, options: ProblemOptions, source: str = "the table"
) -> Problem:
    """Choose the samples and the features, and read the target. `source` is for errors."""
    options = resolved(options, frame, source)
    target, group, time = options.target, options.group, options.time
    parsed = parsed_columns(frame, options)
    frame = with_columns(frame, parsed)
    has_target = frame[target].notna().to_numpy()
    known = has_target if time is None else has_target & frame[time].notna().to_numpy()
    if known.sum() < MIN_ROWS:
        needed = f'"{target}"' if time is None else f'both "{target}" and "{time}"'
        raise ValueError(
            f"Only {known.sum()} rows of {source} have a value for {needed}. "
            f"Fitting and testing need at least {MIN_ROWS}."
        )
    left_out = exclusions(frame, options, known)
    features = [name for name in frame if name != target and name not in left_out]
    for name in (target, *features):
        require_finite(frame[name].where(known), source)
    kept = frame if known.all() else frame[known]
    read = read_target(kept[target], options.task, options.positive, options.above)
    if not features:
        listed = "; ".join(f'"{name}" is {reason}' for name, reason in left_out.items())
        raise ValueError(
            f'No column of {source} is fit to predict "{target}" from: {listed}'
            if left_out
            else f'{source} has no other column to predict "{target}" from.'
        )
    X = kept[features].reset_index(drop=True)
    for name in features:
        if name in options.categorical or is_text(X[name]):
            X[name] = as_categories(X[name])
    private = [name for name in features if names_individuals(X[name])]
    return Problem(
        options,
        X,
        read.values,
        rows=np.flatnonzero(known),
        classes=read.classes,
        positive=read.positive,
        threshold=read.threshold,
        groups=None if group is None else checked_groups(kept[group]),
        times=None if time is None else time_ranks(kept[time]),
        records=record_numbers(X),
        entities=repeated_entities([X[name] for name in private], kept, left_out),
        private=frozenset(private),
        left_out=left_out,
        parsed=parsed,
        rows_without_target=int((~has_target).sum()),
        rows_without_time=int((has_target & ~known).sum()),
    )
