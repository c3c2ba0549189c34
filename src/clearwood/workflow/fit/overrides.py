"""The report's forest and small tree, with any parameters that the user sets."""

from functools import partial
from typing import Any

from clearwood.workflow import recipes
from clearwood.workflow.fit.settings import TREE, unfitted
from clearwood.workflow.problem import Problem
from clearwood.workflow.recipes import Recipe
from clearwood.workflow.splits import folds

SIZE_LIMITS = {"max_depth", "max_leaf_nodes"}


def _forest_with(parameters: dict[str, Any], verbose: bool, problem: Problem) -> Any:
    others = dict(parameters)
    leaf_size = others.pop("min_samples_leaf", None) or recipes.choose_leaf_size(problem)
    forest = recipes.grow_forest(problem, leaf_size, verbose=int(verbose), **others)
    return forest.set_params(verbose=0)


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
    tree.set_params(cv=folds(problem, count) or count, random_state=problem.seed)
    return tree.fit(problem.X[recipes.tree_columns(problem)], problem.y).set_params(cv=count)


def recipe_for(kind: str, parameters: dict[str, Any], verbose: bool = False) -> Recipe:
    """Without parameters, this is the very function that the report assesses."""
    if kind == TREE and parameters.keys() == {"n_jobs"}:
        return lambda problem: recipes.choose_tree(problem).set_params(**parameters)
    if kind == TREE:
        return partial(_tree_with, parameters) if parameters else recipes.choose_tree
    if parameters:
        return partial(_forest_with, parameters, verbose)
    return partial(recipes.choose_forest, verbose=verbose)
