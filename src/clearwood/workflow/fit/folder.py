"""From a folder of Parquet files to a tested forest, on a Dask cluster."""

import logging
import math
import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from clearwood.estimators.forests import RandomForestClassifier, RandomForestRegressor
from clearwood.evaluation.intervals import Estimate
from clearwood.runtime.threads import thread_count
from clearwood.workflow.fit.folder_sample import make_problem_on_sample
from clearwood.workflow.fit.folder_split import (
    PartitionReader,
    held_out_limit,
    rows_of_both_sides,
    some_units,
    training_rows,
    with_rows,
)
from clearwood.workflow.holdout import QUARTERS, estimate_scores, metrics_for, predictions_of
from clearwood.workflow.problem import Problem, ProblemOptions
from clearwood.workflow.recipes import choose_leaf_size

# The client holds this many rows to decide on the columns, and about as many to test on.
SAMPLE_ROWS = 50_000
CONNECTING_SECONDS = 15
# Even with no dashboard a scheduler serves its health, and warns if the usual port is taken.
ANY_FREE_PORT = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}


@dataclass(frozen=True, eq=False)
class ClusterFit:
    forest: Any
    """Fitted on `n_rows`, which are all that have a target."""
    scores: dict[str, Estimate]
    problem: Problem
    """Made from a sample. Its `options`, `task`, `positive`, `threshold`, `left_out`,
    `rows_without_target` and the columns of `X` hold for the whole folder."""
    n_rows: int


def _scores_of(forest: Any, tested: Problem, metrics: list[str]) -> dict[str, Estimate]:
    if tested.classes is not None:
        tested = replace(tested, classes=np.union1d(tested.classes, forest.classes_))
    return estimate_scores(tested, predictions_of(forest, tested), metrics)


@contextmanager
def _connected(scheduler: str | None) -> Iterator[Any]:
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
    a sample of all files. Duplicates, and the rows of a group, stay on one side of
    the test. If the table does not fit a worker and `parameters` has no `max_samples`, each
    tree draws as many rows as do fit, and the forest's `max_samples` says how many.

    The Parquet files have the same columns, at any depth; a subfolder named ``year=2020`` adds
    one. Every worker must see them under the same path. `parameters` replace the chosen
    `min_samples_leaf` and the seed. With no `scheduler`, a cluster is started on this machine.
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
    with _connected(scheduler) as client:
        problem = make_problem_on_sample(
            client, files, options, Path(folder).resolve().name, SAMPLE_ROWS
        )
        n_rows = sum(file.n_rows for file in files) - problem.rows_without_target
        reader = PartitionReader.of(problem)
        kind = RandomForestRegressor if problem.classes is None else RandomForestClassifier
        settings: dict[str, Any] = {"random_state": problem.seed, **(parameters or {})}

        def for_each_file(function: Any, **arguments: Any) -> list[Any]:
            task = partial(function, reader=reader, **arguments)
            return list(client.gather(client.map(task, numbers, files, pure=False)))

        def fitted(limit: int | None) -> Any:
            read = partial(training_rows, reader=reader, limit=limit)
            like = problem.X.iloc[:0].assign(**{problem.target: problem.y[:0]})
            rows = as_collection(read, list(enumerate(files)), like)
            X, y = rows[reader.features], rows[problem.target]
            try:
                return fit(kind(**settings), X, y, client)
            except TooLargeError as error:
                if settings.get("max_samples") is not None or error.max_samples is None:
                    raise
                return fit(kind(**settings).set_params(max_samples=error.max_samples), X, y, client)

        # Many units are spread evenly. A few are not, so their limit is found from them.
        limit = 2**64 // QUARTERS
        if problem.groups is not None or n_rows <= SAMPLE_ROWS:
            most = math.ceil(SAMPLE_ROWS / len(files))
            limit = held_out_limit(np.concatenate(for_each_file(some_units, most=most)))
        sides = for_each_file(rows_of_both_sides, limit=limit, fraction=SAMPLE_ROWS / n_rows)
        trained, tested = (with_rows(problem, parts) for parts in zip(*sides, strict=True))
        if "min_samples_leaf" not in settings:
            settings["min_samples_leaf"] = choose_leaf_size(trained)
        scores = _scores_of(fitted(limit), tested, metrics_for(problem))
        return ClusterFit(fitted(None).set_params(verbose=0), scores, problem, n_rows)
