"""From a folder of Parquet files to a tested forest, on a Dask cluster."""

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from clearwood.estimators.forests import RandomForestClassifier, RandomForestRegressor
from clearwood.report.columns import is_number, is_whole, reason_to_leave_out
from clearwood.report.models import choose_leaf_size, predictions_of
from clearwood.report.problem import Problem, ProblemOptions, as_categories, pose
from clearwood.report.scores import Estimate, Resampled, measures_for
from clearwood.report.splits import QUARTERS, sample_rows
from clearwood.runtime.arrays import Array
from clearwood.runtime.threads import thread_count

# The client holds this many rows to decide on the columns, and about as many to test on.
SAMPLE_ROWS = 50_000
# A file's column with no more values than this shows each of them to the client.
FEW_VALUES = 30
# In fewer rows, any whole numbers may count up by chance.
FEWEST_NUMBERED_ROWS = 50
CONNECTING_SECONDS = 15
# Even with no dashboard a scheduler serves its health, and warns if the usual port is taken.
ANY_FREE_PORT = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}


@dataclass(frozen=True, eq=False)
class ClusterFit:
    """What `fit_on_cluster` gives.

    Attributes
    ----------
    forest : RandomForestClassifier or RandomForestRegressor
        Fitted on every row that has a target.
    scores : dict of str to Estimate
        As `clearwood.report.models.held_out_scores` gives them, the most telling first.
    problem : Problem
        Posed on a sample of all files. Its `options`, `task`, `positive`, `threshold`,
        `left_out`, `rows_without_target` and the columns of `X` hold for the whole folder.
    n_rows : int
        How many rows the forest was fitted on.
    """

    forest: Any
    scores: dict[str, Estimate]
    problem: Problem
    n_rows: int


@dataclass(frozen=True, eq=False)
class Glimpse:
    """What the client sees of one file."""

    sample: pd.DataFrame
    examples: pd.DataFrame
    """A row for each value of the columns that have few, so that no rare value is missed."""
    counts: pd.Series
    """Of each column's values that are not missing."""
    serial: dict[str, str]
    """The columns that number the rows, which a sample cannot show; and the words for that."""


def first_rows_of_values(column: pd.Series) -> Array:
    """Find where each value first occurs, if the values are few."""
    if column.dtype == object:
        column = column.astype(str)
    firsts = np.flatnonzero(~column.duplicated())
    return firsts if len(firsts) <= FEW_VALUES else firsts[:0]


def glimpse(file: Any, rows: Array) -> Glimpse:
    frame = file.read()
    firsts = np.unique(np.concatenate([first_rows_of_values(frame[name]) for name in frame]))
    reasons = {name: reason_to_leave_out(frame[name]) for name in frame if is_number(frame[name])}
    serial = {name: reason for name, reason in reasons.items() if reason}
    return Glimpse(frame.iloc[rows], frame.iloc[firsts], frame.count(), serial)


def joined(frames: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(frames, ignore_index=True).infer_objects()


def with_rare_values(sample: pd.DataFrame, examples: pd.DataFrame) -> pd.DataFrame:
    """Add the examples that bring a new value to a column with few."""
    both = joined([sample, examples])
    firsts = np.unique(np.concatenate([first_rows_of_values(both[name]) for name in both]))
    return both.iloc[np.union1d(np.arange(len(sample)), firsts)].reset_index(drop=True)


def pose_on_sample(client: Any, files: list[Any], options: ProblemOptions, name: str) -> Problem:
    starts = np.cumsum([0, *(file.n_rows for file in files)])
    drawn = sample_rows(starts[-1], SAMPLE_ROWS, 0)
    by_file = np.split(drawn, np.searchsorted(drawn, starts[1:-1]))
    rows = [own - start for own, start in zip(by_file, starts, strict=False)]
    glimpses = client.gather(client.map(glimpse, files, rows, pure=False))
    sample = joined([one.sample for one in glimpses])
    if len(drawn) == starts[-1]:
        return pose(sample, options, name)
    sample = with_rare_values(sample, joined([one.examples for one in glimpses]))
    problem = pose(sample, options, name)
    wanted = {*problem.options.keep, *problem.options.categorical}
    telling = [one.serial for one in glimpses if one.counts.max() >= FEWEST_NUMBERED_ROWS]
    serial = {
        column: telling[0][column]
        for column in problem.X
        if telling and column not in wanted and all(column in found for found in telling)
    }
    if serial:
        ignoring = replace(problem.options, ignore=(*problem.options.ignore, *serial))
        without = pose(sample, ignoring, name)
        problem = replace(without, options=problem.options, left_out=without.left_out | serial)
    with_target = sum(int(one.counts.get(problem.target, 0)) for one in glimpses)
    return replace(problem, rows_without_target=int(starts[-1]) - with_target)


@dataclass(frozen=True, eq=False)
class Reader:
    """Reads any file as the problem's sample was read, and picks its held-out rows."""

    options: ProblemOptions
    predictors: list[str]
    classes: Array | None
    threshold: float | None
    by_chance: bool
    """Whether equal rows are separate cases, which may fall on either side of the test."""

    @classmethod
    def of(cls, problem: Problem) -> "Reader":
        by_chance = problem.X.duplicated().any() and len(set(problem.records)) == len(problem.y)
        columns = list(problem.X)
        return cls(problem.options, columns, problem.classes, problem.threshold, by_chance)

    def truth(self, column: pd.Series) -> Array:
        classes = self.classes
        if classes is None:
            return column.to_numpy(np.float64)
        if self.threshold is not None:
            return classes[1 - (column.to_numpy(np.float64) > self.threshold)]
        if classes.dtype != object:
            if len(column) and not is_whole(column):
                raise ValueError(
                    f'The target "{column.name}" has whole numbers in most rows, but not in all. '
                    "Correct the others, or use --task regression."
                )
            return column.to_numpy(np.int64)
        # Numbers are classes of text only if some are not whole, or to set one against the rest.
        column = column.astype(np.float64) if column.dtype.kind in "iu" else column
        for positive in classes if self.options.positive is not None else ():
            if f"not {positive}" in classes:
                wanted = float(positive) if is_number(column) else positive
                found = (column if is_number(column) else column.astype(str)) == wanted
                return np.where(found, positive, f"not {positive}").astype(object)
        return column.astype(str).to_numpy(object)

    def rows(self, file: Any) -> pd.DataFrame:
        """Give the predictors, the target and any group of the rows that have a target."""
        target, group = self.options.target, self.options.group
        frame = file.read([*self.predictors, target, *([group] if group else [])])
        frame = frame[frame[target].notna()]
        frame[target] = self.truth(frame[target])
        for name in set(self.options.categorical).intersection(self.predictors):
            frame[name] = as_categories(frame[name])
        return frame

    def units(self, frame: pd.DataFrame, number: int) -> Array:
        """Give a random number to each group, or record, that is the same in every file."""
        if self.by_chance and not self.options.group:
            random = np.random.default_rng([self.options.seed, number])
            return random.integers(2**64, size=len(frame), dtype=np.uint64)
        units = np.full(len(frame), self.options.seed, np.uint64)
        for name in [self.options.group] if self.options.group else self.predictors:
            column = frame[name]
            # A gap changes a column's type in one file, and must not change its numbers.
            values = column.astype(np.float64) if column.dtype.kind in "biuf" else column
            hashes = pd.util.hash_pandas_object(values, index=False).to_numpy()
            units = pd.util.hash_array(units + hashes * column.notna().to_numpy())
        return units


def training_rows(numbered: tuple[int, Any], reader: Reader, limit: int | None) -> pd.DataFrame:
    """Read a file without the units up to the limit."""
    number, file = numbered
    frame = reader.rows(file)
    return frame if limit is None else frame[reader.units(frame, number) > limit]


def rows_of_both_sides(
    number: int, file: Any, reader: Reader, limit: int, share: float
) -> list[tuple[pd.DataFrame, Array]]:
    """Give some of a file's training rows and some of its held-out rows, with their units."""
    frame = reader.rows(file)
    units = reader.units(frame, number)
    luck = np.random.default_rng([number, 1]).random(len(frame))
    sides = (units > limit) & (luck < share), (units <= limit) & (luck < share * QUARTERS)
    return [(frame[chosen], units[chosen]) for chosen in sides]


def held_out_limit(tested: Array) -> int:
    """Find the number that a quarter of some units do not exceed, even if they are few."""
    distinct = np.unique(tested)
    return int(distinct[max(len(distinct) // QUARTERS - 1, 0)])


def some_units(number: int, file: Any, reader: Reader, most: int) -> Array:
    units = pd.unique(reader.units(reader.rows(file), number))
    return units[sample_rows(len(units), most, number)]


def with_rows(problem: Problem, parts: Sequence[tuple[pd.DataFrame, Array]]) -> Problem:
    """Pose the same problem on other rows."""
    frame, units = joined([rows for rows, _ in parts]), np.concatenate([own for _, own in parts])
    X, y = frame[list(problem.X)], frame[problem.target].to_numpy()
    classes = None if problem.classes is None else np.union1d(problem.classes, pd.unique(y))
    numbers = pd.factorize(units)[0]
    groups = None if problem.groups is None else numbers
    rows = np.arange(len(y))
    return replace(
        problem, X=X, y=y, rows=rows, classes=classes, groups=groups, records=numbers, entities={}
    )


def scores_of(forest: Any, tested: Problem, measures: list[str]) -> dict[str, Estimate]:
    if tested.classes is not None:
        tested = replace(tested, classes=np.union1d(tested.classes, forest.classes_))
    resampled = Resampled(tested, {"model": predictions_of(forest, tested)}, measures)
    return {measure: resampled.score("model", measure) for measure in measures}


@contextmanager
def connected(scheduler: str | None) -> Iterator[Any]:
    """Yield a client of the scheduler, or of a cluster that lasts as long as the block."""
    from distributed import Client, LocalCluster

    with ExitStack() as stack:
        address = scheduler or stack.enter_context(
            # One process shares one copy of the table among all its threads.
            LocalCluster(
                n_workers=1,
                threads_per_worker=thread_count(None),
                host="127.0.0.1",
                dashboard_address=None,
                scheduler_kwargs=ANY_FREE_PORT,
                silence_logs=logging.ERROR,
            )
        )
        try:
            client = Client(address, timeout=CONNECTING_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ValueError(
                f'Cannot reach a Dask scheduler at "{scheduler}" ({error}). '
                "Give --scheduler the address that `dask scheduler` prints."
            ) from None
        yield stack.enter_context(client)


def fit_on_cluster(
    folder: str | os.PathLike[str],
    options: ProblemOptions,
    parameters: Mapping[str, Any] | None = None,
    scheduler: str | None = None,
) -> ClusterFit:
    """Test a random forest on a quarter of a folder's rows, then fit it on all of them.

    Which columns to leave out, the task, ``above="median"`` and the leaf size are decided on
    a sample of all files. Copies of a record, and the rows of a group, stay on one side of
    the test. If the table does not fit a worker and `parameters` has no `max_samples`, each
    tree draws as many rows as do fit, and the forest's `max_samples` says how many.

    Parameters
    ----------
    folder : str or path-like
        Parquet files with the same columns, at any depth; a subfolder named ``year=2020`` adds
        a column. Every worker must see them under the same path.
    options : ProblemOptions
        All are honoured but `time`, which is refused.
    parameters : mapping, optional
        For the forest, such as ``{"n_estimators": 200, "verbose": 1}``. They replace the
        chosen `min_samples_leaf` and the seed.
    scheduler : str, optional
        The address of a Dask scheduler. Without one, a cluster is started on this machine.

    Returns
    -------
    ClusterFit

    Raises
    ------
    ValueError
        For any mistake in the folder, the options or the address.
    ImportError
        If Dask is not installed. The message says how to install it.
    """
    from clearwood.dask import TooLargeError, fit
    from clearwood.dask.folder import as_collection, list_files

    if options.time is not None:
        raise ValueError(
            "--time cannot be used with a folder. Leave that column out with --ignore, or fit "
            "one file that holds a sample of the rows."
        )
    files = list_files(Path(folder))
    numbers = range(len(files))
    with connected(scheduler) as client:
        problem = pose_on_sample(client, files, options, Path(folder).resolve().name)
        n_rows = sum(file.n_rows for file in files) - problem.rows_without_target
        reader = Reader.of(problem)
        kind = RandomForestRegressor if problem.classes is None else RandomForestClassifier
        settings: dict[str, Any] = {"random_state": problem.seed, **(parameters or {})}

        def for_each_file(function: Any, **arguments: Any) -> list[Any]:
            task = partial(function, reader=reader, **arguments)
            return list(client.gather(client.map(task, numbers, files, pure=False)))

        def fitted(limit: int | None) -> Any:
            read = partial(training_rows, reader=reader, limit=limit)
            like = problem.X.iloc[:0].assign(**{problem.target: problem.y[:0]})
            rows = as_collection(read, list(enumerate(files)), like)
            X, y = rows[reader.predictors], rows[problem.target]
            try:
                return fit(kind(**settings), X, y, client)
            except TooLargeError as error:
                if settings.get("max_samples") is not None or error.max_samples is None:
                    raise
                return fit(kind(**settings).set_params(max_samples=error.max_samples), X, y, client)

        limit = 2**64 // QUARTERS
        if problem.groups is not None or n_rows <= SAMPLE_ROWS:
            most = -(-SAMPLE_ROWS // len(files))
            limit = held_out_limit(np.concatenate(for_each_file(some_units, most=most)))
        sides = for_each_file(rows_of_both_sides, limit=limit, share=SAMPLE_ROWS / n_rows)
        trained, tested = (with_rows(problem, parts) for parts in zip(*sides, strict=True))
        if "min_samples_leaf" not in settings:
            settings["min_samples_leaf"] = choose_leaf_size(trained)
        scores = scores_of(fitted(limit), tested, measures_for(problem))
        return ClusterFit(fitted(None).set_params(verbose=0), scores, problem, n_rows)
