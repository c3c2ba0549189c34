"""From a table to the model that the report assessed, fitted on all rows."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from clearwood.estimators.base import model_of
from clearwood.evaluation.intervals import Estimate
from clearwood.table import ColumnReading, Table
from clearwood.workflow.fit.folder import fit_on_cluster
from clearwood.workflow.fit.settings import recipe_for, unfitted
from clearwood.workflow.holdout import Recipe, features_of, held_out_scores
from clearwood.workflow.origin import Origin, typed_readings
from clearwood.workflow.predict.train_overlap import BloomFilter
from clearwood.workflow.problem import Problem, ProblemOptions, make_problem
from clearwood.workflow.recipes import FOREST


@dataclass(frozen=True, eq=False)
class FitResult:
    """A fitted model, with its problem and its held-out scores."""

    estimator: Any
    """Fitted on `n_rows`, which are all that can be used, and with its ``origin_``."""
    n_rows: int
    problem: Problem
    """For a folder, made from a subsample."""
    recipe: Recipe
    scores: dict[str, Estimate]
    """Of the same recipe, on samples that were held out from it."""


def fit_table(
    table: Table, options: ProblemOptions, kind: str, parameters: dict[str, Any], verbose: bool
) -> FitResult:
    """Score the recipe for a forest or a tree on held-out rows, then apply it to all rows."""
    problem = make_problem(table.frame, options, table.reading.source)
    unfitted(kind, problem.classes is not None, parameters)
    recipe = recipe_for(kind, parameters)
    scores = held_out_scores(recipe, problem)
    estimator = recipe_for(kind, parameters, verbose)(problem)
    features = estimator._features(features_of(estimator, problem.X))
    readings = {column.name: column for column in table.reading.columns}
    columns = [readings[name] for name in estimator.feature_names_in_]
    _set_origin(estimator, problem, columns, BloomFilter.of(features))
    return FitResult(estimator, len(problem.y), problem, recipe, scores)


def fit_folder(
    folder: Path,
    options: ProblemOptions,
    parameters: dict[str, Any],
    scheduler: str | None,
    verbose: bool,
) -> FitResult:
    """Do as `fit_table` for a forest, on a folder of Parquet files and a Dask cluster."""
    # The task is not known yet, and a classifier has all of a regressor's parameters.
    unfitted(FOREST, True, parameters)
    found = fit_on_cluster(folder, options, parameters | {"verbose": int(verbose)}, scheduler)
    forest, problem = found.forest, found.problem
    _set_origin(forest, problem, typed_readings(model_of(forest)), None)
    return FitResult(forest, found.n_rows, problem, recipe_for(FOREST, parameters), found.scores)


def _set_origin(
    estimator: Any, problem: Problem, columns: list[ColumnReading], bloom_filter: BloomFilter | None
) -> None:
    problem.mark_parsed(estimator)
    columns = [replace(one, kind="text") if one.name in problem.parsed else one for one in columns]
    origin = Origin(columns, problem.target, problem.positive, problem.threshold, bloom_filter)
    estimator.origin_ = origin.to_dict()
