"""From a table to the model that the report assessed, fitted on all rows."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from clearwood.estimators.base import model_of
from clearwood.estimators.ensemble import Forest
from clearwood.table import ColumnReading, Table, reading_for
from clearwood.workflow.fit.folder import fit_on_cluster
from clearwood.workflow.fit.overrides import recipe_for
from clearwood.workflow.fit.settings import FOREST, unfitted
from clearwood.workflow.origin import Origin, typed_readings
from clearwood.workflow.phrases import counted, interval_text, score_text
from clearwood.workflow.predict.train_overlap import BloomFilter
from clearwood.workflow.problem import Problem, ProblemOptions, make_problem
from clearwood.workflow.recipes import Recipe, columns_of, held_out_scores
from clearwood.workflow.scores import Estimate

UNREADABLE = "too many labels for a tree that is meant to be read"


@dataclass(frozen=True, eq=False)
class Fit:
    """A fitted model, and what ``fit`` has to say about it."""

    estimator: Any
    """Fitted on `n_rows`, which are all that can be used, and with its ``origin_``."""
    n_rows: int
    problem: Problem
    """For a folder, posed on a sample."""
    recipe: Recipe
    scores: dict[str, Estimate]
    """Of the same recipe, on rows that were held out from it."""

    def summary(self) -> list[str]:
        """Say what was fitted, and on what."""
        problem, estimator = self.problem, self.estimator
        if isinstance(estimator, Forest):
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
            f"Fitted {what} on {counted(self.n_rows, 'row')} and {counted(len(used), 'column')}.",
            *(f"Rows left out for having no {lack}: {n:,}." for lack, n in skipped.items() if n),
            *(f'Column "{name.strip()}" left out: {why}.' for name, why in left_out.items()),
        ]

    def score_lines(self) -> list[str]:
        """Say how the recipe scored, and on which rows."""
        time, group = self.problem.options.time, self.problem.options.group
        rows = "held-out rows" if time is None else f'the latest rows by "{time.strip()}"'
        rows += "" if group is None else f', each of a "{group.strip()}" not trained on'
        lines, width = [f"Scores of the same recipe on {rows}:"], max(map(len, self.scores))
        for measure, score in self.scores.items():
            interval = interval_text(measure, asdict(score))
            ending = interval and f"  (95% interval {interval})"
            lines.append(f"  {measure:{width}}  {score_text(measure, score.value)}{ending}")
        return lines


def fit_table(
    table: Table, options: ProblemOptions, kind: str, parameters: dict[str, Any], verbose: bool
) -> Fit:
    """Score the recipe for a forest or a tree on held-out rows, then apply it to all rows."""
    problem = make_problem(table.frame, options, table.reading.source)
    unfitted(kind, problem.classes is not None, parameters)
    recipe = recipe_for(kind, parameters)
    scores = held_out_scores(recipe, problem)
    estimator = recipe_for(kind, parameters, verbose)(problem)
    features = estimator._features(columns_of(estimator, problem.X))
    readings = {column.name: column for column in table.reading.columns}
    columns = [readings[name] for name in estimator.feature_names_in_]
    _set_origin(estimator, problem, columns, BloomFilter.of(features))
    return Fit(estimator, len(problem.y), problem, recipe, scores)


def fit_folder(
    folder: Path,
    options: ProblemOptions,
    parameters: dict[str, Any],
    scheduler: str | None,
    verbose: bool,
) -> Fit:
    """Do as `fit_table` for a forest, on a folder of Parquet files and a Dask cluster."""
    # The task is not known yet, and a classifier has all of a regressor's parameters.
    unfitted(FOREST, True, parameters)
    found = fit_on_cluster(folder, options, parameters | {"verbose": int(verbose)}, scheduler)
    forest, problem = found.forest, found.problem
    _set_origin(forest, problem, typed_readings(model_of(forest)), None)
    return Fit(forest, found.n_rows, problem, recipe_for(FOREST, parameters), found.scores)


def _set_origin(
    estimator: Any, problem: Problem, columns: list[ColumnReading], bloom_filter: BloomFilter | None
) -> None:
    for position, column in enumerate(columns):
        # As if it had been fitted on the text, the model will parse it, in SQL too.
        if column.name in problem.parsed:
            columns[position] = reading_for(column.name, "text")
            model_of(estimator).schema.from_text.add(position)
    origin = Origin(columns, problem.target, problem.positive, problem.threshold, bloom_filter)
    estimator.origin_ = origin.to_dict()
