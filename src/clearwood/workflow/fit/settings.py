"""The parameters that a user gives to ``fit --set``: parsed, checked, and applied to a recipe."""

import ast
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from functools import partial
from typing import Any

from clearwood.estimators.forests import RandomForestClassifier, RandomForestRegressor
from clearwood.estimators.parameters import check_parameters
from clearwood.estimators.self_pruning import DecisionTreeClassifierCV, DecisionTreeRegressorCV
from clearwood.runtime.threads import thread_count
from clearwood.workflow import recipes
from clearwood.workflow.holdout import Recipe
from clearwood.workflow.problem import Problem
from clearwood.workflow.recipes import FOREST, TREE

ESTIMATORS = {
    FOREST: (RandomForestRegressor, RandomForestClassifier),
    TREE: (DecisionTreeRegressorCV, DecisionTreeClassifierCV),
}
WORDS = {"true": True, "false": False, "none": None, "null": None}
SET_OTHERWISE = {
    "random_state": "Use --seed.",
    "categorical_features": "Use --categorical.",
    "oob_score": "A held-out score is always printed, and --scores writes each row's.",
    "verbose": "Progress is shown whenever standard error is a terminal.",
    "warm_start": "Each run fits from the start.",
}
SIZE_LIMITS = {"max_depth", "max_leaf_nodes"}
THREADS_VARIABLE = "NUMBA_NUM_THREADS"


def _parse_value(text: str) -> Any:
    """Read a number, a list or a dict as Python writes it; anything else is text."""
    if text.lower() in WORDS:
        return WORDS[text.lower()]
    try:
        return ast.literal_eval(text)
    except (MemoryError, RecursionError, SyntaxError, TypeError, ValueError):
        return text


def parse_settings(settings: Sequence[str]) -> dict[str, Any]:
    """Read the texts given to ``--set``."""
    parameters = {}
    for setting in settings:
        name, equals, value = (part.strip() for part in setting.partition("="))
        name = name.replace("-", "_")
        if not (name and equals and value):
            raise ValueError(f'--set takes NAME=VALUE, such as max_depth=5, not "{setting}".')
        if name in SET_OTHERWISE:
            raise ValueError(f"--set does not take {name}. {SET_OTHERWISE[name]}")
        if name in parameters:
            raise ValueError(f"--set names {name} twice. Keep one.")
        parameters[name] = _parse_value(value)
    return parameters


def unfitted(kind: str, classifies: bool, parameters: dict[str, Any]) -> Any:
    """Make the estimator, or say which parameter is wrong before any time is spent."""
    estimator = ESTIMATORS[kind][classifies]()
    known = sorted(estimator.get_params().keys() - SET_OTHERWISE.keys())
    if unknown := [name for name in parameters if name not in known]:
        close = get_close_matches(unknown[0].lower(), known, 1)
        hint = f'Did you mean "{close[0]}"?' if close else f"It has {', '.join(known)}."
        raise ValueError(f'{type(estimator).__name__} has no parameter "{unknown[0]}". {hint}')
    if not isinstance(parameters.get("cv", 0), int):
        raise ValueError("--set cv takes a number of folds, such as cv=10.")
    check_parameters(estimator.set_params(**parameters), estimator._allowed)
    return estimator


@contextmanager
def threads_limited(n_jobs: Any) -> Iterator[None]:
    """Limit to `n_jobs` every model that a recipe tries, and not only the one that it returns."""
    if n_jobs is None:
        yield
        return
    unfitted(FOREST, True, {"n_jobs": n_jobs})
    earlier = os.environ.get(THREADS_VARIABLE)
    os.environ[THREADS_VARIABLE] = str(thread_count(n_jobs))
    try:
        yield
    finally:
        del os.environ[THREADS_VARIABLE]
        if earlier is not None:
            os.environ[THREADS_VARIABLE] = earlier


def _tree_with(parameters: dict[str, Any], problem: Problem) -> Any:
    """Change the greedy small tree. Setting either limit on its size lifts the other."""
    limits = {"max_depth": recipes.GREEDY_DEPTH, "max_leaf_nodes": recipes.MAX_LEAVES}
    if parameters.get("lookahead"):
        limits = {"max_depth": recipes.LOOKAHEAD_DEPTH}
    elif SIZE_LIMITS & parameters.keys():
        limits = {}
    usual = limits | {"min_samples_leaf": recipes.tree_leaf_size(problem), "cv": recipes.TREE_FOLDS}
    tree = unfitted(TREE, problem.classes is not None, usual | parameters)
    count = tree.cv
    tree.set_params(cv=problem.cv.k_fold(count) or count, random_state=problem.seed)
    return tree.fit(problem.X[recipes.tree_features(problem)], problem.y).set_params(cv=count)


def recipe_for(kind: str, parameters: dict[str, Any], verbose: bool = False) -> Recipe:
    """Without parameters, this is the very function that the report assesses."""
    if kind == TREE and parameters.keys() == {"n_jobs"}:
        return lambda problem: recipes.choose_tree(problem).set_params(**parameters)
    if kind == TREE:
        return partial(_tree_with, parameters) if parameters else recipes.choose_tree
    return partial(recipes.choose_forest, verbose=verbose, **parameters)
